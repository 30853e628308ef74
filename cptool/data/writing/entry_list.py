"""Writing a prepared entry list: Parquet that explains itself and is quick to read."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cptool.data.arrays import to_arrow
from cptool.data.columns import Schema
from cptool.data.formats.parquet import GROUP_ROWS, note_for
from cptool.data.ids.vocabulary import Vocabulary
from cptool.data.rows import Rows
from cptool.data.times import time_column
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.files import replacing

# Each row group has its own dictionary. A larger one takes longer to read than plain text does.
_MOST_IN_DICTIONARY = GROUP_ROWS // 6


def is_entry_list(path: str | os.PathLike[str]) -> bool:
    with suppress(OSError, ValueError):
        return note_for(Schema(())).keys() <= (pq.read_schema(path).metadata or {}).keys()
    return False


def write_entry_list(
    stream: Iterable[Rows], schema: Schema, path: str | os.PathLike[str]
) -> tuple[int, int]:
    """Returns how many entries were written, and how many missing values were skipped."""
    names = [*schema.modes, "value", *["time"] * bool(schema.time)]
    if clash := next((name for name in schema.index if names.count(name) > 1), None):
        raise CptoolError(f"an entry list has its own column {clash!r}; rename yours")
    record = np.dtype(
        [("index", np.int32, (len(schema.modes),)), ("value", float)]
        + [("time", float)] * bool(schema.time)
    )
    vocabularies = [Vocabulary() for _ in schema.modes]
    # A mode is stored as integers only if all its ids are, which is known only at the end.
    with replacing(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as spill:
        skipped = sum(_spill(rows, vocabularies, record, spill) for rows in stream)
        if not (entries := spill.tell() // record.itemsize):
            raise CptoolError("there are no entries to prepare")
        labels = [_narrowest(vocabulary.labels()) for vocabulary in vocabularies]
        groups = (_columns(part, labels, schema) for part in _read_back(spill, record))
        _write((pa.table(columns, names) for columns in groups), schema, str(draft))
    return entries, skipped


def _spill(rows: Rows, vocabularies: list[Vocabulary], record: np.dtype, spill: IO[bytes]) -> int:
    records = np.empty(len(rows), record)
    for mode, vocabulary in enumerate(vocabularies):
        records["index"][:, mode] = vocabulary.add(rows.ids[mode])
    records["value"] = rows.value
    if rows.time is not None:
        records["time"] = rows.time
    spill.write(records.tobytes())
    return rows.skipped


def _read_back(spill: IO[bytes], record: np.dtype) -> Iterator[Array]:
    spill.seek(0)
    while data := spill.read(GROUP_ROWS * record.itemsize):
        yield np.frombuffer(data, record)


def _narrowest(labels: pa.Array) -> pa.Array:
    for kind in (pa.int32(), pa.int64()):
        with suppress(pa.ArrowInvalid):
            if labels.cast(kind).cast(pa.string()).equals(labels):  # not so for "007"
                return labels.cast(kind)
    return labels


def _columns(records: Array, labels: list[pa.Array], schema: Schema) -> list[pa.Array]:
    columns = []
    for mode, ids in enumerate(labels):
        index = to_arrow(records["index"][:, mode])
        if ids.type == pa.string() and len(ids) <= _MOST_IN_DICTIONARY:
            coded = index.dictionary_encode()
            columns.append(
                pa.DictionaryArray.from_arrays(coded.indices, ids.take(coded.dictionary))
            )
        else:
            columns.append(ids.take(index))
    time = [time_column(records["time"], schema.dates)] if schema.time else []
    return [*columns, to_arrow(records["value"]), *time]


def _write(groups: Iterator[pa.Table], schema: Schema, path: str) -> None:
    group: pa.Table | None = next(groups)
    assert group is not None
    # Required columns, uncompressed and plain, are read at the speed of a copy.
    fields = pa.schema([field.with_nullable(False) for field in group.schema], note_for(schema))
    text = [field.name for field in fields if pa.types.is_dictionary(field.type)]
    with pq.ParquetWriter(
        path, fields, compression="none", use_dictionary=text, dictionary_pagesize_limit=1 << 30
    ) as writer:
        while group is not None:
            writer.write_table(group.cast(fields), GROUP_ROWS)
            group = next(groups, None)
