"""BASS-Tucker, in float64. Nodes are laid out as in `conjugate`.

`core` is (means, variances), each a line of one vector for every choice of the leading modes.
`room` has a row for each mode and one more, each a vector longer than the core has lines.
"""

from functools import cache

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, NUMBERS, Kernel, build, helper, tables
from cptool.kernels.published.conjugate import NODES, solve_node, to_natural
from cptool.kernels.simd.linalg import combine_rows
from cptool.kernels.simd.pointers import Pointer, node, node_or_unseen, row, stack
from cptool.kernels.simd.vector import Vec, load, store, total, width_of, zeros64

Tables = tuple[Array, ...]

CORE = types.float64[:, :, ::1]


@helper
def _kron_prefixes(nodes: Tables, cell: Pointer, room: Array, rank: int, like: Vec) -> None:
    """Row k of `room` becomes the Kronecker product of the means before mode k."""
    row(room, 0)[0] = count = 1
    for k in range(len(nodes) - 1):
        mean, prefix = load(node_or_unseen(nodes[k], cell[k]), like), row(room, k)
        for i in range(count):
            store(row(room, k + 1) + i * rank, mean * prefix[i])
        count *= rank


@helper
def linearise(
    nodes: Tables, cell: Pointer, core: Array, room: Array, gains: Pointer, rank: int, like: Vec
) -> tuple[float, float]:
    """The mean and variance of f, expanded at the means. Writes V df/du of each node to `gains`."""
    _kron_prefixes(nodes, cell, room, rank, like)
    width, last, count = width_of(like), len(nodes) - 1, core.shape[1]
    variance, prefix, slope = like, row(room, last), stack(1, like)
    for i in range(count):
        variance += load(row(core, 1) + i * width, like) * (prefix[i] * prefix[i])
    mean = load(node_or_unseen(nodes[last], cell[last]), like)
    variance *= mean * mean

    # Contract the core from its last mode. Lines of `rest` are not padded, but what a load
    # takes from the next line meets only zeros.
    lines, stride, rest = row(core, 0), width, row(room, last + 1)
    for k in range(last, -1, -1):
        own, prefix = node_or_unseen(nodes[k], cell[k]), row(room, k)
        mean, gradient = load(own, like), like
        for i in range(count):
            line = load(lines + i * stride, like)
            gradient += line * prefix[i]
            rest[i] = total(line * mean)
        store(slope, gradient)
        gain = combine_rows(own + width, slope, rank, like)
        store(gains + k * width, gain)
        variance += gain * gradient
        lines, stride, count = rest, rank, count // rank
    return rest[0], max(total(variance), 0.0)


@helper
def _update_core(core: Array, prefix: Pointer, last: Vec, pull: float, weight: float) -> None:
    for i in range(core.shape[1]):
        mean, variance = row(core, 0) + i * width_of(last), row(core, 1) + i * width_of(last)
        gain = load(variance, last) * last * prefix[i]
        store(mean, load(mean, last) + gain * pull)
        store(variance, load(variance, last) - gain * gain * weight)


@helper
def _update_node(
    own: Pointer, gain: Pointer, pull: float, weight: float, rank: int, like: Vec
) -> None:
    store(own, load(own, like) + load(gain, like) * pull)
    for i in range(rank):
        line = own + (i + 1) * width_of(like)
        store(line, load(line, like) - (load(gain, like) * gain[i]) * weight)


@cache
def filter_kernel(order: int, width: int) -> Kernel:
    """The diagonal form: one Kalman step for each entry. `scores` get its prediction."""

    def filter_bass(
        nodes: Tables,
        core: Array,
        room: Array,
        rank: int,
        index: Array,
        value: Array,
        noise: Array,
        scores: Array,
    ) -> None:
        like = zeros64(width)
        gains = stack(order, like)
        for n in range(len(index)):
            cell = row(index, n)
            mean, variance = linearise(nodes, cell, core, room, gains, rank, like)
            noise_variance = noise[1] / noise[0]
            weight = 1 / (variance + noise_variance)
            scores[n, 0], scores[n, 1] = mean, variance + noise_variance
            pull = (value[n] - mean) * weight
            last = load(node(nodes[order - 1], cell[order - 1]), like)
            _update_core(core, row(room, order - 1), last, pull, weight)
            for k in range(order):
                _update_node(node(nodes[k], cell[k]), gains + k * width, pull, weight, rank, like)
            noise[0] += 0.5
            noise[1] += 0.5 * noise_variance * (pull * pull * noise_variance + variance * weight)

    model = (tables(order, NODES), CORE, NODES, types.int64)
    return build(filter_bass, *model, INDEX, NUMBERS, NUMBERS, NODES)


@cache
def predict_kernel(order: int, width: int) -> Kernel:
    def predict_bass(
        nodes: Tables, core: Array, room: Array, rank: int, index: Array, moments: Array
    ) -> None:
        like = zeros64(width)
        gains = stack(order, like)
        for n in range(len(index)):
            mean, variance = linearise(nodes, row(index, n), core, room, gains, rank, like)
            moments[0, n], moments[1, n] = mean, variance

    return build(predict_bass, tables(order, NODES), CORE, NODES, types.int64, INDEX, NODES)


@cache
def gather_kernel() -> Kernel:
    """For the batch form: each entry's m, and the upper triangle of its V + m m', in one mode."""

    def gather_moments(table: Array, index: Array, mode: int, means: Array, seconds: Array) -> None:
        rank = means.shape[1]
        width = table.shape[1] // (rank + 1)
        for n in range(len(index)):
            own, packed = node(table, index[n, mode]), row(seconds, n)
            for i in range(rank):
                means[n, i] = own[i]
                for j in range(i, rank):
                    packed[0] = own[(i + 1) * width + j] + own[i] * own[j]
                    packed = packed + 1

    return build(gather_moments, NODES, INDEX, types.int64, NODES, NODES)


@cache
def absorb_kernel(width: int) -> Kernel:
    """For the batch form: add each entry's y g and G to its node in one mode.

    `pairs` holds G[i, i] and G[i, j] + G[j, i] for i < j. `members` lists the entries by node.
    """
    lines = width + 1

    def absorb_batch(
        table: Array, column: Array, members: Array, vectors: Array, pairs: Array, tau: float
    ) -> None:
        like, rank = zeros64(width), vectors.shape[1]
        sums, prior = stack(lines, like), stack(lines, like)
        position = 0
        while position < len(members):
            j = column[members[position]]
            for i in range(rank + 1):
                store(sums + i * width, like)
            while position < len(members) and column[members[position]] == j:
                _add_unpacked(
                    sums,
                    row(vectors, members[position]),
                    row(pairs, members[position]),
                    rank,
                    width,
                )
                position += 1
            to_natural(prior, node(table, j), rank, like)
            solve_node(node(table, j), prior, sums, tau, rank, like)

    numbers = (types.int32[::1], types.int64[::1])
    return build(absorb_batch, NODES, *numbers, NODES, NODES, types.float64)


@helper
def _add_unpacked(sums: Pointer, vector: Pointer, pairs: Pointer, rank: int, width: int) -> None:
    for i in range(rank):
        sums[i] += vector[i]
        for j in range(i, rank):
            sums[(i + 1) * width + j] += pairs[0] / 2
            sums[(j + 1) * width + i] += pairs[0] / 2
            pairs = pairs + 1
