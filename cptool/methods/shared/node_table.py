"""The nodes of one mode, in an array that grows as their ids arrive."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cptool.entries import Array
from cptool.kernels.simd.pointers import CACHE_LINE
from cptool.memory import counted, require_memory


def aligned_zeros(rows: int, length: int, dtype: DTypeLike = np.float32) -> Array:
    """A table that starts on a cache line. Its pages take no memory until they are written."""
    size = rows * length * np.dtype(dtype).itemsize
    require_memory(size, f"{rows:,} nodes")
    room = counted(np.zeros(size + CACHE_LINE, np.uint8))
    start = -room.ctypes.data % CACHE_LINE
    return room[start : start + size].view(dtype).reshape(rows, length)


class NodeTable:
    """`rows[0]` stands for every unseen id, and `rows[j + 1]` is node j."""

    def __init__(self, row_length: int, dtype: DTypeLike = np.float32) -> None:
        self._room = aligned_zeros(1, row_length, dtype)
        self.rows = self._room[:1]

    def __len__(self) -> int:
        return len(self.rows) - 1

    def _capacity(self, size: int) -> int:
        return max(size + 1, len(self._room) * 3 // 2) if size >= len(self._room) else 0

    def growth(self, size: int) -> int:
        """The bytes that `grow` would allocate."""
        return int(self._capacity(size) * self.rows.strides[0])

    def grow(self, size: int) -> range:
        """Make room for `size` nodes and return the new ones, whose rows are zero."""
        new = range(len(self), max(size, len(self)))
        if capacity := self._capacity(new.stop):
            self._room = aligned_zeros(capacity, self.rows.shape[1], self.rows.dtype)
            self._room[: len(self.rows)] = self.rows
        self.rows = self._room[: new.stop + 1]
        return new

    def take(self, index: Array, columns: slice = slice(None)) -> Array:
        """Copies of these nodes' rows, with the unseen row for an index out of range."""
        return self.rows[np.where((index >= 0) & (index < len(self)), index + 1, 0), columns]

    def forget(self, index: Array) -> None:
        """Give these nodes the row of unseen ids."""
        self.rows[index[index < len(self)] + 1] = self.rows[0]

    def undo_point(self, index: Array) -> Callable[[], None]:
        """A call that puts these nodes back as they are now, and drops any that were added."""
        size = len(self.rows)
        rows = np.arange(size) if len(index) >= size else index + 1
        saved = self.rows.take(rows, axis=0, mode="clip")

        def undo() -> None:
            self.rows[size:], self.rows[rows.clip(max=size - 1)] = 0, saved
            self.rows = self.rows[:size]

        return undo

    def restore(self, rows: Array) -> None:
        if rows.ndim != 2 or rows.shape[1] != self.rows.shape[1] or not len(rows):
            raise ValueError(f"nodes of shape {rows.shape} do not fit these settings")
        self._room = self.rows = aligned_zeros(len(rows), rows.shape[1], self.rows.dtype)
        self.rows[:] = rows

    def __getstate__(self) -> dict[str, Any]:
        # A copied view would no longer share memory with its base.
        return {"rows": self.rows, "_room": self.rows}
