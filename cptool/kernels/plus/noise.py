"""A noise level: what a filter learns of the noise, and of how well its intervals cover.

Its row holds the latest entries' COUNT and summed MISFIT, whose ratio weighs the next entry; the
SETTLED noise variance for predictions; the STRETCH that makes intervals cover; and entries SCORED.
"""

import numpy as np

from cptool.entries import Array
from cptool.kernels.compiler import helper
from cptool.kernels.likelihoods import filter_response
from cptool.kernels.simd.pointers import Pointer, node_or_unseen, row

COUNT, MISFIT, SETTLED, STRETCH, SCORED = range(5)
LEVEL_LENGTH = 5

LEAST_NOISE = 1e-6  # float32 covariances cannot hold more certainty than this
COVERAGE = 0.9
COVERED_SQUARE = 1.6448536269514722**2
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
def take_reading(
    case: int,
    learns: bool,
    value: float,
    mean: float,
    variance: float,
    level: Pointer,
    hindsight: bool,
) -> tuple[np.float32, np.float32]:
    """A new entry's pull and the root of its weight. The noise is 1 unless the level `learns`.

    Predictions follow the latest entries, or with `hindsight` an eighth of all so far.
    """
    noise = noise_variance(level) if learns else 1.0
    pull, weight, misfit = filter_response(case, value, mean, variance, noise)
    if learns:
        _track_coverage(level, (value - mean) ** 2, variance, noise, hindsight)
        level[COUNT] = (1 - 1 / _MEMORY) * level[COUNT] + 1
        level[MISFIT] = (1 - 1 / _MEMORY) * level[MISFIT] + misfit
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
