"""Whether entries suit a model with trajectories."""

import numpy as np

from cptool.entries import Entries
from cptool.methods.time import tuning
from cptool.methods.time.series.fitting import are_series
from cptool.methods.time.series.grid import Readings


def suits_trajectories(entries: Entries) -> bool:
    """As series on a grid do, or if a typical node of every mode is seen at many times."""
    if len(entries) and are_series(Readings.of(entries)):
        return True
    times, slot = np.unique(np.asarray(entries.time), return_inverse=True)
    enough = min(tuning.LEAST_PRESENCE * len(times), tuning.ENOUGH_TIMES)
    for column in entries.index.T:
        visits = np.unique(column.astype(np.int64) * len(times) + slot) // len(times)
        counts = np.bincount(visits)
        typical = np.median(counts[counts > 0]) if len(visits) else 0
        if typical < max(tuning.FEWEST_TIMES, enough):
            return False
    return True
