"""New times, written as a table writes its own."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from cptool.data.arrays import distinct, is_extension, is_text, text_array, to_arrow
from cptool.data.calendar.dates import MONTHS, parts_of, read_date
from cptool.data.calendar.durations import DAY
from cptool.data.calendar.parts import CLOCK_UNITS, part_of, parts_for
from cptool.data.columns import Schema
from cptool.data.ids.text import as_ids, id_text, id_texts
from cptool.data.times import holds_clocks, holds_dates, time_column
from cptool.entries import Array

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EXAMPLES = 2000


def spelled_like(
    written: Sequence[pa.Array], known: Array, time: Array, offset: Array, schema: Schema
) -> list[pa.Array]:
    """Cells for `time` in the columns `written`, whose rows are at the `known` local times.

    `offset` says by how many seconds the local clock is ahead of each `time`.
    """
    local = time + offset
    if len(written) == 1:
        return [_in_one_column(written[0], known, local, offset, schema)]
    parts = parts_for(schema.time, holds_dates([written[0][:100]]))
    by_part = dict(zip(parts, written, strict=False))
    days, clock = np.divmod(local, DAY)
    if "hour" in by_part and any(text[:2] == "24" for text in id_texts(by_part["hour"].unique())):
        days, clock, known = days - (clock == 0), np.where(clock == 0, DAY, clock), known - 1
    cells = []
    for part, column in by_part.items():
        if part == "date":
            cells.append(_in_one_column(column, known - known % DAY, days * DAY, offset, schema))
        elif part not in CLOCK_UNITS:
            cells.append(_like(column, part_of(days.astype(np.int64), part, "week" in parts)))
        elif holds_clocks(column):
            cells.append(_clocks(column, clock, offset))
        else:
            unit = CLOCK_UNITS[part]
            amount = clock / unit if column is written[-1] else clock // unit
            cells.append(_like(column, amount))
            clock = clock - amount * unit
    return cells


def _in_one_column(
    column: pa.Array, known: Array, local: Array, offset: Array, schema: Schema
) -> pa.Array:
    kind = column.type
    if is_extension(kind):  # pandas' periods
        import pandas as pd

        texts = _in_one_column(as_ids(column), known, local, offset, schema).to_pylist()
        return pa.array(pd.array(texts, kind.to_pandas_dtype()))
    if not schema.dates:
        return _clocks(column, local, offset) if holds_clocks(column) else _like(column, local)
    if pa.types.is_temporal(kind):
        moments = local - offset if getattr(kind, "tz", None) else local
        return time_column(moments, True).cast(kind, safe=False)
    return _Style(column, known, schema.weeks).column(local, offset).cast(kind)


def _clocks(column: pa.Array, seconds: Array, offset: Array) -> pa.Array:
    if is_text(column.type):
        return _Style(column).column(seconds, offset).cast(column.type)
    ticks = to_arrow(np.round(seconds * 1e6).astype(np.int64))
    kind = pa.duration("us") if pa.types.is_duration(column.type) else pa.time64("us")
    return ticks.view(kind).cast(column.type, safe=False)


def _like(column: pa.Array, numbers: Array) -> pa.Array:
    """Numbers in a column's type. Text keeps its style, as in 05, 2,50, Q1 or Mar."""
    if not is_text(column.type):
        return to_arrow(numbers).cast(column.type, safe=False)
    values, which = np.unique(numbers, return_inverse=True)
    spell = _number_style(id_texts(column.unique()[:_EXAMPLES]))
    return text_array(map(spell, values.tolist())).take(to_arrow(which)).cast(column.type)


def _number_style(examples: list[str]) -> Callable[[float], str]:
    if not any(map(str.isdigit, examples[0])):
        return lambda month: _name(MONTHS[int(month) - 1], examples)
    forms = [it for text in examples if (it := re.fullmatch(r"([^\d-]*)-?(\d*)([.,]\d*)?", text))]
    label = forms[0][1] if forms else ""
    digits = max((len(form[2]) for form in forms if form[2].startswith("0")), default=1)
    places = {len(form[3] or ".") - 1 for form in forms}
    mark = next((form[3][0] for form in forms if form[3]), ".")

    def spell(number: float) -> str:
        whole, _, fraction = np.format_float_positional(float(number), trim="-").partition(".")
        fraction = fraction.ljust(min(places, default=0), "0")
        return label + whole.zfill(digits) + mark * bool(fraction) + fraction

    return spell


def _name(name: str, examples: list[str]) -> str:
    """A month or a weekday, as short as the `examples` and in their case."""
    name = (
        name if any(len(it) > 4 or it.lower() in ("june", "july") for it in examples) else name[:3]
    )
    return _cased(name, examples[0])


def _cased(word: str, example: str) -> str:
    return word.upper() if example.isupper() else word if example.islower() else word.title()


class _Style:
    """Spells dates, or times of day, by changing the parts in a cell of the column."""

    def __init__(self, column: pa.Array, known: Array | None = None, weeks: bool = False) -> None:
        values, which = distinct(as_ids(column))
        rows = np.unique(which, return_index=True)[1]
        self._examples: dict[str, list[str]] = defaultdict(list)
        self._weeks, self._day_first, forms = weeks, True, []
        for at in range(0, len(values), 1 + len(values) // _EXAMPLES):
            text = str(values[at])
            if not (match := parts_of(text)):
                continue
            spans = {part: match.span(part) for part, it in match.groupdict().items() if it}
            forms.append((text, spans))
            for part, (start, end) in spans.items():
                self._examples[part].append(text[start:end])
            if known is not None and "first" in spans and match["first"] != match["other"]:
                self._day_first = int(match["first"]) == _moment(known[rows[at]]).day
        # The cell with the most parts, since midnight is often written without its clock.
        self._text, self._spans = max(forms, key=lambda form: len(form[1]))
        self._by_weeks = "week" in self._spans or weeks

    def column(self, local: Array, offset: Array) -> pa.Array:
        pairs, which = np.unique(np.column_stack([local, offset]), axis=0, return_inverse=True)
        texts = text_array(self._spelled(*pair) for pair in pairs.tolist())
        return texts.take(to_arrow(which.ravel()))

    def _spelled(self, local: float, offset: float) -> str:
        text, moment = self._text, _moment(local)
        numbers = self._numbers(moment)
        if local == DAY and "year" not in self._spans:
            numbers["hour"] = 24
        for part, (start, end) in sorted(self._spans.items(), key=lambda it: it[1], reverse=True):
            old = text[start:end]
            if part in numbers and old[0].isdigit():
                new = self._digits(part, numbers[part], old, moment)
            else:
                new = _zone(old, int(offset)) if part == "zone" else self._word(part, old, moment)
            text = text[:start] + new + text[end:]
        return text

    def _numbers(self, moment: datetime) -> dict[str, int]:
        iso, day, month = moment.isocalendar(), moment.day, moment.month
        return {
            "year": iso.year if self._by_weeks else moment.year,
            "semester": (month + 5) // 6,
            "quarter": (month + 2) // 3,
            "month": iso.week if self._weeks else month,
            "week": iso.week,
            "weekday": iso.weekday,
            "yearday": moment.timetuple().tm_yday,
            "day": day,
            "first": day if self._day_first else month,
            "other": month if self._day_first else day,
            "hour": (moment.hour - 1) % 12 + 1 if "half" in self._spans else moment.hour,
            "minute": moment.minute,
            "second": moment.second,
        }

    def _digits(self, part: str, number: int, old: str, moment: datetime) -> str:
        if part == "year":
            return f"{number:04}"[-len(old) :]
        if part == "second":
            return f"{number:02}{old[2:3]}{moment.microsecond:06}".ljust(len(old), "0")[: len(old)]
        # A part that is never below 10 is padded as the date's other parts are.
        fellows = ("day", "month", "first", "other") if part != "minute" else ()
        seen = [it for name in (part, *fellows) for it in self._examples.get(name, ())]
        telling = next((it for it in seen if it[0] == "0" or len(it) == 1), old)
        return str(number).zfill(len(old) if part == "yearday" else len(telling))

    def _word(self, part: str, old: str, moment: datetime) -> str:
        if part == "month":
            return _name(MONTHS[moment.month - 1], self._examples[part])
        if part == "dayname":
            return _name(_WEEKDAYS[moment.weekday()], self._examples[part])
        if part == "half":
            return _cased("ap"[moment.hour >= 12], old)
        if part == "nth":
            last = 0 if 10 < moment.day < 14 else moment.day % 10
            return _cased({1: "st", 2: "nd", 3: "rd"}.get(last, "th"), old)
        # The last day of a period, as in 2021-01-04/2021-01-10.
        length = read_date(old, None) - read_date(self._text, None)
        return id_text((moment + timedelta(seconds=length)).date())


def _moment(local: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=float(local))


def _zone(old: str, offset: int) -> str:
    hours, minutes = divmod(abs(offset) // 60, 60)
    rest = f"{':' * (':' in old)}{minutes:02}" if len(old) > 3 or minutes else ""
    return f"{'-' if offset < 0 else '+'}{hours:02}{rest}"
