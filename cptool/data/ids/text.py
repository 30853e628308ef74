"""The text of an id, wherever it comes from: trimmed, and spelled as it looks."""

import re
import unicodedata
from datetime import datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa

from cptool.data.arrays import distinct, is_text, text_array, text_buffers, to_arrow, to_numpy

_SPACES = "\xa0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f"
# The joiners U+200C and U+200D are not among these, since they change how text looks.
_INVISIBLE = "\xad\u200b\u200e\u200f\u202a\u202b\u202c\u2060\ufeff"
_HIDDEN_MARKS = re.compile(f"[{_SPACES}{_INVISIBLE}]")


def id_text(value: object) -> str:
    """The text of a typed value: 7 and 7.0 are "7", a date is ISO, and no value at all is ""."""
    if isinstance(value, str):
        return value.strip() if value.isascii() else _as_it_looks(value).strip()
    if isinstance(value, bytes):
        return id_text(value.decode(errors="backslashreplace"))
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    # pandas' NA and NumPy's `masked` are known by their text, to spare importing them.
    if value is None or str(value) in ("<NA>", "--") or value != value:
        return ""
    if isinstance(value, float | np.floating | Decimal) and value % 1 == 0:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return value.date().isoformat()
    return str(value)


def _as_it_looks(text: str) -> str:
    visible = _HIDDEN_MARKS.sub(lambda mark: " " if mark[0] in _SPACES else "", text)
    return unicodedata.normalize("NFC", visible)


def as_ids(column: pa.Array) -> pa.Array:
    """A column as signed integers, `id_text`, or a dictionary of either; never with nulls."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    kind = column.type
    if pa.types.is_dictionary(kind):
        ids = pa.DictionaryArray.from_arrays(column.indices, as_ids(column.dictionary), safe=False)
        return as_ids(ids.dictionary_decode()) if column.null_count else ids
    if pa.types.is_signed_integer(kind) and not column.null_count:
        return column
    if is_text(kind) or pa.types.is_integer(kind):
        return _text_ids(column if kind == pa.string() else column.cast(pa.string()))
    if pa.types.is_floating(kind):
        return _float_ids(column)
    return _one_by_one(column)


def id_texts(column: pa.Array) -> list[str]:
    return list(map(str, as_ids(column).to_pylist()))


def _one_by_one(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):  # these cannot be hashed
        return text_array(map(id_text, column.to_pylist()))
    values, which = distinct(column)
    return text_array(map(id_text, values)).take(to_arrow(which))


def _float_ids(column: pa.Array) -> pa.Array:
    numbers = to_numpy(column)
    if np.all((np.abs(numbers) < np.float64(2**63)) & (numbers == np.floor(numbers))):
        return to_arrow(numbers.astype(np.int64))
    # NumPy's scalars print as briefly as their own precision allows: a float32 0.1 is "0.1".
    values, which = np.unique(numbers, return_inverse=True)
    return text_array(map(id_text, values)).take(to_arrow(which))


def _text_ids(texts: pa.Array) -> pa.Array:
    if texts.null_count:
        texts = texts.fill_null(text_array([""])[0])
    data = text_buffers(texts)[0]
    # As signed bytes, spaces are at most 32 and everything beyond ASCII is negative.
    least = data.view(np.int8).min(initial=127)
    if least > 32:
        return texts
    if least < 0 and _needs_normalising(data.tobytes().decode()):
        return _one_by_one(texts)
    import pyarrow.compute as pc

    return pc.utf8_trim_whitespace(texts)


def _needs_normalising(text: str) -> bool:
    marked = any(mark in text for mark in _SPACES + _INVISIBLE)
    return marked or not unicodedata.is_normalized("NFC", text)


def id_fault(column: pa.Array) -> str | None:
    """Why a user's column cannot hold ids, if it cannot."""
    kind = column.type
    if pa.types.is_nested(kind):
        return f"{kind} cannot be an id"
    if pa.types.is_floating(kind):
        numbers = to_numpy(column)
        exact = 2 ** (np.finfo(numbers.dtype).nmant + 1)
        if (np.abs(numbers) >= exact).any():
            return (
                f"{numbers.dtype} cannot tell ids from {exact:,} on apart; "
                "load them from their origin as integers or text"
            )
    return None
