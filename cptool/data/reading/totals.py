"""Telling a spreadsheet's row of sums from the readings above it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cptool.data.arrays import text_buffers, to_numpy
from cptool.entries import Array

_LABEL = r"(?i)^\s*((grand |sub-?)?totals?|sum|summe|gesamt|average|mean):?\s*$"


def blank_cells(column: pa.Array) -> Array:
    if column.null_count:
        return to_numpy(column.is_null())
    if column.type == pa.string():
        return np.diff(text_buffers(column)[1]) == 0
    return np.zeros(len(column), bool)


def total_rows(keys: list[pa.Array], blanks: Array, least_blank: int) -> Array:
    """The rows whose ids and time are all blank but for one word such as "Total"."""
    labelled = np.zeros(blanks.shape[1], bool)
    for column in keys:
        if column.type == pa.string() and not column.null_count:
            labelled |= to_numpy(pc.match_substring_regex(column, _LABEL))
    return labelled & (blanks.sum(axis=0) == max(least_blank, len(keys) - 1))
