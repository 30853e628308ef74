"""Making the intervals in gaps cover, from readings that are hidden as the gaps are."""

import numpy as np

from cptool.entries import Array
from cptool.kernels.plus.noise import COVERAGE, COVERED_SQUARE
from cptool.methods.time.series import tuning
from cptool.methods.time.series.draws import Random

_DEPTHS = 1, 3, 10, 40  # the most steps from a reading in each group of cells but the last
DEEP = 3  # the first group that lies in long gaps


def hide_like_gaps(rng: Random, seen: Array, cycle: int) -> Array:
    """Some single readings, and those under a copy of some gaps, shifted by whole cycles."""
    series, times = seen.shape
    gaps = np.roll(~seen, (series // 2, times // cycle // 3 * cycle), axis=(0, 1))
    runs = np.cumsum(np.diff(gaps, prepend=False) & gaps).reshape(seen.shape)
    # A gap that all series share is copied for all of them, or for none.
    everywhere = gaps.all(axis=0) & (series > 1)
    runs[:, everywhere] = np.cumsum(np.diff(everywhere, prepend=False))[everywhere]
    share = tuning.HIDDEN / max((gaps & seen).sum() / seen.sum(), 1e-9)
    hidden = gaps & (rng.random(runs.max() + 1) < share)[runs]
    hidden = seen & (hidden | (rng.random(seen.shape, np.float32) < tuning.HIDDEN / 5))
    hidden[2 * hidden.sum(axis=1) > seen.sum(axis=1)] = False
    return np.asarray(hidden)


def depths(seen: Array, steps: Array) -> Array:
    """The group of each cell, by the distance to its series' nearest reading."""
    places = np.diff(steps, prepend=0).clip(0, 100).cumsum(dtype=np.int32)
    before = np.maximum.accumulate(np.where(seen, places, -(2**30)), axis=1)
    after = np.minimum.accumulate(np.where(seen, places, 2**30)[:, ::-1], axis=1)[:, ::-1]
    return np.searchsorted(_DEPTHS, np.minimum(places - before, after - places)).astype(np.int8)


def stretches(groups: Array, squared_scores: Array) -> Array:
    """What each group's variances need. A small group leans on the one before it."""
    found = [1.0]
    for group in range(len(_DEPTHS) + 1):
        scores, stretch = squared_scores[groups == group], found[-1]
        if len(scores):
            own = max(np.quantile(scores, COVERAGE) / COVERED_SQUARE, 0.01)
            stretch *= (own / stretch) ** (len(scores) / (len(scores) + tuning.CALIBRATING))
        found.append(stretch)
    return np.array(found[1:])
