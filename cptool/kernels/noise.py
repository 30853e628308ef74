"""Noise models. Each turns a reading into two numbers, and the factor update does the rest.

`pull` is the slope of the log likelihood in f, and `weight` is minus its curvature. A noise level
is a row of numbers: the latest entries and their summed misfit, whose ratio weighs the next entry;
the noise variance for predictions; the factor that makes their intervals cover; and its entries.
"""

import math

from cptool.entries import Array
from cptool.kernels.compiler import helper
from cptool.kernels.memory import Pointer, node_or_unseen, row
from cptool.kernels.probit import inverse_mills

GAUSSIAN, ROBUST, BINARY, FIXED = range(4)
"""FIXED is Gaussian noise of variance 1, for values that have not varied yet."""
COUNT, MISFIT, SETTLED, STRETCH, SCORED = range(5)
LEVEL_LENGTH = 5

LEAST_NOISE = 1e-6  # float32 covariances cannot hold more certainty than this
COVERAGE = 0.9
COVERED_SQUARE = 1.6448536269514722**2
DEGREES_OF_FREEDOM = 4.0
_SHORTEST_MEMORY = 1000.0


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
    return (DEGREES_OF_FREEDOM + 1) * noise / (DEGREES_OF_FREEDOM * noise + misfit)


@helper
def probit_response(value: float, mean: float, variance: float) -> tuple[float, float]:
    spread = (2 * value - 1) * math.sqrt(1 + variance)
    margin = mean / spread
    ratio = inverse_mills(margin)
    return ratio / spread, ratio * (margin + ratio) / (1 + variance)


@helper
def filter_response(
    kind: int, value: float, mean: float, variance: float, level: Pointer, hindsight: float
) -> tuple[float, float]:
    """Pull and weight of a new entry, given the moments of f. The noise level learns from it.

    Predictions follow the latest entries, or the share `hindsight` of all so far if that is more.
    """
    if kind == BINARY:
        return probit_response(value, mean, variance)
    if kind == FIXED:
        return (value - mean) / (variance + 1), 1 / (variance + 1)
    error, noise = value - mean, noise_variance(level)
    fading = 1 / max(_SHORTEST_MEMORY, hindsight * level[SCORED])
    level[SETTLED] += (noise - level[SETTLED]) * max(fading, 8 / (level[SCORED] + 8))
    _track_coverage(level, error * error, variance, fading)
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
    level[COUNT] = (1 - 1 / _SHORTEST_MEMORY) * level[COUNT] + 1
    level[MISFIT] = (1 - 1 / _SHORTEST_MEMORY) * level[MISFIT] + share * (
        (error * kept) ** 2 + variance * kept
    )
    return error * weight, weight


@helper
def _track_coverage(level: Pointer, squared_error: float, variance: float, fading: float) -> None:
    """Widen the intervals after a miss and narrow them after a hit, until they cover."""
    missed = squared_error > COVERED_SQUARE * predictive_variance(level, variance)
    rate = max(2 * fading, 20 / (level[SCORED] + 200))
    level[STRETCH] = max(0.05, level[STRETCH] * (1 + rate * (missed - (1 - COVERAGE))))
    level[SCORED] += 1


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
    share = trust(misfit, noise) if kind == ROBUST else 1.0
    return share / noise * error, share / noise, share * misfit
