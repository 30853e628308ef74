"""A series' own course: a level, its slope, and swings that fade over four fixed spans of time.

A state is one vector of means and then the `PARTS` rows of their covariance. A reading sees the sum
of all parts but the slope. A series' `variances` are those of the level's and the slope's steps, of
each swing at rest, of the noise, and of the first slope. Fixed spans leave no rate to be learned.
"""

import math
from functools import cache
from typing import Annotated, NamedTuple

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, TABLE, Kernel, build, helper, type_of
from cptool.kernels.simd.linalg import combine_rows, diagonal
from cptool.kernels.simd.pointers import Pointer, row, stack
from cptool.kernels.simd.vector import Vec, fill, lane_numbers, load, store, total, where, zeros64

LEVEL, SLOPE, NOISE, FIRST_SLOPE = 0, 1, 6, 7
PARTS, WIDTH = 6, 8
STATE_VECTORS = PARTS + 1
_UNKNOWN_LEVEL = 10.0  # its variance, in values less their trend: more costs the smoother digits

KEPT, FRESH, CARRIED = 0, WIDTH, WIDTH - 1
"""A move over some gap: the share of each part that is kept, the share of its variance that comes
fresh, and in a spare lane the steps for which the slope is carried."""

# What the forward pass leaves for each reading, in spare lanes of its gain.
_ERROR, _DOUBT = PARTS, PARTS + 1


@helper
def seen_parts(like: Vec) -> Vec:
    lanes = lane_numbers(like)
    return where(lanes == SLOPE, 0, where(lanes < PARTS, fill(1, like), 0))


@helper
def start_state(state: Pointer, variances: Pointer, of_level: float, like: Vec) -> None:
    store(state, fill(0, like))
    for i in range(PARTS):
        store(state + (i + 1) * WIDTH, where(lane_numbers(like) == i, load(variances, like), 0))
    state[WIDTH + LEVEL], state[2 * WIDTH + SLOPE] = of_level, variances[FIRST_SLOPE]


@helper
def move_state(state: Pointer, move: Pointer, variances: Vec) -> None:
    like, lanes, covariance = variances, lane_numbers(variances), state + WIDTH
    kept, fresh = load(move + KEPT, like), load(move + FRESH, like) * variances
    carried = where(lanes == LEVEL, fill(move[CARRIED], like), 0)
    store(state, load(state, like) * kept + carried * state[SLOPE])
    of_slope = load(covariance + WIDTH, like) * kept + carried * covariance[WIDTH + SLOPE]
    for i in range(PARTS):
        line = covariance + i * WIDTH
        moved = (load(line, like) * kept + carried * line[SLOPE]) * move[KEPT + i]
        if i == LEVEL:
            moved += of_slope * move[CARRIED]
        store(line, moved + where(lanes == i, fresh, 0))


@helper
def gain_of(state: Pointer, like: Vec) -> Vec:
    """The covariance of each part with their sum."""
    gain = load(state + WIDTH, like)
    for i in range(SLOPE + 1, PARTS):
        gain += load(state + (i + 1) * WIDTH, like)
    return gain


@helper
def correct_state(state: Pointer, gain: Pointer, error: float, weight: float, like: Vec) -> None:
    """`weight` is one over the variance of the error."""
    scaled = where(lane_numbers(like) < PARTS, load(gain, like) * weight, 0)
    store(state, load(state, like) + scaled * error)
    for i in range(PARTS):
        line = state + (i + 1) * WIDTH
        store(line, load(line, like) - scaled * gain[i])


@helper
def _move_back(pulls: Pointer, move: Pointer, like: Vec) -> None:
    """The transpose of `move_state`, on the slope and curvature of later readings' likelihood."""
    kept, curvature = load(move + KEPT, like), pulls + WIDTH
    carried = where(lane_numbers(like) == SLOPE, fill(move[CARRIED], like), 0)
    store(pulls, load(pulls, like) * kept + carried * pulls[LEVEL])
    of_level = load(curvature, like) * kept + carried * curvature[LEVEL]
    for i in range(PARTS):
        line = curvature + i * WIDTH
        moved = (load(line, like) * kept + carried * line[LEVEL]) * move[KEPT + i]
        store(line, moved + of_level * move[CARRIED] if i == SLOPE else moved)


class Courses(NamedTuple):
    """Series by time. A reading has the noise of its series over its weight, which is 0 in a gap.

    `moves[gaps[t]]` leads to time t.
    """

    values: Annotated[Array, TABLE]
    weights: Annotated[Array, TABLE]
    variances: Annotated[Array, MATRIX]
    moves: Annotated[Array, MATRIX]
    gaps: Annotated[Array, types.int64[::1]]


class Smoothed(NamedTuple):
    """The mean and variance of each course, and one draw of it, which goes in as standard normals.

    `evidence` has two vectors for each series. Their ratio is over 1 where a variance is too low.
    """

    mean: Annotated[Array, TABLE]
    variance: Annotated[Array, TABLE]
    draw: Annotated[Array, TABLE]
    evidence: Annotated[Array, MATRIX]


@helper
def _filter(courses: Courses, s: int, gains: Array, state: Pointer, like: Vec) -> None:
    variances, seen = load(row(courses.variances, s), like), seen_parts(like)
    start_state(state, row(courses.variances, s), _UNKNOWN_LEVEL, like)
    for t in range(len(gains)):
        if t:
            move_state(state, row(courses.moves, courses.gaps[t]), variances)
        gain, kept = gain_of(state, like), row(gains, t)
        store(kept, gain)
        kept[_ERROR] = courses.values[s, t] - total(load(state, like) * seen)
        kept[_DOUBT] = total(gain * seen)
        if courses.weights[s, t]:
            noise = courses.variances[s, NOISE] / courses.weights[s, t]
            correct_state(state, kept, kept[_ERROR], 1 / (kept[_DOUBT] + noise), like)


@helper
def _go_back(
    courses: Courses,
    s: int,
    gains: Array,
    found: Smoothed,
    drawing: bool,
    pulls: Pointer,
    like: Vec,
) -> None:
    """The smoother of Durbin and Koopman, or with `drawing` that of de Jong and Shephard."""
    seen, lanes, curvature = seen_parts(like), lane_numbers(like), pulls + WIDTH
    work, shown, expected = pulls + STATE_VECTORS * WIDTH, fill(0, like), fill(0, like)
    for i in range(STATE_VECTORS):
        store(pulls + i * WIDTH, fill(0, like))
    for t in range(len(gains) - 1, -1, -1):
        kept, value, share = row(gains, t), courses.values[s, t], courses.weights[s, t]
        gain, pull = where(lanes < PARTS, load(kept, like), 0), load(pulls, like)
        bend = combine_rows(curvature, kept, PARTS, like)
        shift, known = total(gain * pull), total(gain * bend)
        mean, variance = value - kept[_ERROR] + shift, kept[_DOUBT] - known
        if share:
            noise = courses.variances[s, NOISE] / share
            weight = 1 / (kept[_DOUBT] + noise)
            own, precision = (kept[_ERROR] - shift) * weight, weight + known * weight * weight
            mean, variance = value - noise * own, max(noise - noise * noise * precision, 1e-30)
            bend *= weight
            lean, tied = seen * precision - bend, drawing * noise * noise / variance
            pull += seen * own
            if drawing:
                offset = math.sqrt(variance) * found.draw[s, t]
                found.draw[s, t] = mean - offset
                pull -= lean * (noise * offset / variance)
            store(pulls, pull)
            store(work, bend)
            store(work + WIDTH, lean * tied + seen)
            for i in range(PARTS):
                line = curvature + i * WIDTH
                store(line, load(line, like) + lean * work[WIDTH + i] - seen * work[i])
            shown += where(lanes == NOISE, fill(own * own / share, like), 0)
            expected += where(lanes == NOISE, fill(precision / share, like), 0)
        move = row(courses.moves, courses.gaps[t])
        if not drawing:
            found.mean[s, t], found.variance[s, t] = mean, max(variance, 0)
            fresh = load(move + FRESH, like)
            shown += fresh * pull * pull
            expected += fresh * diagonal(curvature, PARTS, like)
        _move_back(pulls, move, like)
    if not drawing:
        store(row(found.evidence, s), shown)
        store(row(found.evidence, s) + WIDTH, expected)


@cache
def local_kernel() -> Kernel:
    vectors = STATE_VECTORS + 2

    def smooth_courses(courses: Courses, found: Smoothed, gains: Array, passes: int) -> None:
        """One pass back only draws, and two also give the moments and the evidence."""
        like = zeros64(WIDTH)
        state = stack(vectors, like)
        for s in range(len(courses.values)):
            _filter(courses, s, gains, state, like)
            for number in range(passes):
                _go_back(courses, s, gains, found, number == 0, state, like)

    return build(smooth_courses, type_of(Courses), type_of(Smoothed), MATRIX, types.int64)
