"""POST (Du et al., "Probabilistic streaming tensor decomposition", ICDM 2018)."""

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.published.post import learn_kernel, predict_kernel
from cptool.methods.contract import State
from cptool.methods.posterior import Factored, Gaussians, Scaling
from cptool.methods.probit import probability
from cptool.methods.published.conjugate import Conjugate
from cptool.methods.shared.grouping import by_node
from cptool.methods.shared.node_table import aligned_zeros
from cptool.methods.shared.table_method import factor_covariance, require_finite, without_bias

BATCH_SWEEPS = 500


class POST(Conjugate, Factored):
    """Streaming variational Bayes for CP, with Gaussian or probit noise."""

    uses = frozenset({"rank", "seed", "noise", "batch_size", "sweeps"})
    noises = ("gaussian", "binary")
    default_batch_size = 512

    @property
    def _binary(self) -> bool:
        return self.settings.noise == "binary"

    def _initial_shared(self) -> State:
        return {"noise": np.ones(2)} if self._binary else super()._initial_shared()

    @property
    def noise_variance(self) -> float:
        """The mean of 1 / tau, or 1 over the mean of tau until the former exists."""
        shape, rate = self.shared["noise"]
        return float(rate / (shape - 1 if shape > 1.25 else shape))

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Array:
        self._grow(shape)
        batch_size = min(self.batch_size, len(entries))
        members = np.stack([by_node(column, batch_size) for column in entries.index.T])
        touched = sum(min(size, batch_size) for size in shape)
        targets = 2 * entries.value - 1 if self._binary else entries.value
        moments = np.empty((1 + self._binary, len(entries)))
        learn_kernel(self.order, self.width)(
            self.rows,
            (entries.index, targets, members, batch_size),
            moments,
            self.shared["noise"],
            aligned_zeros(touched, len(self._new_row), self.dtype),
            (self.rank, self.settings.sweeps or BATCH_SWEEPS, self._binary),
        )
        require_finite(moments, self.shared["noise"])
        return probability(*moments).mean if self._binary else moments[0]

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        moments = np.empty((2 if variance or self._binary else 1, len(cells)))
        predict_kernel(self.order, self.width)(self.rows, cells.index, self.rank, moments)
        if self._binary:
            return probability(*moments)
        return Prediction(moments[0], moments[1] + self.noise_variance if variance else None)

    def nodes(self, mode: int, index: Array, covariance: bool = True) -> Gaussians:
        lines = self.rank + 1 if covariance else 1
        rows = self.tables[mode].take(index, slice(lines * self.width))
        rows = rows.reshape(len(index), lines, self.width)[..., : self.rank]
        return without_bias(rows[:, 0], rows[:, 1:] if covariance else None)

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        rows = np.concatenate([nodes.mean[:, None, :-1], factor_covariance(nodes, counts)], axis=1)
        self._put(mode, index, self._pad(rows).reshape(len(index), len(self._new_row)))

    def scaling(self) -> Scaling:
        return Scaling(0.0, 1.0, np.array([self.noise_variance]))
