"""Other spellings of the same id: 7.0 for 7, a widened float32, a moment in another zone."""

from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import (
    decoded,
    distinct,
    holds_any,
    text_array,
    text_buffers,
    to_arrow,
    to_numpy,
)
from cptool.data.ids.text import as_ids, id_text
from cptool.entries import Array

_WHOLE = r"^(0|-?[1-9]\d*)"
_LONG_FLOAT = r"^-?\d+\.\d{9,}(e[+-]\d\d)?$"
_MOMENT = r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?(Z|[+-][\d:]+)?$"


def may_have_other_forms(texts: pa.Array) -> bool:
    """A quick look at the bytes of all ids at once, which spares most columns the patterns."""
    if not holds_any(texts, b".:"):
        return False
    data, bounds = text_buffers(texts)
    last = data[bounds[1:] - 1]
    return bool(((last <= ord("9")) | (last == ord("Z"))).any())


def plain_forms(ids: pa.Array) -> pa.Array:
    """Text that is equal for all the spellings of one id."""
    texts = decoded(as_ids(ids)).cast(pa.string())
    texts = pc.replace_substring_regex(texts, _WHOLE + r"\.0+$", r"\1")
    typed = pc.match_substring_regex(texts, f"{_LONG_FLOAT}|{_MOMENT}")
    if not typed.true_count:
        return texts
    spellings, which = distinct(texts.filter(typed))
    plain = text_array(map(_plain_form, spellings)).take(to_arrow(which))
    return pc.replace_with_mask(texts, typed, plain)


def _plain_form(text: str) -> str:
    if ":" in text:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return id_text(moment.astimezone(UTC) if moment.tzinfo else moment)
        return text
    number = float(text)
    if abs(number) < 2**24 and float(np.float32(number)) == number:
        return id_text(np.float32(number))
    return id_text(number) if "e" in text and abs(number) < 2**53 else text


def whole_numbers(texts: pa.Array) -> Array:
    """Which ids are whole numbers, with or without a point and zeros."""
    return to_numpy(pc.match_substring_regex(texts, _WHOLE + r"(\.0+)?$"))


def holds_codes(ids: pa.Array) -> bool:
    """Whether a column has ids like 250 and 250.0 beside others like 250.01 or 007.

    No program writes numbers so unevenly. These are codes, in which every character counts.
    """
    texts = decoded(ids).cast(pa.string())
    if (pointed := to_numpy(pc.match_substring(texts, "."))).all() or not pointed.any():
        return False
    whole = whole_numbers(texts)
    others = ~whole & to_numpy(pc.match_substring_regex(texts, r"\d"))
    return bool(others.any() and (whole & pointed).any() and (whole & ~pointed).any())
