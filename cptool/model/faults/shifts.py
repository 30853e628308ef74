"""Runs of readings that are all too high, or all too low."""

import numpy as np

from cptool.entries import Array
from cptool.likelihoods.gaussian import half_width
from cptool.model.faults.events import (
    EVENT,
    PART,
    SHIFT,
    Panel,
    events_of,
    quantiles,
    rows_in,
    spreads,
)

_LONGER = 1.4  # from one length that is tried to the next
_TRIES_PER_LENGTH = 5
_LENGTHS = 16  # about so many are tried, and each is one more chance
_OTHERS = 2  # a series has room for so many more runs of a length, to measure one by
_LEAST_SIZE = 1.0  # in deviations of one reading: a long, faint bias is more likely the model's
_LEAST_JUMP, _JUMPS_TRIED = 4.0, 5
_FEWEST_BEFORE = 10  # readings, to show the level that a lasting shift has left
_MOVES = np.arange(-8, 9)[:, None]


def find_shifts(panel: Panel, even: Array, residual: Array, jumps: Array, least: float) -> Array:
    """The strongest runs that do not overlap.

    Where residuals keep near zero, a run shows in their sum, once they are of `even` spread. Where
    they wander, it shows only in the `jumps` into it and out of it, which are in deviations.
    """
    sums, tried, length = np.append(0, np.cumsum(even)), [np.zeros(0, EVENT)], 2
    while (1 + _OTHERS) * length <= panel.lengths.max():
        events = _runs_of(panel, sums, length)
        tried.append(events[abs(events["score"]) > least])
        length = max(length + 1, round(length * _LONGER))
    events = _refined(panel, sums, _apart(np.concatenate(tried), len(panel)))
    return _apart(
        np.append(_borne_out(events, even), _between_jumps(panel, residual, jumps)), len(panel)
    )


def _runs_of(panel: Panel, sums: Array, length: int) -> Array:
    """Overlapping runs of this length, each measured by the others."""
    stride = -(-length // _TRIES_PER_LENGTH)
    first = np.arange(0, len(panel) - length + 1, stride)
    series = panel.series[first]
    fits = panel.series[first + length - 1] == series
    first = first[fits & (panel.lengths[series] >= (1 + _OTHERS) * length)]
    series, total = panel.series[first], sums[first + length] - sums[first]
    spread = spreads(series, total, weight=min(1.5 * stride / length, 1))
    sizes = abs(total) / spread[series]
    # Where short bursts are common, one more is less of a surprise.
    tail = quantiles(series, sizes, 0.99, but=4 * _TRIES_PER_LENGTH) / half_width(0.99)
    sizes /= tail.clip(1)[series]
    # Chance takes the runs of a length as far as there are many: this puts them on a spike's scale.
    runs, spikes = np.log([len(panel) / length, len(panel)])
    squares = sizes**2 * spikes / runs - 2 * np.log(_LENGTHS)
    squares *= (squares > 0) & (abs(total) > _LEAST_SIZE * length)
    return events_of(first, first + length - 1, SHIFT, np.sign(total) * np.sqrt(abs(squares)))


def _borne_out(events: Array, even: Array) -> Array:
    """The events in which most readings, and not one or two, are off."""
    rows, run = rows_in(events["first"], events["last"])
    off = even[rows] * np.sign(events["score"])[run]
    return events[quantiles(run, off, 0.49) > PART * np.bincount(run, off) / np.bincount(run)]


def _apart(events: Array, rows: int) -> Array:
    """The events that overlap no stronger one."""
    taken, kept = bytearray(rows), []
    order = np.argsort(-abs(events["score"]), kind="stable")
    for at, (first, last, _, _) in zip(order.tolist(), events[order].tolist(), strict=True):
        if taken.find(1, first, last + 1) < 0:
            taken[first : last + 1] = b"\1" * (last + 1 - first)
            kept.append(at)
    return events[kept]


def _refined(panel: Panel, sums: Array, events: Array) -> Array:
    """Moves each end, by ever smaller steps, to where a shift fits best."""
    first, last, sign = events["first"], events["last"], np.sign(events["score"])
    low = panel.starts[panel.series[first]]
    high = low + panel.lengths[panel.series[first]] - 1

    def best(first: Array, last: Array, tries: Array) -> Array:
        total, length = sign * (sums[last + 1] - sums[first]), last + 1 - first
        fit = total / np.sqrt(length) * (total > _LEAST_SIZE * length)
        return np.take_along_axis(tries, fit.argmax(axis=0)[None], 0)[0]

    for share in (1, 1, 0.5, 0.1, 0):
        moves = _MOVES * np.maximum((last - first) * share // _MOVES.max(), 1).astype(int)
        first = best(tries := (first + moves).clip(low, last - 1), last, tries)
        last = best(first, tries := (last + moves).clip(first + 1, high), tries)
    return events_of(first, last, SHIFT, events["score"])


def _between_jumps(panel: Panel, residual: Array, jumps: Array) -> Array:
    """From a jump to the one that undoes it. One that none undoes starts a run of two readings."""
    rows = np.flatnonzero(abs(jumps) > _LEAST_JUMP).tolist()
    found, undone = [], set()
    for at, first in enumerate(rows):
        if first in undone:
            continue
        event = first, first + 1, SHIFT, jumps[first]
        for after in rows[at + 1 : at + 1 + _JUMPS_TRIED]:
            if panel.series[after] == panel.series[first] and _stays(
                residual[first - 1 : after + 1]
            ):
                # Any of the run's readings might have ended it.
                square = (jumps[first] - jumps[after]) ** 2 / 2 - 2 * np.log(after - first)
                score = max(np.sqrt(max(square, 0)), abs(jumps[first])) * np.sign(jumps[first])
                event = first, after - 1, SHIFT, score
                undone.add(after)
                break
        found.append(event)
    return np.array(found, EVENT)


def _stays(run: Array) -> bool:
    """Whether all but the ends of a run keep off the line between those, and fall back as far."""
    off = (run - np.linspace(run[0], run[-1], len(run)))[1:-1] / (run[1] - run[0])
    return bool(0.5 < off[-1] < 2 and np.mean(off > 0.25) > 0.9)


def lasting(panel: Panel, events: Array, own: Array) -> Array:
    """Each shift from which its series' `own` course never returns is made to run to the end.

    A model soon takes such a level for the usual one, so its residuals show only the start.
    """
    events, shifts = events.copy(), events["kind"] == SHIFT
    for at in np.flatnonzero(shifts):
        first, last, _, score = events[at]
        start = panel.starts[series := panel.series[first]]
        end, sign = start + panel.lengths[series] - 1, np.sign(score)
        if first - start < _FEWEST_BEFORE:
            continue
        before, since = sign * _sample(own[start:first]), sign * _sample(own[first : end + 1])
        parted = np.quantile(since, 0.05) > np.quantile(before, 0.95)
        # A trend parts the two as well, but not by one jump.
        jump = sign * (own[first : last + 1].mean() - own[first - 3 : first].mean())
        if parted and 2 * jump > since.mean() - before.mean():
            events["last"][at] = end
    return np.append(events[~shifts], _apart(events[shifts], len(panel)))


def _sample(numbers: Array) -> Array:
    return numbers[:: len(numbers) // 200 + 1]
