"""The steps that follow a table's last time, by its own calendar."""

import logging
from typing import NamedTuple

import numpy as np

from cptool.data.calendar.closures import closed_places
from cptool.data.calendar.durations import DAY, Duration
from cptool.data.calendar.parts import month_starts, months_of
from cptool.data.calendar.steps import Steps, find_steps
from cptool.data.times import unix_second
from cptool.entries import Array
from cptool.errors import CptoolError

logger = logging.getLogger("cptool")

MOST_STEPS = 1_000_000
_FEWEST_OWN = 8  # times of one series, to tell the step of all
_CLOSURES_WITHIN = 8 * 7 * DAY  # opening hours change, as clocks do
_MOST_STEPS_PER_TIME = 50


class Past(NamedTuple):
    """The latest `times` of a table, and those of `one` of its series, both rising."""

    times: Array
    one: Array
    dates: bool

    def per_second(self, option: str | None = None) -> float | None:
        """Units of time in a second. If that is unknown: None, or any `option` is refused."""
        second = 1 if self.dates else unix_second(float(self.times[-1]))
        if option and not second:
            raise CptoolError(f"the model's times are plain numbers, so {option} takes no unit")
        return second


def times_ahead(past: Past, ahead: Duration, step: Duration | None = None) -> Array:
    """A number of open steps, or those within a duration. `step` replaces the table's own."""
    steps = _given_steps(past, step) if step else _own_steps(past)
    closed = [] if step else _closures(past, steps)
    if ahead.number % 1:
        raise CptoolError(f"--ahead takes a whole number of steps, not {ahead.number:g}")
    end = np.inf if ahead.number else _later(past, ahead)
    share = np.prod([1 - places.mean() for places in closed])
    size = steps.size * (1 if steps.in_month is None else 28 * DAY)
    count = ahead.number or (end - past.times[-1]) / size * share
    if count > MOST_STEPS:
        raise CptoolError(f"--ahead reaches {count:,.0f} steps, and the limit is {MOST_STEPS:,}")
    number = np.arange(1, 2 + int(count / share) + sum(map(len, closed)))
    for places in closed:
        number = number[~places[number % len(places)]]
    time = steps.seconds(steps.ticks.max() + number * steps.size)
    time = (
        time[: int(ahead.number)] if ahead.number else time[time <= end + size / 1e3 + steps.jitter]
    )
    if not len(time):
        raise CptoolError("the data's next step lies beyond --ahead; ask for longer")
    return time


def _own_steps(past: Past) -> Steps:
    times, one = past.times, past.one
    if len(times) < 2:
        raise CptoolError("the model knows too few times to tell their step; give --step")
    if len(one) < min(_FEWEST_OWN, len(times)):
        one = one[:0]
    # Series may each be a little off the step, which then shows only within one of them.
    series = np.append(np.zeros(len(one)), 1 + np.arange(len(times)))
    try:
        return find_steps(series, np.append(one, times), np.zeros(len(series)), past.dates)
    except CptoolError:
        gap = float(f"{np.median(np.diff(one if len(one) > 1 else times)):.2g}")
        logger.info(
            f"The times are not regular, so a step is their usual gap, {gap:g}{' s' * past.dates} "
            "(or --step)."
        )
        return _given_steps(past, Duration(number=gap))


def _given_steps(past: Past, step: Duration) -> Steps:
    last = past.times[-1:]
    if step.months and past.dates and not step.months % 1:
        return _in_months(last, step.months)
    size = step.number or step.mean_seconds * (past.per_second("--step") or 1)
    return Steps(last, size, 0, 10.0 ** np.floor(np.log10(size) - 6))


def _in_months(last: Array, size: float) -> Steps:
    """From the last day of a month, these go to the last days of others."""
    month = months_of(last // DAY + 1)
    return Steps(month, size, 0, 1, in_month=(last - DAY * month_starts(month)).item())


def _later(past: Past, duration: Duration) -> float:
    past.per_second("--ahead")
    steps = _given_steps(past, duration)
    return float(steps.seconds(steps.ticks + steps.size)[0])


def _closures(past: Past, steps: Steps) -> list[Array]:
    """For days and for weeks, the steps that are closed, counted from the last time."""
    if steps.in_month is not None or not (second := past.per_second()):
        return []
    back = np.unique(np.round((past.times - past.times[-1]) / steps.size))
    reach = min(_CLOSURES_WITHIN * second / steps.size, _MOST_STEPS_PER_TIME * len(back))
    back = back[back >= -reach].astype(np.int64)
    found = closed_places(back - back[0], steps.size / second)
    return [np.roll(places, back[0]) for places in found]
