"""The first half of a sweep over one mode: adding up the statistics of each node.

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
from cptool.kernels.simd.pointers import Pointer, node, row, stack
from cptool.kernels.simd.vector import (
    Vec,
    fill,
    lane_numbers,
    load,
    store,
    total,
    where,
    width_of,
    zeros32,
)

OWN, INNER, OUTER = range(3)
"""The places of the modes in a `Fibres`. All from `OUTER` on are the same along a fibre."""

DRAW_NOISE = (2 / DRAW_STRIDE - 1) ** 0.5
"""The share of its noise with which a draw that overshoots keeps its variance."""

_BLOCK = 32  # entries whose inner nodes stay in the nearest cache
_CARRY = 256  # summing a busy node in two levels keeps float32 accurate over millions of entries
_MOST_ROWS, _NARROW = 6, 16  # so many sums of up to that width fit the registers
_AHEAD = 4
_CACHED_NODES = 200  # a mode this small is near at hand without fetching it ahead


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
def _fibre_length(
    index: Array, n: int, most: int, noise: SweepNoise, by_level: bool, order: int
) -> int:
    """Points need no fibres: for them, all the entries of a node will do."""
    first, level = row(index, n), noise.mode if by_level else OWN
    whole = order == OUTER or noise.key != 0
    if whole and level == OWN and index[n + most - 1, OWN] == first[OWN]:
        return most  # as they are sorted, those between are its own too
    for count in range(1, most):
        cell = row(index, n + count)
        differs = (cell[OWN] != first[OWN]) | (cell[level] != first[level])
        for k in range(OUTER, order):
            differs |= (cell[k] != first[k]) & (noise.key == 0)
        if differs:
            return count
    return most


@helper
def _add_up(
    terms: Pointer, weights: Pointer, count: int, size: int, to: Pointer, like: Vec, outer: bool
) -> None:
    """The weighted sum of the matrices at `terms`, or of the `outer` products of the vectors there.

    It takes as many rows at a time as stay in registers. The last of them may repeat a row.
    """
    width, sums = width_of(like), stack(_MOST_ROWS, like)
    rows = min(width, _MOST_ROWS) if width <= _NARROW else _MOST_ROWS // 2
    for start in range(0, size, rows):
        for r in range(rows):
            store(sums + r * width, fill(0, like))
        for t in range(count):
            term, weight = terms[t], weights[t]
            for r in range(rows):
                i, line = min(start + r, size - 1), sums + r * width
                if outer:
                    store(line, load(line, like) + load(term, like) * weight * term[i])
                else:
                    store(line, load(line, like) + load(term + i * width, like) * weight)
        for r in range(rows):
            store(to + min(start + r, size - 1) * width, load(sums + r * width, like))


@helper
def _spread_out(
    nodes: Pointer, order: int, size: int, seconds: Pointer, spreads: Pointer, like: Vec
) -> tuple[Vec, Vec]:
    """Turn the inner nodes' summed outer products and covariances into the sum of E[z z'].

    The last row of `spreads` is the covariance with the biases. Returns the sum of Cov(z, f), and
    lanes that add up to that of Cov(f, the other nodes' biases).
    """
    width, rank, x = width_of(like), size - 1, nodes[OWN]
    is_factor, z_with_f, spread = lane_numbers(like) < rank, fill(0, like), fill(0, like)
    for i in range(size):
        second, spread = load(seconds + i * width, like), load(spreads + i * width, like)
        for k in range(OUTER, order):
            factors = where(is_factor, load(nodes[k], like), 1)
            covariance = load(nodes[k] + (i + 1) * width, like)
            outer = factors * nodes[k][i] if i < rank else factors
            spread = spread * (outer + covariance if i < rank else outer) + second * covariance
            second *= outer
        among_factors = where(is_factor, spread, 0)
        z_with_f += among_factors * x[i] if i < rank else among_factors
        store(seconds + i * width, second + among_factors if i < rank else second)
    return z_with_f, spread * where(is_factor, load(x, like), 1)


@helper
def _add_rows(to: Pointer, source: Pointer, size: int, like: Vec) -> None:
    for offset in range(0, size * width_of(like), width_of(like)):
        store(to + offset, load(to + offset, like) + load(source + offset, like))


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
        like, drawing, variances = zeros32(width), noise.key != 0, row(noise.variances, 1)
        nodes, work = stack(order, row(modes[0], 0)), stack(order, like)
        inner, weights = stack(_BLOCK, row(modes[0], 0)), stack(_BLOCK, np.float32(0))
        zs, places, sums = stack(_BLOCK, like), stack(_BLOCK, row(modes[0], 0)), stack(width, like)
        seconds, spreads = stack(width, like), stack(width, like)
        is_factor, slope, waiting = lane_numbers(like) < size - 1, fill(0, like), 0
        while n < stop:
            first, values = row(index, n), row(value, n)
            count = _fibre_length(index, n, min(stop - n, _BLOCK), noise, len(misfits) > 0, order)
            misfit = variance = 0.0
            for k in range(order):
                nodes[k] = node_or_prior(modes[k], first[k], like)
            for t in range(count):
                cell, soon = row(index, n + t), row(index, min(n + t + _AHEAD, stop - 1))
                for k in range(INNER, order):
                    if k == INNER or drawing or count <= _AHEAD:
                        if len(modes[k]) > _CACHED_NODES:  # constant lengths need no loops
                            fetch(node(modes[k], soon[k]), 0, like)
                            if not drawing:
                                fetch(node(modes[k], soon[k]), width - 1, like)
                        nodes[k] = node(modes[k], cell[k])
                        if not is_started(nodes[k], like):
                            nodes[k] = row(modes[k], 0)
                mean = find_slopes(nodes, order, size, work, like)
                variance, z = variances[cell[noise.mode]], load(work, like)
                pull, weight, own = sweep_response(noise.case, values[t], mean, variance)
                if drawing:
                    pull += DRAW_NOISE * math.sqrt(12 * weight) * (uniform(noise.key, n + t) - 0.5)
                slope, misfit = slope + z * pull, misfit + own
                store(
                    zs + t * width, z if drawing else where(is_factor, load(nodes[INNER], like), z)
                )
                places[t], inner[t], weights[t] = zs + t * width, nodes[INNER] + width, weight

            target, doubt = seconds if waiting else sums, fill(0, like)
            _add_up(places, weights, count, size, target, like, True)
            if not drawing:
                _add_up(inner, weights, count, size, spreads, like, False)
                z_with_f, doubt = _spread_out(nodes, order, size, target, spreads, like)
                slope, doubt = slope - z_with_f, doubt + z_with_f * load(nodes[OWN], like)
            if len(misfits):
                for i in range(0 if drawing else size):
                    doubt += load(target + i * width, like) * load(
                        nodes[OWN] + (i + 1) * width, like
                    )
                misfit += (noise.case != BINARY) * total(doubt) * variance
                misfits[0, first[noise.mode] + 1] += count
                misfits[1, first[noise.mode] + 1] += misfit
            if waiting:
                _add_rows(sums, seconds, size, like)
            n, waiting = n + count, waiting + count
            if n == stop or waiting >= _CARRY or index[n, OWN] != first[OWN]:
                line = row(totals.statistics, first[OWN])
                store(line, load(line, like) + slope)
                _add_rows(line + width, sums, size, like)
                slope, waiting = fill(0, like), 0

    groups = type_of(Fibres), type_of(SweepNoise), type_of(Totals), types.UniTuple(types.int64, 2)
    return build(add_statistics, tables(order), *groups, types.int64)
