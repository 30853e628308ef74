"""Tagging an input's rows, and the seeded choices that follow from the tags alone."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from cptool.data.ids.index import id_numbers
from cptool.data.rows import Rows
from cptool.entries import Array
from cptool.kernels import tags as kernels
from cptool.kernels.tags import KEY, PLACE, POSITION_BITS, VALUE_BITS

LAST_POSITION = 2**POSITION_BITS - 1


class Tagger:
    """Tags the rows of the input with this number, in order. See `kernels.tags`."""

    def __init__(self, number: int = 0) -> None:
        self._carried = np.zeros(kernels.EQUAL_VALUES + 1, np.uint64)
        self._carried[kernels.NEXT_PLACE] = number << POSITION_BITS

    def tag(self, rows: Rows) -> Rows:
        times = [] if rows.time is None else [rows.time + 0.0]
        cells, tags = _hashed(0, *map(id_numbers, rows.ids), *times), np.empty((4, len(rows)), "u8")
        kernels.tag_kernel()(cells, _words(rows.value), self._carried, tags)
        return replace(rows, tags=tags)


def cell_hashes(ids: list[pa.Array]) -> Array:
    """The part of a key that comes from these ids, in a model with no time."""
    return _hashed(0, *map(id_numbers, ids)) >> VALUE_BITS


def _words(numbers: Array) -> Array:
    return np.ascontiguousarray(numbers).view(np.uint64)


def _hashed(seed: int, *columns: Array) -> Array:
    hashes = np.full(len(columns[0]), seed, np.uint64)
    for column in columns:
        kernels.mix_kernel()(hashes, _words(column))
    return hashes


def positions(tags: Array) -> Array:
    return (tags[PLACE] & LAST_POSITION).view(np.int64)


def held_out(tags: Array, share: float, seed: int) -> Array:
    """Which rows to test on. All the readings of a cell fall on one side, in any input."""
    return _hashed(seed, tags[KEY] >> VALUE_BITS) < int(share * 2**64)


def shuffle_keys(tags: Array, seed: int) -> Array:
    """A random number for each row, by which sorted rows are shuffled."""
    return _hashed(seed, tags[KEY], positions(tags))
