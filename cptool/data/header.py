"""Finding where a table starts: its titles, its header if it has one, and its first row."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cptool.data.columns import Columns, folded, unnamed
from cptool.data.dialect import Record, usual_width
from cptool.data.numbers import any_reading
from cptool.data.dates import is_date

_MOST_TITLES = 30


class Top(NamedTuple):
    """`start` counts the records above the first row. `header` is that row's cells, if any."""

    names: list[str]
    header: list[str] | None
    start: int


def find_top(records: list[Record], columns: Columns) -> Top:
    width = usual_width(records)
    rows = [record.cells for record in records]
    for start, cells in enumerate(rows[:_MOST_TITLES]):
        below = [row for row in rows[start + 1 :] if len(row) == width]
        if _is_title(cells, below, width):
            continue
        header = _aligned(cells, below, width)
        wanted = columns.header
        if wanted or (wanted is None and len(header) == width and _is_header(header, below, columns)):
            names = [" ".join(cell.split()) or unnamed(at) for at, cell in enumerate(header)]
            return Top(names, cells, start + 1)
        return Top([unnamed(place) for place in range(width)], None, start)
    return Top([unnamed(place) for place in range(width)], None, 0)


def _is_word(cell: str) -> bool:
    return any_reading(cell) is None and not is_date(cell)


def _is_number(cell: str) -> bool:
    number = any_reading(cell)
    return number is not None and number == number


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _is_title(cells: list[str], below: list[list[str]], width: int) -> bool:
    """Whether a row at the top is neither the header nor an entry."""
    if not below:
        return False
    filled = _filled(cells)
    if len(filled) == 1 and len(_filled(below[0])) > 1 and not _is_number(filled[0]):
        return len(cells) != width or width > 2
    if cells[0].lstrip().startswith(("#", "%")) and len(cells) != width:
        return True
    # Anything else is a title only above a clear header: entries are never dropped on a guess.
    uneven = len(cells) != width or len(filled) < len(_filled(below[0]))
    return (uneven or _names_numbers(below[0], below[1:])) and any(
        _names_numbers(row, below[place + 1 :]) and len(_filled(row)) > len(filled) - uneven * width
        for place, row in enumerate(below[:_MOST_TITLES])
    )


def _aligned(cells: list[str], below: list[list[str]], width: int) -> list[str]:
    """A possible header, given the width of the rows if it differs only in unnamed columns."""
    if len(cells) > width and not _filled(cells[width:]):
        return cells[:width]
    if len(cells) < width and not any(_filled(row[len(cells) :]) for row in below):
        return cells + [""] * (width - len(cells))
    if len(cells) == width - 1 and all(map(_is_word, cells)) and _counts_rows(below):
        return ["", *cells]  # as R writes row names
    return cells


def _counts_rows(rows: list[list[str]]) -> bool:
    return all(row[0] == str(number) for number, row in enumerate(rows, 1))


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    """The columns that hold mostly numbers, as far as they hold anything."""
    return [
        place
        for place, column in enumerate(zip(*rows[:50], strict=True))
        if sum(map(_is_number, column)) > sum(any_reading(cell) is None for cell in column)
    ]


def _names_numbers(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row of words stands over columns of numbers."""
    if len(_filled(cells)) < 2 or any(map(_is_number, cells)):
        return False
    numeric = [cells[place] for place in _numeric_columns(below) if cells[place].strip()]
    return bool(numeric) and _is_word(numeric[-1]) and not _ends_blank(cells, below)


def _ends_blank(cells: list[str], below: list[list[str]]) -> bool:
    return not cells[_numeric_columns(below)[-1]].strip()


def _is_header(cells: list[str], below: list[list[str]], columns: Columns) -> bool:
    asked = (*columns.index, *columns.value, *columns.time)
    named = {folded(name) for name in asked if not re.fullmatch(r"(col)?\d+", name)}
    if named & set(map(folded, cells)) or _names_numbers(cells, below) or _is_years(cells, below):
        return True
    if any(map(_is_number, cells)) or _numeric_columns(below) or any(map(is_date, cells)):
        return False
    # There is no number to go by. Names that were asked for must be in the first row.
    return bool(named) or not asked


def _is_years(cells: list[str], below: list[list[str]]) -> bool:
    """Whether this is the header of a wide table with a column per year."""
    years = [int(cell) for cell in cells if re.fullmatch(r"\s*(19|20)\d\d\s*", cell)]
    others = cells[: len(cells) - len(years)]
    rising = len(years) > 1 and years == list(range(years[0], years[0] + len(years)))
    return rising and bool(others) and all(map(_is_word, others)) and bool(below)
