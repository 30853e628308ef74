"""A mean and one bias per node: the model that a decomposition has to beat."""

import numpy as np

from cptool.entries import Array, Cells, Entries
from cptool.methods.contract import State
from cptool.methods.point.alternating import Alternating, Sweep
from cptool.methods.point.base import PointCP
from cptool.methods.posterior import Gaussians


class Biases(Alternating, PointCP):
    """Ridge regression on the ids. It has no factors: a `Posterior` node is its bias alone."""

    uses = frozenset({"seed", "ridge", "sweeps"})
    has_biases = True
    tolerance = 1e-5

    def _initial_shared(self) -> State:
        return super()._initial_shared() | {"centre": np.zeros(1)}

    def _start(self, shape: tuple[int, ...]) -> None:
        super()._start(shape)
        for rows in self.rows:
            rows[:] = 0

    def _converge(self, sweep: Sweep, entries: Entries, ridge: float) -> None:
        self.shared["centre"][0] = entries.value.mean()
        super()._converge(sweep, entries, ridge)

    def _sweeper(self, entries: Entries, shape: tuple[int, ...]) -> Sweep:
        centred = entries.value - entries.value.mean()
        columns = entries.index.T.astype(np.intp, order="C") + 1
        counts = [np.bincount(c, minlength=n + 1) for c, n in zip(columns, shape, strict=True)]

        def sweep(ridge: float) -> float:
            biases = [rows[:, 0] for rows in self.rows]
            residual = centred - sum(b.take(c) for b, c in zip(biases, columns, strict=True))
            for bias, column, count in zip(biases, columns, counts, strict=True):
                sums = np.bincount(column, residual, len(bias)) + count * bias
                step = sums / np.maximum(count + ridge, 1e-300) - bias
                bias += step
                residual -= step.take(column)
            return float(residual @ residual)

        return sweep

    def _means(self, cells: Cells) -> Array:
        means = np.full(len(cells), self.offset)
        for table, column in zip(self.tables, cells.index.T, strict=True):
            means += table.take(column, slice(1))[:, 0]
        return means

    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        return Gaussians(self.tables[mode].take(index, slice(1)), None)

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        self._put(mode, index, self._pad(nodes.mean[:, -1:]))

    @property
    def offset(self) -> float:
        return float(self.shared["centre"][0])
