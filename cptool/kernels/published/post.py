"""POST: variational Bayes on each batch, with the last batch's result as the prior.

A batch is (index, targets, members, start, stop). `members[k, start:stop]` lists its entries by
their node in mode k. Under binary noise the targets start as signs, and are overwritten.
"""

from functools import cache

from numba import types

from cptool.entries import MAX_MODES, Array
from cptool.kernels.compiler import INDEX, NUMBERS, Kernel, build, helper, tables
from cptool.kernels.likelihoods import inverse_mills
from cptool.kernels.published.conjugate import NODES, second_moment, solve_node, to_natural
from cptool.kernels.simd.pointers import Pointer, node, node_or_unseen, row, stack
from cptool.kernels.simd.vector import Vec, fill, load, magnitude, store, total, width_of, zeros64

Tables = tuple[Array, ...]
Batch = tuple[Array, Array, Array, int, int]

_TOLERANCE = 1e-3


def noise_variance(noise: Array) -> float:
    """The mean of 1 / tau, or 1 over the mean of tau until the former exists."""
    return noise[1] / (noise[0] - 1 if noise[0] > 1.25 else noise[0])


_noise_variance = helper(noise_variance)


@helper
def _mean(nodes: Tables, cell: Pointer, like: Vec) -> float:
    product = fill(1, like)
    for k in range(len(nodes)):
        product *= load(node_or_unseen(nodes[k], cell[k]), like)
    return total(product)


@helper
def _variance(nodes: Tables, cell: Pointer, rank: int, like: Vec) -> float:
    """The variance of f. No term is subtracted, so it keeps its digits."""
    width, variance = width_of(like), like
    for i in range(rank):
        outer, covariance = fill(1, like), like
        for k in range(len(nodes)):
            own = node_or_unseen(nodes[k], cell[k])
            covariance *= second_moment(own, i, like)
            covariance += outer * load(own + (i + 1) * width, like)
            outer *= load(own, like) * own[i]
        variance += covariance
    return total(variance)


@helper
def _add_entry(
    sums: Pointer, nodes: Tables, cell: Pointer, mode: int, y: float, rank: int, like: Vec
) -> None:
    """Add (y t, T), the products of the other modes' means and of their second moments."""
    width, others = width_of(like), stack(MAX_MODES, sums)
    t = fill(y, like)
    for k in range(len(nodes) - 1):
        other = k + (k >= mode)
        others[k] = node(nodes[other], cell[other])
        t *= load(others[k], like)
    store(sums, load(sums, like) + t)
    for i in range(rank):
        line = second_moment(others[0], i, like)
        for k in range(1, len(nodes) - 1):
            line *= second_moment(others[k], i, like)
        store(sums + (i + 1) * width, load(sums + (i + 1) * width, like) + line)


@helper
def _sum_node(
    sums: Pointer, nodes: Tables, batch: Batch, mode: int, first: int, rank: int, like: Vec
) -> int:
    """Sum the entries of the node whose members start at `first`, and return where they end."""
    index, targets, members, _, stop = batch
    listed, last = row(members, mode), first
    for i in range(rank + 1):
        store(sums + i * width_of(like), like)
    while last < stop and row(index, listed[last])[mode] == row(index, listed[first])[mode]:
        _add_entry(sums, nodes, row(index, listed[last]), mode, targets[listed[last]], rank, like)
        last += 1
    return last


@helper
def _misfit(own: Pointer, sums: Pointer, rank: int, like: Vec) -> float:
    """The sum of E[f^2] - 2 y E[f] over the entries behind `sums`."""
    result = -2 * load(own, like) * load(sums, like)
    for i in range(rank):
        result += second_moment(own, i, like) * load(sums + (i + 1) * width_of(like), like)
    return total(result)


@helper
def _renew_latent_values(nodes: Tables, batch: Batch, like: Vec) -> None:
    """Each target becomes the mean of its latent value, and so keeps the sign of its label."""
    index, targets, _, start, stop = batch
    for n in range(start, stop):
        sign = 1.0 if targets[n] > 0 else -1.0
        margin = sign * _mean(nodes, row(index, n), like)
        targets[n] = sign * max(margin + inverse_mills(margin), 1e-300)


@helper
def _learn_batch(
    nodes: Tables,
    batch: Batch,
    noise: Array,
    room: tuple[Array, Pointer],
    settings: tuple[int, int, bool],
    like: Vec,
) -> None:
    index, targets, members, start, stop = batch
    (priors, sums), (rank, sweeps, binary) = room, settings
    shape, rate, squares = noise[0] + (stop - start) / 2, noise[1], 0.0
    for n in range(start, stop):
        squares += targets[n] * targets[n]
    for sweep in range(sweeps):
        change, prior = like, row(priors, 0)
        for mode in range(len(nodes)):
            misfit, position, tau = squares, start, noise[0] / noise[1]
            while position < stop:
                own = node(nodes[mode], row(index, members[mode, position])[mode])
                position = _sum_node(sums, nodes, batch, mode, position, rank, like)
                if sweep == 0:
                    to_natural(prior, own, rank, like)
                before = load(own, like)
                solve_node(own, prior, sums, tau, rank, like)
                change += magnitude(load(own, like) - before)
                misfit += _misfit(own, sums, rank, like)
                prior = prior + priors.shape[1]
            if binary:
                _renew_latent_values(nodes, batch, like)
            else:
                noise[0], noise[1] = shape, rate + max(misfit, 0) / 2
        if not total(change) >= _TOLERANCE:
            break


@cache
def learn_kernel(order: int, width: int) -> Kernel:
    """`moments` get those of each score from before its batch.

    `priors` is room for a row for each node that a batch may touch.
    """
    lines = width + 1

    def learn_post(
        nodes: Tables,
        entries: tuple[Array, Array, Array, int],
        moments: Array,
        noise: Array,
        priors: Array,
        settings: tuple[int, int, bool],
    ) -> None:
        (index, targets, members, batch_size), rank = entries, settings[0]
        like = zeros64(width)
        room = (priors, stack(lines, like))
        for start in range(0, len(index), batch_size):
            stop = min(start + batch_size, len(index))
            for n in range(start, stop):
                moments[0, n] = _mean(nodes, row(index, n), like)
                moments[1, n] = _variance(nodes, row(index, n), rank, like) + _noise_variance(noise)
            _learn_batch(nodes, (index, targets, members, start, stop), noise, room, settings, like)

    entries = types.Tuple([INDEX, NUMBERS, types.int64[:, ::1], types.int64])
    settings = types.Tuple([types.int64, types.int64, types.boolean])
    return build(learn_post, tables(order, NODES), entries, NODES, NUMBERS, NODES, settings)


@cache
def predict_kernel(order: int, width: int) -> Kernel:
    """Fills the means of f, and the variances if `moments` has a second row."""

    def predict_post(nodes: Tables, index: Array, rank: int, moments: Array) -> None:
        for n in range(len(index)):
            moments[0, n] = _mean(nodes, row(index, n), zeros64(width))
            if len(moments) > 1:
                moments[1, n] = _variance(nodes, row(index, n), rank, zeros64(width))

    return build(predict_post, tables(order, NODES), INDEX, types.int64, NODES)
