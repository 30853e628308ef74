"""The kernels of bscp-plus, bscp-fit and bscp-time against their plain twins."""

import numpy as np
import pytest

from cptool.entries import Entries
from cptool.kernels.likelihoods import GAUSSIAN
from cptool.kernels.plus.arguments import Batch, Noise
from cptool.kernels.plus.batches import shuffled_batches
from cptool.kernels.plus.filter import filter_kernel
from cptool.kernels.plus.sweep import DRAW_NOISE
from cptool.kernels.time.motion import Trajectories, states_kernel
from cptool.kernels.time.smoother import GAP_BINS, smoother_kernel
from cptool.likelihoods.registry import LIKELIHOODS
from cptool.methods.plus.array_sums import ArraySums, FilledArray
from cptool.methods.plus.full_nodes import FullNodes
from cptool.methods.plus.noise_levels import NoiseLevels
from cptool.methods.plus.sums import LocalSums, Request, ThreadPool
from cptool.methods.plus.torch_sums import TorchSums
from cptool.methods.plus.tuning import STARTING_NOISE
from cptool.methods.shared.grouping import node_counts
from tests.twins import plus as twin

SHAPES = [(2, 10), (3, 10), (4, 3), (3, 20)]


def random_nodes(order, rank, count=3, seed=0):
    rng = np.random.default_rng(seed)
    nodes = FullNodes(order, rank, seed)
    nodes.grow((count,) * order)
    for rows in nodes.rows:
        roots = rng.normal(size=(count, rank + 1, 2 * rank + 2)) * 0.1
        nodes.blocks(rows)[1:, 0] = rng.normal(size=(count, rank + 1)) * 0.7
        nodes.blocks(rows)[1:, 1:] = roots @ roots.transpose(0, 2, 1)
    return nodes


def beliefs(nodes, cell):
    found = [nodes.gaussians(mode, np.array([j])) for mode, j in enumerate(cell)]
    return [node.mean[0] for node in found], [node.covariance[0] for node in found]


@pytest.mark.parametrize(("order", "rank"), SHAPES)
def test_filter_step(order, rank):
    nodes, cell = random_nodes(order, rank), [1] * order
    expected = twin.kalman_step(*beliefs(nodes, cell), 1.5, STARTING_NOISE)
    before = twin.slopes_and_mean(beliefs(nodes, cell)[0])[1]
    levels, means = NoiseLevels(None, None).table.rows, np.empty((1, 2), np.float32)
    noise = Noise(levels=levels, variable_mode=-1, case=GAUSSIAN, learns=True)
    index, visits = np.array([cell], np.int32), np.zeros(1, np.int32)
    batch = Batch(cells=index, value=np.array([1.5]), time=np.empty(0), visits=visits, scores=means)
    filter_kernel(order, nodes.width)(nodes.for_kernel(), noise, batch, seen=1, explore=0)
    assert means[0, 0] == pytest.approx(before, abs=1e-5)
    for found, wanted in zip(beliefs(nodes, cell), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_prior_swap():
    nodes = random_nodes(2, 10)
    nodes.blocks(nodes.rows[0])[1:, 1:] *= 0.1  # so that they hold more than the prior
    nodes.jitter[:] = 0
    old, new = nodes.starting_prior(0), (np.linspace(-1, 1, 11), 0.2 * np.eye(11) + 0.05)
    means, covariances = beliefs(nodes, [2])
    expected = twin.swap_prior(means[0], covariances[0], old, new)
    nodes.swap_prior(0, *new, 0)
    for found, wanted in zip(beliefs(nodes, [2]), expected, strict=True):
        np.testing.assert_allclose(found[0], wanted, atol=1e-4)


def request_for(nodes, mode, kind="gaussian"):
    noises = np.linspace(0.2, 0.5, len(nodes.rows[0]))
    return Request(nodes.rows, mode, nodes.size, LIKELIHOODS[kind], 0, noises, True)


def local_totals(request, entries, threads=2):
    pool = ThreadPool(threads)
    with pool.executor:
        counts = [np.bincount(column) for column in entries.index.T]
        return LocalSums(list(entries.batches(700)), counts, pool).add_up(request)


def random_entries(order, count):
    rng = np.random.default_rng(1)
    return Entries(index=rng.integers(3, size=(count, order)), value=rng.integers(2, size=count))


@pytest.mark.parametrize(("order", "rank"), SHAPES)
def test_sweep_statistics(order, rank):
    nodes, entries, mode = random_nodes(order, rank), random_entries(order, 1000), 1
    request = request_for(nodes, mode)
    expected = np.zeros((3, rank + 2, rank + 1))
    for cell, value in zip(entries.index, entries.value, strict=True):
        means, covariances = beliefs(nodes, cell)
        own, _ = means.pop(mode), covariances.pop(mode)
        outer, target = twin.expectations(means, covariances, value)
        expected[cell[mode]] += (
            np.vstack([target - outer @ own, outer]) / request.noises[cell[0] + 1]
        )
    found = nodes.blocks(local_totals(request, entries).statistics)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=0.02)


@pytest.mark.parametrize(("order", "rank"), [(2, 1), (3, 10)])
def test_a_draw_has_the_statistics_of_points_and_noise_of_their_precision(order, rank):
    nodes, entries = random_nodes(order, rank), random_entries(order, 300)
    drawn = [
        nodes.blocks(local_totals(request_for(nodes, 1)._replace(key=key), entries).statistics)
        for key in range(1, 2001, 2)
    ]
    for rows in nodes.rows:
        nodes.blocks(rows)[1:, 1:] *= 1e-12
    points = nodes.blocks(local_totals(request_for(nodes, 1), entries).statistics)
    np.testing.assert_allclose(drawn[0][:, 1:], points[:, 1:], rtol=1e-4, atol=1e-3)
    noise = np.array(drawn)[:, :, 0] - points[:, 0]
    noise /= DRAW_NOISE * np.sqrt(points[:, 1:].diagonal(axis1=1, axis2=2))
    np.testing.assert_allclose(noise.mean(axis=0), 0, atol=0.12)
    np.testing.assert_allclose(noise.std(axis=0), 1, atol=0.1)


def test_misfit_is_the_expected_squared_error():
    nodes, rng = random_nodes(3, 3), np.random.default_rng(0)
    entry = Entries(index=np.array([[2, 2, 2]]), value=np.array([0.4]))
    draws = np.array(
        [
            rng.multivariate_normal(*node, 400_000)
            for node in zip(*beliefs(nodes, [2] * 3), strict=True)
        ]
    )
    f = draws[:, :, :-1].prod(0).sum(1) + draws[:, :, -1].sum(0)
    misfit = local_totals(request_for(nodes, 0), entry).misfits[1].sum()
    assert misfit == pytest.approx(np.mean((0.4 - f) ** 2), rel=0.01)


@pytest.mark.parametrize("kind", LIKELIHOODS)
@pytest.mark.parametrize("order", [2, 4])
def test_torch_adds_up_the_same(order, kind):
    nodes, entries = random_nodes(order, 3), random_entries(order, 1000)
    request = request_for(nodes, 1, kind)
    with_torch = TorchSums("cpu", [entries[:300], entries[300:]]).add_up(request)
    for found, wanted in zip(with_torch, local_totals(request, entries), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=0.02)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize(("order", "count"), [(2, 500), (3, 45), (4, 16)])
def test_an_array_adds_up_the_same_as_its_entries(order, count, missing):
    nodes, rng = random_nodes(order, 3, count), np.random.default_rng(2)
    nodes.rows[1][1] = 0  # a node that has not started
    index = rng.permutation(np.argwhere(rng.random((count,) * order) >= missing))
    entries = Entries(index=index, value=rng.normal(size=len(index)))
    array = FilledArray.of([entries[:999], entries[999:]], node_counts(index, (count,) * order))
    sums = ArraySums(array, ThreadPool(1))
    for mode in range(order):
        request = request_for(nodes, mode)._replace(wants_misfits=mode == 0)
        for found, wanted in zip(sums.add_up(request), local_totals(request, entries), strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-5 * abs(wanted).max(initial=0))


def test_entries_that_repeat_a_cell_or_leave_a_node_nearly_empty_are_no_array():
    index = np.argwhere(np.ones(shape := (45, 45, 45)))
    for rows in (index, np.vstack([index[1:], index[-1]]), index[2000:]):
        entries = Entries(index=rows, value=np.ones(len(rows)))
        assert bool(FilledArray.of([entries], node_counts(rows, shape))) == (rows is index)


def test_smoother_and_bridge():
    rng, count, size = np.random.default_rng(0), 7, 4
    nodes = random_nodes(2, size - 1, count)
    times = np.cumsum(rng.uniform(0.3, 3, count))
    dynamics = rng.uniform(0.1, 0.8, (2, size))
    statistics = nodes.rows[1][1:].copy()
    statistics[:, size:] *= 30
    statistics[3] = 0  # no evidence, so the bridge must find this state from its neighbours
    evidence = nodes.blocks(statistics).astype(float)
    means, covariances = twin.smooth(evidence[:, 1:], evidence[:, 0], times, *dynamics)

    states, anchors = np.zeros_like(nodes.rows[0]), np.zeros_like(nodes.rows[0][:2])
    pinned = np.vstack([np.zeros(size), 1e9 * np.eye(size), np.zeros(size)])
    work = np.zeros((count + 1, size)), np.zeros((GAP_BINS, 5 * size))
    paths = Trajectories(states, times, np.array([0, count]), anchors, dynamics)
    smoother_kernel(size)(paths, statistics, pinned, *work, (0, 1), size=size, stride=1.0)
    np.testing.assert_allclose(nodes.blocks(states)[1:, 0], means, atol=1e-5)
    np.testing.assert_allclose(nodes.blocks(states)[1:, 1:], covariances, atol=1e-5)

    gapped = Trajectories(
        np.delete(states, 4, 0), np.delete(times, 3), np.array([0, count - 1]), anchors, dynamics
    )
    found = np.zeros_like(states)
    states_kernel(size)(found, gapped, np.zeros(count, np.int32), times, size)
    found = nodes.blocks(found)[1:]
    np.testing.assert_allclose(found[:, 0], means, atol=1e-4)
    ratios = found[:, 1:].diagonal(axis1=1, axis2=2) / covariances.diagonal(axis1=1, axis2=2)
    assert ratios.min() > 0.999 and ratios.max() < 1.4


def test_shuffling_stays_within_batches_and_times():
    time = np.arange(1000) // 70 * 1.0
    visits = shuffled_batches(1000, 100, 0, 0, time)
    assert sorted(visits) == list(range(1000)) != list(visits)
    assert (visits // 100 == np.arange(1000) // 100).all()
    assert (time[visits] == time).all()
