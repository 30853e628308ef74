"""Times that are far ahead by mistake, known by the stream going back to where it had been."""

from typing import NamedTuple

import numpy as np

from cptool.entries import Array

STREAM_START = np.array([-np.inf])
FAR = 20  # usual steps; a smaller slip makes few rows late
MOST_IN_A_ROW = 32  # stray times, such as the hours of one wrong day
TO_JUDGE_THE_FIRST = 4  # the start, the first time and two more do not yet show a usual step
_REMEMBERED = 2 * MOST_IN_A_ROW


class Sifted(NamedTuple):
    """`recent` and `time` as given, but with each stray put back to the time before it."""

    recent: Array
    time: Array
    strays: list[float]


def remembered(recent: Array, time: Array) -> Array:
    """The last distinct times of a stream, in order of arrival."""
    times = np.append(recent, time)
    return times[_changes(times)][-_REMEMBERED:]


def _changes(times: Array) -> Array:
    return np.append(True, times[1:] != times[:-1])


def sift(recent: Array, time: Array) -> Sifted:
    """Find the strays among new times, and among `recent` ones that only now prove to be."""
    times, strays = np.append(recent, time), []
    if not (times[1:] < times[:-1]).any():
        return Sifted(recent, time, [])
    distinct = times[changes := _changes(times)]
    steps = np.diff(distinct)
    far = FAR * np.median(abs(steps))
    for end in (np.flatnonzero(steps < -far) + 1).tolist():
        start, back = end, distinct[end]
        while start > max(end - MOST_IN_A_ROW, 1) and distinct[start - 1] > back + far:
            start -= 1
        before = distinct[max(start - _REMEMBERED, 0) : start].max()
        stays = distinct[end : end + _REMEMBERED] < (distinct[end - 1] + back) / 2
        if before == -np.inf and stays.sum() > end - start + 1:  # the stream began with it
            before = back
        lead = distinct[start:end].min(initial=np.inf) - back
        if start < end and abs(before - back) < lead / 4 and stays[:8].mean() > 0.5:
            strays += distinct[start:end].tolist()
            distinct[start:end] = before
    times = distinct[np.cumsum(changes) - 1]
    return Sifted(times[: len(recent)], times[len(recent) :], strays)


def ends_far_ahead(recent: Array) -> bool:
    """Whether the last time looks like a stray, which no later row has yet shown it to be."""
    return len(recent) > 8 and bool(recent[-1] - recent[:-1].max() > FAR * np.ptp(recent[1:-1]))
