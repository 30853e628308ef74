"""The obvious choice of columns when the user names none, and a refusal where there is none."""

import re
from typing import NamedTuple

from cptool.data.columns import folded, unnamed
from cptool.data.formats.table import TableFile
from cptool.data.ids import id_text
from cptool.data.numbers import any_reading
from cptool.entries import MAX_MODES

_VALUE_NAMES = re.compile(r"values?|val|ratings?|score|reading|measurement|count|target|label")
_ID_NAMES = re.compile(r"(.*[\W_])?[iI][dD]|.*[a-z](Id|ID)|(?i:(user|item|movie|product)s?(id)?)")
_MODE_NAMES = re.compile(
    r"[ijkl]|(mode|dim|index|idx)\d*|row|col|column|year|month|week|day|hour|minute|time|date"
)
_STAMP_NAMES = re.compile(r"(unix|epoch)?(timestamp|tstamp|ts)|unix(review)?time|createdat")
_ROW_NUMBER_NAMES = re.compile(r"|no|nr|index|row|id|unnamed:0|indexlevel0")


class NotObvious(Exception):
    """Its text says what to name."""


class _Look(NamedTuple):
    """What a column's name and first rows suggest."""

    name: str
    numeric: bool
    fractional: bool
    filler: bool
    """It is empty or numbers the rows."""
    stamp: bool
    """Its numbers could be Unix times, in seconds or finer."""


def _look(table: TableFile, place: int) -> _Look:
    name = table.sample.schema.names[place]
    texts = [id_text(cell) for cell in table.sample.column(place).to_pylist()]
    readings = [any_reading(text) for text in texts]
    numbers = [number for number in readings if number is not None and number == number]
    plain = "" if name == unnamed(place) else folded(name)
    counts_rows = (
        table.has_header
        and bool(_ROW_NUMBER_NAMES.fullmatch(plain))
        and table.sample.num_columns > 3
        and (not plain or "indexlevel" in plain or _is_count(numbers, len(texts)))
    )
    return _Look(
        name,
        numeric=len(numbers) >= readings.count(None),
        fractional=any(number % 1 for number in numbers) and None not in readings,
        filler=counts_rows or (not plain and bool(texts) and not any(texts)),
        stamp=bool(numbers) and all(n % 1 == 0 and _could_be_unix_time(n) for n in numbers),
    )


def _is_count(numbers: list[float], rows: int) -> bool:
    return rows > 1 and numbers in (list(range(rows)), list(range(1, rows + 1)))


def _could_be_unix_time(number: float) -> bool:
    return any(3e8 < number / scale < 4e9 for scale in (1, 1e3, 1e6, 1e9))


class Guesser:
    def __init__(self, table: TableFile) -> None:
        self._table = table
        self._looks = [_look(table, place) for place in range(table.sample.num_columns)]

    def value(self, taken: list[int]) -> int:
        free = self._free(taken)
        if self._table.value_last and free:
            return free[-1]
        named = [at for at in free if _VALUE_NAMES.fullmatch(folded(self._looks[at].name))]
        if len(named) == 1:
            return named[0]
        numeric = [at for at in free if self._looks[at].numeric and not self._is_label(at)]
        if len(numeric) > 1 and len(free + taken) > 3 and self._is_stamp(numeric[-1]):
            free.remove(numeric.pop())
        if len(numeric) == 1:
            return numeric[0]
        # By custom the value comes last, which settles it if nothing else has to be weighed.
        triples = len(free + taken) == 3 and all(self._looks[at].numeric for at in free)
        settled = triples or not self._table.has_header
        others_fractional = any(self._looks[at].fractional for at in numeric[:-1])
        if numeric and numeric[-1] == free[-1] and settled and not others_fractional:
            return numeric[-1]
        raise NotObvious("name the column of values with --value")

    def index(self, taken: list[int], values: list[int], other_modes: int) -> list[int]:
        free = self._free(taken)
        if self._table.value_last:
            return free
        # A timestamp beside a rating says when it was given. Before a reading, it is a mode.
        rated = sum(bool(_ID_NAMES.fullmatch(self._looks[at].name)) for at in free) > 1
        index = [at for at in free if not (self._is_stamp(at) and (rated or at > max(values)))]
        if len(index) + other_modes < 2:
            index = free
        if len(index) + other_modes > MAX_MODES:
            index = [at for at in index if _ID_NAMES.fullmatch(self._looks[at].name)]
            index = index if len(index) > 1 else []
        if not index or any(self._looks[at].fractional and not self._is_label(at) for at in index):
            raise NotObvious("name the columns of ids with --index")
        return index

    def _free(self, taken: list[int]) -> list[int]:
        return [at for at, look in enumerate(self._looks) if at not in taken and not look.filler]

    def _is_label(self, place: int) -> bool:
        name = self._looks[place].name
        if _ID_NAMES.fullmatch(name) or _MODE_NAMES.fullmatch(folded(name)):
            return True
        return bool(_STAMP_NAMES.fullmatch(folded(name)))

    def _is_stamp(self, place: int) -> bool:
        look = self._looks[place]
        return bool(_STAMP_NAMES.fullmatch(folded(look.name))) or (
            look.stamp and (not self._table.has_header or self._is_label(place))
        )
