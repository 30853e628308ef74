"""Tables of answers, in which our columns stand beside the user's."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.data.columns import find_column
from cptool.entries import Array


def places_of(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Where the `wanted` columns are among `names`; nowhere, unless all are there."""
    places = [place for name in wanted if (place := find_column(names, name)) is not None]
    return places if len(places) == len(wanted) else []


def beside(taken: Sequence[str], names: Sequence[str]) -> list[str]:
    """`names` for new columns or files, each with underscores added until it is not taken."""
    used, free = {name.casefold() for name in taken}, []
    for name in names:
        while name.casefold() in used:
            name += "_"
        used.add(name.casefold())
        free.append(name)
    return free


def table_of(keys: Mapping[str, pa.Array], numbers: Mapping[str, Array]) -> pa.RecordBatch:
    """The user's columns, then ours, in which NaN becomes an empty cell."""
    columns = [*keys.values(), *map(with_blanks, numbers.values())]
    return pa.RecordBatch.from_arrays(columns, [*keys, *beside(list(keys), list(numbers))])


def with_blanks(numbers: Array) -> pa.Array:
    column = to_arrow(numbers)
    if numbers.dtype.kind != "f" or (present := ~np.isnan(numbers)).all():
        return column
    buffers = [to_arrow(present).buffers()[1], column.buffers()[1]]
    return pa.Array.from_buffers(column.type, len(column), buffers)
