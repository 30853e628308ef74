"""The step of series that are regular, or nearly so: seconds, plain numbers or calendar months."""

from dataclasses import dataclass, replace

import numpy as np

from cptool.data.calendar.durations import DAY
from cptool.data.calendar.parts import month_starts, months_of
from cptool.data.times import format_time
from cptool.entries import Array
from cptool.errors import CptoolError

SLACK = 0.25
"""The share of a step by which a time may be off."""

_REGULAR_SHARE = 0.8  # of the gaps must be whole steps; with random times, half are
_ROUND_AMOUNTS = sorted(
    {DAY, 3600, 1800, 900, 300, 60, 30, 5, *(10.0**power for power in range(-12, 15))}, reverse=True
)


@dataclass
class Steps:
    """`ticks` has each row's place on the scale that is regular, on which a step has `size`.

    The scale is UTC, the `local` clock, or months. In the last case times lie `in_month` seconds
    after the start of one. `jitter` is how far gaps are usually off, and no time is finer than
    `precision`.
    """

    ticks: Array
    size: float
    jitter: float
    precision: float
    local: bool = False
    in_month: float | None = None

    def fit(self, gaps: Array, slack: float = SLACK) -> Array:
        """Whether each gap is a whole number of steps."""
        steps = gaps / self.size
        fits: Array = (np.abs(steps - steps.round()) <= slack) & (steps > 0.5)
        return fits

    def seconds(self, ticks: Array) -> Array:
        """The roundest times that these ticks can mean, on the clock of the scale."""
        if self.in_month is None:
            return _roundest(ticks, self.jitter, self.precision, self.size)
        start, end = (DAY * month_starts(ticks.round() + more) for more in (0, 1))
        day, clock = divmod(self.in_month, DAY)
        times: Array = np.minimum(start + day * DAY, end - DAY) + clock
        return times


def find_steps(series: Array, time: Array, offsets: Array, dates: bool) -> Steps:
    """For rows in order of series and then of time, whose local clock is `offsets` ahead."""
    same = series[1:] == series[:-1]
    if dates and (steps := _in_months(time + offsets, same)):
        return steps
    found = [_even(time, same, dates)]
    if offsets.any():  # a daily reading keeps to the local clock, and an hourly one to UTC
        by_clock = _even(time + offsets, same, dates)
        found.append(by_clock and replace(by_clock, local=True))
        found = found[::-1] if by_clock and by_clock.size >= DAY else found
    if not any(found):
        seen = np.unique(time)
        near = format_time(seen[np.diff(seen).argmin()], dates)
        raise CptoolError(
            f"the times are not regular (see those after {near}); leave out --add-rows"
        )
    return max(filter(None, found), key=lambda it: it.fit(np.diff(it.ticks)[same], 0.01).sum())


def _even(ticks: Array, same: Array, dates: bool) -> Steps | None:
    """The step that each series keeps, or else the one that they keep between them."""
    precision = _precision(ticks, dates)
    own = np.diff(ticks)[same]
    for gaps in (own[own > 0], np.diff(np.unique(ticks))):
        if not len(gaps):
            continue
        size = np.quantile(gaps, 0.1, method="lower")
        for _ in range(3):
            single = gaps[np.round(gaps / size) == 1]
            size = np.quantile(single, 0.5, method="lower")
        jitter = max(np.quantile(np.abs(single - size), 0.95), 1e-6 * size)
        rounded = _roundest(np.array([size]), jitter / 3, precision / 1000, DAY)[0]
        steps = Steps(ticks, rounded if jitter > 1e-6 * size else size, jitter, precision)
        if steps.fit(gaps).mean() >= _REGULAR_SHARE:
            return steps
    return None if np.ptp(ticks) else Steps(ticks, 1, 0, precision)


def _precision(ticks: Array, dates: bool) -> float:
    units = (DAY, 60, 1) if dates else (1,)
    finest = 1e-6 if dates else 10.0 ** np.floor(np.log10(np.abs(ticks).max() or 1) - 13)
    return next((unit for unit in units if not (ticks % unit).any()), finest)


def _roundest(numbers: Array, within: float, precision: float, largest: float) -> Array:
    def rounded(unit: float) -> Array:
        # Dividing by 10 gives 0.3, where multiplying by 0.1 does not.
        by = round(1 / unit) if unit < 1 else 0
        return np.round(numbers * by) / by if by else np.round(numbers / unit) * unit

    best = rounded(precision)
    for unit in reversed([it for it in _ROUND_AMOUNTS if precision < it <= largest]):
        best = np.where(np.abs((near := rounded(unit)) - numbers) <= within, near, best)
    return best


def _in_months(local: Array, same: Array) -> Steps | None:
    """Steps of whole months, if times keep to one place in the month, from its start or its end."""
    seen = np.unique(local)
    own = np.diff(local)[same]
    gaps = own[own > 0] if own.any() else np.diff(seen)
    if not len(gaps) or np.quantile(gaps, 0.2) < 20 * DAY:
        return None
    months = months_of(seen // DAY)
    counted = [
        np.unique(seen - DAY * month_starts(months + more), return_counts=True) for more in (0, 1)
    ]
    places, counts = max(counted, key=lambda pair: pair[1].max())
    place = float(places[counts.argmax()])
    if counts.max() < len(seen) and not (gaps % gaps.min()).any():  # such as every four weeks
        return None
    ticks = months_of((local - place) // DAY + 15)
    if np.mean(np.abs(local - place - DAY * month_starts(ticks)) <= 10 * DAY) < 0.9:
        return None
    steps = _even(ticks.astype(float), same, dates=False)
    return steps and replace(steps, local=True, in_month=place)
