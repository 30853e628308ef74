"""The quick way through text: pyarrow's parser, for pieces with one plain row to a line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cptool.data.arrays import text_buffers, texts_from, to_arrow, to_numpy
from cptool.data.formats.text.dialect import SPACES, Dialect
from cptool.data.formats.text.header import Top
from cptool.entries import Array

_BOM_BYTES = 3
_NEWLINE = ord("\n")


class PlainRows(NamedTuple):
    columns: list[pa.Array]
    lines: Sequence[int]
    next_line: int


def parse_plain(
    text: str, line: int, dialect: Dialect, top: Top, wanted: Sequence[int]
) -> PlainRows | None:
    """The wanted columns of text that starts on `line`, unless some row is not a plain entry."""
    if not text or not dialect.delimiter.isascii():
        return None
    if plain := _parse_entries(text, line, dialect, top, wanted):
        return plain
    rest, kept = _without_comments(dialect.simplified(text), dialect)
    if kept.all() or not (plain := _parse_entries(rest, 0, dialect, top, wanted)):
        return None
    return PlainRows(plain.columns, (line + np.flatnonzero(kept)).tolist(), line + len(kept))


def _without_comments(text: str, dialect: Dialect) -> tuple[str, Array]:
    """The text without its comments and blank rows, and which of its lines are kept."""
    data = text.encode()
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE)
    lines = texts_from(data, np.append(0, ends + 1))
    mark = rf"\x{ord(dialect.delimiter):02x}"
    blank, lone_comment = rf'(\s*|"")({mark}(\s*|""))*\n\z', rf"\s*#[^{mark}]*\z"
    pattern = rf"(?m)\A({dialect.comment}|{lone_comment}|{blank})"
    kept = ~to_numpy(pc.match_substring_regex(lines, pattern))
    return text_buffers(lines.filter(to_arrow(kept)))[0].tobytes().decode(), kept


def _parse_entries(
    text: str, line: int, dialect: Dialect, top: Top, wanted: Sequence[int]
) -> PlainRows | None:
    delimiter, width = dialect.delimiter, len(top.names)
    if not text or _has_odd_quotes(text, delimiter):
        return None
    data = np.frombuffer(dialect.simplified(text).encode(), np.uint8)
    if delimiter == SPACES and '"' not in text:
        data = _single_spaced(data)
    # A blank row shows in its first cell, and a run of spaces in any.
    watched = range(width if delimiter == SPACES else 1)
    columns = _parse(data, delimiter, width, {*watched, *wanted})
    if not columns or any(_may_be_blank(columns[place]) for place in watched):
        return None
    if ("#" in text or "%" in text) and _has_match(columns[0], f"^{dialect.comment}"):
        return None
    if top.header and _has_cell(columns[0], top.header[0]):
        return None
    ends = data == _NEWLINE
    next_line = line + int(np.count_nonzero(ends))
    lines: Sequence[int] = range(line, next_line)
    if len(lines) != len(columns[0]):
        not_empty = np.diff(np.flatnonzero(ends), prepend=-1) > 1
        lines = (line + np.flatnonzero(not_empty)).tolist()
    if len(lines) != len(columns[0]):
        return None
    return PlainRows([columns[place] for place in wanted], lines, next_line)


def _single_spaced(data: Array) -> Array:
    """Lines with one space between cells and none around them."""
    for step in (-1, 1):  # spaces before a space or line end, then those that start a line
        beside = np.roll(data, step)
        spare = (data == ord(" ")) & ((beside == ord(" ")) | (beside == _NEWLINE))
        data = data[~spare] if spare.any() else data
    return data


def _has_odd_quotes(text: str, delimiter: str) -> bool:
    """pyarrow would close a quote left open at the end, and keep those that follow a space."""
    if '"' not in text:
        return False
    last_line = text[text.rfind("\n", 0, -1) + 1 :]
    return last_line.count('"') % 2 == 1 or (" " in text and f'{delimiter} "' in text)


def _parse(data: Array, delimiter: str, width: int, places: set[int]) -> dict[int, pa.Array] | None:
    names = [str(place) for place in range(width)]
    kinds = {names[place]: pa.string() for place in places}
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            pa.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pa.csv.ParseOptions(delimiter=delimiter),
            pa.csv.ConvertOptions(
                check_utf8=False, column_types=kinds, include_columns=list(kinds)
            ),
        )
    except pa.ArrowInvalid:
        return None
    if not len(table):
        return None
    (cells,) = table.to_batches()
    return {place: cells.column(names[place]) for place in places}


def _may_be_blank(column: pa.Array) -> bool:
    data, bounds = text_buffers(column)
    if np.diff(bounds).min() == 0:
        return True
    return bool(data.min() <= ord(" ") and data[bounds[1:] - 1].min() <= ord(" "))


def _has_match(column: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def _has_cell(column: pa.Array, cell: str) -> bool:
    """Whether some cell is this text, perhaps after a byte order mark."""
    data, bounds = text_buffers(column)
    wanted = cell.encode()
    extra = np.diff(bounds) - len(wanted)
    ends = bounds[1:][(extra == 0) | (extra == _BOM_BYTES)]
    for back, byte in enumerate(reversed(wanted), 1):
        ends = ends[data[ends - back] == byte]
    return bool(wanted and len(ends))
