"""What methods take and give: cells named by node index, entries, and predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_MODES = 12
"""The most that any method takes, counting time and the variable."""

UNSEEN = -1
"""The index of an id that was never learned from. Any index past a mode's size means the same."""


@dataclass(kw_only=True)
class Cells:
    """Places in a tensor: `index` is (n, order) int32; `time` is (n,) float64, if there is one."""

    index: Array
    time: Array | None = None

    def __post_init__(self) -> None:
        self.index = _for_kernels(self.index, np.int32)
        if self.index.ndim != 2:
            raise ValueError("index must have a row per cell and a column per mode")
        if self.time is not None:
            self.time = self._column(self.time)

    def _column(self, numbers: Array) -> Array:
        numbers = _for_kernels(numbers, np.float64)
        if numbers.shape != (len(self.index),):
            raise ValueError(f"expected {len(self)} numbers, not shape {numbers.shape}")
        return numbers

    def __len__(self) -> int:
        return len(self.index)

    @property
    def order(self) -> int:
        return int(self.index.shape[1])

    def __getitem__(self, rows: slice | Array) -> Self:
        """Select by slice, mask or row numbers."""
        if not isinstance(rows, slice) and rows.dtype == bool:
            rows = np.flatnonzero(rows)
        return type(self)(**{name: _pick(array, rows) for name, array in self._arrays().items()})

    def without(self, rows: Array) -> Self:
        return self[np.delete(np.arange(len(self)), rows)] if len(rows) else self

    def _arrays(self) -> dict[str, Array]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def batches(self, size: int) -> Iterator[Self]:
        for start in range(0, len(self), size):
            yield self[start : start + size]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        arrays = [part._arrays() for part in parts]
        if len(arrays) == 1:
            return cls(**arrays[0])
        return cls(**{name: np.concatenate([part[name] for part in arrays]) for name in arrays[0]})


def _for_kernels(numbers: Array, dtype: type) -> Array:
    numbers = np.asarray(numbers, dtype, "C")  # `np.require` takes five times as long
    return numbers if numbers.flags.writeable else numbers.copy()


def _pick(array: Array, rows: slice | Array) -> Array:
    # `take` is several times as fast as indexing on narrow rows.
    return array[rows] if isinstance(rows, slice) else array.take(rows, axis=0)


@dataclass(kw_only=True)
class Entries(Cells):
    """Cells with their readings: `value` is (n,) float64 and finite."""

    value: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        self.value = self._column(self.value)


def random_sample(parts: Sequence[Entries], seed: int, most: int = 500_000) -> Entries:
    """About `most` entries, drawn evenly from the parts, in random order."""
    rng, share = np.random.default_rng(seed), most // len(parts) + 1
    drawn = [part[rng.choice(len(part), min(len(part), share), replace=False)] for part in parts]
    sample = Entries.join(drawn)
    return sample[rng.permutation(len(sample))] if len(parts) > 1 else sample


class Prediction(NamedTuple):
    """The mean and variance of each cell's score: its f plus noise. Points have no variance."""

    mean: Array
    variance: Array | None

    def scaled(self, centre: Array | float, scale: Array | float) -> "Prediction":
        """The moments of centre + scale * score."""
        if isinstance(scale, float) and (centre, scale) == (0, 1):
            return self
        mean = np.multiply(self.mean, scale, dtype=float)
        mean += centre
        if self.variance is None:
            return Prediction(mean, None)
        return Prediction(mean, np.multiply(self.variance, scale**2, dtype=float))

    @staticmethod
    def join(parts: Sequence["Prediction"]) -> "Prediction":
        if len(parts) == 1:
            return parts[0]
        means, variances = zip(*parts, strict=True)
        points = any(variance is None for variance in variances)
        return Prediction(np.concatenate(means), None if points else np.concatenate(variances))

    @staticmethod
    def merged(mask: Array, outside: "Prediction", inside: "Prediction") -> "Prediction":
        """Rows from `inside` where the mask is set, and from `outside` elsewhere."""
        rows = np.where(mask, len(outside.mean) + np.cumsum(mask), np.cumsum(~mask)) - 1
        mean, variance = Prediction.join([outside, inside])
        return Prediction(mean[rows], None if variance is None else variance[rows])
