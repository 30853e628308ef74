"""POST (Du et al., "Probabilistic streaming tensor decomposition", ICDM 2018)."""

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.published.post import learn_kernel, noise_variance, predict_kernel
from cptool.methods.contract import State, require_finite
from cptool.methods.posterior import Gaussians, Posterior
from cptool.methods.published.conjugate import Conjugate
from cptool.methods.shared.grouping import by_node
from cptool.methods.shared.node_table import aligned_zeros
from cptool.methods.shared.table_method import factor_covariance, without_bias

BATCH_SWEEPS = 500


class POST(Conjugate, Posterior):
    """Streaming variational Bayes for CP, with Gaussian or probit noise."""

    uses = frozenset({"rank", "seed", "noise", "batch_size", "sweeps"})
    noises = ("gaussian", "binary")
    default_batch_size = 512

    @property
    def _binary(self) -> bool:
        return self.likelihood.kernel == "binary"

    def _initial_shared(self) -> State:
        return {"noise": np.ones(2)} if self._binary else super()._initial_shared()

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Prediction:
        self._grow(shape)
        batch_size = min(self.batch_size, len(entries))
        members = np.stack([by_node(column, batch_size) for column in entries.index.T])
        touched = sum(min(size, batch_size) for size in shape)
        targets = 2 * entries.value - 1 if self._binary else entries.value
        moments = np.empty((2, len(entries)))
        learn_kernel(self.order, self.width)(
            self.rows,
            (entries.index, targets, members, batch_size),
            moments,
            self.shared["noise"],
            aligned_zeros(touched, len(self._new_row), self.dtype),
            (self.rank, self.settings.sweeps or BATCH_SWEEPS, self._binary),
        )
        require_finite(moments, self.shared["noise"])
        return Prediction(*moments)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        moments = np.empty((1 + variance, len(cells)))
        predict_kernel(self.order, self.width)(self.rows, cells.index, self.rank, moments)
        return Prediction(moments[0], moments[1] + self.noise_variances() if variance else None)

    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        lines = self.rank + 1 if covariance else 1
        rows = self.tables[mode].take(index, slice(lines * self.width))
        rows = rows.reshape(len(index), lines, self.width)[..., : self.rank]
        return without_bias(rows[:, 0], rows[:, 1:] if covariance else None)

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        rows = np.concatenate([nodes.mean[:, None, :-1], factor_covariance(nodes, counts)], axis=1)
        self._put(mode, index, self._pad(rows).reshape(len(index), len(self._new_row)))

    def noise_variances(self) -> Array:
        return np.array([noise_variance(self.shared["noise"])])
