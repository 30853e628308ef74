"""One sheet of a spreadsheet."""

from collections.abc import Iterator, Sequence
from typing import Any

import python_calamine

from cptool.data.columns import Columns, find_column
from cptool.data.formats.table import SAMPLE_ROWS, TableBatch, TableFile, text_batch
from cptool.data.formats.text.dialect import Record
from cptool.data.formats.text.header import find_top
from cptool.data.ids.text import id_text
from cptool.errors import CptoolError

MAX_CELLS = 100_000_000
_BATCH_ROWS = 65_536


class Workbook(TableFile):
    """Cells are given as text, so a column may mix numbers and words as it can in CSV."""

    def __init__(self, name: str, columns: Columns) -> None:
        try:
            with python_calamine.CalamineWorkbook.from_path(name) as book:
                sheet, rows = _read_sheet(book, name, columns.part)
        except python_calamine.CalamineError as error:
            raise CptoolError(f"cannot read {name} as a workbook: {error}") from error
        self.name = f"{name} (sheet {sheet})"
        if any(isinstance(cell, float) and cell % 1 for row in rows for cell in row):
            self.decimal = "."
        records = [Record(line, list(map(_text, row))) for line, row in enumerate(rows, 1)]
        records = [record for record in records if "".join(record.cells).strip()]
        if not records:
            raise CptoolError(f"{self.name} has no rows; name another sheet with --sheet")
        top = find_top(records[:SAMPLE_ROWS], columns, self.name)
        self._names, self._records = top.names, records[top.start :]
        self.has_header = top.header is not None
        first = [record.cells for record in self._records[:SAMPLE_ROWS]]
        self.sample = text_batch(first, top.names, range(len(top.names)))

    def batches(self, wanted: Sequence[int]) -> Iterator[TableBatch]:
        for start in range(0, len(self._records), _BATCH_ROWS):
            lines, rows = zip(*self._records[start : start + _BATCH_ROWS], strict=True)
            self._fraction = (start + len(rows)) / len(self._records)
            yield TableBatch(text_batch(rows, self._names, wanted), lines)


def _text(cell: object) -> str:
    return cell if isinstance(cell, str) else id_text(cell)


def _read_sheet(book: Any, name: str, wanted: str | None) -> tuple[str, list[list[Any]]]:
    """The named sheet, or else the first visible one with a table on it."""
    sheets, every = _visible_sheets(book), book.sheet_names
    if wanted is not None:
        # A position counts the tabs that the user sees.
        among = sheets if wanted.strip().isdigit() and wanted not in every else every
        if (place := find_column(among, wanted)) is None:
            raise CptoolError(f"{name} has no sheet {wanted!r}; it has {', '.join(sheets)}")
        sheets = [among[place]]
    elif not sheets:
        raise CptoolError(f"{name} has only hidden sheets; name one with --sheet")
    merges = not name.lower().endswith(".ods")  # which calamine cannot give for these
    for title in sheets:
        sheet = book.get_sheet_by_name(title, load_merged_cells=merges)
        if sheet.width > 1:
            break
    if sheet.total_height * sheet.total_width > MAX_CELLS:
        raise CptoolError(f"{name} spans more than {MAX_CELLS:,} cells; save it as CSV")
    if sheet.start is None:
        return sheet.name, []
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        _fill_down(rows[top : bottom + 1], left)
    return sheet.name, [row[sheet.start[1] :] for row in rows]


def _visible_sheets(book: Any) -> list[str]:
    shown = python_calamine.SheetTypeEnum.WorkSheet, python_calamine.SheetVisibleEnum.Visible
    return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]


def _fill_down(rows: list[list[Any]], column: int) -> None:
    """A cell merged over several rows is stored once, but belongs to each of them."""
    for row in rows[1:]:
        row[column : column + 1] = rows[0][column : column + 1]
