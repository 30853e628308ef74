"""Times as numbers: dates become Unix seconds. A date with no time zone is taken as UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from cptool.data.arrays import (
    decoded,
    distinct,
    is_extension,
    is_text,
    text_array,
    to_arrow,
    to_numpy,
)
from cptool.data.calendar.dates import (
    check_short_years,
    date_order_of,
    month_number,
    read_clock,
    read_date,
)
from cptool.data.calendar.durations import DAY
from cptool.data.calendar.parts import CLOCK_UNITS, days_from, part_named, parts_for
from cptool.data.columns import Schema
from cptool.data.formats.table import CellError
from cptool.data.ids.text import as_ids, id_text, id_texts
from cptool.data.values.numbers import MISSING, NumberReader, any_reading
from cptool.entries import Array
from cptool.errors import CptoolError

_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(\d\d){0,3})?")
_COMPACT_WEEK = re.compile(r"(19|20)\d\d-?(0[1-9]|[1-4]\d|5[0-3])")
_MONTH_POINT_YEAR = re.compile(r"(0[1-9]|1[0-2])\.(19|20)\d\d")


def holds_dates(sample: Sequence[pa.Array]) -> bool:
    """Whether time columns, judged by their first rows, give dates and not plain numbers."""
    if len(sample) > 1:
        return True
    if pa.types.is_duration(sample[0].type) or not (texts := _filled(sample[0])):
        return False
    if any(
        all(map(it.fullmatch, texts)) for it in (_COMPACT_DATE, _COMPACT_WEEK, _MONTH_POINT_YEAR)
    ):
        return True
    return any_reading(texts[0]) is None and read_clock(texts[0]) is None


def holds_weeks(sample: pa.Array, name: str) -> bool:
    """Whether dates such as 202105 count weeks, as their column's name or a 202113 shows."""
    texts = _filled(sample)
    if not texts or not all(map(_COMPACT_WEEK.fullmatch, texts)):
        return False
    return bool(re.search(r"(?i)week|wk|ww|kw", name)) or any(text[-2:] > "12" for text in texts)


def _filled(sample: pa.Array) -> list[str]:
    return [text for text in id_texts(sample) if text.lower() not in MISSING]


class TimeReader:
    """Reads the times of one file. The first date that can be read one way settles their order."""

    def __init__(self, schema: Schema, order: str | None = None, mark: str | None = None) -> None:
        self._schema = schema
        self._order = order
        self._numbers = NumberReader(mark)

    def read(self, columns: Sequence[pa.Array]) -> Array:
        """From one column, a date and a time of day, or parts. A blank gives NaN."""
        columns = [decoded(column) for column in columns]
        if len(columns) == 1:
            dates = self._schema.dates
            return self._from_dates(columns[0]) if dates else self._amounts(columns[0], 1)
        parts = parts_for(self._schema.time, holds_dates([columns[0][:100]]))
        by_part = dict(zip(parts, columns, strict=False))
        if "date" in by_part:
            time = self._from_dates(columns[0])
        else:
            calendar = [part for part in by_part if part not in CLOCK_UNITS]
            time = DAY * days_from({part: self._part(by_part[part], part) for part in calendar})
        for part in (part for part in by_part if part in CLOCK_UNITS):
            seconds = self._amounts(by_part[part], CLOCK_UNITS[part])
            # A zone may take a time of day, such as 00:30+01:00, into the next or the last day.
            spare = DAY * (is_text(by_part[part].type) and holds_clocks(by_part[part]))
            _require(~(seconds < -spare) & ~(seconds > DAY + spare), "this is not a time of day")
            time = time + seconds
        return time

    def _amounts(self, column: pa.Array, unit: int) -> Array:
        """Numbers of `unit`, or durations and times of day such as 08:30 in seconds."""
        if pa.types.is_duration(column.type):
            return to_numpy(column.cast(pa.duration("us"), safe=False).cast(pa.int64())) / 1e6
        if not holds_clocks(column):
            return (
                self._numbers.read(as_ids(column) if is_extension(column.type) else column) * unit
            )
        texts, which = distinct(as_ids(column))
        seconds = np.array([read_clock(text) if text else np.inf for text in texts], float)[which]
        _require(~np.isnan(seconds), "this is not a time of day")
        return np.where(np.isinf(seconds), np.nan, seconds)

    def _part(self, column: pa.Array, part: str) -> Array:
        """The numbers of a part of the calendar, which may be spelled as in Mar, Q1 or W05."""
        if not is_text(column.type) or not len(column) or id_texts(column[:1])[0].isdecimal():
            return self._numbers.read(column)
        texts, which = distinct(as_ids(column))
        numbers = text_array(_bare(text.lower(), part) for text in texts)
        return self._numbers.read(numbers.take(to_arrow(which)))

    def _from_dates(self, column: pa.Array) -> Array:
        if is_text(column.type):
            with suppress(pa.ArrowInvalid):  # the quick way, for ISO dates
                column[:1].cast(pa.timestamp("us"))
                column = column.cast(pa.timestamp("us"))
        if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            ticks = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
            return to_numpy(ticks) / 1e6
        values, which = distinct(as_ids(column))
        texts = list(map(str, values))
        self._order = self._order or date_order_of(texts)
        seconds, place = np.full(len(texts), np.nan), 0
        try:
            check_short_years(texts)
            for place, text in enumerate(texts):
                if text.lower() not in MISSING:
                    seconds[place] = read_date(text, self._order, self._schema.weeks)
        except ValueError as error:
            raise CellError(int((which == place).argmax()), str(error)) from None
        return seconds[which]


def holds_clocks(column: pa.Array) -> bool:
    """Whether it has durations, or times of day such as 08:30."""
    if pa.types.is_duration(column.type):
        return True
    return bool(len(column)) and read_clock(id_texts(column[:1])[0]) is not None


def _bare(text: str, part: str) -> str:
    """The number in a part of a date: 3 for "mar", and 05 for "w05"."""
    if part == "month" and len(text) > 2 and (month := month_number(text.rstrip("."))):
        return str(month)
    labelled = re.fullmatch(r"([a-z]+) ?(\d+)", text)
    return labelled[2] if labelled and part_named(labelled[1]) == part else text


def _require(fine: Array, cause: str) -> None:
    if not fine.all():
        raise CellError(int(fine.argmin()), cause)


def parse_time(value: object, schema: Schema) -> float:
    """One time that the user typed or passed, on the scale of a schema."""
    try:
        time = float(TimeReader(schema).read([text_array([id_text(value)])])[0])
    except CellError as error:
        raise CptoolError(f"cannot read the time: {error}") from None
    if np.isnan(time):
        raise CptoolError(f"cannot read the time {value!r}")
    return time


def time_column(time: Array, dates: bool) -> pa.Array:
    """Times as a typed column: timestamps for dates, or else the numbers themselves."""
    if not dates:
        return to_arrow(time)
    return to_arrow(np.round(time * 1e6).astype(np.int64)).view(pa.timestamp("us"))


def format_times(time: Array, dates: bool) -> pa.Array:
    """Times as text that reads back the same: ISO dates, no finer than these times need."""
    if not dates:
        return decoded(as_ids(to_arrow(time))).cast(pa.string())
    column = time_column(time, dates)
    if not (time % 1).any():
        column = column.cast(pa.timestamp("s") if (time % DAY).any() else pa.date32())
    return column.cast(pa.string())


def format_time(time: float, dates: bool) -> str:
    return id_text(datetime.fromtimestamp(time, UTC).replace(tzinfo=None) if dates else time)


def unix_second(number: float) -> float | None:
    """How many units make a second, if the number could be a Unix time from 1979 to 2096."""
    return next((units for units in (1, 1e3, 1e6, 1e9) if 3e8 < number / units < 4e9), None)
