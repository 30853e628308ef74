"""Reading values as people write them, and refusing those that could be two numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import decoded, distinct, is_text, text_array, text_buffers, to_numpy
from cptool.data.formats.table import CellError
from cptool.entries import Array

MISSING = frozenset(
    (
        *("", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "\\n", "-", "\u2013", "?", "."),
        *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    )
)
_YES_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_USUAL_MISSING = text_array(["", "NA", "N/A", "NULL", "null", "None"])
_NULL = pa.nulls(1, pa.string())[0]

_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:(?:[{group} '\u2019\xa0\u202f]\d{{3}})+|(?:{indian}))|\d+)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+|d[+-]\d+)?",
        re.ASCII,
    )
    for mark, group, indian in ((".", ",", r"(?:,\d\d)+,\d{3}"), (",", ".", "(?!)"))
}


def _read(text: str, mark: str) -> float | None:
    """The number that `text` spells if `mark` is the decimal mark."""
    text = text.strip().lower().replace("\u2212", "-")
    if text in MISSING:
        return math.nan
    if not _SPELLINGS[mark].fullmatch(text):
        return _YES_NO.get(text)
    text = text.replace("d", "e")  # Fortran's exponent
    return float(re.sub(rf"[^\de+\-{mark}]", "", text).replace(",", "."))


def any_reading(text: str) -> float | None:
    """A number that `text` may spell; NaN if it means missing; None if it is a word."""
    number = _read(text, ".")
    return _read(text, ",") if number is None else number


class NumberReader:
    """Reads the numbers of one file. The first that can be read one way only settles its mark.

    `ambiguous_points` is for files with semicolons, in which 1.234 may well mean 1234.
    """

    def __init__(
        self,
        mark: str | None = None,
        missing: Sequence[str] = (),
        ambiguous_points: bool = False,
    ) -> None:
        self._mark = mark
        self._ambiguous_points = ambiguous_points
        self._missing_texts = {code.strip().lower() for code in missing}
        self._missing_numbers = [it for it in map(any_reading, missing) if it is not None]

    def notice(self, column: pa.Array) -> None:
        """Take the decimal mark from this column, if it is not known and the column shows it."""
        if self._mark or not is_text(column.type) or not _marks(column.cast(pa.string())):
            return
        for text in _first_then_distinct(column.drop_null()):
            fits = [mark for mark in ".," if _read(text, mark) is not None]
            if len(fits) == 1:
                self._mark = fits[0]
                return

    def read(self, column: pa.Array) -> Array:
        """Finite float64 numbers, with NaN for missing."""
        column = decoded(column)
        if is_text(column.type):
            numbers = self._from_text(column.cast(pa.string()))
        else:
            numbers = _from_typed(column)
        if (infinite := np.isinf(numbers)).any():
            numbers = numbers.copy()
            for row in np.flatnonzero(infinite).tolist():
                if str(column[row]).strip().lower() not in self._missing_texts:
                    raise CellError(row, f"{str(column[row])!r} is not a finite number")
                numbers[row] = np.nan
        if not self._missing_numbers:
            return numbers
        # In the column's own precision, since a float32 -999.9 is not the float64 one.
        precision = np.float32 if column.type == pa.float32() else np.float64
        return np.where(
            np.isin(numbers, np.array(self._missing_numbers, precision)), np.nan, numbers
        )

    def _from_text(self, texts: pa.Array) -> Array:
        self.notice(texts)
        if not (self._mark or self._ambiguous_points) and _marks(texts) == ".":
            self._mark = "."  # 1.234 is taken at face value, so a later 3,5 must not pass
        with suppress(pa.ArrowInvalid):
            return self._from_plain(texts)
        spellings, which = distinct(texts)
        numbers = np.empty(len(spellings))
        for place, text in enumerate(spellings):
            try:
                numbers[place] = self._from_spelling(text or "")
            except ValueError as error:
                raise CellError(int((which == place).argmax()), str(error)) from None
        return numbers[which]

    def _from_plain(self, texts: pa.Array) -> Array:
        """The quick way, for bare numbers and the usual spellings of missing."""
        data, bounds = text_buffers(texts)
        if self._mark == "," or (self._ambiguous_points and not self._mark):
            if ord(".") in data:
                raise pa.ArrowInvalid("a point here may group thousands")
            if self._mark:
                texts = pc.replace_substring(texts, ",", ".")
        if data.min(initial=255) <= ord(" "):
            texts = pc.ascii_trim_whitespace(texts)
        if data.max(initial=0) > ord("9") or (bounds[1:] == bounds[:-1]).any():
            texts = pc.if_else(pc.is_in(texts, _USUAL_MISSING), _NULL, texts)
        return to_numpy(texts.cast(pa.float64()))

    def _from_spelling(self, text: str) -> float:
        if text.strip().lower() in self._missing_texts:
            return math.nan
        point, comma = _read(text, "."), _read(text, ",")
        if point is None and comma is None:
            raise ValueError(
                f"{text[:60]!r} is not a finite number; correct it, or name it with --missing"
            )
        doubtful = "," in text or (self._ambiguous_points and "." in text.strip(" ."))
        if doubtful and not self._mark and point == point:
            raise ValueError(
                f"{text!r} is ambiguous: it could be {point:g} or {comma:g}; "
                "name the decimal mark with --decimal . or --decimal ,"
            )
        number = comma if self._mark == "," else point
        if number is None:
            raise ValueError(
                f"{text!r} is not a number in a file whose decimal mark is {self._mark!r}; "
                "write all its numbers one way"
            )
        return number


def _marks(texts: pa.Array) -> str:
    data = text_buffers(texts)[0]
    return "".join(mark for mark in ".," if ord(mark) in data)


def _first_then_distinct(texts: pa.Array) -> Iterator[str]:
    yield from texts[:100].to_pylist()
    yield from texts.unique().to_pylist()


def is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(kind) for test in tests) or pa.types.is_null(kind)


def _from_typed(column: pa.Array) -> Array:
    if not is_numeric(column.type):
        raise CellError(0, f"it holds {column.type}, not numbers")
    return to_numpy(
        column if column.type == pa.float64() else column.cast(pa.float64(), safe=False)
    )
