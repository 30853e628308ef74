"""The first entries of a stream, kept until there are enough to choose by."""

from array import array
from dataclasses import replace

import numpy as np

from cptool.entries import Array, Entries
from cptool.likelihoods.ranges import as_rows

LENGTH = 1024


class Opening:
    """The choices are made afresh each time that it has doubled, and last at `LENGTH`."""

    def __init__(self, order: int, timed: bool, rows: Array | None = None) -> None:
        self._width, self._timed = order + 2, timed
        self._numbers = array("d", b"" if rows is None else rows.astype(float).tobytes())

    @property
    def count(self) -> int:
        return len(self._numbers) // self._width

    @property
    def rows(self) -> Array:
        return np.array(self._numbers).reshape(-1, self._width)

    def entries(self) -> Entries:
        rows = self.rows
        time = rows[:, -2] if self._timed else None
        return Entries(index=rows[:, :-2], time=time, value=rows[:, -1])

    def due_after(self, count: int, batch_size: int) -> int:
        """After how many of `count` more entries the last choice among them falls; 0 if none."""
        doubled = min(1 << (self.count + count).bit_length() >> 1, LENGTH)
        return min(-(-max(doubled - self.count, 0) // batch_size) * batch_size, count)

    def add(self, entries: Entries) -> bool:
        """Keep them and return True, unless they bring the last choice."""
        if self.count + len(entries) >= LENGTH:
            return False
        kept = entries if self._timed else replace(entries, time=None)
        self._numbers.frombytes(as_rows(kept).tobytes())
        return True

    def add_one(self, index: list[int], value: float) -> None:
        self._numbers.extend((*index, 0, value))
