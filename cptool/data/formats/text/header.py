"""Finding where a table starts: its titles, its header if it has one, and its first row."""

import itertools
import logging
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cptool.data.calendar.dates import is_date
from cptool.data.columns import Columns, plain_name, unnamed
from cptool.data.formats.text.dialect import Record, usual_width
from cptool.data.values.numbers import any_reading

logger = logging.getLogger("cptool")

_MOST_TITLES = 50
_MOST_UNIT_ROWS = 3
_UNIT = re.compile(
    r"(?i)[\[(].*[\])]|.*[°%/µμ²³].*|deg ?\w*|[kmch]?(m|g|l|s|w|wh|v|a|pa|bar|hz)|[cfk]|pp[mb]|"
    r"db\w?|eur|usd|gbp|[€$£]|stars|count|pcs|units?"
)
_ID_HEADINGS = re.compile(r"(user|customer|item|site|station|sensor|country|region|row)?(id|name)?")

Cells = list[str]


class Top(NamedTuple):
    """`start` counts the records above the first row. `header` is that row's cells, if any."""

    names: list[str]
    header: list[str] | None
    start: int


def find_top(records: list[Record], columns: Columns, file: str) -> Top:
    width = usual_width(records)
    rows = [record.cells for record in records]
    start = _count_titles(rows, width, columns)
    below = _below(rows, start, width)
    header = _aligned(rows[start], below, width)
    has_header = columns.header
    if has_header is None:
        has_header = len(header) == width and _is_header(header, below, columns)
    if not has_header:
        return Top([unnamed(place) for place in range(width)], None, start)
    names = [" ".join(cell.split()) or unnamed(place) for place, cell in enumerate(header)]
    units = _count_unit_rows(rows[start + 1 :], width)
    for record in records[start + 1 : start + 1 + units]:
        cells = ", ".join(filter(str.strip, record.cells))[:60]
        logger.info(f"{file}: left out a row of units under the header ({cells}).")
    return Top(names, rows[start], start + 1 + units)


def _count_unit_rows(rows: list[Cells], width: int) -> int:
    """Rows under the header with no number in them, and words where all later rows have one."""
    leading = itertools.takewhile(lambda row: not any(map(_is_figure, row)), rows)
    wordy = list(itertools.islice(leading, _MOST_UNIT_ROWS))
    figures = _figure_columns(_below(rows, len(wordy) - 1, width)) if wordy else []

    def are_units(cells: Cells) -> bool:
        if len(cells) != width:
            return False
        words = [cells[at].strip() for at in figures if _is_word(cells[at])]
        ids = [cell for at, cell in enumerate(cells) if at not in figures and _is_word(cell)]
        # One odd word beside ids is more likely a bad reading, which must not pass in silence.
        return bool(words) and (len(words) > 1 or not ids or bool(_UNIT.fullmatch(words[0])))

    return len(list(itertools.takewhile(are_units, wordy)))


def _below(rows: list[Cells], place: int, width: int) -> list[Cells]:
    return [row for row in rows[place + 1 : place + 60] if len(row) == width]


def _filled(cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_word(cell: str) -> bool:
    return any_reading(cell) is None and not is_date(cell)


def _is_number(cell: str) -> bool:
    return bool(re.search(r"\d", cell)) and any_reading(cell) is not None


def _is_figure(cell: str) -> bool:
    return _is_number(cell) or is_date(cell)


def _figure_columns(rows: list[Cells]) -> list[int]:
    """The columns that hold numbers or dates, and no word."""
    columns = enumerate(zip(*rows, strict=True))
    return [at for at, it in columns if any(map(_is_figure, it)) and not any(map(_is_word, it))]


def _count_titles(rows: list[Cells], width: int, columns: Columns) -> int:
    """Rows at the top that are neither the header nor entries. No entry is dropped on a guess."""
    fullest = 0
    for place, cells in enumerate(rows[:_MOST_TITLES]):
        if len(cells) != width:
            continue
        full = _filled(cells) > max(fullest, width / 2)
        if full and _is_clear_header(cells, _below(rows, place, width), columns):
            return place
        fullest = max(fullest, _filled(cells))
    return next((at for at, cells in enumerate(rows) if not _is_plain_title(cells, width)), 0)


def _is_plain_title(cells: Cells, width: int) -> bool:
    if len(cells) != width and cells[0].lstrip().startswith(("#", "%")):
        return True
    alone = _filled(cells) == 1 and (len(cells) != width or width > 2)
    return alone and not any(map(_is_number, cells))


def _aligned(cells: Cells, below: list[Cells], width: int) -> Cells:
    """A possible header, given the width of the rows if it differs only in unnamed columns."""
    if len(cells) > width and not _filled(cells[width:]):
        return cells[:width]
    if len(cells) < width and not any(_filled(row[len(cells) :]) for row in below):
        return cells + [""] * (width - len(cells))
    if len(cells) == width - 1 and all(row[0] == str(n) for n, row in enumerate(below, 1)):
        return ["", *cells]  # as R writes row names
    return cells


def _numeric_columns(rows: list[Cells]) -> list[int]:
    """The columns that hold mostly numbers, or yes and no, as far as they hold anything."""
    numeric = []
    for place, column in enumerate(zip(*rows, strict=True)):
        readings = list(map(any_reading, column))
        if sum(n is not None and n == n for n in readings) > readings.count(None):
            numeric.append(place)
    return numeric


def _is_header(cells: Cells, below: list[Cells], columns: Columns) -> bool:
    if _is_clear_header(cells, below, columns):
        return True
    if any(map(_is_number, cells)) or any(map(is_date, cells)) or _numeric_columns(below):
        return False
    # There is no number to go by. Names that were asked for can only be in the first row.
    asked = columns.index + columns.value + columns.time
    if not asked:
        recurs = any(cell == row[at] for row in below for at, cell in enumerate(cells) if cell)
        numbered = all(re.search(r"\d", cell) for cell in cells)  # as ids are, in a log of them
        return any_reading(cells[-1]) is None and (cells in below or not (recurs or numbered))
    return not all(re.fullmatch(r"(col)?\d+", name) for name in asked)


def _is_clear_header(cells: Cells, below: list[Cells], columns: Columns) -> bool:
    asked = columns.index + columns.value + columns.time
    if {plain_name(name) for name in asked if not name.isdigit()} & set(map(plain_name, cells)):
        return True
    numeric = _numeric_columns(below)
    if not numeric:
        return False
    if not any(map(_is_number, cells)):
        return any_reading(cells[numeric[-1]]) is None
    # Numbers can be names too: the years of a wide table, or those of a DataFrame without any.
    count = [str(place) for place in range(len(cells))]
    if cells == ["", *count[:-1]] or (cells == count and len(numeric) < len(cells)):
        return True
    if _are_years(list(itertools.dropwhile(_is_word, cells))) and _is_word(cells[0]):
        return True
    return _heads_a_matrix(cells, below)


def _heads_a_matrix(cells: Cells, below: list[Cells]) -> bool:
    """Whether a row is a corner such as "user", and then numbers that are the ids of columns."""
    names = [cell.strip() for cell in cells if _is_number(cell)]
    corner, first = cells[0].strip(), [row[0].strip() for row in below]
    if len(set(names)) < len(names) or _is_figure(corner) or corner in first:
        return False
    if not all(cell.strip() for cell in cells[1:]) or any(map(is_date, cells)):
        return False
    words = [at for at in _figure_columns(below) if _is_word(cells[at])]
    if any(not re.search(r"\d", cells[at]) and is_date(below[0][at]) for at in words):
        return True
    if len(names) < 2 or len(words) + len(names) < len(cells) - 1:
        return False
    if corner and _ID_HEADINGS.fullmatch(plain_name(corner)):
        return True
    if not all(name.isdecimal() for name in names) or len(names) < 3:
        return False
    ids = list(map(int, names))
    rows = [[any_reading(cell) for cell in row[-len(ids) :]] for row in below]
    labelled = not corner or (0 in words and not re.search(r"\d", corner))
    padded = all(name.startswith("0") for name in names)
    return padded or (labelled and _rises(ids)) or _stands_out(ids, rows)


def _rises(numbers: Sequence[Any]) -> bool:
    return None not in numbers and all(a < b for a, b in itertools.pairwise(numbers))


def _stands_out(ids: list[int], rows: list[list[float | None]]) -> bool:
    """Whether numbers are unlike all the rows below: larger, or alone in counting upwards."""
    readings = [number for row in rows for number in row if number is not None and number == number]
    if len(rows) < 3 or not readings:
        return False
    enough = len(rows) >= 20 or ids[-1] - ids[0] == len(ids) - 1
    counts = len(ids) > 3 and enough and _rises(ids) and not any(map(_rises, rows))
    return counts or min(ids) > max(readings)


def _are_years(cells: Cells) -> bool:
    if len(cells) < 2 or not all(re.fullmatch(r"\s*(19|20)\d\d\s*", cell) for cell in cells):
        return False
    return all(0 < int(later) - int(year) <= 10 for year, later in itertools.pairwise(cells))
