"""The spellings of one date or time of day."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from functools import cache

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]))"
    r"\s?(?:(?P<half>[ap])\.?m\.?)?\s?(?:z|utc|gmt)?(?P<zone>[+-]\d\d(?::?\d\d)?)?"
)
_NTH = r"(?P<nth>st|nd|rd|th)?"
_DAYS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?",
    r"(?P<year>\d{4})[-/ ](?P<month>[a-z]{3,9})(?:[-/ ](?P<day>\d\d?))?",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|\d\d)",
    r"(?P<first>\d\d?)/(?P<other>\d\d?)/(?P<year>\d{4}|\d\d)",
    r"(?P<first>\d\d?)-(?P<other>\d\d?)-(?P<year>\d{4})",  # in 24-01-15 the year may come first
    rf"(?P<day>\d\d?){_NTH}\.?[-/ ]?(?P<month>[a-z]{{3,9}})[-/ .,]*(?P<year>\d{{4}}|\d\d)",
    rf"(?P<month>[a-z]{{3,9}})\.?[-/ ]?(?:(?P<day>\d\d?){_NTH},?[- ])?(?P<year>\d{{4}})",
    r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
)
_NAMED_MONTH = "|".join(name[:3] for name in MONTHS)
_PERIODS = (
    rf"(?P<month>{_NAMED_MONTH})-(?P<year>\d\d)",
    r"(?P<year>\d{4})[- ]?m(?P<month>\d\d?)",
    r"(?P<month>\d\d)\.(?P<year>\d{4})",
    r"(?P<year>\d{4})[-/ _:]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[-/ _']{0,2}(?P<year>\d{4}|\d\d)",
    r"(?P<quarter>[1-4])q[- ]?(?P<year>\d{4}|\d\d)",
    r"(?P<year>\d{4})[- ]?[hs](?P<semester>[12])",
    r"(?P<year>\d{4})[-/ ]?(?:w|wk|cw|kw|week) ?(?P<week>\d\d?)(?:-(?P<weekday>[1-7]))?",
    r"(?:w|wk|cw|kw|week) ?(?P<week>\d\d?),?[-/ ](?P<year>\d{4})",
    r"(?P<year>\d{4})-(?P<yearday>\d{3})",
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)/(?P<last>\d{4}-\d\d-\d\d)",  # pandas' weeks
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)",
)
_WEEKDAY = r"(?:(?P<dayname>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? )?"
_COMPACT = r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
_COMPACT_CLOCK = r"(?:t?(?P<hour>\d\d)(?P<minute>\d\d)?(?P<second>\d\d)?z?)?"
_PATTERNS = (
    *(rf"{_WEEKDAY}{day}(?:(?:t|,?\s+(?:at )?){_CLOCK})?" for day in (*_DAYS, _COMPACT)),
    _COMPACT + _COMPACT_CLOCK,
    *_PERIODS,
)

Fields = dict[str, str]


def parts_of(text: str) -> re.Match[str] | None:
    """Where the parts of a date, or of a time of day, stand in the text in lower case."""
    lower = text.lower()
    return next(filter(None, (pattern.fullmatch(lower) for pattern in _compiled())), None)


@cache
def _compiled() -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in (*_PATTERNS, _CLOCK)]


def _fields(text: str) -> Fields:
    match = parts_of(text)
    return {name: part for name, part in match.groupdict().items() if part} if match else {}


def is_date(text: str) -> bool:
    """Whether a cell can only be a date. Alone, 202105 and 05.2021 are numbers."""
    text = text.strip()
    if re.fullmatch(r"\d{6}|\d{10}|\d+\.\d+", text) or not re.search(r"\d\d", text):
        return False
    fields = _fields(text)
    month = fields.get("month", "1")
    return "year" in fields and "yearday" not in fields and month_number(month) is not None


def date_order_of(texts: Iterable[str]) -> str | None:
    """The order, "dmy" or "mdy", if one of the dates can be read one way only."""
    for fields in map(_fields, texts):
        if "first" in fields and max(int(fields["first"]), int(fields["other"])) > 12:
            return "dmy" if int(fields["first"]) > 12 else "mdy"
    return None


def check_short_years(texts: list[str]) -> None:
    """Jan-21 is a month, as spreadsheets write one, unless the numbers run as days do."""
    pairs = [text.lower().split("-") for text in texts if re.fullmatch(r"\D{3}-\d\d", text)]
    months, numbers = {month for month, _ in pairs}, {number for _, number in pairs}
    if len(months) < min(len(numbers), 12) and max(numbers) <= "31":
        raise ValueError(f"{texts[0]!r} may be a day or a month; write the year in full")


def read_date(text: str, order: str | None, weeks: bool = False) -> float:
    """Unix seconds, of its start if it is a period. Raises ValueError with the cause.

    With `weeks`, 202105 and 2021-05 are in the fifth week.
    """
    fields = _fields(text)
    if weeks and fields.keys() == {"year", "month"}:
        fields["week"] = fields.pop("month")
    if "first" in fields:
        if not order and int(fields["first"]) != int(fields["other"]):
            raise ValueError(
                f"{text!r} is ambiguous: the day or the month could come first; "
                "say which with --date-order dmy or mdy, or write dates as 2024-01-31"
            )
        day, month = ("other", "first") if order == "mdy" else ("first", "other")
        fields |= {"day": fields[day], "month": fields[month]}
    try:
        day_start = datetime.combine(_day(fields), datetime.min.time(), UTC)
        return day_start.timestamp() + _seconds(fields)
    except (KeyError, ValueError, OverflowError):
        read_as = f" in {order} order" if "first" in fields and order else ""
        cure = "write it as 2024-01-31 or 2024-01-31 08:30"
        if "week" in fields:
            cure = "weeks are ISO weeks, of which most years have 52"
        elif fields.keys() == {"year", "month"}:
            cure += ', or put "week" in the name of a column of weeks'
        raise ValueError(f"{text[:60]!r} is not a date{read_as}; {cure}") from None


def _day(fields: Fields) -> date:
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year += 1900 if year >= 69 else 2000
    if "week" in fields:
        return date.fromisocalendar(year, int(fields["week"]), int(fields.get("weekday", 1)))
    if "yearday" in fields:
        day = date(year, 1, 1) + timedelta(int(fields["yearday"]) - 1)
        if day.year != year:
            raise ValueError("not a day of the year")
        return day
    for period, months in (("quarter", 3), ("semester", 6)):
        if period in fields:
            return date(year, months * (int(fields[period]) - 1) + 1, 1)
    return date(year, month_number(fields["month"]) or 0, int(fields.get("day", 1)))


def read_clock(text: str) -> float | None:
    """Seconds from midnight, if `text` is a time of day."""
    match = re.fullmatch(_CLOCK, text.lower())
    try:
        return (
            _seconds({k: part for k, part in match.groupdict().items() if part}) if match else None
        )
    except ValueError:
        return None


def month_number(text: str) -> int | None:
    """From its digits, or its English name in lower case."""
    if text.isdecimal():
        return int(text)
    return next((at for at, name in enumerate(MONTHS, 1) if name.startswith(text)), None)


def zone_offset(text: str) -> int:
    """How many seconds the clock of a date, or of a time of day, is ahead of UTC."""
    return _ahead(_fields(text))


def _ahead(fields: Fields) -> int:
    zone = fields.get("zone", "+00").replace(":", "").ljust(5, "0")
    return int(zone[0] + "60") * (60 * int(zone[1:3]) + int(zone[3:]))


def _seconds(fields: Fields) -> float:
    hour, minute = int(fields.get("hour", 0)), int(fields.get("minute", 0))
    second = float(fields.get("second", "0").replace(",", "."))
    if hour > (12 if "half" in fields else 24) or minute > 59 or second >= 61:
        raise ValueError("not a time of day")
    if "half" in fields:
        hour = hour % 12 + 12 * (fields["half"] == "p")
    return 3600 * hour + 60 * minute + second - _ahead(fields)
