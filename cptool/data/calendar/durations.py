"""Lengths of time as users type them, such as 24, 36h or 3mo."""

import re
from typing import NamedTuple

from cptool.errors import CptoolError

DAY = 86_400
_MONTH = 365.2425 * DAY / 12
_SECONDS = {
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": DAY,
    "w|wks?|weeks?": 7 * DAY,
}
_MONTHS = {"mo|months?": 1, "q|quarters?": 3, "y|yrs?|years?": 12}
CALENDAR = {"a day": DAY, "a week": 7 * DAY, "a year": 12 * _MONTH}
"""The usual seasons, in seconds."""


class Duration(NamedTuple):
    """One of these is above zero: a bare `number`, `seconds`, or calendar `months`."""

    number: float = 0
    seconds: float = 0
    months: float = 0

    @property
    def mean_seconds(self) -> float:
        return self.seconds + self.months * _MONTH


def read_duration(given: object, option: str) -> Duration:
    """From a number, a timedelta, or text. `option` names it in the error."""
    text = f"{given.total_seconds():f}s" if hasattr(given, "total_seconds") else str(given)
    found = re.fullmatch(r"(\d{0,15}\.?\d{1,15}) ?([a-z]*)", text.strip().lower())
    if found and (amount := float(found[1])):
        if not found[2]:
            return Duration(number=amount)
        for field, units in (("seconds", _SECONDS), ("months", _MONTHS)):
            for spellings, size in units.items():
                if re.fullmatch(spellings, found[2]):
                    return Duration(**{field: amount * size})
    raise CptoolError(
        f"{option} takes a number above 0, alone or with one of s, min, h, d, w, mo, q and y "
        f"(as in 36h), not {text!r}"
    )


def duration_in_words(duration: Duration) -> str:
    """As `read_duration` takes it, in the largest unit of which it is a whole number."""
    number, seconds, months = duration
    units = ("y", months / 12), ("mo", months), ("d", seconds / DAY), ("h", seconds / 3600)
    unit, amount = next(
        (it for it in units if it[1] and not it[1] % 1),
        ("mo", months) if months else ("s", seconds) if seconds else ("", number),
    )
    return f"{amount:.9f}".rstrip("0").rstrip(".") + unit


def period_name(period: float, step: float, dates: bool) -> str:
    """Such as "a day" or "12 steps"."""
    known = [name for name, seconds in CALENDAR.items() if abs(period / seconds - 1) < 0.005]
    return known[0] if known and dates else f"{period / step:,.5g} steps"
