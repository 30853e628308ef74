"""Writing tables: CSV that is safe to open in a spreadsheet, or exact Parquet."""

import itertools
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import decoded, is_text, text_array, text_buffers
from cptool.errors import CptoolError
from cptool.files import replacing

# Text that already looks guarded is guarded again, so that reading always undoes exactly one.
_FORMULA = r"'*[ \t\r\n]*[=+\-@]"
_PLAIN_NUMBER = r"^\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*$"
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".npy", ".mat", ".mtx", ".tns", ".json", ".zip")
_EMPTY, _COMMA, _QUOTE, _APOSTROPHE, _TAB, _NEWLINE = text_array(["", ",", '"', "'", "\t", "\n"])


def write_table(
    batches: Iterable[pa.RecordBatch | pa.Table], path: str | os.PathLike[str] | None
) -> None:
    """Write CSV, or by suffix Parquet, .tsv or .gz. No path, or "-", is standard output."""
    if path is None or str(path) == "-":
        sys.stdout.flush()
        _write_text(batches, sys.stdout.buffer, _COMMA)
        return
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise CptoolError(f"cannot write {path}: name a .csv, .tsv or .parquet file")
    separator = _TAB if Path(path).name.lower().endswith((".tsv", ".tsv.gz")) else _COMMA
    with replacing(path) as draft:
        if suffix in (".parquet", ".pq"):
            _write_parquet(batches, draft)
        else:
            with pa.output_stream(str(draft), "gzip" if suffix == ".gz" else None) as file:
                _write_text(batches, file, separator)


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


def _write_text(batches: Iterable[pa.RecordBatch], file: BinaryIO, separator: pa.Scalar) -> None:
    def write(number: int, batch: pa.RecordBatch) -> None:
        if number == 0:
            file.write(_lines([text_array([name]) for name in batch.schema.names], separator))
        for part in batch.to_batches() if isinstance(batch, pa.Table) else [batch]:
            file.write(_lines(part.columns, separator))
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


def _lines(columns: list[pa.Array], separator: pa.Scalar) -> memoryview:
    cells = [_cells(decoded(column)) for column in columns]
    cells[-1] = pc.binary_join_element_wise(cells[-1], _NEWLINE, _EMPTY)
    return text_buffers(pc.binary_join_element_wise(*cells, separator))[0].data


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_nested(kind) or pa.types.is_binary(kind):
        column = text_array("" if cell is None else str(cell) for cell in column.to_pylist())
    texts = column.cast(pa.string()).fill_null(_EMPTY)
    if not is_text(column.type):
        return texts
    if _holds(texts, b"=+-@"):
        risky = pc.and_not(_matches(texts, "^" + _FORMULA), _matches(texts, _PLAIN_NUMBER))
        texts = pc.if_else(risky, pc.binary_join_element_wise(_APOSTROPHE, texts, _EMPTY), texts)
    if _holds(texts, b',;"#\t\r\n'):
        quoted = pc.replace_substring(texts, '"', '""')
        quoted = pc.binary_join_element_wise(_QUOTE, quoted, _QUOTE, _EMPTY)
        texts = pc.if_else(_matches(texts, r'^#|[,;"\t\r\n]'), quoted, texts)
    return texts


def unguarded(texts: pa.Array) -> pa.Array:
    """Text without the apostrophe that keeps a spreadsheet from running it as a formula."""
    if not _holds(texts, b"'"):
        return texts
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1", max_replacements=1)


def _matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern)


def _holds(texts: pa.Array, characters: bytes) -> bool:
    """A quick look at all cells at once, which spares most columns the slower patterns."""
    data = text_buffers(texts)[0].tobytes()
    return any(character in data for character in characters)
