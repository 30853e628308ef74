"""Counting what a stream holds, in memory that follows its ids and not its rows."""

import math
from typing import NamedTuple

import numpy as np

from cptool.data.arrays import to_arrow, to_numpy
from cptool.data.columns import Schema
from cptool.data.ids.vocabulary import Vocabulary
from cptool.data.key_sample import KeySample
from cptool.data.rows import Rows
from cptool.data.times import format_times
from cptool.entries import Array

FEW = 5
"""A node with fewer entries is predicted mostly from the prior."""

KEPT_CELLS = 1 << 22
"""Repeats are exact up to this many cells. Beyond, they are estimated from a sample."""


class ModeCounts(NamedTuple):
    name: str
    nodes: int
    fewest: int
    median: int
    most: int
    with_few: int
    first_ids: list[str]


class Spread(NamedTuple):
    name: str
    entries: int
    least: float
    mean: float
    greatest: float


class Summary:
    """Time counts as one more mode."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.entries = self.skipped = 0
        self.time_range = math.inf, -math.inf
        self._names = [*schema.modes, *["time"] * bool(schema.time)]
        self._vocabularies = [Vocabulary() for _ in self._names]
        self._counts = [np.zeros(0, np.int64) for _ in self._names]
        self._least = np.full(len(schema.value), np.inf)
        self._greatest = -self._least
        self._sums = np.zeros(len(schema.value))
        self._cells = KeySample(KEPT_CELLS)

    @property
    def shape(self) -> list[int]:
        return list(map(len, self._vocabularies))

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    def add(self, rows: Rows) -> None:
        self.entries += len(rows)
        self.skipped += rows.skipped
        if not len(rows):
            return
        ids = rows.ids
        if rows.time is not None:
            ids = [*ids, to_arrow(rows.time)]
            first, last = self.time_range
            self.time_range = min(first, rows.time.min()), max(last, rows.time.max())
        index = [known.add(column) for known, column in zip(self._vocabularies, ids, strict=True)]
        for mode, size in enumerate(self.shape):
            if size > len(self._counts[mode]):
                self._counts[mode] = np.pad(self._counts[mode], (0, size))
            np.add.at(self._counts[mode], index[mode], 1)
        variable = index[len(self.schema.index)] if self.schema.wide else np.zeros(len(rows), int)
        np.minimum.at(self._least, variable, rows.value)
        np.maximum.at(self._greatest, variable, rows.value)
        np.add.at(self._sums, variable, rows.value)
        self._cells.add(_cell_keys(index))

    def repeats(self) -> tuple[int, bool]:
        """How many entries fall in a cell that already has one, and whether that is exact."""
        _, counts = self._cells.counted()
        return round((counts - 1).sum() / self._cells.share), self._cells.share == 1

    def modes(self) -> list[ModeCounts]:
        return [self._mode(mode) for mode in range(len(self._names))]

    def spreads(self) -> list[Spread]:
        """One for each value column that has any."""
        names, counts = list(self.schema.value), np.array([self.entries])
        if self.schema.wide:
            names = self._vocabularies[len(self.schema.index)].labels().to_pylist()
            counts = self._counts[len(self.schema.index)]
        figures = zip(names, counts.tolist(), self._least, self._sums, self._greatest, strict=False)
        return [Spread(name, n, low, total / n, high) for name, n, low, total, high in figures]

    def _mode(self, mode: int) -> ModeCounts:
        counts = self._counts[mode][: self.shape[mode]]
        first = self._vocabularies[mode].labels()[:3]
        if mode == len(self.schema.modes):
            first = format_times(to_numpy(first[:1].cast("float64")), self.schema.dates)
        figures = counts.min(), np.median(counts), counts.max(), np.sum(counts < FEW)
        fewest, median, most, with_few = map(int, figures)
        return ModeCounts(
            self._names[mode], len(counts), fewest, median, most, with_few, first.to_pylist()
        )


def _cell_keys(index: list[Array]) -> Array:
    keys = np.zeros(len(index[0]), np.uint64)
    for column in index:
        keys = (keys + column.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(31)
    return keys
