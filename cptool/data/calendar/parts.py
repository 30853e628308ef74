"""Times in several columns, such as a year and a week."""

from collections.abc import Mapping, Sequence

import numpy as np

from cptool.data.columns import plain_name
from cptool.data.formats.table import CellError
from cptool.entries import Array
from cptool.errors import CptoolError

PARTS = ("year", "month", "day", "hour", "minute", "second")
CLOCK_UNITS = {"hour": 3600, "minute": 60, "second": 1}

_CALENDARS = (
    PARTS,
    ("year", "week", "weekday", *CLOCK_UNITS),
    ("year", "yearday", *CLOCK_UNITS),
    ("year", "quarter"),
)
_OTHER_NAMES = {
    "year": ("yr", "isoyear", "jahr"),
    "quarter": ("q", "qtr", "quartal"),
    "month": ("m", "mon", "monat"),
    "week": ("w", "wk", "cw", "kw", "isoweek", "epiweek", "weekofyear", "woy", "woche"),
    "weekday": ("dayofweek", "dow"),
    "yearday": ("doy", "dayofyear", "yday", "jday", "julianday"),
    "day": (),
    "hour": ("hr",),
    "minute": ("min",),
    "second": ("sec",),
}
_LARGEST = {"year": 9999, "quarter": 4, "month": 12, "week": 53, "weekday": 7, "yearday": 366}


def part_named(name: str) -> str | None:
    name = plain_name(name)
    for part, others in _OTHER_NAMES.items():
        if name in (part, *others) or name in (part + end for end in ("no", "nr", "num", "number")):
            return part
    return None


def parts_for(names: Sequence[str], dated: bool) -> tuple[str, ...]:
    """What columns hold in turn. The first is a date, or a year that the second one divides."""
    if dated:
        return ("date", *CLOCK_UNITS)
    second = part_named(names[1])
    return next((parts for parts in _CALENDARS if parts[1] == second), PARTS)


def in_order(names: Sequence[str]) -> list[int]:
    """The places of columns from the year down, as far as their names tell."""
    parts = [None if len(name) == 1 else part_named(name) for name in names]
    if None in parts:
        return list(range(len(names)))
    if "week" in parts:
        parts = ["weekday" if part == "day" else part for part in parts]
    for calendar in _CALENDARS:
        if set(parts) == set(calendar[: len(parts)]) and len(parts) <= len(calendar):
            return [parts.index(part) for part in calendar[: len(parts)]]
    raise CptoolError(
        f"--time needs its parts from the year down: {' '.join(PARTS)}; "
        "or the year with a quarter, a week or a day of the year"
    )


def days_from(parts: Mapping[str, Array]) -> Array:
    """Days since 1970, or NaN where a part is. Weeks are ISO's, and start on Monday, day 1."""
    blank = np.isnan(sum(parts.values()))
    numbers = {part: np.where(blank, 1, column) for part, column in parts.items()}
    fine = np.ones(len(blank), bool)
    for part, column in numbers.items():
        fine &= (column >= 1) & (column <= _LARGEST.get(part, 31)) & (column == np.floor(column))
    whole = {part: np.where(fine, column, 1).astype(np.int64) for part, column in numbers.items()}
    days = _days(whole)
    for part, column in whole.items():  # such as the 30th of February
        fine &= part_of(days, part, "week" in parts) == column
    if not fine.all():
        advice = f"--time takes its parts in the order {' '.join(PARTS)}"
        if "week" in parts:
            advice = "weeks are ISO's, from 1 to 52 or 53, with the days 1 to 7 from Monday"
        raise CellError(int(fine.argmin()), f"this is not a date; {advice}")
    return np.where(blank, np.nan, days)


def _days(parts: Mapping[str, Array]) -> Array:
    months = 12 * (parts["year"] - 1970) + parts.get("month", 1) + 3 * parts.get("quarter", 1) - 4
    days = month_starts(months)
    if "week" in parts:
        monday = days + 3 - (days + 6) % 7  # the 4th of January is always in week 1
        return monday + 7 * (parts["week"] - 1) + parts.get("weekday", 1) - 1
    return days + parts.get("day", 1) + parts.get("yearday", 1) - 2


def month_starts(months: Array) -> Array:
    """The first days of these months, both counted from the start of 1970."""
    return months.astype(np.int64).view("M8[M]").astype("M8[D]").view(np.int64)


def months_of(days: Array) -> Array:
    return days.astype(np.int64).view("M8[D]").astype("M8[M]").view(np.int64)


def part_of(days: Array, part: str, by_weeks: bool) -> Array:
    """One part of the date of each of these days. A week is in the year of its Thursday."""
    weekday = (days + 3) % 7
    if part == "weekday":
        return weekday + 1
    days = days - weekday + 3 if by_weeks else days
    years, month = np.divmod(months := months_of(days), 12)
    if part in ("week", "yearday"):
        return (days - month_starts(12 * years)) // (7 if part == "week" else 1) + 1
    if part == "day":
        return days - month_starts(months) + 1
    return {"year": years + 1970, "quarter": month // 3 + 1, "month": month + 1}[part]
