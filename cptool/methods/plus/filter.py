"""bscp-plus: one pass, with full covariances, biases and priors learned along the way."""

from collections.abc import Mapping

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.plus.filter import filter_kernel, one_mean_kernel
from cptool.methods.contract import State
from cptool.methods.plus.full_filter import FullFilter
from cptool.methods.plus.head_start import give_head_start
from cptool.methods.posterior import Gaussians
from cptool.methods.settings import Settings

_MANY_NODES = 20_000
_NEGLIGIBLE = 1e-3
_FIRST_ROW = np.zeros(1, np.int32)


class BSCPPlus(FullFilter):
    """See docs/bscp-plus.md for the derivation."""

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.pruned = False
        """Whether a fit has switched off the components that it had too little data for."""
        self._one = Entries(index=np.zeros((1, order)), value=np.zeros(1))
        self._one_score = np.empty((1, 2), np.float32)

    def _begin(self, batch: Entries) -> None:
        super()._begin(batch)
        if not self.flat:
            give_head_start(self.factors, batch)

    def _filter(self, entries: Entries, visits: Array, scores: Array) -> None:
        # Nodes explore only in the first batch. Later, in a sorted file, they would drift away
        # from the partners that they will not meet again.
        explore_until = self.batch_size
        factors = self.factors
        filter_kernel(factors.order, factors.width)(
            *(factors.rows, factors.jitter, self.noise.table.rows, entries.index, entries.value),
            *(visits, scores, self.seen, explore_until, *self._kernel_numbers()),
        )

    def learn_one(self, index: list[int], value: float) -> None:
        """Without the work of a batch, unless the entry needs a new node or a review is due."""
        known = all(
            0 <= j < len(rows) - 1 for j, rows in zip(index, self.factors.rows, strict=True)
        )
        if self.flat or not (known and 0 < self.seen < self.next_review - 1):
            super().learn_one(index, value)
            return
        one = self._one
        one.index[0], one.value[0] = index, value
        self._filter(one, _FIRST_ROW, self._one_score)
        self.seen += 1

    def predict_one(self, index: list[int]) -> float:
        factors = self.factors
        mean: float = one_mean_kernel(self.order, factors.width)(
            factors.rows, tuple(index), factors.size
        )
        return mean

    def _review(self) -> None:
        if self.pruned:
            self._reopen()
        for mode, nodes in enumerate(self.factors.started()):
            # Nodes with next to no evidence would only hand their prior back, and many are slow to.
            if self.seen >= nodes * (1 if nodes < _MANY_NODES else 4):
                self.factors.relearn_prior(mode, min(self.noise.variances().mean(), 1.0))

    def _reopen(self) -> None:
        """The stream has outgrown the fit: what that had too little data for gets a new chance."""
        factors = self.factors
        unused = factors.strengths() < _NEGLIGIBLE * self.noise.variances().min()
        factors.restart_components(np.flatnonzero(unused))
        for mode in range(self.order):
            factors.swap_prior(
                mode, *factors.starting_prior(mode), factors.jitter[mode, : factors.rank]
            )
        self.noise.reset()
        self.pruned = False

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        moments = self.factors.moments(self.factors.rows, cells.index, variance)
        return self.noise.prediction(cells.index, *moments)

    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        return self.factors.gaussians(mode, index, covariance)

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        size = int(index.max(initial=-1)) + 1
        self.grow(tuple(size * (k == mode) for k in range(self.order)))
        blocks = self.factors.blocks(self.factors.rows[mode])
        blocks[index + 1, 0] = nodes.mean
        blocks[index + 1, 1:] = blocks[0, 1:] if nodes.covariance is None else nodes.covariance

    def state(self) -> State:
        return super().state() | {"pruned": np.array(self.pruned)}

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        self.pruned = bool(state["pruned"])
