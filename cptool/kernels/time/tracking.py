"""The prediction step of the time filter, and the learning of each mode's dynamics.

A node's forecast is that of `motion`, plus the share MOMENTUM of its last step. The terms:

    step        the change in a node's filtered mean from one of its times to the next
    move        filtered mean minus forecast mean: the Kalman corrections at one time, summed
    deviation   forecast mean minus anchor

Under the right dynamics, moves are innovations: uncorrelated with the deviation and the last step,
and as large as the filter expects. Each departure from that nudges one parameter.
"""

import math
from functools import cache
from typing import Annotated, NamedTuple

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, NUMBERS, TABLE, Kernel, build, helper, type_of
from cptool.kernels.plus.gaussian_node import is_started
from cptool.kernels.simd.linalg import diagonal
from cptool.kernels.simd.pointers import Pointer, node, row, stack
from cptool.kernels.simd.vector import (
    Vec,
    fill,
    lane_numbers,
    load,
    magnitude,
    store,
    where,
    width_of,
    zeros32,
)
from cptool.kernels.time import tuning
from cptool.kernels.time.motion import RATE, VARIANCE, bridge, retention

# The rows of a mode's dynamics after RATE and VARIANCE. The TYPICAL ones are running mean squares.
MOMENTUM, TYPICAL_MOVE, TYPICAL_DEVIATION, TYPICAL_STEP, COUNTERS = range(2, 7)
DYNAMICS_ROWS = 7
UNIT, STEPS_TAKEN, SPREAD, READINGS = range(4)
"""In COUNTERS: the mode's usual gap, which is the rates' unit of time, and its steps so far. The
clock also has the mean square by which the readings miss their anchors' prediction, and their
number. That is 0 where it is not kept: for yes/no values, and in models of version 0.1.0."""

# A track is what the filter remembers of a node: three numbers, then from VECTORS on its forecast
# for LAST_TIME, its filtered mean at the time before, and the step that led to that mean.
# STEPPED is 0, and the vectors are ignored, until the node has been seen at two times.
LAST_TIME, VISITS, STEPPED, VECTORS = range(4)
FORECAST, FORECAST_VARIANCE, PREVIOUS, PREVIOUS_STEP = range(4)
TRACK_VECTORS = 4


class Movement(NamedTuple):
    """What moves one mode's nodes: an anchor and a track for each, and their shared dynamics."""

    anchors: Annotated[Array, TABLE]
    tracks: Annotated[Array, MATRIX]
    dynamics: Annotated[Array, MATRIX]


@helper
def _clip(vector: Vec, least: float, most: float) -> Vec:
    return where(vector > least, where(vector < most, vector, most), least)


@helper
def _bounded(evidence: Vec) -> Vec:
    return _clip(evidence, -tuning.MOST_EVIDENCE, tuning.MOST_EVIDENCE)


@helper
def _tracked(track: Pointer, which: int, like: Vec) -> Pointer:
    return track + VECTORS + which * width_of(like)


@helper
def _running_mean(mean: Pointer, sample: Vec, pace: float) -> Vec:
    updated = load(mean, sample) + (sample - load(mean, sample)) * pace
    store(mean, updated)
    return updated + 1e-20  # callers divide by it


@helper
def _learn_dynamics(
    dynamics: Array, this: Pointer, anchor: Pointer, track: Pointer, size: int, like: Vec
) -> None:
    slowing = 1 + dynamics[COUNTERS, STEPS_TAKEN] / tuning.STEPS_TO_HALVE_PACE
    pace = max(tuning.LEAST_PACE, tuning.FIRST_PACE / slowing)
    forecast = load(_tracked(track, FORECAST, like), like)
    step = load(_tracked(track, PREVIOUS_STEP, like), like)
    move, deviation = load(this, like) - forecast, forecast - load(anchor, like)
    variance = diagonal(this + width_of(like), size, like)
    settled = load(_tracked(track, FORECAST_VARIANCE, like), like) - variance
    expected = magnitude(settled) * tuning.EXPECTED_SHARE
    moves = _running_mean(row(dynamics, TYPICAL_MOVE), move * move + expected, pace)
    deviations = _running_mean(row(dynamics, TYPICAL_DEVIATION), deviation * deviation, pace)
    steps = _running_mean(row(dynamics, TYPICAL_STEP), step * step, pace)

    # Large moves call for more diffusion, moves towards the anchor for a higher rate, and moves
    # along the last step for more momentum.
    rate = load(row(dynamics, RATE), like)
    diffusion = rate * load(row(dynamics, VARIANCE), like)
    of_factors = where(lane_numbers(like) == size - 1, 0, diffusion)
    excess = _bounded((move * move - expected) / moves) - tuning.DIFFUSION_RESTRAINT * of_factors
    diffusion *= 1 + pace * tuning.DIFFUSION_PACE * _bounded(excess)
    diffusion = _clip(diffusion, tuning.LEAST_DIFFUSION, tuning.MOST_DIFFUSION)
    rate -= pace * tuning.RATE_PACE * _bounded(move * deviation / (deviations + moves))
    rate = _clip(rate, tuning.LEAST_RATE, tuning.MOST_RATE)
    momentum = load(row(dynamics, MOMENTUM), like)
    momentum += pace * tuning.MOMENTUM_PACE * _bounded(move * step / (steps + moves))
    store(row(dynamics, RATE), rate)
    store(row(dynamics, VARIANCE), diffusion / rate)
    store(row(dynamics, MOMENTUM), _clip(momentum, tuning.LEAST_MOMENTUM, tuning.MOST_MOMENTUM))


@helper
def note_spread(counters: Pointer, miss: float) -> None:
    """Later readings weigh more, as the anchors are still settling at first."""
    counters[READINGS] += 1
    pace = 2 / (counters[READINGS] + tuning.READINGS_OF_FIRST_SPREAD)
    counters[SPREAD] += pace * (miss * miss - counters[SPREAD])


@helper
def _forecast(
    target: Pointer,
    this: Pointer,
    anchor: Pointer,
    step: Vec,
    dynamics: Array,
    gap: float,
    work: Pointer,
    size: int,
) -> None:
    like, gap = step, gap / dynamics[COUNTERS, UNIT]
    since = retention(load(row(dynamics, RATE), like), gap)
    variance = load(row(dynamics, VARIANCE), like)
    bridge(target, this, this, anchor, since, fill(0, like), variance, work, size)
    carried = load(row(dynamics, MOMENTUM), like) * step * since * min(gap, 1.0)
    store(target, load(target, like) + carried)


@helper
def _last_step(this: Pointer, track: Pointer, like: Vec) -> Vec:
    return (load(this, like) - load(_tracked(track, PREVIOUS, like), like)) * track[STEPPED]


@helper
def open_step(this: Pointer, track: Pointer, time: float, size: int, like: Vec) -> None:
    """Record the node as the forecast for `time`, before any entry corrects it."""
    track[LAST_TIME] = time
    store(_tracked(track, FORECAST, like), load(this, like))
    store(_tracked(track, FORECAST_VARIANCE, like), diagonal(this + width_of(like), size, like))


@helper
def advance(
    this: Pointer, movement: Movement, index: int, time: float, work: Pointer, size: int, like: Vec
) -> None:
    """Learn from the node's move at its last time, then replace it by its forecast for `time`."""
    anchor, track = node(movement.anchors, index), node(movement.tracks, index)
    dynamics = movement.dynamics
    gap, counters = time - track[LAST_TIME], row(dynamics, COUNTERS)
    counters[STEPS_TAKEN] += 1
    if counters[STEPS_TAKEN] <= tuning.STEPS_TO_SET_UNIT:
        counters[UNIT] += (gap - counters[UNIT]) / counters[STEPS_TAKEN]
    if track[STEPPED]:  # a first move only corrects the prior, and says nothing of motion
        _learn_dynamics(dynamics, this, anchor, track, size, like)
    step = _last_step(this, track, like)
    store(_tracked(track, PREVIOUS, like), load(this, like))
    store(_tracked(track, PREVIOUS_STEP, like), step)
    track[VISITS] += 1
    track[STEPPED] = 1
    # The anchor is the mean of the node's past states, with later ones weighted more.
    _running_mean(anchor, load(this, like), max(2 / (track[VISITS] + 1), 1 / tuning.ANCHOR_MEMORY))
    _forecast(this, this, anchor, step, dynamics, gap, work, size)
    open_step(this, track, time, size, like)


@helper
def look_ahead(
    target: Pointer,
    table: Array,
    movement: Movement,
    index: int,
    time: float,
    work: Pointer,
    size: int,
    like: Vec,
) -> None:
    """Forecast a node into `target`. An unseen one is the prior after an endless gap."""
    this, anchor, step, gap = row(table, 0), row(table, 0), fill(0, like), math.inf
    if 0 <= index < len(table) - 1 and is_started(node(table, index), like):
        this, anchor = node(table, index), node(movement.anchors, index)
        track = node(movement.tracks, index)
        step, gap = _last_step(this, track, like), max(time - track[LAST_TIME], 0.0)
    _forecast(target, this, anchor, step, movement.dynamics, gap, work, size)


@cache
def forecast_kernel(width: int) -> Kernel:
    def forecast_nodes(
        found: Array, table: Array, movement: Movement, index: Array, time: Array, size: int
    ) -> None:
        """Fill row n + 1 of `found` with node index[n] at time[n]."""
        like = zeros32(width)
        work = stack(3, like)
        for n in range(len(index)):
            look_ahead(node(found, n), table, movement, index[n], time[n], work, size, like)

    arrays = (TABLE, TABLE, type_of(Movement), types.int32[::1], NUMBERS)
    return build(forecast_nodes, *arrays, types.int64)
