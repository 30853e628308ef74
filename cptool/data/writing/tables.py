"""Writing tables: CSV that is safe to open in a spreadsheet, or exact Parquet."""

import io
import itertools
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv

from cptool.data.arrays import decoded, holds_any, is_extension, is_text, text_array
from cptool.data.formulas import guarded
from cptool.data.ids.text import as_ids
from cptool.errors import CptoolError
from cptool.files import replacing
from cptool.files.checks import naming_failures
from cptool.text import printable

_STANDARD_OUTPUT = ("-", "/dev/stdout")
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".npy", ".mat", ".mtx", ".tns", ".json", ".zip")


def write_table(
    batches: Iterable[pa.RecordBatch | pa.Table], path: str | os.PathLike[str] | None
) -> None:
    """Write CSV, or by suffix Parquet, .tsv or .gz. No path, or "-", is standard output."""
    if path is None or str(path) in _STANDARD_OUTPUT:
        sys.stdout.flush()
        _write_text(batches, sys.stdout.buffer, ",")
        return
    suffix, separator = check_suffix(path), _separator(path)
    with replacing(path) as draft:
        if is_parquet(path):
            _write_parquet(batches, draft)
        elif draft.is_char_device():
            with draft.open("wb") as file:  # which, unlike pyarrow's, knows if it is a terminal
                _write_text(batches, file, separator)
        else:
            with pa.output_stream(str(draft), "gzip" if suffix == ".gz" else None) as file:
                _write_text(batches, file, separator)


def check_suffix(path: str | os.PathLike[str] | None) -> str:
    if (suffix := Path(path or "").suffix.lower()) in _OTHER_FORMATS:
        raise CptoolError(f"cannot write {path}: name a .csv, .tsv or .parquet file")
    return suffix


def _separator(path: str | os.PathLike[str]) -> str:
    return "\t" if Path(path).name.lower().endswith((".tsv", ".tsv.gz")) else ","


class LiveTable:
    """A text table that others may read while it grows, by whole rows at a time.

    The first rows replace the file, unless it is to `carry_on` one that has their columns.
    """

    def __init__(self, path: Path, carry_on: bool) -> None:
        if check_suffix(path) == ".gz" or is_parquet(path):
            raise CptoolError(f"{path} is written as the stream goes; name a .csv or .tsv file")
        self._path, self._carry_on, self._started = path, carry_on, False

    def write(self, batch: pa.RecordBatch) -> None:
        if self._started and not len(batch):
            return
        if not self._started and not (self._carry_on and self._has_columns_of(batch)):
            write_table([batch], self._path)
        elif str(self._path) in _STANDARD_OUTPUT:
            self._append(batch, sys.stdout.buffer)
        else:
            with naming_failures(self._path), self._path.open("ab") as file:
                self._append(batch, file)
        self._started = True

    def _append(self, batch: pa.RecordBatch, file: BinaryIO) -> None:
        _write_rows(batch.columns, file, _separator(self._path))
        file.flush()

    def _has_columns_of(self, batch: pa.RecordBatch) -> bool:
        if str(self._path) in _STANDARD_OUTPUT or not self._path.is_file():
            return False
        _write_text([batch[:0]], header := io.BytesIO(), _separator(self._path))
        with self._path.open("rb") as file:
            return file.readline().rstrip() == header.getvalue().rstrip()


def is_parquet(path: str | os.PathLike[str] | None) -> bool:
    return Path(path or "").suffix.lower() in (".parquet", ".pq")


def _write_parquet(batches: Iterable[pa.RecordBatch], path: Path) -> None:
    import pyarrow.parquet as pq

    batches = iter(batches)
    first = next(batches, pa.table({}))
    # Predictions hardly ever repeat, and finding that out takes longer than writing them.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:

        def write(_: int, batch: pa.RecordBatch) -> None:
            try:
                writer.write(batch if batch.schema == first.schema else batch.cast(first.schema))
            except (ValueError, pa.ArrowNotImplementedError) as error:
                raise CptoolError(f"the rows differ in type ({error}); write CSV") from error

        _write_behind(itertools.chain([first], batches), write)


def _write_text(batches: Iterable[pa.RecordBatch], file: BinaryIO, separator: str) -> None:
    def write(number: int, batch: pa.RecordBatch) -> None:
        if number == 0:
            _write_rows([text_array([name]) for name in batch.schema.names], file, separator)
        for part in batch.to_batches() if isinstance(batch, pa.Table) else [batch]:
            _write_rows(part.columns, file, separator)
        file.flush()

    _write_behind(batches, write)


def _write_behind(
    batches: Iterable[pa.RecordBatch], write: Callable[[int, pa.RecordBatch], None]
) -> None:
    """Write each numbered batch on a second thread, while this one makes the next."""
    with ThreadPoolExecutor(1) as pool:
        last: Future[None] = pool.submit(lambda: None)
        for number, batch in enumerate(batches):
            last.result()
            last = pool.submit(write, number, batch)
        last.result()


def _write_rows(columns: list[pa.Array], file: BinaryIO, separator: str) -> None:
    cells = [_cells(decoded(column)) for column in columns]
    if file.isatty():
        cells = [_spelled_out(texts) if is_text(texts.type) else texts for texts in cells]
    # pyarrow quotes all text or none. Plain rows stay plain, for tools such as cut and awk.
    quoted = any(is_text(texts.type) and holds_any(texts, b',;"#\t\r\n') for texts in cells)
    options = csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
    )
    csv.write_csv(pa.RecordBatch.from_arrays(cells, [""] * len(cells)), file, options)


def _spelled_out(texts: pa.Array) -> pa.Array:
    return pa.array([text and printable(text) for text in texts.to_pylist()], pa.string())


def _cells(column: pa.Array) -> pa.Array:
    if is_extension(column.type):
        column = as_ids(column)
    elif pa.types.is_nested(column.type) or "binary" in str(column.type):
        column = text_array("" if cell is None else str(cell) for cell in column.to_pylist())
    return guarded(column.cast(pa.string())) if is_text(column.type) else column
