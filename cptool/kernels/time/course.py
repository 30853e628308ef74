"""A series' own course: a level, its slope, and swings that fade over four fixed spans of time.

A reading sees the sum of all these `PARTS` but the slope. A series' `variances` are those of the
level's and the slope's steps, of each swing at rest, of the noise, and of the first slope.

The helpers here are the Kalman filter of one series. Its state is a vector of means, and then the
rows of their covariance.
"""

from cptool.kernels.compiler import helper
from cptool.kernels.simd.pointers import Pointer
from cptool.kernels.simd.vector import Vec, fill, lane_numbers, load, store, where

LEVEL, SLOPE, NOISE, FIRST_SLOPE = 0, 1, 6, 7
PARTS, WIDTH = 6, 8
STATE_VECTORS = PARTS + 1

KEPT, FRESH, CARRIED = 0, WIDTH, WIDTH - 1
"""A move over some gap: the share of each part that is kept, the share of its variance that comes
fresh, and in a spare lane the steps for which the slope is carried."""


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
