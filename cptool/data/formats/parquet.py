"""Parquet tables, and the note by which a prepared entry list explains its own columns."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from cptool.data.arrays import is_text
from cptool.data.columns import Schema
from cptool.data.formats.table import SAMPLE_ROWS, TableBatch, TableFile
from cptool.errors import CptoolError

FORMAT = 1
GROUP_ROWS = 1 << 20
_NOTE = b"cptool"
_EXTENSION = b"ARROW:extension:name"
_BATCH_ROWS = 1 << 17


def note_for(schema: Schema) -> dict[bytes, str]:
    fields = {"index": schema.index, "value": schema.value, "time": schema.time}
    times = {"dates": schema.dates, "weeks": schema.weeks}
    return {_NOTE: json.dumps({"format": FORMAT, **fields, **times})}


def _compact_columns(metadata: pq.FileMetaData) -> list[str]:
    """Text that takes so little room has a small dictionary, in which each id is hashed once."""
    if not metadata.num_row_groups:
        return []
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
    return [it.path_in_schema for it in chunks if it.total_uncompressed_size < 4 * it.num_values]


def _is_text(schema: pa.Schema, name: str) -> bool:
    return schema.names.count(name) == 1 and is_text(schema.field(name).type)


def _learn_pandas_types() -> None:
    """Arrow reads periods and intervals as bare numbers until pandas has converted one."""
    import pandas as pd

    pa.array(pd.array([], "period[M]"))


class ParquetTable(TableFile):
    def __init__(self, name: str) -> None:
        self.name = name
        with self._reading():
            with pq.ParquetFile(name) as plain:
                schema, metadata = plain.schema_arrow, plain.metadata
            if any(b"pandas." in (it.metadata or {}).get(_EXTENSION, b"") for it in schema):
                _learn_pandas_types()
            text = [name for name in _compact_columns(metadata) if _is_text(schema, name)]
            self._file = pq.ParquetFile(
                name, metadata=metadata, read_dictionary=text, pre_buffer=False, buffer_size=1 << 20
            )
            empty = [pa.nulls(0, field.type) for field in self._file.schema_arrow]
            first = self._file.iter_batches(SAMPLE_ROWS, use_threads=False)
            self.sample = next(first, pa.RecordBatch.from_arrays(empty, schema.names))
            self.declared = self._declared(schema)
        self.prepared = self.declared is not None
        self._stored_names = schema.names
        self.sample = self.sample.rename_columns([name.strip() for name in schema.names])

    def close(self) -> None:
        self._file.close()

    def batches(self, wanted: Sequence[int]) -> Iterator[TableBatch]:
        names, done = [self._stored_names[place] for place in wanted], 0
        # Every batch brings its own copy of a dictionary, so those are read in large ones.
        kinds = [self.sample.schema.types[place] for place in wanted]
        size = GROUP_ROWS if any(map(pa.types.is_dictionary, kinds)) else _BATCH_ROWS
        with self._reading():
            for cells in self._file.iter_batches(size, columns=names, use_threads=False):
                lines, done = range(done + 1, done + len(cells) + 1), done + len(cells)
                self._fraction = done / self._file.metadata.num_rows
                yield TableBatch(cells.select(names), lines)

    def _declared(self, schema: pa.Schema) -> Schema | None:
        if _NOTE not in (schema.metadata or {}):
            return None
        note = json.loads(schema.metadata[_NOTE])
        if note["format"] > FORMAT:
            raise CptoolError(f"{self.name} was prepared by a newer cptool; upgrade to read it")
        # Other programs pass the note on when they drop or rename columns.
        if not {*note["index"], "value", *["time"] * bool(note["time"])} <= set(schema.names):
            return None
        roles = note["index"], note["value"], note["time"]
        return Schema(*roles, note["dates"], weeks=note.get("weeks", False))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, KeyError, json.JSONDecodeError) as error:
            cause = str(error).strip()
            raise CptoolError(f"cannot read {self.name} as Parquet: {cause}") from error
