"""The steps at which regular series have no row."""

import logging
from typing import NamedTuple

import numpy as np

from cptool.data.calendar.closures import are_open
from cptool.data.calendar.durations import DAY
from cptool.data.calendar.steps import SLACK, Steps, find_steps
from cptool.data.calendar.zones import LocalClock
from cptool.data.times import format_time, unix_second
from cptool.entries import Array
from cptool.errors import CptoolError

logger = logging.getLogger("cptool")

_MOST_ADDED_PER_ROW, _ALWAYS_ALLOWED = 20, 1_000_000
_LONG_GAP = 50  # steps


class Gaps(NamedTuple):
    """For each absent row: a row of its series, its time, and how far its clock is ahead.

    `step` numbers the steps of the table's own rows, and then of these.
    """

    like: Array
    time: Array
    offset: Array
    step: Array


def find_gaps(series: Array, time: Array, clock: LocalClock, dates: bool) -> Gaps:
    """Each series reaches from the table's first time to its last, but not over breaks."""
    rows = np.lexsort((time, series))
    steps = find_steps(series[rows], time[rows], clock.offsets[rows], dates)
    section = _sections(steps, (time + clock.offsets)[rows], dates)
    ticks, *beside = _absent_ticks(series[rows], section, steps)
    before, after = rows[beside[0]], rows[beside[1]]

    new = steps.seconds(ticks)
    offset = clock.offsets_at(new - steps.local * clock.offsets[before], before, after)
    new = _as_seen(new - steps.local * offset, np.unique(time), 1e-6 * steps.size)
    step = _numbered(np.append(steps.ticks[np.argsort(rows)], ticks), steps.size)
    kept = np.ones(len(new), bool)
    second = 1 if dates else unix_second(float(np.median(time)))
    if len(new) and steps.in_month is None and second:
        local = _numbered(np.append(time + clock.offsets, new + offset), steps.size)
        own, added = np.split(local, [len(time)])
        kept = are_open((series, own), (series[before], added), steps.size / second)
    if not kept.all():
        logger.info("No rows are added at times of day or weekdays that never have one.")
    step = np.append(step[: len(time)], step[len(time) :][kept])
    return Gaps(before[kept], new[kept], offset[kept], step)


def _numbered(ticks: Array, size: float) -> Array:
    """Just under a half is added, so that a series halfway between steps keeps to one side."""
    return np.floor((ticks - ticks.min()) / size + 0.49).astype(np.int64)


def _sections(steps: Steps, local: Array, dates: bool) -> Array:
    """The number of breaks before each row.

    A break is a gap that would multiply the table if it were filled, or that cuts off stray times.
    """
    seen, first, which = np.unique(
        _numbered(steps.ticks, steps.size), return_index=True, return_inverse=True
    )
    gaps, count = np.diff(seen), len(seen)
    cut_off = np.minimum(np.arange(1, count), np.arange(count - 1, 0, -1))
    stray = (cut_off <= max(2, count / 100)) & (gaps > 20 * cut_off)
    stray &= gaps > min(_LONG_GAP, count / 2)
    if dates:
        stray &= np.diff(local[first]) > 7 * DAY  # longer than any closure
    breaks = stray | (gaps > max(2 * count, _LONG_GAP))
    for at in np.flatnonzero(breaks)[:3]:
        start, end = (format_time(time, dates) for time in local[first[at : at + 2]])
        logger.warning(
            f"No rows are added between {start} and {end}, which lie far apart. "
            "If one of them is a slip, correct it."
        )
    section: Array = np.append(0, np.cumsum(breaks))[which]
    return section


def _absent_ticks(series: Array, section: Array, steps: Steps) -> tuple[Array, Array, Array]:
    """Each absent tick, with its series' rows before and after; past an end, the same row."""
    ticks, size = steps.ticks, steps.size
    run = np.append(0, np.cumsum((np.diff(series) != 0) | (np.diff(section) != 0)))
    # New rows are counted from those in step with a neighbour, if the series has any.
    in_step = (np.diff(run) == 0) & steps.fit(np.diff(ticks))
    trusted = np.append(in_step, False) | np.append(False, in_step)
    rows = np.flatnonzero(trusted | (np.bincount(run, trusted) == 0)[run])
    ends = np.append(np.diff(run[rows]) != 0, True)
    firsts, later = rows[np.roll(ends, 1)], np.where(ends, rows, np.roll(rows, -1))

    start, end = np.full(section.max() + 1, np.inf), np.full(section.max() + 1, -np.inf)
    np.minimum.at(start, section, ticks)
    np.maximum.at(end, section, ticks)
    back = (ticks[firsts] - start[section[firsts]]) / size + 1.5 * SLACK
    to_end = (end[section[rows]] - ticks[rows]) / size + 1.5 * SLACK
    on = np.where(ends, to_end, np.round((ticks[later] - ticks[rows]) / size) - 1)
    counts = np.append(back, on).clip(0).astype(np.int64)
    if counts.sum() > len(ticks) * _MOST_ADDED_PER_ROW + _ALWAYS_ALLOWED:
        raise CptoolError(
            f"too few of the steps have a row: {counts.sum():,} would be added to {len(ticks):,}; "
            "leave out --add-rows"
        )
    before, after = (np.repeat(np.append(firsts, side), counts) for side in (rows, later))
    number = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts) + 1
    number[: counts[: len(firsts)].sum()] *= -1
    new = ticks[before] + number * size

    # A row that is out of step still stands for the step nearest to it.
    span = np.ptp(ticks) / size + 2
    own, added = (
        at * span + (it - ticks.min()) / size for at, it in ((run, ticks), (run[before], new))
    )
    free = np.abs(_nearest(added, np.sort(own)) - added) >= 0.49
    return new[free], before[free], after[free]


def _nearest(numbers: Array, ordered: Array) -> Array:
    nearest: Array = ordered[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, numbers)]
    return nearest


def _as_seen(new: Array, seen: Array, within: float) -> Array:
    """A time that another series has is that very number, whatever rounding made of it."""
    return np.where(np.abs((near := _nearest(new, seen)) - new) <= within, near, new)
