"""The smoother of bscp-time-fit: it solves for all of a node's states at once.

It takes the place of `sweep.solve_nodes`. A state's `statistics` are the gradient of its entries'
log likelihood and their precision. Under `motion` only neighbouring states are coupled, so the
joint precision is block tridiagonal: one pass eliminates forwards, and one substitutes backwards.
"""

import math
from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, TABLE, Kernel, build, helper, type_of
from cptool.kernels.simd.linalg import combine_rows, copy_rows, diagonal, invert
from cptool.kernels.simd.pointers import Pointer, node, row, stack
from cptool.kernels.simd.vector import (
    Vec,
    fill,
    lane_numbers,
    load,
    store,
    where,
    width_of,
    zeros64,
)
from cptool.kernels.time.motion import RATE, VARIANCE, Trajectories

# To fit the dynamics, steps from d to the next state d' are summed in bins by their gap: a count,
# the gaps, E[d d], E[d' d'] and E[d d']. The last bin holds each node's first state as a d'.
GAP_BINS = 48
STEPS, GAPS, BEFORE, AFTER, ACROSS = range(5)
LEAST_DECAY = 1e-6


@helper
def _fill_links(times: Array, dynamics: Array, links: Array, size: int, like: Vec) -> None:
    """Row t of `links` is the retention from state t - 1 to t, and 0 beyond either end."""
    store(row(links, 0), fill(0, like))
    store(row(links, len(times)), fill(0, like))
    for t in range(1, len(times)):
        store(row(links, t), load(row(links, t - 1), like))
        gap = times[t] - times[t - 1]
        if t == 1 or gap != times[t - 1] - times[t - 2]:
            for r in range(size):
                links[t, r] = math.exp(-max(dynamics[RATE, r] * gap, LEAST_DECAY))


@helper
def _move_anchor(
    anchor: Pointer, prior: Array, matrix: Pointer, slope: Vec, work: Pointer, size: int
) -> None:
    """A Newton step from evidence of this `slope` and precision `matrix`, and from the prior.

    `matrix` becomes the anchor's covariance.
    """
    width = width_of(slope)
    for i in range(size):
        store(matrix + i * width, load(matrix + i * width, slope) + load(row(prior, i + 1), slope))
    store(
        work, slope + load(row(prior, 0), slope) - combine_rows(row(prior, 1), anchor, size, slope)
    )
    if invert(matrix, size, slope):
        store(anchor, load(anchor, slope) + combine_rows(matrix, work, size, slope))


@helper
def _tally(steps: Array, gap: float, before: Vec, after: Vec, across: Vec) -> None:
    slot = (
        GAP_BINS - 1
        if gap == math.inf
        else min(max(int(2 * math.log2(gap) + 12.5), 0), GAP_BINS - 2)
    )
    sums, width = row(steps, slot), width_of(before)
    sums[STEPS * width] += 1
    sums[GAPS * width] += gap
    store(sums + BEFORE * width, load(sums + BEFORE * width, before) + before)
    store(sums + AFTER * width, load(sums + AFTER * width, before) + after)
    store(sums + ACROSS * width, load(sums + ACROSS * width, before) + across)


@helper
def _recentre(
    states: Array,
    links: Array,
    precision: Vec,
    anchor: Pointer,
    prior: Array,
    matrix: Pointer,
    work: Pointer,
    size: int,
) -> None:
    """Update the anchor with the states x(t) held. This is the quick way if d is large."""
    weight, slope = fill(0, precision), fill(0, precision)
    for t in range(len(states)):
        into, out = load(row(links, t), slope), load(row(links, t + 1), slope)
        share = precision * (1 / (1 + into) + 1 / (1 + out) - 1)
        weight += share
        slope += share * (load(row(states, t), slope) - load(anchor, slope))
    for i in range(size):
        store(matrix + i * width_of(slope), where(lane_numbers(slope) == i, weight, 0))
    _move_anchor(anchor, prior, matrix, slope, work, size)


@helper
def _shift(
    statistics: Array,
    anchor: Pointer,
    prior: Array,
    sums: Pointer,
    work: Pointer,
    size: int,
    like: Vec,
) -> None:
    """Update the anchor with d(t) held, so the states follow. The quick way if d is small."""
    width = width_of(like)
    copy_rows(sums, row(statistics, 0), size + 1, like)
    for t in range(1, len(statistics)):
        for offset in range(0, (size + 1) * width, width):
            store(
                sums + offset, load(sums + offset, like) + load(row(statistics, t) + offset, like)
            )
    _move_anchor(anchor, prior, sums + width, load(sums, like), work, size)
    copy_rows(anchor + width, sums + width, size, like)


@helper
def _eliminate(
    states: Array,
    statistics: Array,
    links: Array,
    centre: Vec,
    precision: Vec,
    carried: Pointer,
    work: Pointer,
    size: int,
) -> None:
    """The forward pass. It overwrites each state's statistics with the mean and covariance of its
    d, given the entries up to its time and given that the next d is 0."""
    like, width = centre, width_of(centre)
    solved = fill(0, like)
    for i in range(size):
        store(carried + i * width, fill(0, like))
    for t in range(len(states)):
        sums = row(statistics, t)
        into, out = load(row(links, t), like), load(row(links, t + 1), like)
        fresh = precision / (1 - into * into)
        coupling, own = fresh * into, fresh + precision * out * out / (1 - out * out)
        store(work, load(row(states, t), like) - centre)
        target = load(sums, like) + combine_rows(sums + width, work, size, like)
        store(work, coupling)
        for i in range(size):
            line = load(sums + (i + 1) * width, like) + where(lane_numbers(like) == i, own, 0)
            store(carried + i * width, line - load(carried + i * width, like) * coupling * work[i])
        invert(carried, size, like)
        store(work, target + coupling * solved)
        solved = combine_rows(carried, work, size, like)
        store(sums, solved)
        copy_rows(sums + width, carried, size, like)


@helper
def _step_back(
    given: Pointer, carried: Pointer, cross: Pointer, coupling: Vec, work: Pointer, size: int
) -> None:
    """One backward step. `carried` goes from the smoothed covariance of state t + 1 to that of t.

    `given` is t's covariance from the forward pass, and `cross` gets the one between the two.
    """
    like, width = coupling, width_of(coupling)
    for i in range(size):
        store(work, load(given + i * width, like) * coupling)
        store(cross + i * width, combine_rows(carried, work, size, like))
    for i in range(size):
        store(work, load(cross + i * width, like) * coupling)
        line = load(given + i * width, like) + combine_rows(given, work, size, like)
        store(carried + i * width, line)


@cache
def smoother_kernel(width: int) -> Kernel:
    node_vectors = width + 1

    def smooth_nodes(
        paths: Trajectories,
        all_statistics: Array,
        prior: Array,
        links: Array,
        steps: Array,
        share: tuple[int, int],
        size: int,
        stride: float,
    ) -> None:
        """Update the nodes in range(*share) and tally their steps. Overwrites the statistics."""
        offsets, dynamics, like = paths.offsets, paths.dynamics, zeros64(width)
        matrix, carried, cross = stack(node_vectors, like), stack(width, like), stack(width, like)
        work = stack(1, like)
        precision = where(lane_numbers(like) < size, 1 / load(row(dynamics, VARIANCE), like), 0)
        for index in range(*share):
            start, end = offsets[index], offsets[index + 1]
            if start == end:
                continue
            states, statistics = paths.states[start + 1 : end + 1], all_statistics[start:end]
            times, anchor = paths.times[start:end], node(paths.anchors, index)
            _fill_links(times, dynamics, links, size, like)
            _recentre(states, links, precision, anchor, prior, matrix, work, size)
            _shift(statistics, anchor, prior, matrix, work, size, like)
            shifted = load(anchor, like)
            _eliminate(states, statistics, links, shifted, precision, carried, work, size)

            solved, square = fill(0, like), fill(0, like)
            for t in range(len(times) - 1, -1, -1):
                sums, state, out = row(statistics, t), row(states, t), load(row(links, t + 1), like)
                coupling, following, after = precision * out / (1 - out * out), solved, square
                copy_rows(matrix, sums + width, size, like)
                store(work, coupling * following)
                solved = load(sums, like) + combine_rows(matrix, work, size, like)
                _step_back(matrix, carried, cross, coupling, work, size)
                square = diagonal(carried, size, like) + solved * solved
                if t + 1 < len(times):
                    across = diagonal(cross, size, like) + solved * following
                    _tally(steps, times[t + 1] - times[t], square, after, across)
                store(state, load(state, like) + stride * (shifted + solved - load(state, like)))
                for i in range(size):
                    line = load(carried + i * width, like) + load(anchor + (i + 1) * width, like)
                    store(state + (i + 1) * width, line)
            _tally(steps, np.inf, fill(0, like), square, fill(0, like))

    arrays, share = (TABLE, MATRIX, MATRIX, MATRIX), types.UniTuple(types.int64, 2)
    return build(smooth_nodes, type_of(Trajectories), *arrays, share, types.int64, types.float64)
