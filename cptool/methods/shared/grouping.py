"""Ways to bring together the entries that share nodes."""

from collections.abc import Sequence

import numpy as np

from cptool.entries import Array, Entries


def by_node(column: Array, batch_size: int | None = None) -> Array:
    """Entry numbers, stably sorted by node within each batch. By default there is one batch."""
    count = len(column)
    size = min(batch_size or count, count)
    # Sorting plain numbers is several times as fast as an argsort.
    keys = column.astype(np.int64) << 32 | np.arange(count)
    whole = count - count % size
    keys[:whole].reshape(-1, size).sort()
    keys[whole:].sort()
    return keys & 0xFFFFFFFF


def by_nodes(columns: Sequence[Array]) -> Array:
    """Entry numbers, sorted by the first column and then by as many more as fit in a key."""
    keys, count = columns[0], int(columns[0].max()) + 1
    for column in columns[1:]:
        if (count := count * (size := int(column.max()) + 1)) >= 2**31:
            break
        keys = keys * size + column
    return by_node(keys)


def node_counts(index: Array, shape: Sequence[int]) -> list[Array]:
    return [np.bincount(ids, minlength=size) for ids, size in zip(index.T, shape, strict=True)]


def run_starts(column: Array, size: int) -> Array:
    """Where each of `size` nodes starts once the column is sorted, and where the last one ends."""
    return np.concatenate([[0], np.bincount(column, minlength=size).cumsum()])


def distinct_rows(index: Array) -> tuple[Array, Array]:
    """The distinct rows in dictionary order, and the number of each row among them."""
    numbers, count = np.zeros(len(index), np.int64), 1
    for column in index.T:
        size = int(column.max()) + 1
        if count * size >= 2**63:
            numbers, count = _renumber(numbers, count)
        numbers, count = numbers * size + column, count * size
    numbers, count = _renumber(numbers, count)
    example = np.empty(count, np.int64)
    example[numbers] = np.arange(len(index))
    return index.take(example, axis=0), numbers.astype(np.int32)


def _renumber(numbers: Array, bound: int) -> tuple[Array, int]:
    if bound <= 8 * len(numbers):
        ranks = np.bincount(numbers).astype(bool).cumsum()
        return ranks[numbers] - 1, int(ranks[-1])
    found, ranks = np.unique(numbers, return_inverse=True)
    return ranks, len(found)


def distinct_cells(entries: Entries) -> tuple[Array, Array, Array]:
    """The distinct cells in dictionary order, with the mean and the number of their readings."""
    index, numbers = distinct_rows(entries.index)
    counts = np.bincount(numbers)
    return index, np.bincount(numbers, entries.value) / counts, counts
