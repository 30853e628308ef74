"""Entries as the user names them: by id, not yet by node index."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from cptool.data.arrays import decoded, text_array, to_arrow
from cptool.data.columns import Schema
from cptool.data.reading.python_input import read_python
from cptool.entries import Array


@dataclass
class Rows:
    """Readings with one array of ids per mode. Dates in `time` are Unix seconds.

    `skipped` counts the missing values left out since the last Rows of a stream, and `paused`
    says that a slow pipe had nothing more to give. A selection of rows carries neither.
    """

    ids: list[pa.Array]
    value: Array
    time: Array | None = None
    skipped: int = 0
    paused: bool = False
    tags: Array | None = None
    """A column of hashes for each row, once it is on its way into a model."""

    def __len__(self) -> int:
        return len(self.value)

    @property
    def tagged(self) -> Array:
        assert self.tags is not None
        return self.tags

    def __getitem__(self, rows: slice | Array) -> Self:
        """Select by slice, mask or row numbers."""
        if isinstance(rows, slice):
            ids = [column[rows] for column in self.ids]
        else:
            rows = np.flatnonzero(rows) if rows.dtype == bool else rows
            ids = [column.take(to_arrow(rows)) for column in self.ids]
        time, tags = (None if it is None else it[..., rows] for it in (self.time, self.tags))
        return type(self)(ids, self.value[rows], time, tags=tags)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        times = [part.time for part in parts if part.time is not None]
        return cls(
            [_join_ids(columns) for columns in zip(*(part.ids for part in parts), strict=True)],
            np.concatenate([part.value for part in parts]),
            np.concatenate(times) if times else None,
            sum(part.skipped for part in parts),
            parts[-1].paused,
            None if parts[0].tags is None else np.hstack([part.tagged for part in parts]),
        )


class Input(NamedTuple):
    """One file's rows. A `live` one is a pipe, which may never end."""

    name: str
    rows: Iterator[Rows]
    live: bool = False


def peek(stream: Iterator[Rows], count: int) -> tuple[Rows | None, Iterator[Rows]]:
    """The first `count` rows, or those before a pause or the end; and the whole stream again."""
    parts: list[Rows] = []
    for rows in stream:
        parts.append(rows)
        held = sum(map(len, parts))
        if held >= count or (rows.paused and held):
            break
    # A list's iterator lets go of the list once it is used up.
    whole = itertools.chain(iter(parts), stream)
    return (Rows.join(parts)[:count] if any(map(len, parts)) else None), whole


def in_blocks(stream: Iterator[Rows], size: int) -> Iterator[Rows]:
    """The same rows in blocks of `size` and a shorter last one, however they came."""
    parts: list[Rows] = []
    missing = size
    for rows in stream:
        while len(rows) >= missing:
            parts.append(replace(rows[:missing], skipped=rows.skipped))
            yield Rows.join([part for part in parts if len(part) or part.skipped])
            rows, parts, missing = rows[missing:], [], size
        parts.append(rows)
        missing -= len(rows)
    if parts:
        yield Rows.join(parts)


def _join_ids(columns: Sequence[pa.Array]) -> pa.Array:
    if len({column.type for column in columns}) > 1:
        columns = [decoded(column).cast(pa.string()) for column in columns]
    return pa.concat_arrays(columns)


@dataclass
class Block:
    """Rows of a table as they were written, with their parsed ids and times."""

    table: pa.RecordBatch
    ids: list[pa.Array]
    time: Array | None
    read_values: Callable[[], Array | None]
    paused: bool = False
    unread: tuple[str, ...] = ()
    """Columns of the file that `table` lacks."""

    @cached_property
    def values(self) -> Array | None:
        """(n, value columns) with NaN for missing, or None. Only read if asked for."""
        return self.read_values()

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def __getitem__(self, rows: slice) -> "Block":
        ids, time = [it[rows] for it in self.ids], None if self.time is None else self.time[rows]
        return Block(
            self.table[rows], ids, time, lambda: None if self.values is None else self.values[rows]
        )


def count_rows(ids: Sequence[pa.Array], time: Array | None) -> int:
    """A table has ids, or times, or both."""
    return len(ids[0] if time is None else time)


def readings(ids: list[pa.Array], values: Array, time: Array | None, names: Sequence[str]) -> Rows:
    """The values that are not NaN, row by row. A wide table gains a mode with their `names`."""
    flat = values.reshape(-1)
    missing = np.isnan(flat)
    wide = values.shape[1] > 1 or not ids
    if not wide and not missing.any():
        return Rows(ids, flat, time)
    kept = np.flatnonzero(~missing)
    row, column = np.divmod(kept, values.shape[1])
    ids = [mode.take(to_arrow(row)) for mode in ids]
    if wide:
        codes = to_arrow(column.astype(np.int32))
        ids.append(pa.DictionaryArray.from_arrays(codes, text_array(names), safe=False))
    return Rows(ids, flat[kept], None if time is None else time[row], len(flat) - len(kept))


def rows_from_python(X: Any, y: Any = None, schema: Schema | None = None) -> Rows:
    """Rows from a DataFrame, array or list of ids, with missing values skipped.

    `schema` picks the columns; see `python_input.schema_from_python`. Without `y` these are
    queries: every row is kept, with the value NaN.
    """
    ids, time, values = read_python(X, y, schema)
    if values is None:
        return Rows(ids, np.full(count_rows(ids, time), np.nan), time)
    return readings(ids, values, time, schema.value if schema else ("value",))
