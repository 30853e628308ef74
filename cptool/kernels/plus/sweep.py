"""The two halves of a variational sweep over one mode: add up statistics, then solve each node.

With z = df/dx of the mode's node, which is random through the other nodes, an entry adds

    weight * E[z z']                        to the node's precision, and
    pull * E[z] - weight * Cov(z, f)        to the slope of the bound at the node's present mean.

Statistics have the layout of a node row: the slope, then the precision. Summing slopes, and not
targets, makes the fixed point exact in float32.
"""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import (
    INDEX,
    MATRIX,
    NUMBERS,
    TABLE,
    Kernel,
    build,
    helper,
    tables,
    type_of,
)
from cptool.kernels.likelihoods import GAUSSIAN, sweep_response
from cptool.kernels.plus.gaussian_node import fetch, find_slopes, is_started, node_or_prior
from cptool.kernels.simd.linalg import combine_rows, copy_rows, invert
from cptool.kernels.simd.pointers import Pointer, node, row, stack
from cptool.kernels.simd.vector import (
    Vec,
    fill,
    lane_numbers,
    load,
    magnitude,
    store,
    total,
    where,
    width_of,
    zeros32,
    zeros64,
)

_BLOCK = 2048
_AHEAD = 3


class Subtotals(NamedTuple):
    """The statistics of the nodes from `first` on are `recent` plus `earlier`.

    `turns` counts each node's entries modulo 256, and a node with that many has the row of
    `earlier` in `slots`. `misfits`, unless empty, has the count and misfit for each noise variance.
    """

    first: int
    recent: Annotated[Array, TABLE]
    earlier: Annotated[Array, TABLE]
    slots: Annotated[Array, types.int64[::1]]
    turns: Annotated[Array, types.uint8[::1]]
    misfits: Annotated[Array, MATRIX]


class SweepNoise(NamedTuple):
    """The likelihood's `case`, and a variance for each row of the table of `mode`."""

    case: int
    mode: int
    variances: Annotated[Array, NUMBERS]


@helper
def _slope_covariance(others: Pointer, count: int, size: int, rows: Pointer, like: Vec) -> Vec:
    """Store the rows of Cov(z), and return Cov(z, the other nodes' biases)."""
    width, rank = width_of(like), size - 1
    is_factor = lane_numbers(like) < rank
    for i in range(rank):
        covariance = load(others[0] + (i + 1) * width, like)
        outer = load(others[0], like) * others[0][i]
        for k in range(1, count):
            own, own_outer = (
                load(others[k] + (i + 1) * width, like),
                load(others[k], like) * others[k][i],
            )
            covariance = covariance * (own + own_outer) + outer * own
            outer *= own_outer
        store(rows + i * width, where(is_factor, covariance, 0))
    store(rows + rank * width, fill(0, like))
    cross, product = load(others[0] + size * width, like), load(others[0], like)
    for k in range(1, count):
        cross = cross * load(others[k], like) + product * load(others[k] + size * width, like)
        product *= load(others[k], like)
    return where(is_factor, cross, 0)


@helper
def _own_variance(this: Pointer, slope: Pointer, rows: Pointer, size: int, like: Vec) -> Vec:
    """Lanes that add up to the trace of P E[z z']."""
    width, z = width_of(like), load(slope, like)
    trace = fill(0, like)
    for i in range(size):
        trace += load(this + (i + 1) * width, like) * (load(rows + i * width, like) + z * slope[i])
    return trace


@helper
def _carry(recent: Pointer, earlier: Pointer, size: int, like: Vec) -> None:
    """Summing a busy node in two levels keeps float32 accurate over millions of entries."""
    width = width_of(like)
    for offset in range(0, (size + 1) * width, width):
        store(earlier + offset, load(earlier + offset, like) + load(recent + offset, like))
        store(recent + offset, fill(0, like))


@cache
def statistics_kernel(order: int, width: int) -> Kernel:
    def add_statistics(
        modes: tuple[Array, ...],
        index: Array,
        value: Array,
        noise: SweepNoise,
        totals: Subtotals,
        mode: int,
        size: int,
    ) -> None:
        """Add the entries whose node of `mode` has a row in `totals`."""
        first, recent, turns, misfits = totals.first, totals.recent, totals.turns, totals.misfits
        case, noises, like = noise.case, noise.variances, zeros32(width)
        nodes, slopes = stack(order, row(recent, 0)), stack(order, like)
        rows, owned = stack(width, like), stack(_BLOCK, np.int64(0))
        needs_variance = case != GAUSSIAN or len(misfits) > 0
        for block in range(0, len(index), _BLOCK):
            count = 0
            for n in range(block, min(block + _BLOCK, len(index))):
                owned[count] = n
                count += int(np.uint64(index[n, mode] - first) < np.uint64(len(recent)))
            for turn in range(count):
                n, soon = owned[turn], owned[min(turn + _AHEAD, count - 1)]
                fetch(row(recent, index[soon, mode] - first), size, like)
                for k in range(order):  # the mode's own node comes first
                    other = mode + k - order * (mode + k >= order)
                    table = modes[other]
                    fetch(node(table, index[soon, other]), size if k or needs_variance else 1, like)
                    nodes[k] = node_or_prior(table, index[n, other], like)
                mean = find_slopes(nodes, order, size, slopes, like)
                cross = _slope_covariance(nodes + 1, order - 1, size, rows, like)
                z_with_f = cross + combine_rows(rows, nodes[0], size - 1, like)
                variance = 0.0
                if needs_variance:
                    own = _own_variance(nodes[0], slopes, rows, size, like)
                    variance = total(own + (z_with_f + cross) * load(nodes[0], like))
                    for k in range(1, order):
                        variance += nodes[k][size * width + size - 1]
                level = index[n, noise.mode] + 1
                pull, weight, misfit = sweep_response(case, value[n], mean, variance, noises[level])
                if len(misfits):
                    misfits[0, level] += 1
                    misfits[1, level] += misfit

                own_index = index[n, mode] - first
                sums, z = row(recent, own_index), load(slopes, like)
                store(sums, load(sums, like) + z * pull - z_with_f * weight)
                for i in range(size):
                    second = load(rows + i * width, like) + z * slopes[i]
                    line = sums + (i + 1) * width
                    store(line, load(line, like) + second * weight)
                turns[own_index] += 1
                if turns[own_index] == 0:
                    _carry(sums, row(totals.earlier, totals.slots[own_index]), size, like)

    groups = type_of(SweepNoise), type_of(Subtotals)
    return build(add_statistics, tables(order), INDEX, NUMBERS, *groups, types.int64, types.int64)


@cache
def solve_kernel(width: int) -> Kernel:
    def solve_nodes(
        table: Array, statistics: Array, prior: Array, first: int, size: int, stride: float
    ) -> None:
        """Move nodes from `first` on `stride` times the way to their optimum under the prior."""
        like = zeros64(width)
        matrix, slope = stack(width, like), stack(1, like)
        for j in range(len(statistics)):
            sums, this = row(statistics, j), node(table, first + j)
            if sums[size * width + size - 1] == 0:  # no entry has reached it
                continue
            present = this if is_started(this, like) else row(table, 0)
            for i in range(size):
                own = load(sums + (i + 1) * width, like)
                store(matrix + i * width, own + load(row(prior, i + 1), like))
            if invert(matrix, size, like):
                restraint = load(row(prior, 0), like) - combine_rows(
                    row(prior, 1), present, size, like
                )
                store(slope, load(sums, like) + restraint)
                mean = load(present, like) + stride * combine_rows(matrix, slope, size, like)
                store(this, where(magnitude(mean) > 1e-8, mean, 0))  # subnormals are slow
                copy_rows(this + width, matrix, size, like)

    return build(solve_nodes, TABLE, TABLE, MATRIX, types.int64, types.int64, types.float64)
