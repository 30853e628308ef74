"""The filter of long series. All share one Gaussian state, and each has a `local` one of its own.

A reading corrects the shared state at once. It then waits for its step to end, and only what the
shared state has not explained by then corrects its series' own course and profiles.
"""

import math
from functools import cache
from typing import Annotated, NamedTuple

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, NUMBERS, TABLE, Kernel, build, helper, type_of
from cptool.kernels.plus.noise import COVERAGE, COVERED_SQUARE
from cptool.kernels.simd.linalg import copy_rows
from cptool.kernels.simd.pointers import Pointer, row, stack
from cptool.kernels.simd.vector import Vec, fill, load, store, total, zeros64
from cptool.kernels.time import tuning
from cptool.kernels.time.course import (
    CARRIED,
    FRESH,
    LEVEL,
    NOISE,
    SLOPE,
    STATE_VECTORS,
    WIDTH,
    correct_state,
    gain_of,
    move_state,
    seen_parts,
    start_state,
)

WHOLE = types.int64[::1]

# A series' row has its local state, its variances, and then these. SURPRISE is its last error in
# deviations. WAITING is the reading that waits, and TRUST its weight, or 0 if there is none.
# SPREAD is the variance of all its readings about their MEAN.
VARIANCES = STATE_VECTORS * WIDTH
ROW_LENGTH = VARIANCES + 2 * WIDTH
STEP, READINGS, STRETCH, SURPRISE, WAITING, TRUST, MEAN, SPREAD = range(ROW_LENGTH)[-WIDTH:]

NOW, QUEUED = range(2)
_UNKNOWN_LEVEL = 1e7  # its variance: a level may lie far off, beside how little the series moves


class Common(NamedTuple):
    """The shared `state` is a mean and then a covariance, which reverts to `rest`. A coordinate
    keeps the share `kept` at each step, or the first `seasonal` ones at each cycle.

    A series sees it through its loadings times the row of `phases`. `noises` scale the noise of
    each phase. `moves` has a row for each short gap, and `reach` steps are the most that a trend
    is carried on for. `clock` holds the present step and the length of `queue`. `stretch`
    widens the shared state's part of an interval, as a series' STRETCH does the rest. `overall` is
    the variance of all series' values together.
    """

    state: Annotated[Array, MATRIX]
    rest: Annotated[Array, MATRIX]
    kept: Annotated[Array, NUMBERS]
    phases: Annotated[Array, MATRIX]
    noises: Annotated[Array, NUMBERS]
    stretch: Annotated[Array, NUMBERS]
    moves: Annotated[Array, MATRIX]
    clock: Annotated[Array, WHOLE]
    seasonal: int
    reach: float
    tails: float
    overall: float


class Own(NamedTuple):
    """A row for each series. `days` is its profile over a cycle, and `weeks` what each kind of
    cycle adds. They learn at `pace` times the usual rate. `queue` lists the series that wait."""

    rows: Annotated[Array, MATRIX]
    loadings: Annotated[Array, TABLE]
    days: Annotated[Array, TABLE]
    weeks: Annotated[Array, TABLE]
    queue: Annotated[Array, WHOLE]
    pace: float


class Visits(NamedTuple):
    """A `value` of NaN is only predicted. `scores` get each one's mean and variance from before,
    or a variance of 0 if nothing is known of its series' level."""

    series: Annotated[Array, WHOLE]
    steps: Annotated[Array, WHOLE]
    value: Annotated[Array, NUMBERS]
    scores: Annotated[Array, MATRIX]


@helper
def _move_shared(target: Array, common: Common, step: int, kept: Pointer) -> None:
    state, rest, now, period = common.state, common.rest, common.clock[NOW], len(common.phases)
    for i in range(len(rest)):
        gap = step // period - now // period if i < common.seasonal else step - now
        kept[i] = common.kept[i] if gap == 1 else common.kept[i] ** float(gap)
        target[0, i] = state[0, i] * kept[i]
    for i in range(len(rest)):
        for j in range(len(rest)):
            target[i + 1, j] = rest[i, j] + (state[i + 1, j] - rest[i, j]) * kept[i] * kept[j]


@helper
def _usual(
    state: Array, common: Common, own: Own, s: int, step: int, slopes: Pointer, like: Vec
) -> float:
    """The profiles and the shared part. Sets the `slopes` of that in the shared state."""
    phase, shared = step % len(common.phases), fill(0, like)
    for at in range(0, state.shape[1], WIDTH):
        slope = load(row(own.loadings, s) + at, like) * load(row(common.phases, phase) + at, like)
        store(slopes + at, slope)
        shared += slope * load(row(state, 0) + at, like)
    return total(shared) + own.days[s, phase] + own.weeks[s, step % own.weeks.shape[1]]


@helper
def _profile_doubts(common: Common, own: Own, this: Pointer) -> tuple[float, float]:
    """The variances of a cell of each profile, as shares of the series' own."""
    period, week = len(common.phases), own.weeks.shape[1]
    day = max(period / (this[READINGS] + period), tuning.LEAST_PROFILE_PACE) * (period > 1)
    kind = max(week / (this[READINGS] + week), tuning.LEAST_PROFILE_PACE) * (week > period)
    return own.pace * day, own.pace * tuning.WEEK_PACE * kind


@helper
def _settle(
    this: Pointer, common: Common, own: Own, s: int, lasting: bool, work: Pointer, like: Vec
) -> None:
    """Learn from the reading that waits: in the profiles too, if it is `lasting`."""
    step, seen, gain = int(this[STEP]), seen_parts(like), gain_of(this, like)
    phase, (day, week) = step % len(common.phases), _profile_doubts(common, own, this)
    error = this[WAITING] - _usual(common.state, common, own, s, step, work, like)
    error -= total(load(this, like) * seen)
    noise = this[VARIANCES + NOISE] * common.noises[phase] / this[TRUST]
    spread, variance, deviation = 1 + day + week, total(gain * seen) + noise, 0.0
    for i in range(min(common.seasonal, len(common.rest))):
        deviation += work[i] * common.state[0, i] * (1 - common.kept[i])
    store(work, gain)
    correct_state(this, work, error, 1 / (variance * spread), like)
    if lasting:  # the cycle's deviation may be a change that lasts, or a holiday
        most = tuning.MOST_DEVIATION * math.sqrt(variance)
        share = (this[TRUST] * error + min(max(deviation, -most), most)) / spread
        own.days[s, phase] += day * share
        own.weeks[s, step % own.weeks.shape[1]] += week * share
    this[TRUST] = 0


@helper
def _move_local(this: Pointer, common: Common, step: int, work: Pointer, like: Vec) -> None:
    gap = max(step - int(this[STEP]), 0)
    if not this[READINGS]:
        start_state(this, this + VARIANCES, _UNKNOWN_LEVEL, like)
    elif gap:
        move = row(common.moves, min(gap, len(common.moves) - 1))
        copy_rows(work, move, 2, like)
        if gap > 1:
            # A trend fades, so that no forecast runs away. Its own steps on the way add doubt.
            reach = 1 + common.reach * (1 - math.exp((1 - gap) / common.reach))
            work[CARRIED] = work[FRESH + LEVEL] = work[FRESH + SLOPE] = reach
            this[WIDTH + LEVEL] += this[VARIANCES + SLOPE] * (reach - 1) ** 3 / 3
        move_state(this, work, load(this + VARIANCES, like))
    this[STEP] = step


@helper
def _take(this: Pointer, common: Common, error: float, shared: float, variance: float) -> float:
    """Weigh a reading, and keep intervals covering. `shared` is a part of its error's variance."""
    score = error / math.sqrt(variance)
    if this[READINGS]:
        miss, part = (score * score > COVERED_SQUARE) - (1 - COVERAGE), shared / variance
        pace = max(1 / (this[READINGS] + 4), tuning.STRETCH_PACE)
        this[STRETCH] = max(this[STRETCH] * (1 + pace * miss * (1 - part)), 1e-3)
        stretch = common.stretch[0] * (1 + tuning.STRETCH_PACE * miss * part)
        common.stretch[0] = max(stretch, tuning.LEAST_SHARED_STRETCH)
    trust = (common.tails + 1) / (common.tails + score * score) if common.tails else 1.0
    lasts = score * this[SURPRISE] > 0 and min(abs(score), abs(this[SURPRISE])) > tuning.JUMP
    if lasts:  # twice far off on one side: the level has moved
        this[WIDTH + LEVEL] += error * error
    this[SURPRISE] = 0 if lasts else score
    this[READINGS] += 1
    return 1.0 if lasts else min(trust, 1.0)


@cache
def series_filter_kernel() -> Kernel:
    row_vectors = ROW_LENGTH // WIDTH

    def filter_series(common: Common, own: Own, visits: Visits, ahead: Array, work: Array) -> None:
        """`ahead` is room for a shared state, and `work` for two of its rows."""
        like, clock, size = zeros64(WIDTH), common.clock, len(common.rest)
        copy, room, seen = stack(row_vectors, like), stack(2, like), seen_parts(like)
        slopes, gains, foreseen = row(work, 0), row(work, 1), -1
        for n in range(len(visits.series)):
            s, step = visits.series[n], max(visits.steps[n], clock[NOW])
            this, learns = row(own.rows, s), not math.isnan(visits.value[n])
            steps_ahead = step - clock[NOW]
            ends = learns and steps_ahead > 0
            for place in range(clock[QUEUED] if ends else 1):
                other = own.queue[place] if ends else s
                target = row(own.rows, other)
                if not learns:
                    copy_rows(copy, this, row_vectors, like)
                    this = target = copy
                if target[TRUST]:
                    _settle(target, common, own, other, learns, slopes, like)
            state = ahead if step > clock[NOW] and not learns else common.state
            if ends or (step > clock[NOW] and step != foreseen):
                _move_shared(state, common, step, gains)
            foreseen = -1 if learns else step
            if ends:
                clock[NOW], clock[QUEUED] = step, 0
            if learns and (this[STEP] != step or not this[READINGS]):
                own.queue[clock[QUEUED]] = s
                clock[QUEUED] += 1
            _move_local(this, common, step, room, like)

            mean = _usual(state, common, own, s, step, slopes, like)
            mean, doubt = mean + total(load(this, like) * seen), fill(0, like)
            for at in range(0, size, WIDTH):
                gain = fill(0, like)
                for i in range(size):
                    gain += load(row(state, i + 1) + at, like) * slopes[i]
                store(gains + at, gain)
                doubt += gain * load(slopes + at, like)
            noise = this[VARIANCES + NOISE] * common.noises[step % len(common.phases)]
            day, week = _profile_doubts(common, own, this)
            fading = tuning.STRETCH_STEPS / (tuning.STRETCH_STEPS + max(steps_ahead - 1, 0))
            shared = total(doubt) * (1 + (common.stretch[0] - 1) * fading) * (1 + day + week)
            alone = total(gain_of(this, like) * seen) + noise
            variance = shared + alone * this[STRETCH] * (1 + day + week)
            # However far ahead, a series is not thought to range much wider than it has.
            more = (tuning.WIDEST - 1) * this[SPREAD] + 10 * noise * this[STRETCH]
            widest = this[SPREAD] + min(more, tuning.WIDEST * common.overall)
            visits.scores[n, 0] = mean
            visits.scores[n, 1] = min(variance, widest) if this[READINGS] else 0
            if not learns:
                continue
            error, offset = visits.value[n] - mean, visits.value[n] - this[MEAN]
            share = 1 / (this[READINGS] + 1)
            this[MEAN] += share * offset
            this[SPREAD] = (1 - share) * (this[SPREAD] + share * offset * offset)
            this[WAITING] = visits.value[n]
            this[TRUST] = _take(this, common, error, shared, variance)
            weight = 1 / (total(doubt) + total(gain_of(this, like) * seen) + noise / this[TRUST])
            for at in range(0, size, WIDTH):
                gain = load(gains + at, like) * weight
                store(row(state, 0) + at, load(row(state, 0) + at, like) + gain * error)
                for i in range(size):
                    line = row(state, i + 1) + at
                    store(line, load(line, like) - gain * gains[i])

    return build(filter_series, *map(type_of, (Common, Own, Visits)), MATRIX, MATRIX)
