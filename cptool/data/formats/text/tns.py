"""FROSTT and Tensor Toolbox text: rows of indices and a value, perhaps under lines of sizes."""

import itertools
import re
from pathlib import Path

from cptool.data.formats.text.dialect import SPACES, Dialect, Record, usual_width
from cptool.data.formats.text.input import LineFault, TextInput


def is_tns(name: str, text: str) -> bool:
    return bool(re.search(r"(?i)\.tns(\.\w+)?$", name) or re.match(r"\s*sptensor\s", text))


def size_lines(name: str, text: str, records: list[Record], dialect: Dialect) -> int:
    """How many of the first records give the order, sizes and count, and not an entry."""
    rows = [record.cells for record in records]
    if rows[0][0].strip() == "sptensor":
        return min(4, len(rows))
    if rows[0] in (["ktensor"], ["ttensor"], ["tensor"], ["matrix"]):
        raise LineFault(0, f"of Tensor Toolbox text only sptensor is read, not {rows[0][0]}")
    if dialect.separator != SPACES and not is_tns(name, text):
        return 0
    width = usual_width(records)
    short = list(itertools.takewhile(lambda row: len(row) < width and _are_counts(row), rows))
    if short and (is_tns(name, text) or len(short) > 1):
        return len(short)
    return int(is_tns(name, text) and _is_sizes_and_count(name, rows, dialect))


def _are_counts(cells: list[str]) -> bool:
    return all(cell.isascii() and cell.isdigit() for cell in cells)


def _is_sizes_and_count(name: str, rows: list[list[str]], dialect: Dialect) -> bool:
    """A line of sizes and the count is as wide as an entry. Only the count can tell them apart."""
    if not all(_are_counts(row[:-1]) for row in rows) or not _are_counts(rows[0]):
        return False
    *sizes, count = map(int, rows[0])
    inside = all(int(at) <= size for row in rows for at, size in zip(row, sizes, strict=False))
    if not inside or count < max(2, len(rows) - 1) or not Path(name).is_file():
        return False
    source = TextInput(name, None)
    try:
        return sum(len(dialect.records(piece.text)[0]) for piece in source.pieces()) == count + 1
    finally:
        source.close()
