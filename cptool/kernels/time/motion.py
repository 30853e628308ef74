"""How a node moves, and where it is at a time when it was not seen.

    x(t) = anchor + d(t)

Each coordinate of d is a random walk that reverts to zero at its own RATE and has its own
stationary VARIANCE (an Ornstein-Uhlenbeck process). The two vectors are a mode's `dynamics`.
"""

from functools import cache
from typing import Annotated, NamedTuple

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, NUMBERS, TABLE, Kernel, build, helper, type_of
from cptool.kernels.plus.gaussian_node import is_started, node_or_prior
from cptool.kernels.simd.pointers import Pointer, node, row, stack
from cptool.kernels.simd.vector import (
    Vec,
    fill,
    lane_numbers,
    load,
    store,
    where,
    width_of,
    zeros32,
)
from cptool.kernels.simd.vector_math import decay, root

RATE, VARIANCE = range(2)


class Trajectories(NamedTuple):
    """One mode's paths. Node j has the states offsets[j]..offsets[j + 1] - 1, in time order.

    `states` and `anchors` are node tables, and the rates in `dynamics` are per unit of `times`.
    """

    states: Annotated[Array, TABLE]
    times: Annotated[Array, NUMBERS]
    offsets: Annotated[Array, types.int64[::1]]
    anchors: Annotated[Array, TABLE]
    dynamics: Annotated[Array, MATRIX]


@helper
def retention(rate: Vec, gap: float) -> Vec:
    """exp(-rate * gap): the share of each coordinate of d that is left after `gap`."""
    return decay(rate * -min(gap, 1e30))


@helper
def bridge(
    target: Pointer,
    before: Pointer,
    after: Pointer,
    anchor: Pointer,
    since: Vec,
    until: Vec,
    variance: Vec,
    work: Pointer,
    size: int,
) -> None:
    """Write to `target` the Gaussian of a node at a time between the states `before` and `after`.

    `since` is the retention from `before` to that time, and `until` from there to `after`; with
    `until` = 0 this is a forecast. The mean is the exact conditional one. The covariance between
    the two states is not stored, so their errors are taken as fully correlated, which errs on the
    wide side. `work` is scratch space for three vectors.
    """
    like, width = since, width_of(since)
    until *= 1 - 1e-6  # keeps `both` above 0
    lost, to_lose, both = 1 - since * since, 1 - until * until, 1 - since * since * until * until
    first, second = since * to_lose / both, until * lost / both
    centre, known = load(anchor, like), first + second
    store(
        target,
        centre + first * (load(before, like) - centre) + second * (load(after, like) - centre),
    )
    # The covariance is a P(before) a + b P(after) b + c P(anchor) c, plus the walk's own noise.
    a, b, c = (
        root(first * known),
        root(second * known),
        root(where(known < 1, 1 - known * known, 0)),
    )
    store(work, a)
    store(work + width, b)
    store(work + 2 * width, c)
    fresh = variance * lost * to_lose / both
    for i in range(size):
        offset = (i + 1) * width
        line = load(before + offset, like) * (a * work[i]) + where(
            lane_numbers(like) == i, fresh, 0
        )
        line += load(after + offset, like) * (b * work[width + i])
        store(target + offset, line + load(anchor + offset, like) * (c * work[2 * width + i]))


@cache
def states_kernel(width: int) -> Kernel:
    def find_states(
        found: Array, paths: Trajectories, index: Array, time: Array, size: int
    ) -> None:
        """Fill row n + 1 of `found` with node index[n] at time[n]."""
        states, times, offsets, anchors = paths.states, paths.times, paths.offsets, paths.anchors
        like = zeros32(width)
        work, rate = stack(3, like), load(row(paths.dynamics, RATE), like)
        variance = load(row(paths.dynamics, VARIANCE), like)
        for n in range(len(index)):
            j = index[n]
            before = after = anchor = node_or_prior(anchors, j, like)
            since = until = fill(0, like)
            if 0 <= j < len(offsets) - 1 and is_started(node(anchors, j), like):
                low, high = offsets[j], offsets[j + 1]
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if times[middle] <= time[n] else (low, middle)
                if low > offsets[j]:
                    before, since = node(states, low - 1), retention(rate, time[n] - times[low - 1])
                if low < offsets[j + 1]:
                    after, until = node(states, low), retention(rate, times[low] - time[n])
            bridge(node(found, n), before, after, anchor, since, until, variance, work, size)

    return build(find_states, TABLE, type_of(Trajectories), types.int32[::1], NUMBERS, types.int64)
