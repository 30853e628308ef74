"""The two halves of a variational sweep over one mode: add up statistics, then solve each node.

With z = df/dx of the mode's node, which is random through the other nodes, an entry adds

    weight * E[z z']                        to the node's precision, and
    pull * E[z] - weight * Cov(z, f)        to the slope of the bound at the node's present mean.

Statistics have the layout of a node row: the slope, then the precision. Summing slopes, and not
targets, makes the fixed point exact in float32.

Entries come in fibres, which differ only in their inner node. The moments of those nodes are added
up first, and are multiplied by the other modes' once for the whole fibre.
"""

import math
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
from cptool.kernels.likelihoods import BINARY, sweep_response
from cptool.kernels.plus.gaussian_node import fetch, find_slopes, is_started, node_or_prior
from cptool.kernels.plus.tuning import DRAW_STRIDE
from cptool.kernels.seeding import uniform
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

OWN, INNER, OUTER = range(3)
"""The places of the modes in a `Fibres`. All from `OUTER` on are the same along a fibre."""

DRAW_NOISE = (2 / DRAW_STRIDE - 1) ** 0.5
"""The share of its noise with which a draw that overshoots keeps its variance."""

_BLOCK = 32  # entries whose inner nodes stay in the nearest cache
_CARRY = 256  # summing a busy node in two levels keeps float32 accurate over millions of entries
_AHEAD = 4


class Fibres(NamedTuple):
    """Entries sorted by their own node, and then by the outer ones."""

    cells: Annotated[Array, INDEX]
    value: Annotated[Array, types.float32[::1]]


class SweepNoise(NamedTuple):
    """The likelihood's `case`, and a variance for each row of the table in the place `mode`.

    With a `key` other than 0, nodes count as points and each reading gets noise drawn from it.
    """

    case: int
    mode: int
    variances: Annotated[Array, NUMBERS]
    key: int


class Totals(NamedTuple):
    """`misfits`, unless empty, has the count and the misfit for each noise variance."""

    statistics: Annotated[Array, TABLE]
    misfits: Annotated[Array, MATRIX]


@helper
def _outer_row(slopes: Pointer, weighted: Pointer, count: int, i: int, like: Vec) -> Vec:
    """Row i of the weighted sum of z z'."""
    width, even, odd = width_of(like), fill(0, like), fill(0, like)
    for t in range(0, count - 1, 2):
        even += load(weighted + t * width, like) * slopes[t * width + i]
        odd += load(weighted + (t + 1) * width, like) * slopes[(t + 1) * width + i]
    if count & 1:
        even += load(weighted + (count - 1) * width, like) * slopes[(count - 1) * width + i]
    return even + odd


@helper
def _covariance_row(inner: Pointer, weights: Pointer, count: int, i: int, like: Vec) -> Vec:
    """Row i of the weighted sum of the inner nodes' covariances."""
    offset, even, odd = (i + 1) * width_of(like), fill(0, like), fill(0, like)
    for t in range(0, count - 1, 2):
        even += load(inner[t] + offset, like) * weights[t]
        odd += load(inner[t + 1] + offset, like) * weights[t + 1]
    if count & 1:
        even += load(inner[count - 1] + offset, like) * weights[count - 1]
    return even + odd


@cache
def statistics_kernel(order: int, width: int) -> Kernel:
    def add_statistics(
        modes: tuple[Array, ...],
        fibres: Fibres,
        noise: SweepNoise,
        totals: Totals,
        ends: tuple[int, int],
        size: int,
    ) -> None:
        """Add the entries between `ends`, which must not part those of one node."""
        (index, value), (n, stop), misfits = fibres, ends, totals.misfits
        like, rank, drawing = zeros32(width), size - 1, noise.key != 0
        is_factor = lane_numbers(like) < rank
        nodes, work = stack(order, row(modes[0], 0)), stack(order, like)
        inner, weights = stack(_BLOCK, row(modes[0], 0)), stack(_BLOCK, np.float32(0))
        slopes, weighted, sums = stack(_BLOCK, like), stack(_BLOCK, like), stack(width, like)
        slope, waiting = fill(0, like), 0
        shared = 1 if drawing else order
        while n < stop:
            first, count, misfit, ended = row(index, n), 0, 0.0, False
            while not ended:
                cell, soon = row(index, n), row(index, min(n + _AHEAD, stop - 1))
                for k in range(order):
                    if k == INNER or drawing or not count:
                        fetch(node(modes[k], soon[k]), 0 if drawing else size, like)
                        nodes[k] = node_or_prior(modes[k], cell[k], like)
                mean = find_slopes(nodes, order, size, work, like)
                variance = noise.variances[cell[noise.mode] + 1]
                pull, weight, own = sweep_response(noise.case, value[n], mean, variance)
                z = load(work, like)
                if drawing:
                    pull += DRAW_NOISE * math.sqrt(12 * weight) * (uniform(noise.key, n) - 0.5)
                slope += z * pull
                if not drawing:
                    z = where(is_factor, load(nodes[INNER], like), load(work, like))
                store(slopes + count * width, z)
                store(weighted + count * width, z * weight)
                inner[count], weights[count] = nodes[INNER], weight
                misfit, count, n = misfit + own, count + 1, n + 1
                ended = n == stop or count == _BLOCK
                for k in range(0 if ended else order):
                    alike = (k < shared and k != INNER) or (k == noise.mode and len(misfits) > 0)
                    ended |= alike and index[n, k] != first[k]

            x, z_with_f, doubt = nodes[OWN], fill(0, like), fill(0, like)
            for i in range(size):
                second = _outer_row(slopes, weighted, count, i, like)
                if not drawing:
                    spread = _covariance_row(inner, weights, count, i, like)
                    for k in range(OUTER, order):
                        other = nodes[k]
                        factors = where(is_factor, load(other, like), 1)
                        covariance = load(other + (i + 1) * width, like)
                        if i < rank:
                            outer = factors * other[i]
                            spread = spread * (covariance + outer) + second * covariance
                            second *= outer
                        else:  # here `spread` is Cov(z, the biases), and then their variance
                            spread = spread * factors + second * covariance
                            second *= factors
                    if i < rank:
                        spread = where(is_factor, spread, 0)
                        z_with_f += spread * x[i]
                        second += spread
                    else:
                        doubt += spread * where(is_factor, load(x, like), 1)
                        z_with_f += where(is_factor, spread, 0)
                    if len(misfits):
                        doubt += second * load(x + (i + 1) * width, like)
                store(
                    sums + i * width, second + load(sums + i * width, like) if waiting else second
                )
            slope -= z_with_f
            if len(misfits):
                level = first[noise.mode] + 1
                doubt += z_with_f * load(x, like)
                misfits[0, level] += count
                misfits[1, level] += misfit + (noise.case != BINARY) * total(doubt) * variance

            waiting += count
            if n == stop or waiting >= _CARRY or index[n, OWN] != first[OWN]:
                line = row(totals.statistics, first[OWN])
                store(line, load(line, like) + slope)
                for offset in range(0, size * width, width):
                    store(
                        line + width + offset,
                        load(line + width + offset, like) + load(sums + offset, like),
                    )
                slope, waiting = fill(0, like), 0

    groups = type_of(Fibres), type_of(SweepNoise), type_of(Totals)
    return build(
        add_statistics, tables(order), *groups, types.UniTuple(types.int64, 2), types.int64
    )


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
