"""How readings really fall around their predictions, at each level of prediction."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cptool.entries import Array, Prediction
from cptool.kernels.plus.noise import COVERAGE, COVERED_SQUARE

KEPT = 8192
_GROUP = 400  # residuals at one level: two in each tail of a 99% interval
_MOST_GROUPS = 20


class Residuals:
    """An even sample of the later residuals, in predicted deviations, with the predictions.

    A level is a predicted mean. It and the deviation are in their variable's units.
    The method keeps the width of the 90%
    intervals right on the whole, so only the shape is taken from here.
    """

    def __init__(self) -> None:
        self.seen, self._taken = 0, 0
        self._ring = np.zeros((KEPT, 3), np.float32)
        self._cells: Any = self._ring.reshape(-1).data  # quicker for single numbers
        self._groups: tuple[Array, Array, Array] | None = None
        self.due = 0
        """The number of the next entry to keep."""

    def add(self, value: Array, score: Prediction, centre: float, scale: float) -> None:
        """Of entries that were predicted before they were learned, in the method's units."""
        assert score.variance is not None
        first, self.seen = self.seen, self.seen + len(value)
        while self.due < self.seen:
            step = _step(self.due)
            stop = min(self.seen, self.due + KEPT * step, 2 * KEPT * step)
            rows = slice(self.due - first, stop - first, step)
            self.due += len(range(self.due, stop, step)) * step
            mean, std = score.mean[rows].astype(float), np.sqrt(score.variance[rows], dtype=float)
            self._keep(centre + scale * mean, scale * std, (value[rows] - mean) / std)

    def add_one(self, value: float, score: Array, centre: float, scale: float) -> None:
        """Of the entry that is `due`. The caller counts it."""
        mean, std = score.item(0), math.sqrt(score.item(1))
        cells, place = self._cells, self._taken % KEPT * 3
        cells[place], cells[place + 1] = centre + scale * mean, scale * std
        cells[place + 2] = (value - mean) / std
        self._taken, self._groups = self._taken + 1, None
        self.due += _step(self.due)

    def start_from(self, level: Array, std: Array, residual: Array, entries: int) -> None:
        """Take those of a sample of a fit's entries."""
        self._keep(level, std, residual)
        self.seen, self.due = entries, -(-entries // _step(entries)) * _step(entries)

    def _keep(self, level: Array, std: Array, residual: Array) -> None:
        place = self._taken % KEPT
        for column, numbers in zip(self._ring.T, (level, std, residual), strict=True):
            head, tail = numbers[: KEPT - place], numbers[KEPT - place :]
            column[place : place + len(head)], column[: len(tail)] = head, tail
        self._taken, self._groups = self._taken + len(level), None

    def _grouped(self) -> tuple[Array, Array, Array]:
        """Rising levels, each with a typical deviation and a row of residuals, if enough."""
        if self._groups is None:
            level, std, residual = self._ring[: self._taken].T.astype(float)
            count = min(len(level) // _GROUP, _MOST_GROUPS)
            usual = np.quantile(abs(residual), COVERAGE) if count else 0
            if not usual:
                return np.zeros(0), np.zeros(0), np.zeros((0, 0))
            rows = np.argsort(level, kind="stable")[len(level) % count :].reshape(count, -1)
            stretch = math.sqrt(COVERED_SQUARE) / usual
            levels, stds = np.median([level[rows], std[rows]], axis=2)
            self._groups = levels, stds, residual[rows] * stretch
        return self._groups

    def __bool__(self) -> bool:
        return bool(len(self._grouped()[0]))

    def ends(self, level: Array, chance: float) -> tuple[Array, Array]:
        """The central interval that holds a new residual with this chance."""
        levels, _, groups = self._grouped()
        ends = np.quantile(groups, [(1 - chance) / 2, (1 + chance) / 2], axis=1, method="weibull")
        return np.interp(level, levels, ends[0]), np.interp(level, levels, ends[1])

    def moment(self, level: Array, power: int) -> Array:
        levels, _, groups = self._grouped()
        found: Array = np.interp(level, levels, np.mean(groups**power, axis=1))
        return found

    def typical_std(self, level: Array) -> Array:
        found: Array = np.interp(level, *self._grouped()[:2])
        return found

    def state(self) -> dict[str, Array]:
        counts = np.array([self.seen, self._taken, self.due])
        return {"residuals": self._ring[: self._taken], "residual_counts": counts}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.seen, self._taken, self.due = state["residual_counts"].tolist()
        self._ring[: self._taken], self._groups = state["residuals"], None


def _step(seen: int) -> int:
    """Between the entries that are kept, so that they span the last half of the stream."""
    return 1 << (seen // (2 * KEPT)).bit_length()
