"""What makes two ids the same, wherever they come from: their text, trimmed."""

from datetime import datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa

from cptool.data.arrays import distinct, is_text, text_array, text_buffers, to_arrow, to_numpy


def id_text(value: object) -> str:
    """The text of a typed value: 7 and 7.0 are "7", a date is ISO, and no value at all is ""."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if value is None or str(value) == "<NA>" or value != value:
        return ""
    if isinstance(value, float | np.floating | Decimal) and value % 1 == 0:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return value.date().isoformat()
    return str(value)


def as_ids(column: pa.Array) -> pa.Array:
    """A column as signed integers, trimmed text, or a dictionary of either; never with nulls."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    kind = column.type
    if pa.types.is_dictionary(kind):
        if column.null_count:
            return as_ids(column.dictionary_decode())
        return pa.DictionaryArray.from_arrays(column.indices, as_ids(column.dictionary), safe=False)
    if pa.types.is_signed_integer(kind) and not column.null_count:
        return column
    if is_text(kind) or pa.types.is_integer(kind):
        return _trimmed(column if kind == pa.string() else column.cast(pa.string()))
    if pa.types.is_floating(kind):
        return _float_ids(column)
    values, which = distinct(column)
    return text_array(map(id_text, values)).take(to_arrow(which))


def _float_ids(column: pa.Array) -> pa.Array:
    numbers = to_numpy(column)
    if np.all((np.abs(numbers) < np.float64(2**63)) & (numbers == np.floor(numbers))):
        return to_arrow(numbers.astype(np.int64))
    # NumPy's scalars print as briefly as their own precision allows: a float32 0.1 is "0.1".
    values, which = np.unique(numbers, return_inverse=True)
    return text_array(map(id_text, values)).take(to_arrow(which))


def _trimmed(texts: pa.Array) -> pa.Array:
    if texts.null_count:
        texts = texts.fill_null(text_array([""])[0])
    # As signed bytes, spaces and everything beyond ASCII are at most 32.
    if text_buffers(texts)[0].view(np.int8).min(initial=127) > 32:
        return texts
    import pyarrow.compute as pc

    return pc.utf8_trim_whitespace(texts)
