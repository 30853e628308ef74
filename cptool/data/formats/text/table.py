"""CSV and its relatives.

Pieces with one plain row to a line go to pyarrow's parser. Those with cells of several lines,
and those with a fault to locate, are split row by row.
"""

import itertools
import re
from collections.abc import Iterator, Sequence

import pyarrow as pa

from cptool.data.arrays import text_array
from cptool.data.columns import Columns
from cptool.data.formats.table import SAMPLE_ROWS, TableBatch, TableFile, text_batch
from cptool.data.formats.text.dialect import (
    SPACES,
    Dialect,
    Record,
    find_separator,
    named_separator,
    unclosed_quote,
)
from cptool.data.formats.text.header import find_top
from cptool.data.formats.text.input import MAX_LINE, LineFault, Piece, TextInput
from cptool.data.formats.text.plain_rows import parse_plain
from cptool.data.formats.text.tns import is_tns, size_lines
from cptool.data.formulas import unguarded
from cptool.data.values.numbers import any_reading
from cptool.errors import CptoolError


class TextTable(TableFile):
    def __init__(self, text: TextInput, columns: Columns) -> None:
        self.name, self._input = text.name, text
        self._pieces = self._input.pieces()
        self._line = 1
        try:
            self._read_top(columns)
        except LineFault as fault:
            raise self._error(fault) from None

    @property
    def fraction_read(self) -> float | None:
        return self._input.fraction_read

    def close(self) -> None:
        self._input.close()

    def batches(self, wanted: Sequence[int]) -> Iterator[TableBatch]:
        open_quote = ""
        try:
            for text, paused in itertools.chain([self._head], self._pieces):
                text, open_quote = open_quote + text, ""
                if plain := parse_plain(text, self._line, self._dialect, self._top, wanted):
                    columns, lines, self._line = plain
                    cells = pa.RecordBatch.from_arrays(columns, [self._names[at] for at in wanted])
                else:
                    cells, lines, open_quote = self._parse_any(text, wanted)
                if "'" in text:
                    columns = list(map(unguarded, cells.columns))
                    cells = pa.RecordBatch.from_arrays(columns, schema=cells.schema)
                yield TableBatch(cells, lines, paused)
            if open_quote:
                raise LineFault(0, unclosed_quote())
        except LineFault as fault:
            raise self._error(fault) from None

    def _error(self, fault: LineFault) -> CptoolError:
        return CptoolError(f"{self.name}, line {self._line + fault.lines:,}: {fault}")

    def _read_top(self, columns: Columns) -> None:
        text, paused = self._first_lines()
        sep = None if columns.sep is None else named_separator(columns.sep)
        if stated := re.match(r'"?sep=(.)"?.*\n', text, re.IGNORECASE):  # Excel's own hint
            sep, text = sep or stated[1], "\n" + text[stated.end() :]
        preamble = re.split(r"(?m)^[ \t]*[^#\s]", text, maxsplit=1)[0]
        sample = _lines(text, preamble.count("\n") + SAMPLE_ROWS)
        if is_tns(self.name, text):
            self._dialect = Dialect(sep or find_separator(sample, SPACES), comment=r"\s*[#%]")
        else:
            self._dialect = Dialect(sep or find_separator(sample))
        self.separator = self._dialect.separator
        records, covered = self._dialect.records(sample)
        if len(records) < 2 and covered < sample.count("\n"):
            records, covered = self._dialect.records(text)
        if not records:
            unclosed = covered < text.count("\n")
            raise LineFault(covered, unclosed_quote() if unclosed else "the file has no rows")
        sizes = size_lines(self.name, text, records, self._dialect)
        top = find_top(records[sizes:], columns, self.name)
        self._top, self._names = top, unguarded(text_array(top.names)).to_pylist()
        self.has_header = top.header is not None
        self.value_last = not self.has_header and (bool(sizes) or is_tns(self.name, text))
        records = records[sizes + top.start :]
        rows = [record.cells for record in records if len(record.cells) == len(top.names)]
        self.sample = text_batch(rows, self._names, range(len(top.names)))
        above = records[0].line if records else covered
        self._line += above
        self._head = Piece(text[len(_lines(text, above)) :], paused)

    def _first_lines(self) -> Piece:
        """Enough to see the layout. A slow pipe is not kept waiting beyond its first entry."""
        text = ""
        try:
            for more, paused in self._pieces:
                text += more
                if len(text) > MAX_LINE or _has_enough(text, paused):
                    return Piece(text, paused)
        except LineFault as fault:
            fault.lines += text.count("\n")
            raise
        return Piece(text)

    def _parse_any(
        self, text: str, wanted: Sequence[int]
    ) -> tuple[pa.RecordBatch, Sequence[int], str]:
        """The cells, their lines, and the lines of a last row whose quote is still open."""
        records, covered = self._dialect.records(text)
        records = [record for record in records if self._is_entry(record)]
        lines = [self._line + record.line for record in records]
        self._line += covered
        open_quote = text[len(_lines(text, covered)) :] if covered < text.count("\n") else ""
        if len(open_quote) > MAX_LINE:
            raise LineFault(0, unclosed_quote())
        rows = [record.cells for record in records]
        return text_batch(rows, self._names, wanted), lines, open_quote

    def _is_entry(self, record: Record) -> bool:
        line, cells = record
        width = len(self._names)
        if len(cells) >= width and not "".join(cells[width:]).strip():
            return [cells[0].lstrip("\ufeff"), *cells[1:]] != self._top.header
        if cells[0].lstrip().startswith("#"):
            return False
        if any("\n" in cell for cell in cells):
            raise LineFault(line, unclosed_quote())
        cure = (
            "quote cells that hold the separator" if len(cells) > width else "fill in or remove it"
        )
        raise LineFault(
            line,
            f"the row has {len(cells)} cell(s) where the others have {width}; {cure}, "
            f"or name the separator with --sep if it is not {self.separator!r}",
        )


def _lines(text: str, count: int) -> str:
    """The first `count` lines."""
    end = 0
    for _ in range(count):
        end = text.find("\n", end) + 1 or len(text)
    return text[:end]


def _has_enough(text: str, paused: bool) -> bool:
    if (full := _lines(text, SAMPLE_ROWS) != text) or not paused:
        return full
    records = Dialect(find_separator(text)).records(text)[0]
    rows = [record.cells for record in records if len(record.cells) > 1]
    numbers = [any_reading(cell) is not None for cell in rows[-1]] if rows else []
    return len(rows) > 1 or (len(numbers) > 2 and numbers[-1])
