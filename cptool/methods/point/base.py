"""What the point estimators share: a fit from scratch, unseen nodes, and the CP prediction."""

from abc import abstractmethod

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.point.least_squares import predict_kernel
from cptool.methods.contract import State, require_finite
from cptool.methods.posterior import Gaussians, Posterior
from cptool.methods.shared.table_method import TableMethod, without_bias


class PointMethod(TableMethod):
    """A method with no variances. The average node stands in for one without entries."""

    def _initial_shared(self) -> State:
        return {"noise": np.ones(1)}

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        with np.errstate(over="ignore", invalid="ignore"):  # divergence is reported below
            self._estimate(entries, shape)
            self.shared["noise"][0] = self._fill_in_and_score(entries, entries)
        require_finite(self.shared["noise"])

    @abstractmethod
    def _estimate(self, entries: Entries, shape: tuple[int, ...]) -> None: ...

    def _start(self, shape: tuple[int, ...]) -> None:
        self._reset()
        self._grow(shape)

    def _fill_in_and_score(self, learned: Entries, scored: Entries) -> float:
        """Fill in the nodes that `learned` lacks, and return the mean squared error of `scored`."""
        for table, column in zip(self.tables, learned.index.T, strict=False):
            seen = np.bincount(column + 1, minlength=len(table.rows)) > 0
            table.rows[~seen] = table.rows[seen].mean(axis=0)
        return float(np.mean(np.square(scored.value - self._means(scored))))

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        return Prediction(self._means(cells) if len(cells) else np.empty(0), None)

    def _means(self, cells: Cells) -> Array:
        return cp_means(self.rows, cells.index)


def cp_means(factors: tuple[Array, ...], index: Array) -> Array:
    means = np.empty(len(index))
    predict_kernel(len(factors), factors[0].shape[1])(factors, index, means)
    return means


class PointCP(PointMethod, Posterior):
    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        return without_bias(self.tables[mode].take(index, slice(self.rank)))

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        self._put(mode, index, self._pad(nodes.mean[:, :-1]))

    def noise_variances(self) -> Array:
        # An exact fit has no error, but fold-in divides by the noise.
        return np.maximum(self.shared["noise"], 1e-30)
