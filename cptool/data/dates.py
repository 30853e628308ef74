"""The spellings of one date or time of day."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]))"
    r"\s?(?:(?P<half>[ap])\.?m\.?)?\s?(?:z|utc|gmt)?(?P<zone>[+-]\d\d(?::?\d\d)?)?"
)
_DAYS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?",
    r"(?P<year>\d{4})[-/ ](?P<month>[a-z]{3,9})[-/ ](?P<day>\d\d?)",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|\d\d)",
    r"(?P<first>\d\d?)/(?P<other>\d\d?)/(?P<year>\d{4}|\d\d)",
    r"(?P<first>\d\d?)-(?P<other>\d\d?)-(?P<year>\d{4})",  # in 24-01-15 the year may come first
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})[-/ .,]*(?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,9})\.?[- ](?:(?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ])?(?P<year>\d{4})",
    r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_COMPACT = r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
_COMPACT_CLOCK = r"(?:t?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?z?)?"
_PATTERNS = (
    *(rf"{_WEEKDAY}{day}(?:(?:t|,?\s+(?:at )?){_CLOCK})?" for day in (*_DAYS, _COMPACT)),
    _COMPACT + _COMPACT_CLOCK,
)

Fields = dict[str, str]


def _fields(text: str) -> Fields:
    for pattern in _PATTERNS:
        if match := re.fullmatch(pattern, text.lower()):
            return {name: part for name, part in match.groupdict().items() if part}
    return {}


def is_date(text: str) -> bool:
    return bool(re.search(r"\d\d\D+\d|\d\D+\d\d|\d{4}", text)) and bool(_fields(text.strip()))


def date_order_of(texts: Iterable[str]) -> str | None:
    """The order, "dmy" or "mdy", if one of the dates can be read one way only."""
    for fields in map(_fields, texts):
        if "first" in fields and max(int(fields["first"]), int(fields["other"])) > 12:
            return "dmy" if int(fields["first"]) > 12 else "mdy"
    return None


def read_date(text: str, order: str | None) -> float:
    """Unix seconds. Raises ValueError with the cause."""
    fields = _fields(text)
    if "first" in fields:
        if not order and int(fields["first"]) != int(fields["other"]):
            raise ValueError(
                f"{text!r} is ambiguous: the day or the month could come first; "
                "say which with --date-order dmy or mdy, or write dates as 2024-01-31"
            )
        day, month = ("other", "first") if order == "mdy" else ("first", "other")
        fields |= {"day": fields[day], "month": fields[month]}
    try:
        year = int(fields["year"])
        if len(fields["year"]) == 2:
            year += 1900 if year >= 69 else 2000
        date = datetime(year, _month(fields["month"]), int(fields.get("day", 1)), tzinfo=UTC)
        return date.timestamp() + _seconds(fields)
    except (KeyError, ValueError):
        read_as = f" in {order} order" if "first" in fields and order else ""
        raise ValueError(
            f"{text[:60]!r} is not a date{read_as}; write it as 2024-01-31 or 2024-01-31 08:30"
        ) from None


def read_clock(text: str) -> float | None:
    """Seconds from midnight, if `text` is a time of day."""
    match = re.fullmatch(_CLOCK, text.lower())
    try:
        return (
            _seconds({k: part for k, part in match.groupdict().items() if part}) if match else None
        )
    except ValueError:
        return None


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [name.startswith(text) for name in _MONTHS].index(True) + 1


def _seconds(fields: Fields) -> float:
    hour, minute = int(fields.get("hour", 0)), int(fields.get("minute", 0))
    second = float(fields.get("second", "0").replace(",", "."))
    if hour > (12 if "half" in fields else 24) or minute > 59 or second >= 61:
        raise ValueError("not a time of day")
    if "half" in fields:
        hour = hour % 12 + 12 * (fields["half"] == "p")
    zone = fields.get("zone", "+00").replace(":", "").ljust(5, "0")
    ahead = int(zone[0] + "1") * (60 * int(zone[1:3]) + int(zone[3:]))
    return 3600 * hour + 60 * (minute - ahead) + second
