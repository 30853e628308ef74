"""Entries and rows that wait for later, on disk where memory would not stay flat."""

import io
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import decoded, to_arrow, to_numpy
from cptool.data.rows import Rows
from cptool.entries import Entries

MEMORY_BYTES = 250_000_000


class Parts(Sequence[Entries]):
    """Training entries in parts. Past `MEMORY_BYTES`, they are all row groups of a Parquet file."""

    def __init__(self) -> None:
        self.entries = 0
        self._kept: list[Entries] = []
        self._bytes = 0
        self._spill: _RowGroups | None = None

    def append(self, part: Entries) -> None:
        self.entries += len(part)
        self._bytes += sum(array.nbytes for array in vars(part).values() if array is not None)
        self._kept.append(part)
        if self._bytes > MEMORY_BYTES:
            self._spill = self._spill or _RowGroups()
            while self._kept:
                self._spill.append(self._kept.pop(0))

    def __len__(self) -> int:
        return self._spill.count if self._spill else len(self._kept)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[place] for place in range(len(self))[number]]
        number = range(len(self))[number]
        return self._spill.read(number) if self._spill else self._kept[number]

    def sample(self, most: int, seed: int) -> Entries:
        """All the entries, or about `most` of them at random."""
        rng = np.random.default_rng(seed)
        return Entries.join([part[rng.random(len(part)) < most / self.entries] for part in self])

    def shuffled(self, seed: int) -> Sequence[Entries]:
        """In random order: wholly if all are in memory, or else by part and within each part."""
        return _Shuffled(self if self._spill else [Entries.join(self._kept)], seed)


@dataclass
class _Shuffled(Sequence[Entries]):
    parts: Sequence[Entries]
    seed: int

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, number: Any) -> Any:
        part = self.parts[np.random.default_rng(self.seed).permutation(len(self))[number]]
        return part[np.random.default_rng([self.seed, number]).permutation(len(part))]


class _RowGroups:
    """A Parquet file with no name, so that not even a killed run leaves it behind."""

    def __init__(self) -> None:
        self.count = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self._writer: Any = None
        self._reader: Any = None

    def append(self, part: Entries) -> None:
        import pyarrow.parquet as pq

        columns = {str(mode): column for mode, column in enumerate(part.index.T)}
        columns |= {"value": part.value} | ({} if part.time is None else {"time": part.time})
        batch = pa.RecordBatch.from_arrays(list(map(to_arrow, columns.values())), list(columns))
        self._writer = self._writer or pq.ParquetWriter(
            self._file, batch.schema, compression=None, use_dictionary=False, write_statistics=False
        )
        self._writer.write_batch(batch, row_group_size=len(part))
        self.count += 1

    def read(self, number: int) -> Entries:
        import pyarrow.parquet as pq

        with self._lock:
            if self._reader is None:
                self._writer.close()
                self._reader = pq.ParquetFile(self._file)
            group = self._reader.read_row_group(number, use_threads=False)
        columns = {name: to_numpy(group[name].combine_chunks()) for name in group.column_names}
        value, time = columns.pop("value"), columns.pop("time", None)
        return Entries(index=np.column_stack(list(columns.values())), value=value, time=time)


class RowSpill:
    """Rows to read back once. Each block is its own Arrow stream, as ids may change type."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._blocks: list[tuple[int, bool]] = []

    def append(self, rows: Rows) -> None:
        numbers = [to_arrow(column) for column in (rows.value, rows.time) if column is not None]
        columns = [*map(decoded, rows.ids), *numbers]
        batch = pa.RecordBatch.from_arrays(columns, [str(place) for place in range(len(columns))])
        sink = io.BytesIO()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        self._blocks.append((self._file.write(sink.getbuffer()), rows.time is not None))

    def __iter__(self) -> Iterator[Rows]:
        with self._file as file:
            file.seek(0)
            for size, timed in self._blocks:
                columns = pa.ipc.open_stream(file.read(size)).read_next_batch().columns
                time = to_numpy(columns.pop()) if timed else None
                yield Rows(columns[:-1], to_numpy(columns[-1]), time)
