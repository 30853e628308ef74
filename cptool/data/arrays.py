"""Between NumPy and Arrow by way of their buffers: pyarrow's own conversions import pandas."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from cptool.entries import Array

_TYPES = {dtype: pa.from_numpy_dtype(dtype) for dtype in map(np.dtype, "bhilBHILfd")}
_DTYPES = {kind.id: dtype for dtype, kind in _TYPES.items()}  # a type is slow to hash


def to_arrow(numbers: Array) -> pa.Array:
    """An Arrow array of the same numbers or truth values."""
    kind = _TYPES.get(numbers.dtype) or pa.from_numpy_dtype(numbers.dtype)
    data = np.packbits(numbers, bitorder="little") if numbers.dtype == bool else numbers
    return pa.Array.from_buffers(
        kind, len(numbers), [None, pa.py_buffer(np.ascontiguousarray(data))]
    )


def to_numpy(column: pa.Array) -> Array:
    """The numbers or truth values of a column, perhaps as a view. Null floats become NaN."""
    if (dtype := _DTYPES.get(column.type.id)) is None:
        if pa.types.is_boolean(column.type):
            return to_numpy(column.cast(pa.uint8())).view(bool)
        dtype = np.dtype(column.type.to_pandas_dtype())
    if not len(column):
        return np.empty(0, dtype)
    numbers = np.frombuffer(column.buffers()[1], dtype, len(column), column.offset * dtype.itemsize)
    if column.null_count:
        return np.where(to_numpy(column.is_null()), np.nan, numbers)
    return numbers


def text_array(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.zeros(len(encoded) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, encoded), np.int32, len(encoded)), out=offsets[1:])
    return texts_from(b"".join(encoded), offsets)


def texts_from(data: bytes, bounds: Array) -> pa.Array:
    """The inverse of `text_buffers`. It does not check that the bytes are UTF-8."""
    buffers = [None, pa.py_buffer(bounds.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)


def repeated(text: str, count: int) -> pa.Array:
    return text_array([text]).take(to_arrow(np.zeros(count, np.int32)))


def text_buffers(texts: pa.Array) -> tuple[Array, Array]:
    """The UTF-8 bytes of a `string` array, and the len + 1 places in them where its cells meet."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return np.empty(0, np.uint8), np.zeros(len(texts) + 1, np.int32)
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    first = int(bounds[0])
    return np.frombuffer(data, np.uint8)[first : bounds[-1]], bounds - first if first else bounds


def holds_any(texts: pa.Array, characters: bytes) -> bool:
    """A quick look at all cells at once, which spares most columns the slower patterns."""
    data = text_buffers(texts)[0].tobytes()
    return any(character in data for character in characters)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def decoded(column: pa.Array) -> pa.Array:
    """The column without its dictionary encoding, if it has one."""
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def distinct(column: pa.Array) -> tuple[list, Array]:
    """The different Python values in order of arrival, and which of them each row holds."""
    column = decoded(column)
    if is_extension(column.type):
        return _distinct_objects(column)
    encoded = column.dictionary_encode(null_encoding="encode")
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices)


def is_extension(kind: pa.DataType) -> bool:
    """Such as UUIDs, and pandas' periods and intervals, whose stored numbers mean little alone."""
    return isinstance(kind, pa.BaseExtensionType)


def _distinct_objects(column: pa.Array) -> tuple[list, Array]:
    if column.type.extension_name.startswith("pandas."):
        which, values = column.to_pandas().factorize(use_na_sentinel=False)
        return list(values), which
    encoded = column.storage.dictionary_encode(null_encoding="encode")
    return column.type.wrap_array(encoded.dictionary).to_pylist(), to_numpy(encoded.indices)
