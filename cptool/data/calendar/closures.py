"""Times of day and weekdays that have no row in any cycle, such as a metro's nights."""

import numpy as np

from cptool.data.calendar.durations import DAY
from cptool.entries import Array

_CHANCE = 0.01
"""A closure is one that scattered gaps would have made less often than this."""


def are_open(rows: tuple[Array, Array], absent: tuple[Array, Array], step: float) -> Array:
    """Which absent steps fall outside closures, of the whole table or of their own series.

    Each pair holds series and steps, the latter counted from 0 on the local clock.
    """
    kept = np.ones(len(absent[0]), bool)
    for by_series in (False, True):
        for length in _cycles(step, rows[1].max()):
            there, gaps = rows, (absent[0][kept], absent[1][kept])
            if not by_series:
                steps = np.unique(there[1]), np.setdiff1d(gaps[1], there[1])
                there, gaps = ((np.zeros(len(it), np.int64), it) for it in steps)
            shape = int(there[0].max()) + 1, length
            if shape[0] * length > 10 * (len(there[0]) + len(gaps[0])):
                continue  # too few rows to see whole cycles
            closed = _closed(_tally(*there, shape), _tally(*gaps, shape), 3 if by_series else 2)
            kept &= ~closed[absent[0] * by_series, absent[1] % length]
    return kept


def closed_places(seen: Array, step: float) -> list[Array]:
    """For a day and a week, which of their steps are closed. The `seen` ones rise from 0."""
    absent, found = np.setdiff1d(np.arange(seen[-1]), seen), []
    for length in _cycles(step, seen[-1]):
        there, gaps = (_tally(np.zeros_like(it), it, (1, length)) for it in (seen, absent))
        found.append(_closed(there, gaps, least_cycles=2)[0])
        absent = absent[~found[-1][absent % length]]
    return found


def breaks(gaps: Array, steps: float) -> Array:
    """Whether each of these gaps between times is over so many usual ones."""
    return gaps > steps * np.quantile(gaps[gaps > 0], 0.6) if (gaps > 0).any() else gaps > 0


def _cycles(step: float, most: int) -> list[int]:
    """The steps in a day and in a week, where these are a whole number up to `most`."""
    lengths = (cycle / step for cycle in (DAY, 7 * DAY))
    return [round(it) for it in lengths if 1 < round(it) <= most and abs(it - round(it)) <= 0.01]


def _tally(series: Array, step: Array, shape: tuple[int, int]) -> Array:
    places = series * shape[1] + step % shape[1]
    return np.bincount(places, minlength=shape[0] * shape[1]).reshape(shape)


def _closed(present: Array, absent: Array, least_cycles: int) -> Array:
    """From the rows and the gaps that each series has at each place in the cycle."""
    is_open = present > 0
    places = is_open.sum(axis=1, keepdims=True)
    rows, gaps = present.sum(axis=1, keepdims=True), (absent * is_open).sum(axis=1, keepdims=True)
    enough = (rows + gaps >= least_cycles * places) & (rows >= 0.75 * least_cycles * places)
    # Each run of places without a row is judged by all the gaps in it.
    starts = is_open | (np.arange(present.shape[1]) == 0)
    run = np.cumsum(starts.ravel())
    in_run = np.bincount(run, (absent * ~is_open).ravel())[run].reshape(present.shape)
    chance = (gaps / (rows + gaps)) ** in_run * present.shape[1]
    closed: Array = ~is_open & enough & (chance < _CHANCE)
    return closed
