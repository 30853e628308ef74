"""The entries of a fit, on disk where memory would not stay flat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cptool.data.spill import Spill
from cptool.entries import Array, Entries

MEMORY_BYTES = 250_000_000


class Parts(Sequence[Entries]):
    """Training entries in parts. Past `MEMORY_BYTES`, they are all spilled."""

    def __init__(self, *in_memory: Entries) -> None:
        self.entries = sum(map(len, in_memory))
        self._kept = list(in_memory)
        self._bytes = 0
        self._values_of: Callable[[Entries], Array] = lambda part: part.value
        self._spill: Spill[Entries] | None = None

    def append(self, part: Entries) -> None:
        self.entries += len(part)
        self._bytes += sum(array.nbytes for array in vars(part).values() if array is not None)
        self._kept.append(part)
        if self._bytes > MEMORY_BYTES:
            self._spill = self._spill or Spill()
            while self._kept:
                self._spill.append(self._kept.pop(0))

    def __len__(self) -> int:
        return len(self._spill or self._kept)

    def __getitem__(self, number: Any) -> Any:
        if not self._spill:
            return self._kept[number]
        part = self._spill[number]
        return replace(part, value=self._values_of(part))

    def revalue(self, values_of: Callable[[Entries], Array]) -> None:
        """Give each part the values that `values_of` finds whenever the part is read."""
        self._kept = [replace(part, value=values_of(part)) for part in self._kept]
        self._values_of = values_of

    def sample(self, most: int, seed: int) -> Entries:
        """All the entries, or about `most` of them at random."""
        rng = np.random.default_rng(seed)
        return Entries.join([part[rng.random(len(part)) < most / self.entries] for part in self])

    def shuffled(self, seed: int) -> Sequence[Entries]:
        """In random order: wholly if all are in memory, or else by part and within each part."""
        return _Shuffled(self if self._spill else [Entries.join(self._kept)], seed)


@dataclass
class _Shuffled(Sequence[Entries]):
    parts: Sequence[Entries]
    seed: int

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, number: Any) -> Any:
        part = self.parts[np.random.default_rng(self.seed).permutation(len(self))[number]]
        return part[np.random.default_rng([self.seed, number]).permutation(len(part))]
