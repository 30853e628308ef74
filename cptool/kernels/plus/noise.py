"""A noise level: what a filter learns of the noise, and of how well its intervals cover.

Its row holds the latest entries' COUNT and summed MISFIT, whose ratio weighs the next entry; the
SETTLED noise variance for predictions; the STRETCH that makes intervals cover; and entries SCORED.
"""

import numpy as np

from cptool.kernels.compiler import helper
from cptool.kernels.likelihoods import filter_response
from cptool.kernels.plus import tuning
from cptool.kernels.plus.arguments import Noise
from cptool.kernels.simd.pointers import Pointer, node_or_unseen, row

COUNT, MISFIT, SETTLED, STRETCH, SCORED = range(5)
LEVEL_LENGTH = 5

COVERAGE = 0.9
COVERED_SQUARE = 1.6448536269514722**2


@helper
def level_of(noise: Noise, cell: Pointer) -> Pointer:
    """Row 0, or the row of the cell's variable."""
    levels, mode = noise.levels, noise.variable_mode
    return row(levels, 0) if mode < 0 else node_or_unseen(levels, cell[mode])


@helper
def noise_variance(level: Pointer) -> float:
    return level[MISFIT] / level[COUNT] + tuning.LEAST_NOISE


@helper
def is_delicate(level: Pointer) -> bool:
    return level[MISFIT] < tuning.DELICATE_NOISE * level[COUNT]


@helper
def predictive_variance(level: Pointer, variance: float) -> float:
    return (variance + level[SETTLED]) * level[STRETCH]


@helper
def take_reading(
    noise: Noise, level: Pointer, value: float, mean: float, variance: float, hindsight: bool
) -> tuple[np.float32, np.float32]:
    """A new entry's pull and the root of its weight.

    Predictions follow the latest entries, or with `hindsight` a share of all so far.
    """
    own = noise_variance(level) if noise.learns else 1.0
    pull, weight, misfit = filter_response(noise.case, value, mean, variance, own)
    if noise.learns:
        _track_coverage(level, (value - mean) ** 2, variance, own, hindsight)
        level[COUNT] = (1 - 1 / tuning.NOISE_MEMORY) * level[COUNT] + 1
        level[MISFIT] = (1 - 1 / tuning.NOISE_MEMORY) * level[MISFIT] + misfit
    return np.float32(pull), np.sqrt(np.float32(weight))


@helper
def _track_coverage(
    level: Pointer, squared_error: float, variance: float, noise: float, hindsight: bool
) -> None:
    """Widen the intervals after a miss and narrow them after a hit, until they cover."""
    scored = level[SCORED]
    memory = scored * tuning.HINDSIGHT
    fading = 1 / (1 + (memory if hindsight else min(memory, tuning.NOISE_MEMORY)))
    level[SETTLED] += (noise - level[SETTLED]) * fading
    missed = squared_error > COVERED_SQUARE * predictive_variance(level, variance)
    rate = min(tuning.STRETCH_PACE * fading, tuning.MOST_STRETCH_PACE)
    stretch = level[STRETCH] * (1 + rate * (missed - (1 - COVERAGE)))
    level[STRETCH] = max(tuning.LEAST_STRETCH, stretch)
    level[SCORED] = scored + 1
