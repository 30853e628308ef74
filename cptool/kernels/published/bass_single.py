"""BASS-Tucker's batch form with batches of one entry, as the BS-CP paper runs it.

The sums over a batch are then Kronecker products of the entry's own moments. The core's matrix
is still solved for each entry, so the cost grows as the cube of the core's size.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, NUMBERS, Kernel, build, helper, tables
from cptool.kernels.published.bass import CORE, Tables, linearise
from cptool.kernels.published.conjugate import NODES, second_moment, solve_node, to_natural
from cptool.kernels.simd.linalg import combine_rows, copy_rows, diagonal, invert
from cptool.kernels.simd.pointers import Pointer, node, row, stack
from cptool.kernels.simd.vector import Vec, fill, load, store, width_of, zeros64

REFRESH_EVERY = 5
DAMPING = 0.05
LANES = 8
"""The lines of the core's matrix are padded to a multiple of this."""


def spike_and_slab(mean: Any, variance: Any) -> tuple[Any, Any, Any]:
    """The inclusion probability, mean and variance of core elements with this Gaussian evidence.

    Under the prior, an element is as likely to be 0 as to be drawn from Normal(0, 1).
    """
    kept = 1 / (1 + variance)
    log_odds = (np.log(variance * kept) + mean**2 * kept / variance) / 2
    included = np.exp(-np.logaddexp(0.0, -log_odds))
    slab_mean, slab_variance = mean * kept, variance * kept
    return (
        included,
        included * slab_mean,
        included * (slab_variance + (1 - included) * slab_mean**2),
    )


_spike_and_slab = helper(spike_and_slab)


@helper
def _kron(target: Pointer, vectors: Pointer, order: int, rank: int, like: Vec) -> None:
    target[0], count = 1.0, 1
    for k in range(order - 1, -1, -1):
        for i in range(rank - 1, -1, -1):  # the part at the start is read, so it is written last
            for j in range(count):
                target[i * count + j] = vectors[k * width_of(like) + i] * target[j]
        count *= rank


@helper
def _times_seconds(
    work: Array, seconds: Pointer, skipped: int, order: int, rank: int, like: Vec
) -> Pointer:
    """The core, which is row 0 of `work`, times S along each mode but one. Uses rows 1 and 2."""
    width, size = width_of(like), work.shape[1]
    source, stride, turn = row(work, 0), size, 0
    for k in range(order):
        stride //= rank
        if k != skipped:
            target, matrix = row(work, 1 + turn), seconds + k * width * width
            for start in range(0, size, stride * rank):
                for i in range(rank):
                    for place in range(start, start + stride):
                        product = 0.0
                        for j in range(rank):
                            product += matrix[i * width + j] * source[place + j * stride]
                        target[place + i * stride] = product
            source, turn = target, 1 - turn
    return source


@helper
def _read_moments(own: Pointer, mean: Pointer, second: Pointer, rank: int, like: Vec) -> None:
    store(mean, load(own, like))
    for i in range(rank):
        store(second + i * width_of(like), second_moment(own, i, like))


@helper
def _node_sums(
    sums: Pointer, work: Array, product: Pointer, y: float, stride: int, rank: int, like: Vec
) -> None:
    """y g and G of one mode. Row 3 of `work` has the Kronecker product of the other means."""
    width, core, means = width_of(like), row(work, 0), row(work, 3)
    for i in range(rank + 1):
        store(sums + i * width, like)
    for start in range(0, work.shape[1], stride * rank):
        for place in range(start, start + stride):
            for i in range(rank):
                element = core[place + i * stride]
                sums[i] += y * element * means[place + i * stride]
                for j in range(rank):
                    sums[(i + 1) * width + j] += element * product[place + j * stride]


@helper
def _solve(matrix: Array, x: Pointer) -> None:
    """Gaussian elimination of a positive definite matrix, from its upper triangle, in place."""
    size, like = len(matrix), zeros64(LANES)
    for p in range(size):
        pivot = row(matrix, p)
        for i in range(p + 1, size):
            line, factor = row(matrix, i), pivot[i] / pivot[p]
            for j in range(i - i % LANES, size, LANES):
                store(line + j, load(line + j, like) - load(pivot + j, like) * factor)
            x[i] -= factor * x[p]
    for p in range(size - 1, -1, -1):
        x[p] /= matrix[p, p]
        for i in range(p):
            x[i] -= matrix[i, p] * x[p]


@cache
def single_kernel(order: int, width: int) -> Kernel:
    """`sites` has a row of shifts and one of precisions. `work` has four rows like them."""
    lines, square_lines = width + 1, order * width

    def learn_singly(
        model: tuple[Tables, Array, Array, int],
        shared: tuple[Array, Array, Array],
        space: tuple[Array, Array],
        index: Array,
        value: Array,
        scores: Array,
    ) -> None:
        (nodes, core, room, rank), (sites, noise, steps), (work, matrix) = model, shared, space
        like, size, square = zeros64(width), len(matrix), width * width
        means, vectors, seconds = stack(order, like), stack(order, like), stack(square_lines, like)
        sums, prior = stack(lines, like), stack(lines, like)
        w, h = row(work, 0), row(work, 3)
        for a in range(size):
            w[a] = core[0, a // rank, a % rank]
        for n in range(len(index)):
            cell, y, tau = row(index, n), value[n], noise[0] / noise[1]
            mean, variance = linearise(nodes, cell, core, room, vectors, rank, like)
            scores[n, 0], scores[n, 1] = mean, variance + 1 / tau

            for k in range(order):
                own = node(nodes[k], cell[k])
                _read_moments(own, means + k * width, seconds + k * square, rank, like)
            stride = size
            for k in range(order):
                own, stride = node(nodes[k], cell[k]), stride // rank
                store(means + k * width, fill(1, like))
                _kron(h, means, order, rank, like)
                product = _times_seconds(work, seconds, k, order, rank, like)
                _node_sums(sums, work, product, y, stride, rank, like)
                to_natural(prior, own, rank, like)
                solve_node(own, prior, sums, tau, rank, like)
                _read_moments(own, means + k * width, seconds + k * square, rank, like)

            _kron(h, means, order, rank, like)
            for a in range(size):
                rest = a
                for k in range(order - 1, -1, -1):
                    store(
                        vectors + k * width, load(seconds + k * square + rest % rank * width, like)
                    )
                    rest //= rank
                store(vectors, load(vectors, like) * tau)
                _kron(row(matrix, a), vectors, order, rank, like)
                matrix[a, a] += sites[1, a]
                w[a] = sites[0, a] + tau * y * h[a]
            _solve(matrix, w)
            product, error = _times_seconds(work, seconds, order, order, rank, like), y * y
            for a in range(size):
                core[0, a // rank, a % rank] = w[a]
                error += w[a] * (product[a] - 2 * y * h[a])
            noise[0] += 0.5
            noise[1] += max(error, 0.0) / 2

            steps[0] += 1
            if steps[0] % REFRESH_EVERY == 0:
                for k in range(order):  # the inverse of a Kronecker product is that of the inverses
                    copy_rows(sums, seconds + k * square, rank, like)
                    invert(sums, rank, like)
                    store(vectors + k * width, diagonal(sums, rank, like))
                    store(means + k * width, combine_rows(sums, means + k * width, rank, like))
                _kron(h, means, order, rank, like)
                _kron(row(work, 1), vectors, order, rank, like)
                for a in range(size):
                    _, mean, variance = _spike_and_slab(y * h[a], abs(work[1, a]) / tau)
                    sites[0, a] += DAMPING * (mean / variance - sites[0, a])
                    sites[1, a] += DAMPING * (1 / variance - sites[1, a])

    model = types.Tuple((tables(order, NODES), CORE, NODES, types.int64))
    shared = types.Tuple((NODES, NUMBERS, types.int64[::1]))
    return build(learn_singly, model, shared, types.UniTuple(NODES, 2), INDEX, NUMBERS, NODES)
