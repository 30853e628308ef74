"""Readings that repeat for far longer than their series lets them at other times."""

import numpy as np

from cptool.entries import Array
from cptool.model.faults.events import STUCK, Panel, events_of, quantiles

_SHORTEST = 4
_OTHER_FAULTS = 2  # runs of one value that may be faults too, and so are no measure
_LEAST_SURPRISE = 2.0  # in nats, of each usual run's length more


def stuck_runs(panel: Panel, value: Array) -> Array:
    """A run is measured against those of the same value, so that dry spells and nights pass."""
    first = np.flatnonzero(np.append(True, (np.diff(value) != 0) | (np.diff(panel.series) != 0)))
    length, series = np.diff(first, append=len(value)), panel.series[first]
    levels = np.unique(value[first], return_inverse=True)[1]
    same = np.unique(series * (levels.max() + 1) + levels, return_inverse=True)[1]
    of_value = quantiles(same, length, 1, but=_OTHER_FAULTS) * (np.bincount(same) > _OTHER_FAULTS)
    usual = np.maximum(of_value[same], quantiles(series, length, 0.9, but=1)[series])

    runs = np.bincount(series)
    repeats = np.bincount(series, length > 1)[series] - (length > 1)
    surprise = np.maximum(-np.log((repeats + 0.5) / (runs[series] + 1)), _LEAST_SURPRISE)
    score = np.sqrt(2 * surprise * (length / usual - 1).clip(0))
    return events_of(first, first + length - 1, STUCK, score)[length >= _SHORTEST]
