"""The learned noise of bscp-plus and its relatives: one level, or one for each variable."""

import numpy as np

from cptool.entries import Array, Prediction
from cptool.kernels.plus.noise import (
    COUNT,
    COVERAGE,
    COVERED_SQUARE,
    LEVEL_LENGTH,
    MISFIT,
    SCORED,
    SETTLED,
    STRETCH,
)
from cptool.kernels.plus.tuning import LEAST_NOISE, LEAST_STRETCH
from cptool.methods.plus import tuning
from cptool.methods.shared.node_table import NodeTable


def pooled_means(counts: Array, sums: Array, strength: float) -> Array:
    """Each group's mean, after `strength` more entries at the mean of all."""
    return (sums + strength * sums.sum() / counts.sum()) / (counts + strength)


class NoiseLevels:
    """Learned, unless the variance is `fixed`. See `kernels.plus.noise` for a level's row."""

    def __init__(self, fixed: float | None, variable_mode: int | None) -> None:
        self.fixed = fixed
        self.variable_mode = -1 if variable_mode is None else variable_mode
        self.table = NodeTable(LEVEL_LENGTH, np.float64)
        self.reset()

    def reset(self) -> None:
        self._start(0, self.fixed or tuning.STARTING_NOISE)

    def _start(self, first_row: int, noise: float, stretch: float = 1) -> None:
        count = tuning.STARTING_NOISE_ENTRIES
        self.table.rows[first_row:] = (count, count * noise, noise, stretch, 0)

    def grow(self, shape: tuple[int, ...]) -> None:
        """A new variable starts from the level of row 0."""
        if self.variable_mode >= 0 and (new := self.table.grow(shape[self.variable_mode])):
            self._start(new.start + 1, *self.table.rows[0, [SETTLED, STRETCH]])

    def variances(self) -> Array:
        """One for each row of the table."""
        return self.table.rows[:, SETTLED]

    def rows_of(self, index: Array) -> Array | int:
        if self.variable_mode < 0:
            return 0
        variable = index[:, self.variable_mode]
        return np.where((variable >= 0) & (variable < len(self.table)), variable + 1, 0)

    def estimate(self, counts: Array, misfits: Array) -> None:
        """Set each level to its entries' mean misfit, as one sweep over them found it."""
        if not self.fixed:
            rows, pooling = self.table.rows, tuning.VARIABLE_POOLING
            rows[:, COUNT] = np.minimum(counts + pooling, tuning.NOISE_ENTRIES_AFTER_FIT)
            self.settle(pooled_means(counts, misfits, pooling) + LEAST_NOISE)

    def settle(self, variances: Array) -> None:
        rows = self.table.rows
        rows[:, SETTLED], rows[:, MISFIT] = variances, rows[:, COUNT] * variances

    def calibrate(self, levels: Array, error: Array, variance: Array) -> None:
        """Make intervals cover, from fitted entries: each is scored as if it had been left out."""
        noise = self.variances()[levels]
        left_out = np.maximum(noise - variance, tuning.LEAST_LEFT_OUT_NOISE * noise)
        squared_scores = np.square(error) / left_out
        for level, row in enumerate(() if self.fixed else self.table.rows):
            own = squared_scores[levels == level]
            enough = len(own) >= tuning.FEWEST_TO_CALIBRATE
            stretch = np.quantile(own, COVERAGE) / COVERED_SQUARE if enough else 1
            row[STRETCH], row[SCORED] = max(stretch, LEAST_STRETCH), len(own)

    def cover(self, index: Array, squared_scores: Array) -> None:
        """Make intervals cover, from unseen entries' squared errors over their variances."""
        levels, stretches = self.rows_of(index), self.table.rows[:, STRETCH]
        for level in range(len(stretches)):
            own = squared_scores[np.broadcast_to(levels == level, len(index))]
            own = own if len(own) >= tuning.FEWEST_TO_CALIBRATE else squared_scores
            stretch = stretches[level] * np.quantile(own, COVERAGE) / COVERED_SQUARE
            stretches[level] = max(stretch, LEAST_STRETCH)

    def leverage(self, index: Array, variance: Array) -> Array:
        """The variance of f over that of the noise, from that of a `prediction`."""
        rows = self.table.rows[self.rows_of(index)]
        share: Array = variance / (rows[..., STRETCH] * rows[..., SETTLED]) - 1
        return share.clip(0, 0.9)

    def prediction(self, index: Array, mean: Array, variance: Array) -> Prediction:
        """From the moments of f, which it overwrites, to those of the score."""
        if len(variance) < len(mean):
            return Prediction(mean, None)
        rows = self.rows_of(index)
        variance += self.variances()[rows]
        variance *= self.table.rows[rows, STRETCH]
        return Prediction(mean, variance)

    def variance_of_one(self, index: list[int], variance: float) -> float:
        """As `prediction`, for one cell."""
        own = 0 if self.variable_mode < 0 else index[self.variable_mode] + 1
        level: list[float] = self.table.rows[own if own <= len(self.table) else 0].tolist()
        return (variance + level[SETTLED]) * level[STRETCH]
