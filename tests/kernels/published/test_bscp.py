import os
import subprocess
import sys

import numpy as np
import pytest

from cptool.entries import MAX_MODES, Entries
from cptool.errors import Breakdown
from cptool.methods.published.bscp import BSCP1, BSCP2
from cptool.methods.settings import Settings
from tests.planted import planted
from tests.twins.bscp import Twin

M = np.array([[0.5, -0.3], [0.8, 0.4], [1.2, 0.6]])
V = np.array([[1, 0.5], [0.25, 0.2], [0.1, 0.4]])


def one_step(kind, m, v, y, noise=None, **settings):
    """The method, the entry's mean, and the new means and variances."""
    order, rank = m.shape
    method = kind(order, Settings(rank=rank, **settings))
    rows = np.zeros((order, 2, 2, method.width))
    rows[:, 1, 0, :rank], rows[:, 1, 1, :rank] = m, v
    state = {f"mode{k}": rows[k].reshape(2, -1) for k in range(order)}
    method.restore(state | {"noise": np.ones(3) if noise is None else np.array(noise)})
    (mean,) = method.learn(Entries(index=np.zeros((1, order)), value=np.array([y]))).mean
    after = np.array([rows[1].reshape(2, -1)[:, :rank] for rows in method.rows])
    return method, mean, after[:, 0], after[:, 1]


def test_published_step():
    _, mean, m, v = one_step(BSCP1, M, V, 1.5)
    assert mean == pytest.approx(0.408)
    means = [[0.850598, -0.243617], [0.797055, 0.378192], [1.192810, 0.570268]]
    variances = [[0.592400, 0.482614], [0.225002, 0.195799], [0.097638, 0.392057]]
    np.testing.assert_allclose(m, means, atol=1e-6)
    np.testing.assert_allclose(v, variances, atol=1e-6)


@pytest.mark.parametrize("order", [2, 3, 5])
def test_step_is_the_gradient_of_log_z(order):
    torch = pytest.importorskip("torch")
    start = np.random.default_rng(order).uniform(0.1, 0.6, (2, order, 3))
    m, v = (torch.tensor(each, requires_grad=True) for each in start)
    variance = ((m**2 + v).prod(0) - (m**2).prod(0)).sum() + 1
    torch.distributions.Normal(m.prod(0).sum(), variance.sqrt()).log_prob(
        torch.tensor(1.25)
    ).backward()
    _, _, mean, variance = one_step(BSCP1, *start, 1.25)
    np.testing.assert_allclose(mean, (m + v * m.grad).detach(), rtol=1e-5)
    np.testing.assert_allclose(variance, (v - v**2 * (m.grad**2 - 2 * v.grad)).detach(), rtol=1e-5)


@pytest.mark.parametrize("nodes", [5, 16])
@pytest.mark.parametrize(
    ("shape", "rate", "error", "variance", "expected"),
    [
        (5, 2, 1, 0.2, (0.10626, 0.11525, 1.56254)),
        (50, 20, 1, 0.1, (0.16331, 0.22343, 1.98120)),
        (1e4, 4e3, 2, 0.05, (-0.38361, 1.24900, 4.44302)),
        (1e7, 4e6, 2, 0.05, (-0.38409, 1.24883, 4.44444)),
    ],
)
def test_published_quadrature(shape, rate, error, variance, expected, nodes):
    # With a second node that is exactly 1, f is the first node, whose mean moves by v * alpha.
    m, v = np.array([[0.0], [1.0]]), np.array([[variance], [0.0]])
    method, _, m, _ = one_step(BSCP2, m, v, error, (shape, rate, 1), nodes=nodes)
    found = (*(method.shared["noise"][:2] - (shape, rate)), m[0, 0] / variance)
    assert found == pytest.approx(expected, abs=1e-3 if nodes == 5 else 2e-5)


def assert_same_predictions(method, twin, entries, tolerance=2e-3):
    for found, expected in zip(method.predict(entries), twin.predict(entries), strict=True):
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("shape", "rank", "nodes"),
    [
        ((9, 7), 1, None),
        ((9, 7, 5), 10, None),
        ((9, 7), 64, None),
        ((4,) * MAX_MODES, 3, None),
        ((9, 7), 3, 1),
        ((9, 7, 5), 3, 5),
        ((9, 7), 3, 16),
    ],
)
def test_stream_equals_its_twin(shape, rank, nodes):
    entries = planted(shape, count=400, noise=0.5)
    method = (BSCP2 if nodes else BSCP1)(len(shape), Settings(rank=rank, nodes=nodes or 5, seed=1))
    twin = Twin(shape, rank, 1, nodes)
    np.testing.assert_allclose(
        method.learn(entries).mean, twin.learn(entries), rtol=2e-3, atol=2e-3
    )
    assert_same_predictions(method, twin, entries)


def test_guard_equals_its_twin():
    entries = planted((9, 7, 5), count=60)
    entries.value[::7] += 15
    method, twin = BSCP1(3, Settings(rank=3)), Twin((9, 7, 5), 3)
    method.learn(entries)
    twin.learn(entries)
    assert twin.guarded > 10
    assert_same_predictions(method, twin, entries)


@pytest.mark.parametrize(
    ("shape", "nodes"), [((9, 7, 5), None), ((3,) * MAX_MODES, None), ((9, 7, 5), 5)]
)
def test_batches_equal_their_twin(shape, nodes):
    entries = planted(shape, count=100, noise=0.5)
    method = (BSCP2 if nodes else BSCP1)(len(shape), Settings(rank=3, batch_size=40, sweeps=3))
    twin = Twin(shape, 3, nodes=nodes)
    method.learn(entries)
    for batch in entries.batches(40):
        twin.propagate(batch, 3)
    assert_same_predictions(method, twin, entries)


def test_revisiting_an_entry_does_not_count_it_again():
    _, _, *once = one_step(BSCP1, M, V, 1.5)
    _, _, *revisited = one_step(BSCP1, M, V, 1.5, batch_size=8)
    np.testing.assert_allclose(revisited, once, rtol=1e-5)


def test_tabulated_rule_equals_its_twin_and_then_breaks_down():
    entries = planted(count=2000)
    method = BSCP2(3, Settings(rank=3, quadrature="tabulated"))
    twin = Twin((30, 20, 10), 3, nodes=5, tabulated=True)
    method.learn(entries[:4])
    twin.learn(entries[:4])
    np.testing.assert_allclose(method.shared["noise"][:2], twin.noise, rtol=1e-4)
    with pytest.raises(Breakdown, match="tabulated"):
        method.learn(entries[4:])


def test_tabulated_rule_is_degenerate_with_one_node():
    with pytest.raises(Breakdown, match="tabulated"):
        BSCP2(3, Settings(rank=3, nodes=1, quadrature="tabulated")).learn(planted()[:1])


CHILD = """
import sys, numpy as np
from cptool.methods.published.bscp import BSCP1
from cptool.methods.settings import Settings
from tests.planted import planted
np.save(sys.argv[2], BSCP1(3, Settings(rank=int(sys.argv[1]))).learn(planted(count=200)).mean)
"""


def test_processes_on_a_cold_cache_keep_their_ranks_apart(tmp_path, pytestconfig):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for cache in ("cold", "warm"):
        results = {rank: tmp_path / f"{cache}{rank}.npy" for rank in (3, 5, 10, 16)}
        children = [
            subprocess.Popen(
                [sys.executable, "-c", CHILD, str(rank), path],
                env=environment,
                cwd=pytestconfig.rootpath,
            )
            for rank, path in results.items()
        ]
        assert [child.wait() for child in children] == [0] * 4
        for rank, path in results.items():
            expected = Twin((30, 20, 10), rank).learn(planted(count=200))
            np.testing.assert_allclose(np.load(path), expected, rtol=2e-3, atol=2e-3)
