"""JSON with an object for each row: one to a line, or all in one array."""

import itertools
import json
import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from cptool.data.arrays import text_array
from cptool.data.formats.table import SAMPLE_ROWS, TableBatch, TableFile
from cptool.data.formats.text.input import LineFault, TextInput
from cptool.errors import CptoolError, listed

logger = logging.getLogger("cptool")

_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_BATCH_ROWS = 65_536
# Numbers stay text, as in CSV. pyarrow's reader would retype dates, and refuse 7 beside "x7".
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def is_json(start: bytes) -> bool:
    return bool(_START.match(start))


class _Objects(NamedTuple):
    rows: list[dict[str, Any]]
    lines: Sequence[int]
    paused: bool = False


class JsonTable(TableFile):
    """Its columns are the keys of the first rows. A row that lacks one has a blank there."""

    decimal = "."

    def __init__(self, text: TextInput) -> None:
        self.name, self._input, self._line = text.name, text, 1
        self._in_array = text.start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
        self._parts = self._read()
        self._first = next((part for part in self._parts if part.rows), _Objects([], []))
        self._keys = list(dict.fromkeys(itertools.chain.from_iterable(self._first.rows)))
        self.sample = self._cells(self._first.rows[:SAMPLE_ROWS], range(len(self._keys)))

    @property
    def fraction_read(self) -> float | None:
        return self._input.fraction_read

    def close(self) -> None:
        self._input.close()

    def place(self, line: int) -> str:
        return f"{self.name}, {'object' if self._in_array else 'line'} {line:,}"

    def batches(self, wanted: Sequence[int]) -> Iterator[TableBatch]:
        for rows, lines, paused in itertools.chain([self._first], self._parts):
            if late := sorted(set().union(*rows) - {*self._keys, *self.unread}):
                self.unread = (*self.unread, *late)
                logger.info(f"{self.name}: not used, as the first rows lack it: {listed(late)}.")
            yield TableBatch(self._cells(rows, wanted), lines, paused)

    def _cells(self, rows: list[dict[str, Any]], wanted: Sequence[int]) -> pa.RecordBatch:
        keys = [self._keys[place] for place in wanted]
        columns = [text_array(_text(row.get(key)) for row in rows) for key in keys]
        return pa.RecordBatch.from_arrays(columns, [key.strip() for key in keys])

    def _read(self) -> Iterator[_Objects]:
        try:
            yield from self._array() if self._in_array else self._lines()
        except LineFault as fault:
            raise CptoolError(f"{self.name}, line {self._line + fault.lines:,}: {fault}") from None

    def _lines(self) -> Iterator[_Objects]:
        for text, paused in self._input.pieces():
            lines = text.split("\n")[:-1]
            filled = [at for at, line in enumerate(lines) if line.strip()]
            rows = [_parsed(lines[at], at) for at in filled]
            yield self._objects(rows, [self._line + at for at in filled], paused)
            self._line += len(lines)

    def _array(self) -> Iterator[_Objects]:
        rows = _parsed(self._input.whole(), 0)
        for start in range(0, len(rows), _BATCH_ROWS):
            part = rows[start : start + _BATCH_ROWS]
            yield self._objects(part, range(start + 1, start + 1 + len(part)))

    def _objects(self, rows: list[Any], lines: Sequence[int], paused: bool = False) -> _Objects:
        for row, line in zip(rows, lines, strict=True):
            if type(row) is not dict:
                raise CptoolError(f"{self.place(line)}: a row must be an object, in braces")
        return _Objects(rows, lines, paused)


def _parsed(text: str, line: int) -> Any:
    try:
        return _decode(text)
    except (json.JSONDecodeError, RecursionError) as error:
        cause = getattr(error, "msg", "nested too deeply")
        raise LineFault(
            line + getattr(error, "lineno", 1) - 1,
            f"this is not JSON with an object on each line, or one array of objects ({cause})",
        ) from None


def _text(cell: Any) -> str:
    if type(cell) is str:  # JSON can spell half a surrogate pair, which UTF-8 cannot hold
        return cell if cell.isascii() else cell.encode(errors="backslashreplace").decode()
    return "" if cell is None else json.dumps(cell)
