"""Smooths and draws the `course` of every series on a grid, with one series in each lane.

So each number of a state is a vector: first the means of the parts, and then the upper triangle of
their covariance. On the way back, the same places hold the slope and the curvature of the later
readings' log likelihood.
"""

from functools import cache
from typing import Annotated, NamedTuple

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, TABLE, Kernel, build, helper, type_of
from cptool.kernels.simd.pointers import Pointer, row, stack
from cptool.kernels.simd.vector import Vec, fill, load, store, where, zeros64
from cptool.kernels.simd.vector_math import root
from cptool.kernels.time.course import (
    CARRIED,
    FIRST_SLOPE,
    FRESH,
    KEPT,
    LEVEL,
    NOISE,
    PARTS,
    SLOPE,
    WIDTH,
)

LANES = 4
_STATE, _EVIDENCE = PARTS * (PARTS + 1), 2 * WIDTH
_SEEN = tuple(float(part != SLOPE) for part in range(PARTS))
_UNKNOWN_LEVEL = 10.0  # its variance, in values less their trend: more costs digits

# The filter leaves a row of the tape for each step: each part's covariance with their sum, and then
# the sum's predicted mean and its variance, the reading's error, and its weight.
_MEAN, _DOUBT, _ERROR, _WEIGHT = range(PARTS, PARTS + 4)
TAPE_LENGTH = (_WEIGHT + 1) * LANES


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
def _get(vectors: Pointer, place: int) -> Vec:
    return load(vectors + place * LANES, zeros64(LANES))


@helper
def _set(vectors: Pointer, place: int, vector: Vec) -> None:
    store(vectors + place * LANES, vector)


@helper
def _add(vectors: Pointer, place: int, vector: Vec) -> None:
    _set(vectors, place, _get(vectors, place) + vector)


@helper
def _clear(vectors: Pointer, count: int) -> None:
    for place in range(count):
        _set(vectors, place, zeros64(LANES))


@helper
def _pair(i: int, j: int) -> int:
    """The place of two parts' covariance."""
    return PARTS * (min(i, j) + 1) + max(i, j)


@helper
def _read(table: Array, first: int, column: int) -> Vec:
    """Of the series from `first` on. The last one fills any spare lanes."""
    lanes = stack(1, zeros64(LANES))
    for n in range(LANES):
        lanes[n] = row(table, min(first + n, len(table) - 1))[column]
    return _get(lanes, 0)


@helper
def _write(table: Array, first: int, column: int, vector: Vec) -> None:
    lanes = stack(1, vector)
    store(lanes, vector)
    for n in range(LANES):
        row(table, min(first + n, len(table) - 1))[column] = lanes[n]


@helper
def _move(state: Pointer, move: Pointer, source: int, target: int) -> None:
    """The slope is carried into the level, or on the way back the level into the slope."""
    _add(state, target, _get(state, source) * move[CARRIED])
    _add(state, _pair(target, target), _get(state, _pair(target, source)) * move[CARRIED])
    for i in (source, target):  # in this order, as the second needs the first
        _add(state, _pair(target, i), _get(state, _pair(source, i)) * move[CARRIED])
    for i in range(SLOPE + 1, PARTS):
        _add(state, _pair(target, i), _get(state, _pair(source, i)) * move[CARRIED])
        _set(state, i, _get(state, i) * move[KEPT + i])
        for j in range(PARTS):
            if j <= i:
                kept = move[KEPT + i] * move[KEPT + j]
                _set(state, _pair(i, j), _get(state, _pair(i, j)) * kept)


@helper
def _filter(courses: Courses, first: int, variances: Pointer, tape: Array) -> None:
    state, one = stack(_STATE, zeros64(LANES)), fill(1, zeros64(LANES))
    _clear(state, _STATE)
    _set(state, _pair(LEVEL, LEVEL), one * _UNKNOWN_LEVEL)
    _set(state, _pair(SLOPE, SLOPE), _get(variances, FIRST_SLOPE))
    for t in range(len(tape)):
        move, gains = row(courses.moves, courses.gaps[t]), row(tape, t)
        _move(state, move, SLOPE, LEVEL)
        mean = doubt = zeros64(LANES)
        for i in range(PARTS):
            _add(state, _pair(i, i), _get(variances, i) * move[FRESH + i])
            gain = _get(state, _pair(i, LEVEL))
            for j in range(SLOPE + 1, PARTS):
                gain += _get(state, _pair(i, j))
            _set(gains, i, gain)
            if i != SLOPE:
                mean, doubt = mean + _get(state, i), doubt + gain
        error, weight = _read(courses.values, first, t) - mean, _read(courses.weights, first, t)
        _set(gains, _MEAN, mean)
        _set(gains, _DOUBT, doubt)
        _set(gains, _ERROR, error)
        _set(gains, _WEIGHT, weight)
        precision = weight / (_get(variances, NOISE) + weight * doubt)
        for i in range(PARTS):
            scaled = _get(gains, i) * precision
            _add(state, i, scaled * error)
            for j in range(PARTS):
                if j <= i:
                    _set(state, _pair(i, j), _get(state, _pair(i, j)) - scaled * _get(gains, j))


@helper
def _go_back(
    courses: Courses, first: int, noise: Vec, tape: Array, found: Smoothed, drawing: bool
) -> None:
    """The smoother of Durbin and Koopman, or with `drawing` that of de Jong and Shephard."""
    pulls, evidence = stack(_STATE, noise), stack(_EVIDENCE, noise)
    bends, leans = stack(PARTS, noise), stack(PARTS, noise)
    _clear(pulls, _STATE)
    _clear(evidence, _EVIDENCE)
    for t in range(len(tape) - 1, -1, -1):
        gains, move = row(tape, t), row(courses.moves, courses.gaps[t])
        shift = known = zeros64(LANES)  # what later readings add to the mean, and take from doubt
        for i in range(PARTS):
            bend = zeros64(LANES)
            for j in range(PARTS):
                bend += _get(pulls, _pair(i, j)) * _get(gains, j)
            _set(bends, i, bend)
            shift, known = shift + _get(gains, i) * _get(pulls, i), known + _get(gains, i) * bend
        doubt, weight = _get(gains, _DOUBT), _get(gains, _WEIGHT)
        inverse = 1 / (noise + weight * doubt)
        precision, left = weight * inverse, noise * inverse  # of the error; the doubt's share left
        pull, firmness = (_get(gains, _ERROR) - shift) * precision, 1 + known * precision
        mean, variance = _get(gains, _MEAN) + shift + doubt * pull, (doubt - known * left) * left
        variance = where(variance > 1e-30, variance, 1e-30)
        for i in range(PARTS):
            _set(leans, i, firmness * _SEEN[i] - _get(bends, i))
            if i != SLOPE:
                _add(pulls, i, pull)
            for j in range(PARTS):
                if j <= i:
                    change = _get(leans, i) * _SEEN[j] - _get(bends, j) * _SEEN[i]
                    _add(pulls, _pair(i, j), change * precision)
        if drawing:  # from here on, the drawn value counts as known
            normal, deviation = _read(found.draw, first, t), root(variance)
            _write(found.draw, first, t, mean - deviation * normal)
            scale = where(weight > 0, left / deviation, 0)
            for i in range(PARTS):
                lean = _get(leans, i) * scale
                _set(leans, i, lean)
                _set(pulls, i, _get(pulls, i) - lean * normal)
                for j in range(PARTS):
                    if j <= i:
                        _add(pulls, _pair(i, j), lean * _get(leans, j))
        else:
            _write(found.mean, first, t, mean)
            _write(found.variance, first, t, variance)
            _add(evidence, NOISE, pull * (_get(gains, _ERROR) - shift) * inverse)
            _add(evidence, WIDTH + NOISE, where(weight > 0, firmness * inverse, 0))
            for i in range(PARTS):
                _add(evidence, i, _get(pulls, i) * _get(pulls, i) * move[FRESH + i])
                _add(evidence, WIDTH + i, _get(pulls, _pair(i, i)) * move[FRESH + i])
        _move(pulls, move, LEVEL, SLOPE)
    for i in range(0 if drawing else _EVIDENCE):
        _write(found.evidence, first, i, _get(evidence, i))


@cache
def course_smoother_kernel() -> Kernel:
    def smooth_courses(courses: Courses, found: Smoothed, tape: Array, passes: int) -> None:
        """One pass back only draws, and two also give the moments and the evidence."""
        variances = stack(WIDTH, zeros64(LANES))
        for first in range(0, len(courses.values), LANES):
            for i in range(WIDTH):
                _set(variances, i, _read(courses.variances, first, i))
            _filter(courses, first, variances, tape)
            for number in range(passes):
                _go_back(courses, first, _get(variances, NOISE), tape, found, number == 0)

    return build(smooth_courses, type_of(Courses), type_of(Smoothed), MATRIX, types.int64)
