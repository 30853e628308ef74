"""One file's cells turned into ids, times and values."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa

from cptool.data.arrays import decoded, distinct, to_arrow
from cptool.data.columns import Columns
from cptool.data.formats.opening import open_table
from cptool.data.formats.table import CellError, TableBatch, TableFile
from cptool.data.ids.text import as_ids, id_fault, id_text
from cptool.data.reading.layout import resolve
from cptool.data.reading.totals import blank_cells, total_rows
from cptool.data.rows import Block, Rows, readings
from cptool.data.times import TimeReader
from cptool.data.values.missing_codes import CodeFinder
from cptool.data.values.numbers import NumberReader
from cptool.entries import Array
from cptool.errors import CptoolError

logger = logging.getLogger("cptool")

_CELLS_AT_ONCE = 1 << 20


class Reader:
    """Reads a file once, by `rows` or by `blocks`."""

    def __init__(
        self, file: str | TableFile, columns: Columns, partitions: Collection[str] = ()
    ) -> None:
        self.table = open_table(file, columns, partitions) if isinstance(file, str) else file
        try:
            self.layout = resolve(self.table, columns)
        except BaseException:
            self.table.close()
            raise
        self.schema = self.layout.schema
        missing = self.schema.columns(columns).missing
        mark = columns.decimal or self.table.decimal
        self._numbers = NumberReader(mark, missing, ambiguous_points=self.table.separator == ";")
        self._times = TimeReader(self.schema, columns.date_order, mark)
        self._remarked: set[str] = set()
        self._wanted: list[int] = []

    def rows(self, codes: CodeFinder | None = None) -> Iterator[Rows]:
        if not self.layout.value and not self.schema.events:
            self.table.close()
            raise CptoolError(self.layout.no_value)
        for batch in self._batches(self.layout.used):
            ids = self._ids(batch)
            values = self._values(batch, ids, codes)
            if self.layout.variable is not None:
                ids.append(self._variables(batch)[0])
            rows = readings(ids, values, self._time(batch, values), self.schema.value)
            rows.paused = batch.paused
            yield rows

    def blocks(self, codes: CodeFinder | None = None) -> Iterator[Block]:
        for batch in self._batches(list(range(self.table.sample.num_columns))):
            ids = self._ids(batch)
            read_values = partial(self._values_by_variable, batch, ids, codes)
            time = self._time(batch)
            yield Block(batch.cells, ids, time, read_values, batch.paused, self.table.unread)

    def _batches(self, wanted: list[int]) -> Iterator[TableBatch]:
        self._wanted = wanted
        step = max(1, _CELLS_AT_ONCE // max(1, len(self.layout.value)))
        try:
            for batch in map(self._without_totals, self.table.batches(wanted)):
                for start in range(0, max(len(batch.lines), batch.paused), step):
                    part = slice(start, start + step)
                    yield TableBatch(batch.cells[part], batch.lines[part], batch.paused)
        finally:
            self.table.close()

    def _without_totals(self, batch: TableBatch) -> TableBatch:
        """Leaves out a spreadsheet's row of sums, and remarks on the first other blank id."""
        keys = [self._column(batch, place) for place in self.layout.index + self.layout.time]
        blanks = np.array([blank_cells(column) for column in keys])
        if self.layout.index and not blanks.any():
            return batch
        totals = total_rows(keys, blanks, least_blank=bool(self.layout.index))
        blank_id = blanks[: len(self.layout.index)].any(axis=0) & ~totals
        self._remark_once(batch, totals, "left out a row of totals.")
        self._remark_once(batch, blank_id, "an id is blank. Blank is read as one more id.")
        lines = np.array(batch.lines)[~totals].tolist()
        return TableBatch(batch.cells.filter(to_arrow(~totals)), lines, batch.paused)

    def _remark_once(self, batch: TableBatch, rows: Array, remark: str) -> None:
        if rows.any() and remark not in self._remarked:
            self._remarked.add(remark)
            logger.info(f"{self.table.place(batch.lines[int(rows.argmax())])}: {remark}")

    def _column(self, batch: TableBatch, place: int) -> pa.Array:
        return batch.cells.column(self._wanted.index(place))

    @contextmanager
    def _locating(self, batch: TableBatch, *places: int) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            names = self.table.sample.schema.names
            columns = " ".join(names[at] if self.table.has_header else str(at + 1) for at in places)
            place = self.table.place(batch.lines[error.row])
            raise CptoolError(f"{place}, column {columns}: {error}") from None

    def _ids(self, batch: TableBatch) -> list[pa.Array]:
        ids = []
        for place in self.layout.index:
            with self._locating(batch, place):
                ids.append(self._as_ids(self._column(batch, place)))
        return ids

    def _as_ids(self, column: pa.Array) -> pa.Array:
        if fault := id_fault(column):
            raise CellError(0, fault)
        return as_ids(column)

    def _values(self, batch: TableBatch, ids: list[pa.Array], codes: CodeFinder | None) -> Array:
        if self.schema.events:
            return np.ones((len(batch.lines), 1))
        columns = [decoded(self._column(batch, place)) for place in self.layout.value]
        for column in columns[1:]:  # a later column may settle what the first one leaves open
            self._numbers.notice(column)
        values = []
        for place, column in zip(self.layout.value, columns, strict=True):
            with self._locating(batch, place):
                values.append(self._numbers.read(column))
        if codes and not self.table.prepared and self.layout.variable is None:
            values = codes.without_codes(values, ids)
        return values[0][:, None] if len(values) == 1 else np.column_stack(values)

    def _values_by_variable(
        self, batch: TableBatch, ids: list[pa.Array], codes: CodeFinder | None
    ) -> Array | None:
        if not self.layout.value:
            return None
        values = self._values(batch, ids, codes)
        if self.layout.variable is None:
            return values
        mine = self._variables(batch)[1][:, None] == np.arange(len(self.schema.value))
        return np.where(mine, values, np.nan)

    def _variables(self, batch: TableBatch) -> tuple[pa.Array, Array]:
        """The ids in an entry list's `variable` column, and their places in the schema."""
        place, known = self.layout.variable, list(map(id_text, self.schema.value))
        assert place is not None
        with self._locating(batch, place):
            ids = self._as_ids(self._column(batch, place))
            names, which = distinct(ids)
            for number, name in enumerate(names):
                if str(name) not in known:
                    row = int((which == number).argmax())
                    raise CellError(row, f"{name!r} is not one of {', '.join(known)}")
        return ids, np.array([known.index(str(name)) for name in names], np.int32)[which]

    def _time(self, batch: TableBatch, values: Array | None = None) -> Array | None:
        """A row may lack its time only if it has no `values` either."""
        if not self.layout.time:
            return None
        with self._locating(batch, *self.layout.time):
            time = self._times.read([self._column(batch, place) for place in self.layout.time])
            blank = np.isnan(time)
            if blank.any() and values is not None:
                blank &= ~np.isnan(values).all(axis=1)
            if blank.any():
                raise CellError(int(blank.argmax()), "the time is missing; fill it in")
        return time
