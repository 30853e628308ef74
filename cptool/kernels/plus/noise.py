"""Noise models. Each turns a reading into two numbers, and the factor update does the rest.

`pull` is the slope of the log likelihood in f, and `weight` is minus its curvature. A noise level
is a row of numbers: the latest entries and their summed misfit, whose ratio weighs the next entry;
the noise variance for predictions; the factor that makes their intervals cover; and its entries.
"""

import math

import numpy as np

from cptool.entries import Array
from cptool.kernels.compiler import helper
from cptool.kernels.probit import inverse_mills
from cptool.kernels.simd.pointers import Pointer, node_or_unseen, row

GAUSSIAN, ROBUST, BINARY, FIXED = range(4)
"""FIXED is Gaussian noise of variance 1, for values that have not varied yet."""
COUNT, MISFIT, SETTLED, STRETCH, SCORED = range(5)
LEVEL_LENGTH = 5

LEAST_NOISE = 1e-6  # float32 covariances cannot hold more certainty than this
COVERAGE = 0.9
COVERED_SQUARE = 1.6448536269514722**2
_DEGREES_OF_FREEDOM = 5.0
# A misfit is gross from ten noise deviations on, or from about three of the values' own.
GROSS_IN_NOISE, GROSS_IN_SCALE = 100.0, 6.0
_MEMORY = 1000.0


@helper
def level_of(levels: Array, cell: Pointer, variable_mode: int) -> Pointer:
    """Row 0, or the row of the cell's variable."""
    return row(levels, 0) if variable_mode < 0 else node_or_unseen(levels, cell[variable_mode])


@helper
def noise_variance(level: Pointer) -> float:
    return level[MISFIT] / level[COUNT] + LEAST_NOISE


@helper
def predictive_variance(level: Pointer, variance: float) -> float:
    return (variance + level[SETTLED]) * level[STRETCH]


@helper
def trust(misfit: float, noise: float) -> float:
    """The share of a Gaussian entry's weight that Student's t gives to this squared error."""
    return (_DEGREES_OF_FREEDOM + 1) * noise / (_DEGREES_OF_FREEDOM * noise + misfit)


@helper
def probit_response(value: float, mean: float, variance: float) -> tuple[float, float]:
    spread = (2 * value - 1) * math.sqrt(1 + variance)
    margin = mean / spread
    ratio = inverse_mills(margin)
    return ratio / spread, ratio * (margin + ratio) / (1 + variance)


@helper
def _respond(
    kind: int, value: float, mean: float, variance: float, level: Pointer, hindsight: bool
) -> tuple[float, float]:
    if kind == BINARY:
        return probit_response(value, mean, variance)
    if kind == FIXED:
        return (value - mean) / (variance + 1), 1 / (variance + 1)
    error, noise = value - mean, noise_variance(level)
    _track_coverage(level, error * error, variance, noise, hindsight)
    share, own_noise = 1.0, noise
    if kind == ROBUST:
        # Starting from the whole error keeps an outlier from being explained by an unsure node.
        share = min(1.0, trust(error * error, noise + variance))
        for _ in range(2):
            kept = noise / (share * variance + noise)
            share = trust((error * kept) ** 2 + variance * kept, noise)
        own_noise = noise / share
    weight = 1 / (variance + own_noise)
    kept = own_noise * weight
    level[COUNT] = (1 - 1 / _MEMORY) * level[COUNT] + 1
    level[MISFIT] = (1 - 1 / _MEMORY) * level[MISFIT] + share * (
        (error * kept) ** 2 + variance * kept
    )
    return error * weight, weight


@helper
def filter_response(
    kind: int, value: float, mean: float, variance: float, level: Pointer, hindsight: bool
) -> tuple[np.float32, np.float32]:
    """A new entry's pull and the root of its weight, given the moments of f. The level learns.

    Predictions follow the latest entries, or with `hindsight` an eighth of all so far.
    """
    pull, weight = _respond(kind, value, mean, variance, level, hindsight)
    return np.float32(pull), np.sqrt(np.float32(weight))


@helper
def _track_coverage(
    level: Pointer, squared_error: float, variance: float, noise: float, hindsight: bool
) -> None:
    """Widen the intervals after a miss and narrow them after a hit, until they cover."""
    scored = level[SCORED]
    memory = 1 + (scored / 8 if hindsight else min(scored / 8, _MEMORY))
    fading = 1 / memory
    level[SETTLED] += (noise - level[SETTLED]) * fading
    missed = squared_error > COVERED_SQUARE * predictive_variance(level, variance)
    rate = min(2.5 * fading, 0.05)
    level[STRETCH] = max(0.05, level[STRETCH] * (1 + rate * (missed - (1 - COVERAGE))))
    level[SCORED] = scored + 1


@helper
def sweep_response(
    kind: int, value: float, mean: float, variance: float, noise: float
) -> tuple[float, float, float]:
    """Pull, weight and misfit of an entry that the nodes have already learned from."""
    if kind == BINARY:
        pull, weight = probit_response(value, mean, 0.0)
        return pull, weight, 0.0
    error = value - mean
    misfit = error * error + variance
    # Repeated sweeps under Student's t would shrink the noise to that of the quietest cells, and
    # give up on the rest. So they are Gaussian up to a gross misfit, and then fall off steeply.
    gross = min(GROSS_IN_NOISE * noise, GROSS_IN_SCALE * (1 + noise))
    share = 1 / (1 + (misfit / gross) ** 3) if kind == ROBUST else 1.0
    return share / noise * error, share / noise, share * misfit
