"""Choosing a rank from training entries alone."""

import math
from collections.abc import Callable

import numpy as np

from cptool.entries import Array, Entries
from cptool.errors import Breakdown, NotApplicable
from cptool.kernels.indices import shape_of
from cptool.kernels.simd.vector import only_widths
from cptool.methods.settings import Settings
from cptool.metrics.pointwise import rmse
from cptool.model.learner import Learner

CANDIDATES = (1, 2, 3, 5, 7, 11, 15, 23, 31)
RANK_SAMPLE = 2**21
_WORTHWHILE = 0.002
_HARMLESS = 0.01
_RANK_FOR_UNSEEN_DATA = 11
_FEWEST_ENTRIES = 100


@only_widths(12, 32)  # compiling for each rank would take longer than the search
def choose_rank(start: Callable[[int], Learner], entries: Entries, more_to_come: bool) -> int:
    """Raise the rank until two steps in a row gain nothing on a tenth of `entries` set aside.

    A longer stream supports a higher rank than its beginning does, so with `more_to_come` the
    answer leans upwards as far as that does no harm.
    """
    if len(entries) < _FEWEST_ENTRIES:
        return Settings.rank if more_to_come else 2
    held = np.random.default_rng(start(1).method.settings.seed).random(len(entries)) < 0.1
    full_rank = math.prod(sorted(shape_of(entries.index))[:-1])  # enough for any such tensor
    errors: dict[int, float] = {}
    best = CANDIDATES[0]
    for step, rank in enumerate(CANDIDATES):
        try:
            errors[rank] = _error(start(rank), entries, held)
        except (NotApplicable, Breakdown):
            if not errors:
                raise
            break
        if errors[rank] < errors[best] * (1 - _WORTHWHILE):
            best = rank
        exhausted = step - CANDIDATES.index(best) >= 2 or rank >= full_rank
        if exhausted and rank >= _RANK_FOR_UNSEEN_DATA:
            break
    if not more_to_come:
        return best
    harmless = [rank for rank, error in errors.items() if error < errors[best] * (1 + _HARMLESS)]
    return max([best, *(rank for rank in harmless if rank <= _RANK_FOR_UNSEEN_DATA)])


def _error(learner: Learner, entries: Entries, held: Array) -> float:
    """As a share of the transformed values' spread, with each variable in its own units."""
    forecast, scaling, test = learner.fit_holding_out(entries, held), learner.scaling, entries[held]
    if scaling.ranges and (usual := scaling.ranges.holds(test)).any():  # not the outliers
        forecast, test = forecast[usual], test[usual]
    centre, scale = scaling.units(scaling.variable_of(test.index))
    value, mean = scaling.transformed(test.value), forecast.likelihood.mean(forecast.score)
    return rmse(value / scale, mean / scale) / (float(np.std((value - centre) / scale)) or 1)
