import numpy as np
import pytest

from cptool.entries import MAX_MODES, Entries
from cptool.errors import Breakdown, NotApplicable
from cptool.kernels.published.bass_single import spike_and_slab
from cptool.methods.published.bass import BASSTucker
from cptool.methods.published.bass_adf import BASSTuckerADF
from cptool.methods.published.post import POST
from cptool.methods.settings import Settings
from tests.planted import planted
from tests.twins import bass, bass_adf, post

SIZES = [((9, 7), 1), ((9, 7), 10), ((9, 7, 5), 3), ((6, 5, 4, 3), 2)]


def published_step(method, y):
    """The means of both nodes after one entry."""
    method._grow((1, 1))
    method.rows[0][1, :2], method.rows[1][1, :2] = (0.5, 0.2), (0.3, 0.8)
    method.learn(Entries(index=np.zeros((1, 2)), value=np.array([y])))
    return [*method.rows[0][1, :2], *method.rows[1][1, :2]]


def near(*numbers):
    return pytest.approx(numbers, abs=1e-6)


def test_published_post_step():
    method = POST(2, Settings(rank=2, sweeps=1))
    assert published_step(method, 1.5) == near(0.397802, 0.494139, 0.386872, 0.857682)
    assert [np.divide(*method.shared["noise"])] == near(0.459596)
    covariance = method.nodes(0, np.array([0])).covariance[0, :2, :2]
    assert covariance.ravel() == near(0.483516, -0.043956, -0.043956, 0.382784)


def test_published_probit_step():
    method = POST(2, Settings(rank=2, sweeps=1, noise="binary"))
    assert published_step(method, 1.0) == near(0.342857, 0.347619, 0.356977, 0.734551)


def test_published_bass_step():
    method = BASSTuckerADF(2, Settings(rank=2))
    mean, variance = method.shared["core"][..., :2]
    mean[:] = (1, 0.5), (-0.5, 0.25)
    assert published_step(method, 1.5) == near(0.908351, 0.229168, 0.533344, 0.975008)
    assert method.shared["noise"] == near(0.501, 0.415295)
    assert mean.ravel() == near(1.087504, 0.733344, -0.464998, 0.343337)
    assert variance.ravel() == near(0.988486, 0.918125, 0.998158, 0.986900)


def test_published_spike_and_slab():
    assert spike_and_slab(0.2, 0.04) == near(0.240804, 0.046308, 0.016023)


def assert_twins(method, twin, entries):
    found = method.likelihood.mean(method.learn(entries))
    np.testing.assert_allclose(found, twin.learn(entries), rtol=1e-6, atol=1e-8)
    found = score = method.predict(entries)
    if method.likelihood.link:
        found = method.likelihood.mean(score), method.likelihood.std(score) ** 2
    np.testing.assert_allclose(found, twin.predict(entries), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("noise", ["gaussian", "binary"])
@pytest.mark.parametrize(("shape", "rank"), [*SIZES, ((3,) * MAX_MODES, 2)])
def test_post_equals_its_twin(shape, rank, noise):
    entries = planted(shape, count=200)
    if noise == "binary":
        entries.value[:] = entries.value > np.median(entries.value)
    method = POST(len(shape), Settings(rank=rank, batch_size=64, noise=noise))
    assert_twins(method, post.Twin(shape, rank, 0, 64, noise == "binary"), entries)


@pytest.mark.parametrize(("shape", "rank"), [*SIZES, ((3,) * 5, 2)])
def test_bass_equals_its_twin(shape, rank):
    method = BASSTucker(len(shape), Settings(rank=rank, batch_size=64))
    assert_twins(method, bass.Twin(shape, rank, 0, 64), planted(shape, count=700))


@pytest.mark.parametrize(("shape", "rank"), SIZES)
def test_diagonal_bass_equals_its_twin(shape, rank):
    method = BASSTuckerADF(len(shape), Settings(rank=rank))
    assert_twins(method, bass_adf.Twin(shape, rank), planted(shape, count=1100))


@pytest.mark.parametrize(("kind", "order", "rank"), [(BASSTucker, 4, 6), (BASSTuckerADF, 8, 64)])
def test_too_large_a_core_is_refused(kind, order, rank):
    with pytest.raises(NotApplicable, match="too large"):
        kind(order, Settings(rank=rank))


def test_a_filter_that_runs_away_is_reported():
    entries = planted()
    entries.value *= 1000
    with pytest.raises(Breakdown, match="standardise"):
        BASSTuckerADF(3, Settings(rank=3)).learn(entries)


@pytest.mark.parametrize(("shape", "rank"), [((9, 7), 10), ((6, 5, 4, 3), 2)])
def test_bass_with_batches_of_one_equals_its_twin(shape, rank):
    entries = planted(shape=shape, count=60)
    method = BASSTucker(len(shape), Settings(rank=rank, batch_size=1))
    twin = bass.Twin(shape, rank, batch_size=1)
    means = [*method.learn(entries[:23]).mean, *method.learn(entries[23:]).mean]
    np.testing.assert_allclose(means, twin.learn(entries), rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(method.shared["noise"], [twin.a, twin.b], rtol=1e-6)
