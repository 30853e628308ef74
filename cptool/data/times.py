"""Times as numbers: dates become Unix seconds. A date with no time zone is taken as UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from cptool.data.arrays import decoded, distinct, is_text, text_array, to_arrow, to_numpy
from cptool.data.dates import date_order_of, read_clock, read_date
from cptool.data.formats.table import CellError
from cptool.data.ids import as_ids, id_text
from cptool.data.numbers import MISSING, NumberReader, any_reading
from cptool.entries import Array
from cptool.errors import CptoolError

PARTS = ("year", "month", "day", "hour", "minute", "second")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4}|\d{6})?")
_DAY = 86_400


def holds_dates(sample: Sequence[pa.Array]) -> bool:
    """Whether time columns, judged by their first rows, give dates and not plain numbers."""
    if len(sample) > 1:
        return True
    texts = [text for text in map(id_text, sample[0].to_pylist()) if text.lower() not in MISSING]
    if texts and all(_COMPACT_DATE.fullmatch(text) for text in texts):
        return True
    return bool(texts) and any_reading(texts[0]) is None and read_clock(texts[0]) is None


class TimeReader:
    """Reads the times of one file. The first date that can be read one way settles their order."""

    def __init__(self, dates: bool, order: str | None = None, mark: str | None = None) -> None:
        self._dates = dates
        self._order = order
        self._numbers = NumberReader(mark)

    def read(self, columns: Sequence[pa.Array]) -> Array:
        """From one column, a date and a time of day, or PARTS. A blank gives NaN."""
        columns = [decoded(column) for column in columns]
        if len(columns) == 1:
            return self._from_dates(columns[0]) if self._dates else self._amounts(columns[0], 1)
        if holds_dates([columns[0][:100]]):
            time, clock = self._from_dates(columns[0]), columns[1:]
        else:
            time, clock = self._from_calendar(columns[:3]), columns[3:]
        for column, unit in zip(clock, (3600, 60, 1), strict=False):
            seconds = self._amounts(column, unit)
            _require(~(seconds < 0) & ~(seconds > _DAY), "this is not a time of day")
            time = time + seconds
        return time

    def _amounts(self, column: pa.Array, unit: int) -> Array:
        """Numbers of `unit`, or times of day such as 08:30 in seconds."""
        if not len(column) or read_clock(id_text(column[0].as_py())) is None:
            return self._numbers.read(column) * unit
        texts, which = distinct(as_ids(column))
        seconds = np.array([read_clock(text) if text else np.inf for text in texts], float)[which]
        _require(~np.isnan(seconds), "this is not a time of day")
        return np.where(np.isinf(seconds), np.nan, seconds)

    def _from_calendar(self, columns: Sequence[pa.Array]) -> Array:
        year, month, day, *_ = [*map(self._numbers.read, columns), np.ones(len(columns[0]))]
        blank = np.isnan(year + month + day)
        year, month, day = (np.where(blank, 1, part) for part in (year, month, day))
        cause = f"this is not a date; --time takes its parts in the order {' '.join(PARTS)}"
        for part, largest in ((year, 9999), (month, 12), (day, 31)):
            _require((part >= 1) & (part <= largest) & (part == np.floor(part)), cause)
        months = ((year - 1970) * 12 + month - 1).astype(np.int64).view("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1).astype(np.int64)
        _require(days < months + 1, cause)
        return np.where(blank, np.nan, days.view(np.int64) * float(_DAY))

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
        seconds = np.empty(len(texts))
        for place, text in enumerate(texts):
            try:
                seconds[place] = read_date(text, self._order) if text else np.nan
            except ValueError as error:
                raise CellError(int((which == place).argmax()), str(error)) from None
        return seconds[which]


def _require(fine: Array, cause: str) -> None:
    if not fine.all():
        raise CellError(int(fine.argmin()), cause)


def parse_time(value: object, dates: bool) -> float:
    """One time that the user typed or passed, on the scale of a schema with these `dates`."""
    try:
        time = float(TimeReader(dates).read([text_array([id_text(value)])])[0])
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
        column = column.cast(pa.timestamp("s") if (time % _DAY).any() else pa.date32())
    return column.cast(pa.string())


def format_time(time: float, dates: bool) -> str:
    return id_text(datetime.fromtimestamp(time, UTC).replace(tzinfo=None) if dates else time)
