"""bscp-plus: one pass, with full covariances, biases and priors learned along the way."""

import math

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.plus.filter import filter_kernel, one_mean_kernel
from cptool.methods.plus.full_filter import FullFilter
from cptool.methods.plus.head_start import give_head_start
from cptool.methods.posterior import Factored, Gaussians
from cptool.methods.settings import Settings

_MANY_NODES = 20_000
_FIRST_ROW = np.zeros(1, np.int32)


class BSCPPlus(FullFilter, Factored):
    """See docs/bscp-plus.md for the derivation."""

    has_biases = True

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self._one = Entries(index=np.zeros((1, order)), value=np.zeros(1))

    def _begin(self, batch: Entries) -> None:
        super()._begin(batch)
        if not self.scale.flat:
            give_head_start(self.factors, batch)

    def _filter(self, entries: Entries, visits: Array, means: Array) -> None:
        # Nodes explore only in the first batch. Later, in a sorted file, they would drift away
        # from the partners that they will not meet again.
        explore_until = self.batch_size
        factors = self.factors
        filter_kernel(factors.order, factors.width)(
            *(factors.rows, factors.jitter, self.noise.table.rows, entries.index, entries.value),
            *(visits, means, self.seen, explore_until, *self._kernel_numbers()),
        )

    def learn_one(self, index: list[int], value: float) -> None:
        """Without the work of a batch, unless the entry needs a new node or a review is due."""
        usual = value in (0, 1) if self.noise.binary else -math.inf < value < math.inf
        known = all(
            0 <= j < len(rows) - 1 for j, rows in zip(index, self.factors.rows, strict=True)
        )
        if not (usual and known and 0 < self.seen < self.next_review - 1):
            super().learn_one(index, value)
            return
        one = self._one
        one.index[0], one.value[0] = index, value
        if not self.scale.survey(one.value, 1):
            self._revise_units(one.value)
        self._filter(one, _FIRST_ROW, np.empty(1))
        self.seen += 1

    def predict_one(self, index: list[int]) -> float:
        if self.noise.binary or len(index) != self.order:
            return super().predict_one(index)
        factors = self.factors
        mean: float = one_mean_kernel(self.order, factors.width)(
            factors.rows, tuple(index), factors.size
        )
        return self.scale.centre + self.scale.scale * mean

    def _review(self) -> None:
        for mode, nodes in enumerate(self.factors.started()):
            # Nodes with next to no evidence would only hand their prior back, and many are slow to.
            if self.seen >= nodes * (1 if nodes < _MANY_NODES else 4):
                self.factors.relearn_prior(mode, min(self.noise.variances().mean(), 1.0))

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        modes = self.factors.rows
        moments = self.factors.moments(modes, cells.index, variance or self.noise.binary)
        return self.noise.prediction(cells.index, *moments, *self.scale.units())

    def nodes(self, mode: int, index: Array, covariance: bool = True) -> Gaussians:
        return self.factors.gaussians(mode, index, covariance)

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        size = int(index.max(initial=-1)) + 1
        self._grow(tuple(size * (k == mode) for k in range(self.order)))
        blocks = self.factors.blocks(self.factors.rows[mode])
        blocks[index + 1, 0] = nodes.mean
        blocks[index + 1, 1:] = blocks[0, 1:] if nodes.covariance is None else nodes.covariance
