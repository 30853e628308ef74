"""Ids, times and values from DataFrames, arrays and lists."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import is_text, text_array, to_arrow
from cptool.data.columns import Schema, find_column, unnamed
from cptool.data.formats.table import CellError
from cptool.data.ids import as_ids, id_text
from cptool.data.numbers import NumberReader
from cptool.data.times import TimeReader, holds_dates
from cptool.entries import Array
from cptool.errors import CptoolError

# pyarrow converts Python objects several times as fast, but imports pandas to do so.
_WORTH_PANDAS = 100_000


def schema_from_python(X: Any, y: Any = None, time: Sequence[str | int] = ()) -> Schema:
    """Every column of X is a mode, except those in `time`. Several columns of y are variables."""
    names, columns = _columns(X)
    times = [_place(names, name) for name in time]
    value = ("value",) if y is None or np.ndim(y) < 2 else tuple(_columns(y)[0])
    return Schema(
        index=tuple(name for place, name in enumerate(names) if place not in times),
        value=value,
        time=tuple(names[place] for place in times),
        dates=bool(times) and holds_dates([to_column(columns[place][:100]) for place in times]),
        names=tuple(names),
    )


def read_python(
    X: Any, y: Any, schema: Schema | None
) -> tuple[list[pa.Array], Array | None, Array | None]:
    """The ids, the times and the (n, value columns) values, with NaN for missing."""
    names, columns = _columns(X)
    schema = schema or Schema(tuple(names))
    index = schema.index
    if y is None and len(columns) > len(index + schema.time):
        index = schema.modes if find_column(names, schema.modes[-1]) is not None else index
    picked = [to_column(columns[place]) for place in _places(names, index + schema.time, schema)]
    try:
        time = TimeReader(schema.dates).read(picked[len(index) :]) if schema.time else None
        if time is not None and np.isnan(time).any():
            raise CellError(int(np.isnan(time).argmax()), "the time is missing")
        values = None if y is None else _values(y, len(picked[0]), schema)
    except CellError as error:
        raise CptoolError(f"row {error.row} (from 0): {error}") from None
    return [as_ids(column) for column in picked[: len(index)]], time, values


def to_column(values: Any) -> pa.Array:
    """An Arrow array from one column of any kind. Mixed values become their text."""
    if isinstance(values, pa.ChunkedArray):
        return values.combine_chunks()
    if isinstance(values, pa.Array):
        return values
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        return to_arrow(values.astype(values.dtype.newbyteorder("="), copy=False))
    if hasattr(values, "iloc") and values.dtype != object:
        return to_column(pa.array(values))
    if len(values) > _WORTH_PANDAS:
        with suppress(pa.ArrowException, TypeError, OverflowError):  # mixed types
            if is_text((column := to_column(pa.array(values))).type) or values.dtype != object:
                return column
    return text_array(map(id_text, values))


def _columns(table: Any) -> tuple[list[str], list[Any]]:
    if isinstance(table, pa.Table | pa.RecordBatch):
        return table.schema.names, table.columns
    if hasattr(table, "iloc") and table.ndim == 2:
        columns = [table.iloc[:, place] for place in range(table.shape[1])]
        if all(isinstance(name, str) for name in table.columns):
            return [name.strip() for name in table.columns], columns
    else:
        # Object type keeps a list's integers exact beside its floats and text.
        array = np.asarray(table, None if hasattr(table, "dtype") else object)
        if array.ndim != 2 or not array.shape[1]:
            raise CptoolError(f"expected a row per entry and a column per mode, not {array.shape}")
        columns = list(array.T)
    return [unnamed(place) for place in range(len(columns))], columns


def _place(names: Sequence[str], name: str | int) -> int:
    if (place := find_column(names, name)) is None:
        raise CptoolError(f"there is no column {name!r} among {', '.join(names)}")
    return place


def _places(names: list[str], wanted: tuple[str, ...], schema: Schema) -> list[int]:
    """By name where both sides have names, and otherwise in the order that the schema had."""
    named = [
        any(name != unnamed(place) for place, name in enumerate(side))
        for side in (names, schema.names or wanted)
    ]
    if all(named):
        return [_place(names, name) for name in wanted]
    if len(names) != len(wanted):
        raise CptoolError(f"expected {len(wanted)} columns ({', '.join(wanted)}), not {len(names)}")
    order = schema.names if set(wanted) == set(schema.names) else wanted
    return [order.index(name) for name in wanted]


def _values(y: Any, count: int, schema: Schema) -> Array:
    if np.ndim(y) == 0 or len(y) != count:
        raise CptoolError(f"X has {count:,} rows, and y must have as many")
    if np.ndim(y) == 1:
        columns = [y if hasattr(y, "type") or hasattr(y, "iloc") else np.asarray(y)]
    else:
        names, columns = _columns(y if hasattr(y, "columns") else np.asarray(y))
        if schema.wide and hasattr(y, "columns"):
            columns = [columns[_place(names, name)] for name in schema.value]
    if len(columns) != len(schema.value):
        raise CptoolError(f"y must have {len(schema.value)} column(s), not {len(columns)}")
    reader = NumberReader(".", schema.missing)
    return np.column_stack([reader.read(to_column(column)) for column in columns])
