"""Writing tables: CSV that is safe to open in a spreadsheet, or exact Parquet."""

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
from cptool.data.ids import as_ids
from cptool.errors import CptoolError
from cptool.files import replacing
from cptool.text import printable

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".npy", ".mat", ".mtx", ".tns", ".json", ".zip")


def write_table(
    batches: Iterable[pa.RecordBatch | pa.Table], path: str | os.PathLike[str] | None
) -> None:
    """Write CSV, or by suffix Parquet, .tsv or .gz. No path, or "-", is standard output."""
    if path is None or str(path) in ("-", "/dev/stdout"):
        sys.stdout.flush()
        _write_text(batches, sys.stdout.buffer, ",")
        return
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise CptoolError(f"cannot write {path}: name a .csv, .tsv or .parquet file")
    separator = "\t" if Path(path).name.lower().endswith((".tsv", ".tsv.gz")) else ","
    with replacing(path) as draft:
        if is_parquet(path):
            _write_parquet(batches, draft)
        elif draft.is_char_device():
            with draft.open("wb") as file:  # which, unlike pyarrow's, knows if it is a terminal
                _write_text(batches, file, separator)
        else:
            with pa.output_stream(str(draft), "gzip" if suffix == ".gz" else None) as file:
                _write_text(batches, file, separator)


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
