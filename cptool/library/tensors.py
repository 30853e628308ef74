"""A whole array on its way into a model, as if it had been read from a .npy file."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from cptool.data.arrays import to_arrow
from cptool.data.columns import Columns, Schema
from cptool.data.formats.tensor_files import ArrayTable
from cptool.data.reading.reader import Reader
from cptool.data.rows import Rows
from cptool.data.values.missing_codes import NO_CODES, CodeFinder
from cptool.library.frames import time_columns

logger = logging.getLogger("cptool")


def tensor_of(
    X: Any, missing: Any, time: Any, timed: bool
) -> tuple[Schema, Iterator[Rows], list[pa.Array]]:
    """The schema, the entries, and each mode's ids, which are its indices from 0."""
    table = ArrayTable("X", array := np.asanyarray(X), first=0)
    *modes, value = table.sample.schema.names
    times = time_columns(modes, time, timed)
    sizes = {name: size for name, size in zip(modes, array.shape, strict=True) if name not in times}
    reader = Reader(table, Columns(tuple(sizes), (value,), tuple(times), missing=missing))

    def rows() -> Iterator[Rows]:
        yield from reader.rows(codes := CodeFinder((value,), Columns(missing=missing).missing))
        for remark in codes.remarks(f"missing={NO_CODES!r}"):
            logger.warning(remark)

    return reader.schema, rows(), [to_arrow(np.arange(size)) for size in sizes.values()]
