"""How readings really fall around their predictions, at each level of prediction."""

import math
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from cptool.entries import Array, Prediction
from cptool.kernels.interpolation import MOST_KNOTS, Curves
from cptool.kernels.plus.noise import COVERAGE, COVERED_SQUARE

KEPT = 8192
_GROUP = 400  # residuals at one level: two in each tail of a 99% interval
_ENOUGH_GROUPS = 3  # to tell high levels from the rest; else smaller, noisier ones are needed
_SMALL_GROUP, _MOST_SMALL_GROUPS = 130, 5
_BLOCK_BITS = 5  # the newest residuals, a 16th at most, wait to be grouped
_GOLDEN = (5**0.5 - 1) / 2  # any run of its multiples has evenly spread fractions
_MOST_POWERS = 4  # the degree of the highest root


class Groups:
    """Residuals at rising levels. Each answer is interpolated between those of the groups.

    The method keeps the width of 90% intervals right on the whole, so only the shape is from here.
    """

    def __init__(self, levels: Array, stds: Array, residuals: Array) -> None:
        self._levels, self._residuals = levels, residuals
        powers = np.cumprod([residuals] * _MOST_POWERS, axis=0).mean(axis=2)
        table = np.vstack([stds, powers])
        self._moments, self._listed = Curves(levels, table), (levels.tolist(), table.T.tolist())
        self._ends = 0.0, self._moments

    @classmethod
    def of(cls, kept: Array) -> Self | None:
        """From rows of a level, a deviation and a residual, if they are enough."""
        level, std, residual = kept.T.astype(float)
        count = min(len(level) // _GROUP, MOST_KNOTS)
        if 0 < count < _ENOUGH_GROUPS:
            count = min(len(level) // _SMALL_GROUP, _MOST_SMALL_GROUPS)
        if not (count and (usual := np.quantile(abs(residual), COVERAGE))):
            return None
        rows = np.argsort(level, kind="stable")[len(level) % count :].reshape(count, -1)
        levels, stds = np.median([level[rows], std[rows]], axis=2)
        return cls(levels, stds, residual[rows] * (math.sqrt(COVERED_SQUARE) / usual))

    def ends(self, level: Array, chance: float) -> Array:
        """The two ends of the central interval that holds a new residual with this chance."""
        if chance != self._ends[0]:
            shares = (1 - chance) / 2, (1 + chance) / 2
            ends = np.quantile(self._residuals, shares, axis=1, method="weibull")
            self._ends = chance, Curves(self._levels, ends)
        return self._ends[1].at(level)

    def mean_square(self, level: Array) -> Array:
        found: Array = self._moments.at(level, slice(2, 3))[0]
        return found

    def moments(self, level: Array | float, count: int) -> Any:
        """The typical deviation, and then the residuals' first `count` moments."""
        if not isinstance(level, float):
            return self._moments.at(level, slice(count + 1))
        levels, table = self._listed
        if not 0 < (above := bisect_right(levels, level)) < len(levels):
            return table[max(above - 1, 0)]
        share = (level - levels[above - 1]) / (levels[above] - levels[above - 1])
        return [a + share * (b - a) for a, b in zip(table[above - 1], table[above], strict=True)]


class Residuals:
    """An even sample of the later residuals, in predicted deviations, with the predictions.

    A level is a predicted mean. It and the deviation are in their variable's units.
    """

    def __init__(self) -> None:
        self.seen, self._taken = 0, 0
        self._ring = np.zeros((KEPT, 3), np.float32)
        self._cells: Any = self._ring.reshape(-1).data  # quicker for single numbers
        self._groups: Groups | None = None
        self._settled = 0
        self.due = 0
        """The number of the next entry to keep."""

    def add(
        self, value: Array, score: Prediction, centre: float, scale: float, batch_size: int = 1
    ) -> None:
        """Of entries that were predicted before they were learned, in the method's units.

        Within each batch of `batch_size` they were learned in no particular order.
        """
        assert score.variance is not None
        first, self.seen = self.seen, self.seen + len(value)
        while self.due < self.seen:
            step = _step(self.due)
            stop = min(self.seen, self.due + KEPT * step, 2 * KEPT * step)
            rows = _scattered(np.arange(self.due, stop, step) - first, len(value), batch_size)
            self.due += len(rows) * step
            mean, std = score.mean[rows].astype(float), np.sqrt(score.variance[rows], dtype=float)
            self._keep(centre + scale * mean, scale * std, (value[rows] - mean) / std)

    def add_one(self, value: float, score: Array, centre: float, scale: float) -> None:
        """Of the entry that is `due`. The caller counts it."""
        mean, std = score.item(0), math.sqrt(score.item(1))
        cells, place = self._cells, self._taken % KEPT * 3
        cells[place], cells[place + 1] = centre + scale * mean, scale * std
        cells[place + 2] = (value - mean) / std
        self._taken += 1
        self.due += _step(self.due)

    def start_from(self, level: Array, std: Array, residual: Array, entries: int) -> None:
        """Take those of a sample of a fit's entries."""
        self._keep(level, std, residual)
        self.seen, self.due = entries, -(-entries // _step(entries)) * _step(entries)

    def _keep(self, level: Array, std: Array, residual: Array) -> None:
        rows, place = np.array([level, std, residual], np.float32).T, self._taken % KEPT
        head, tail = rows[: KEPT - place], rows[KEPT - place :]
        self._ring[place : place + len(head)], self._ring[: len(tail)] = head, tail
        self._taken += len(level)

    def groups(self) -> Groups | None:
        """They leave out the newest few, so that a stream need not sort them anew for each row."""
        block = 1 << max(min(self._taken, KEPT - 1).bit_length() - _BLOCK_BITS, 0)
        if (settled := self._taken - self._taken % block) != self._settled:
            place = settled % KEPT
            older = self._ring[place + block : settled]
            self._groups = Groups.of(np.vstack([self._ring[:place], older]))
            self._settled = settled
        return self._groups

    def state(self) -> dict[str, Array]:
        counts = np.array([self.seen, self._taken, self.due])
        return {"residuals": self._ring[: self._taken], "residual_counts": counts}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.seen, self._taken, self.due = state["residual_counts"].tolist()
        self._ring[: self._taken], self._settled = state["residuals"], -1


def _scattered(rows: Array, count: int, batch_size: int) -> Array:
    """Over the whole of a batch that is too long to keep, since its end may be unlike the rest."""
    if min(count, batch_size) <= KEPT:
        return rows
    place = rows % batch_size
    length = np.minimum(batch_size, count - (start := rows - place))
    return np.where(length > KEPT, start + (place * _GOLDEN % 1 * length).astype(int), rows)


def _step(seen: int) -> int:
    """Between the entries that are kept, so that they span the last half of the stream."""
    return 1 << (seen // (2 * KEPT)).bit_length()
