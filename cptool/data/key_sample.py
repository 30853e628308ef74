"""A sample of a stream's hashes that takes bounded memory."""

import numpy as np

from cptool.entries import Array

LARGEST_KEY = 2**64 - 1
_BLOCK = 2**16


class KeySample:
    """The `size` smallest of some 64-bit hashes, each with its count.

    It has every key up to `limit`. So it is a fair sample, and two samples agree on what they keep.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._keys, self._counts = np.empty(0, np.uint64), np.empty(0, np.int64)
        self._waiting: list[Array] = []
        self._waiting_size, self.limit = 0, LARGEST_KEY

    @property
    def share(self) -> float:
        """Of all distinct keys, the part that it has."""
        return (self.limit + 1) / 2**64

    def add(self, keys: Array) -> None:
        for start in range(0, len(keys), _BLOCK):
            block = keys[start : start + _BLOCK]
            if len(kept := block.compress(block <= self.limit)):
                self._waiting.append(kept)
                self._waiting_size += len(kept) + 20  # an array's overhead, in keys
            if self._waiting_size > max(self._size, _BLOCK // 2):
                self.counted()

    def counted(self) -> tuple[Array, Array]:
        if self._waiting:
            keys, counts = np.unique(
                np.concatenate([self._keys, *self._waiting]), return_counts=True
            )
            counts[np.searchsorted(keys, self._keys)] += self._counts - 1
            self.restore(keys[: self._size], counts[: self._size])
        return self._keys, self._counts

    def scramble(self, chosen: Array) -> None:
        """Put random keys in place of the chosen ones, which keeps the sample's share of all."""
        keys, counts = map(np.copy, self.counted())
        rng = np.random.default_rng(int(keys[~chosen].sum()))
        keys[chosen], counts[chosen] = rng.integers(self.limit, size=chosen.sum(), dtype="u8"), 1
        order = np.argsort(keys)
        self.restore(keys[order], counts[order])

    def restore(self, keys: Array, counts: Array) -> None:
        self._keys, self._counts, self._waiting, self._waiting_size = keys, counts, [], 0
        self.limit = int(keys[-1]) if len(keys) >= self._size else LARGEST_KEY
