"""What bscp-plus and bscp-fit promise beyond the checks of every method."""

from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

from cptool.entries import Entries
from cptool.errors import CptoolError
from cptool.methods.plus.dask_sums import DaskSums
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.plus.fit import BSCPFit
from cptool.metrics.pointwise import rmse
from cptool.model.training.parts import Parts
from cptool.model.training.rank import choose_rank
from tests.planted import learner, planted, scores

both = pytest.mark.parametrize("kind", [BSCPPlus, BSCPFit])


def split(shape=(60, 40, 10), count=40_000, **options):
    entries = planted(shape, count=count, **options)
    return entries[count // 10 :], entries[: count // 10]


def fitted(kind, train, variable_mode=None, **options):
    method = learner(kind, train.order, variable_mode, **options)
    method.fit(train)
    return method


def error(method, test):
    return rmse(test.value, method.predict(test).mean)


@both
def test_intervals_cover(kind):
    train, test = split()
    assert 0.87 < scores(fitted(kind, train), test)["coverage90"] < 0.93


@both
def test_each_variable_has_its_own_noise(kind):
    entries = planted((60, 40, 3), count=40_000, noise=0)
    noise = np.array([0.05, 0.2, 0.6])[entries.index[:, 2]]
    entries.value += noise * np.random.default_rng(0).normal(size=len(entries))
    method, test = fitted(kind, entries[6000:], variable_mode=2), entries[:6000]
    for variable in range(3):
        own = test[test.index[:, 2] == variable]
        assert 0.86 < scores(method, own)["coverage90"] < 0.94


@both
@pytest.mark.parametrize(("factor", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e6)])
def test_units_do_not_matter(kind, factor, shift):
    train, test = split(count=10_000)
    plain = fitted(kind, train).predict(test).score
    mean, variance = (
        fitted(kind, replace(train, value=train.value * factor + shift)).predict(test).score
    )
    np.testing.assert_allclose((mean - shift) / factor, plain.mean, atol=2e-3)
    np.testing.assert_allclose(variance / factor**2, plain.variance, rtol=0.03)


@both
def test_a_high_rank_does_no_harm(kind):
    train, test = split(noise=0.3)
    assert error(fitted(kind, train, rank=23), test) < 1.02 * error(
        fitted(kind, train, rank=3), test
    )


def test_the_chosen_rank_follows_the_data():
    simple, _ = split(rank=1, noise=0.3)
    assert choose_rank(lambda rank: learner(BSCPFit, rank=rank), simple, more_to_come=False) <= 2
    train, _ = split(rank=4, noise=0.03)
    assert (
        4 <= choose_rank(lambda rank: learner(BSCPFit, rank=rank), train, more_to_come=False) <= 11
    )
    assert choose_rank(lambda rank: learner(BSCPPlus, rank=rank), train, more_to_come=True) >= 5


def test_the_ranks_that_a_search_tries_share_their_kernels():
    tried = []

    def start(rank):
        tried.append(learner(BSCPPlus, rank=rank))
        return tried[-1]

    choose_rank(start, split(rank=4, noise=0.03)[0], more_to_come=True)
    assert len(tried) > 5
    assert {it.method.factors.width for it in tried} <= {12, 32}
    assert learner(BSCPPlus, rank=3).method.factors.width == 4


@both
def test_robust_noise_ignores_outliers(kind):
    train, test = split(noise=0.2)
    rng = np.random.default_rng(0)
    gross = np.where(rng.random(len(train)) < 0.05, rng.choice([-10, 10, 1e6], len(train)), 0)
    robust = fitted(kind, replace(train, value=train.value + gross), noise="robust")
    assert error(robust, test) < 1.15 * error(fitted(kind, train), test)


@both
def test_binary_noise_gives_probabilities(kind):
    entries = planted((60, 40, 10), count=40_000, noise=0.5)
    labels = replace(entries, value=entries.value > np.median(entries.value))
    method = fitted(kind, labels[4000:], noise="binary")
    chance = method.predict(labels[:4000]).mean
    assert scores(method, labels[:4000])["nll"] < 0.38
    assert labels.value[:4000][(chance > 0.6) & (chance < 0.8)].mean() == pytest.approx(
        0.7, abs=0.06
    )
    with pytest.raises(CptoolError, match="0 and 1"):
        fitted(kind, entries, noise="binary")


@pytest.mark.parametrize("mode", [0, 1, 2])
def test_a_long_sorted_stream_scores_like_a_shuffled_one(mode):
    train, test = split(noise=0.3)
    in_order = train[np.argsort(train.index[:, mode], kind="stable")]
    shuffled = error(fitted(BSCPPlus, train, batch_size=4096), test)
    assert error(fitted(BSCPPlus, in_order, batch_size=4096), test) < 1.15 * shuffled


@pytest.mark.parametrize("spread", [0, 1e-6, 0.01])
def test_a_constant_first_batch_does_no_lasting_harm(spread):
    train, test = split(noise=0.3)
    first = train[:4096]
    flat = Entries(index=first.index + np.array([60, 0, 0]), value=3 + spread * first.value)
    method = fitted(BSCPPlus, Entries.join([flat, train]), batch_size=4096)
    assert error(method, test) < 1.1 * error(fitted(BSCPPlus, train, batch_size=4096), test)


@pytest.mark.parametrize("sign", [1, -1])
def test_fit_takes_entries_sorted_by_value(sign):
    train, test = split()
    in_order = train[np.argsort(sign * train.value)]
    method = learner(BSCPFit, batch_size=4096)
    method.fit(Parts(*in_order.batches(5000)))
    assert error(method, test) == pytest.approx(error(fitted(BSCPFit, train), test), rel=0.02)


def test_a_steep_trend_is_followed():
    rng, days = np.random.default_rng(0), np.arange(50_000) // 50
    index = np.column_stack([rng.integers(20, size=len(days)), days])
    trend = Entries(index=index, value=days + rng.normal(size=len(days)))
    assert error(fitted(BSCPPlus, trend, batch_size=4096), trend) < 0.05 * trend.value.std()


def test_a_stream_carries_on_from_a_small_fit():
    train, test = split(count=60_000, rank=5, noise=0.2)
    method = fitted(BSCPFit, train[:1000])
    method.learn(train[1000:])
    assert error(method, test) < 1.02 * error(fitted(BSCPPlus, train), test)


def test_a_few_more_entries_leave_a_fit_as_good():
    train, test = split()
    method = fitted(BSCPFit, train[200:])
    before = error(method, test)
    method.learn(train[:200])
    assert error(method, test) < 1.01 * before


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_busy_nodes_stay_sound(noise):
    entries, method = planted((40, 6), count=1_000_000, noise=noise), learner(BSCPPlus, 2)
    for _ in range(8):
        means = method.learn(entries).mean
    assert rmse(entries.value, means) < 1.02 * noise + 1e-3


def test_the_head_start_finds_structure_between_large_modes():
    rng = np.random.default_rng(0)
    index = np.column_stack([rng.integers(3000, size=200_000), rng.integers(1000, size=200_000)])
    rows, columns = rng.normal(size=(3000, 4)), rng.normal(size=(1000, 4))
    entries = Entries(index=index, value=(rows[index[:, 0]] * columns[index[:, 1]]).sum(1) / 2)
    assert error(fitted(BSCPPlus, entries[5000:]), entries[:5000]) < 0.25


def test_threads_do_not_change_a_fit():
    train, _ = split(count=100_000)
    one, three = (fitted(BSCPFit, train, threads=threads, sweeps=4) for threads in (1, 3))
    np.testing.assert_equal(one.method.state(), three.method.state())


def test_a_fit_stops_by_itself():
    assert 2 < fitted(BSCPFit, split()[0]).method.sweeps_taken < 150


def test_torch_gives_the_same_fit():
    train, test = split(count=10_000)
    here, there = (fitted(BSCPFit, train, rank=3, sweeps=10, device=name) for name in (None, "cpu"))
    assert error(there, test) == pytest.approx(error(here, test), abs=5e-4)


@pytest.mark.parametrize("kill", [False, True])
def test_a_cluster_gives_the_same_fit(kill, monkeypatch):
    train, test = split(count=10_000)
    requests, add_up = [], DaskSums.add_up

    def add_up_and_kill(sums, request):
        requests.append(request.mode)
        if kill and len(requests) == 7:
            cluster.sync(next(iter(cluster.workers.values())).kill)
        return add_up(sums, request)

    monkeypatch.setattr(DaskSums, "add_up", add_up_and_kill)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        errors = []
        for scheduler in (None, cluster.scheduler_address):
            method = learner(BSCPFit, rank=3, sweeps=6, scheduler=scheduler)
            method.fit(Parts(*train.batches(2000)))
            errors.append(error(method, test))
    assert len(requests) == 18
    assert errors[1] == pytest.approx(errors[0], abs=5e-4)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    kind=st.sampled_from([BSCPPlus, BSCPFit]),
    shape=st.tuples(*[st.sampled_from([1, 2, 7, 40, 900])] * 3),
    count=st.sampled_from([1, 2, 30, 5000]),
    batch_size=st.sampled_from([1, 100, None]),
    noise=st.sampled_from(["gaussian", "robust"]),
    skew=st.sampled_from([0.01, 1, 4]),
    seed=st.integers(0, 100),
)
def test_pure_noise_never_breaks_it(kind, shape, count, batch_size, noise, skew, seed):
    rng = np.random.default_rng(seed)
    index = np.column_stack([rng.integers(size, size=count) for size in shape])
    entries = Entries(index=index, value=rng.lognormal(0, skew, count))
    mean, variance = (
        fitted(kind, entries, batch_size=batch_size, noise=noise).predict(entries).score
    )
    assert (variance > 0).all()
    assert np.abs(mean - entries.value.mean()).max() <= 3 * np.ptp(entries.value) + 1e-9
