"""Ids, times and values from DataFrames, arrays and lists."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import is_text, text_array, to_arrow
from cptool.data.calendar.parts import in_order
from cptool.data.columns import Schema, find_column, unnamed
from cptool.data.formats.table import CellError
from cptool.data.ids.text import as_ids, id_fault, id_text
from cptool.data.times import TimeReader, holds_dates, holds_weeks
from cptool.data.values.missing_codes import NO_CODES, CodeFinder
from cptool.data.values.numbers import NumberReader
from cptool.entries import Array
from cptool.errors import CptoolError

logger = logging.getLogger("cptool")

# pyarrow converts Python objects several times as fast, but imports pandas to do so.
_WORTH_PANDAS = 100_000
_FEW_ROWS = 1000  # for so few, pandas takes longer to hand out a column than to copy them all


def schema_from_python(X: Any, y: Any = None, time: Sequence[str | int] = ()) -> Schema:
    """Every column of X is a mode, except those in `time`. Several columns of y are variables."""
    names, columns = columns_of(X)
    times = [_place(names, name) for name in time]
    sample = [to_column(columns[place][:100]) for place in times]
    if len(times) > 1 and not holds_dates(sample[:1]):
        times = [times[at] for at in in_order([names[place] for place in times])]
    value = ("value",) if y is None or dimensions(y) < 2 else tuple(_value_columns(y)[0])
    return Schema(
        index=tuple(name for place, name in enumerate(names) if place not in times),
        value=value,
        time=tuple(names[place] for place in times),
        dates=bool(times) and holds_dates(sample),
        names=tuple(names),
        weeks=len(times) == 1 and holds_weeks(sample[0], names[times[0]]),
    )


def read_python(
    X: Any, y: Any, schema: Schema | None
) -> tuple[list[pa.Array], Array | None, Array | None]:
    """The ids, the times and the (n, value columns) values, with NaN for missing."""
    names, columns = columns_of(X)
    schema = schema or Schema(tuple(names))
    index = schema.index
    if y is None and len(columns) > len(index + schema.time):
        index = schema.modes if find_column(names, schema.modes[-1]) is not None else index
    picked = [to_column(columns[place]) for place in _places(names, index + schema.time, schema)]
    for name, column in zip(index, picked, strict=False):
        if fault := id_fault(column):
            raise CptoolError(f"column {name}: {fault}")
    ids = [as_ids(column) for column in picked[: len(index)]]
    try:
        time = TimeReader(schema).read(picked[len(index) :]) if schema.time else None
        if time is not None and np.isnan(time).any():
            raise CellError(int(np.isnan(time).argmax()), "the time is missing")
        values = None if y is None else _values(y, len(picked[0]), ids, schema)
    except CellError as error:
        raise CptoolError(f"row {error.row} (from 0): {error}") from None
    return ids, time, values


def dimensions(data: Any) -> int:
    """Without converting a frame to an array, as `np.ndim` does to those that are not pandas'."""
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return 1
    try:
        return len(data.shape) if hasattr(data, "shape") else np.ndim(data)
    except ValueError:
        raise CptoolError("the rows differ in length") from None


def to_column(values: Any) -> pa.Array:
    """An Arrow array from one column of any kind. Mixed values become their text."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if isinstance(values, pa.Array):
        return _without_views(values)
    if isinstance(values, np.ndarray):
        if np.ma.is_masked(values):
            return to_column(values.data).take(_unmasked(values))
        values = np.asarray(values)
        if values.dtype.kind in "iuf":
            kind = np.float64 if values.dtype == np.longdouble else values.dtype.newbyteorder("=")
            # Ids are looked up as int64, so one copy serves where two would be made.
            return to_arrow(
                values.astype(np.int64 if values.dtype.kind == "i" else kind, copy=False)
            )
        if values.dtype.kind == "m":
            return to_arrow(values / np.timedelta64(1, "s"))
    elif isinstance(getattr(values, "dtype", None), np.dtypes.Int64DType):  # as most ids are
        return to_arrow(np.asarray(values))
    elif hasattr(values, "to_series") and hasattr(values, "nlevels"):  # a pandas index
        return to_column(values.to_series())
    elif hasattr(values, "iloc"):
        values = values.sparse.to_dense() if hasattr(values, "sparse") else values
        with suppress(pa.ArrowException):  # complex numbers, or categories of mixed types
            if values.dtype != object:
                return to_column(pa.array(values))
    elif hasattr(values, "__arrow_c_stream__"):
        return to_column(pa.chunked_array(values))
    if len(values) > _WORTH_PANDAS:
        with suppress(pa.ArrowException, TypeError, OverflowError):  # mixed types
            column = to_column(pa.array(values))
            if is_text(column.type) or str(getattr(values, "dtype", "object")) != "object":
                return column
    return text_array(map(id_text, values))


def _unmasked(values: Any) -> pa.Array:
    """The row numbers of a masked array, with nulls where it is masked."""
    return pa.array(np.arange(len(values)), mask=values.mask)


def _without_views(column: pa.Array) -> pa.Array:
    """polars gives text as views, which few of Arrow's functions take."""
    if pa.types.is_dictionary(column.type):
        return column.cast(pa.dictionary(pa.int32(), _without_views(column.dictionary[:0]).type))
    plain = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}
    return next((column.cast(to) for view, to in plain.items() if column.type == view), column)


def columns_of(table: Any) -> tuple[list[str], list[Any]]:
    if hasattr(table, "iloc") and table.ndim == 2:
        whole = len(table) <= _FEW_ROWS and (cells := table.to_numpy()).dtype == np.int64
        columns = list(cells.T) if whole else [column for _, column in table.items()]
        names = table.columns.tolist()
        if all(isinstance(name, str) for name in names):
            return [name.strip() for name in names], columns
    elif hasattr(table, "__arrow_c_stream__") and len(getattr(table, "shape", "..")) == 2:
        table = pa.table(table)
        return [name.strip() for name in table.schema.names], table.columns
    elif _is_times(table):
        name = getattr(table, "name", None)
        return [name if isinstance(name, str) and name else "time"], [table]
    else:
        # Object type keeps a list's integers exact beside its floats and text.
        array = np.asanyarray(table, None if hasattr(table, "dtype") else object)
        if array.ndim != 2 or not array.shape[1]:
            found = array.shape or type(table).__name__
            raise CptoolError(f"expected a row per entry and a column per mode, not {found}")
        columns = list((np.asarray(array) if isinstance(array, np.matrix) else array).T)
    return [unnamed(place) for place in range(len(columns))], columns


def _is_times(table: Any) -> bool:
    """One pandas column or index, or an array of dates, is all the X of a table with no ids."""
    kind = getattr(getattr(table, "dtype", None), "kind", None)
    return (hasattr(table, "name") or kind == "M") and dimensions(table) == 1


def _value_columns(y: Any) -> tuple[list[str], list[Any]]:
    """Those of a pivot table are named by its ids, whatever their type."""
    names, columns = columns_of(y)
    if hasattr(y, "iloc"):
        counted = set(y.columns) == set(range(len(columns)))
        names = [unnamed(int(name)) if counted else id_text(name) for name in y.columns]
    return names, columns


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


def _values(y: Any, count: int, ids: list[pa.Array], schema: Schema) -> Array:
    if not dimensions(y) or (y.shape[0] if hasattr(y, "shape") else len(y)) != count:
        raise CptoolError(f"X has {count:,} rows, and y must have as many")
    if isinstance(y, list | tuple):
        y = np.asarray(y)
    if dimensions(y) == 1:
        columns = [y]
    else:
        names, columns = _value_columns(y)
        if len(schema.value) > 1 and hasattr(y, "columns"):
            columns = [columns[_place(names, name)] for name in schema.value]
    if len(columns) != len(schema.value):
        raise CptoolError(f"y must have {len(schema.value)} column(s), not {len(columns)}")
    reader, codes = NumberReader(".", schema.missing), CodeFinder(schema.value, schema.missing)
    values = codes.without_codes([reader.read(to_column(column)) for column in columns], ids)
    for remark in codes.remarks(f"missing={NO_CODES!r}"):
        logger.warning(remark)
    for remark in codes.remarks_on_empty_columns():
        logger.info(remark)
    return np.column_stack(values)
