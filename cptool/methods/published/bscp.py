"""BS-CP1 and BS-CP2 (Liu et al., PLoS ONE 19(12): e0312723, 2024). See docs/methods/bscp.md."""

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import Breakdown
from cptool.kernels.published.bscp import learn_kernel, predict_kernel
from cptool.memory import require_memory
from cptool.methods.contract import State, StreamingMethod
from cptool.methods.posterior import Gaussians, Posterior
from cptool.methods.shared.table_method import (
    TableMethod,
    factor_covariance,
    require_finite,
    without_bias,
)

BATCH_SWEEPS = 20


class BSCP1(TableMethod, StreamingMethod, Posterior):
    """Assumed density filtering of a CP model, with the noise variance fixed at 1."""

    uses = frozenset({"rank", "seed", "batch_size", "sweeps"})
    dtype = np.float32

    def _initial_shared(self) -> State:
        return {"noise": np.ones(3)}

    def _row(self, mean: Array, variance: float) -> Array:
        return self._pad(np.stack([mean, np.full(self.rank, variance)])).ravel()

    @property
    def _lanes(self) -> int:
        """The length of the vector that holds the quadrature nodes, of which BS-CP1 has none."""
        return 0

    @property
    def noise_variance(self) -> float:
        shape, rate, _ = self.shared["noise"]
        return float(rate / shape)

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Prediction:
        self._grow(shape)
        batched = self.batch_size > 1
        scores = np.empty((len(entries), 2), np.float32)
        learn_kernel(self.order, self.width, self._lanes, batched)(
            self.rows,
            (entries.index, entries.value),
            scores,
            self.shared["noise"],
            self.settings.nodes,
            self.settings.quadrature == "tabulated",
            self._room_for_sites(min(self.batch_size, len(entries))),
        )
        self._check_noise()
        self._require_tracking(entries, scores)
        return Prediction(*scores.T)

    def _room_for_sites(self, count: int) -> tuple[Array, Array, int]:
        """A site is what one entry of a batch adds to its nodes and to the noise."""
        length = 2 * self.order * self.width
        if count > 1:
            require_memory(4 * count * length, f"a batch of {count:,} entries")
        sweeps = self.settings.sweeps or BATCH_SWEEPS
        return np.empty((count, length), np.float32), np.empty((count, 2)), sweeps

    def _check_noise(self) -> None:
        require_finite(self.shared["noise"])

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        means, variances = np.empty(len(cells)), np.empty(len(cells))
        predict_kernel(self.order, self.width)(self.rows, cells.index, means, variances)
        variances += self.noise_variance
        return Prediction(means, variances if variance else None)

    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        rows = self.tables[mode].take(index).reshape(len(index), 2, self.width)[..., : self.rank]
        diagonal = rows[:, 1, :, None] * np.eye(self.rank) if covariance else None
        return without_bias(rows[:, 0], diagonal)

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        # The closest factorised Gaussian keeps the precisions. Marginal variances would forget
        # that the coordinates' errors cancel, and inflate every interval.
        precision = np.linalg.inv(factor_covariance(nodes, counts)).diagonal(axis1=1, axis2=2)
        self._put(mode, index, np.hstack([self._pad(nodes.mean[:, :-1]), self._pad(1 / precision)]))

    def noise_variances(self) -> Array:
        return np.array([self.noise_variance])


class BSCP2(BSCP1):
    """BS-CP1 with a Gamma noise precision, which Gauss-Laguerre quadrature integrates out."""

    uses = BSCP1.uses | {"nodes", "quadrature", "noise_prior"}

    def _initial_shared(self) -> State:
        # The tabulated rule is the generalised one for a shape of 1, never renewed.
        prior, tabulated = self.settings.noise_prior, self.settings.quadrature == "tabulated"
        return {"noise": np.array([prior, prior, 1 if tabulated else prior], float)}

    @property
    def _lanes(self) -> int:
        return 8 if self.settings.nodes <= 8 else 16

    def _check_noise(self) -> None:
        if self.settings.quadrature == "tabulated" and np.isnan(self.noise_variance):
            raise Breakdown(
                "the tabulated rule broke down: the variance of the noise precision collapsed; "
                "use --quadrature generalised"
            )
        super()._check_noise()
