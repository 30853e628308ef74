"""bscp-plus: one pass, with full covariances, biases and priors learned along the way."""

from collections.abc import Mapping
from dataclasses import replace
from operator import contains
from statistics import NormalDist

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.plus.arguments import Batch, Nodes, Noise
from cptool.kernels.plus.filter import (
    filter_kernel,
    moments_kernel,
    one_entry_kernel,
    one_mean_kernel,
)
from cptool.methods.contract import State
from cptool.methods.plus import tuning
from cptool.methods.plus.draws import Draws
from cptool.methods.plus.full_filter import FullFilter
from cptool.methods.plus.head_start import bias_variances, give_head_start
from cptool.methods.posterior import Gaussians
from cptool.methods.settings import Settings

_HELD_BACK_JITTER = 1.01 * tuning.JITTER * tuning.HELD_BACK**0.5


def _factor_shares(nodes: list[int], entries: int) -> Array:
    """Of the starting prior's variance, for modes of so many nodes."""
    thin = [count >= tuning.FEWEST_NODES and entries < tuning.THIN * count for count in nodes]
    return np.where(thin, tuning.THIN_VARIANCE, 1)


class _OneEntry:
    """The kernels' arguments for a single entry, which take longer to make than it to learn."""

    def __init__(self, order: int) -> None:
        self.cells, self.scores = np.zeros((1, order), np.int32), np.zeros((1, 2), np.float32)
        self.value, self.variance = np.zeros(1), np.zeros(1)
        self.tables: tuple[Array, ...] = ()

    def aim(self, nodes: Nodes, noise: Noise, batch_size: int) -> None:
        batch = Batch(self.cells, self.value, np.empty(0), np.zeros(1, np.int32), self.scores)
        self.tables, self.arguments, self.batch_size = (
            nodes.tables,
            (nodes, noise, batch),
            batch_size,
        )
        self.known = [range(len(rows) - 1) for rows in nodes.tables]


class BSCPPlus(FullFilter):
    """See docs/methods/bscp-plus.md for the derivation."""

    uses = FullFilter.uses | {"biases"}
    holds_back = True
    """Whether a stream that is shorter than the first review learns little but biases."""

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.pruned = False
        """Whether a fit has switched off the components that it had too little data for."""
        self.draws: Draws | None = None
        self._one = _OneEntry(order)

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Prediction:
        if not (draws := self.draws):
            return super()._learn(entries, shape)
        added = (
            draws.strength(self.seen + np.arange(len(entries))) * draws.moments(entries.index)[0]
        )
        mean, variance = super()._learn(replace(entries, value=entries.value - added), shape)
        if not draws.strength(self.seen):
            self.draws = None
        return Prediction(mean + added, variance)

    def _change_units(self, ratio: float, shift: float) -> None:
        super()._change_units(ratio, shift)
        self.draws = None

    def _begin(self, batch: Entries) -> None:
        super()._begin(batch)
        if not self.flat:
            counts = [np.bincount(column) for column in batch.index.T]
            self._suit_priors(batch, counts)
            give_head_start(self.factors, batch, counts)

    def _suit_priors(self, batch: Entries, counts: list[Array]) -> None:
        """Where the batch is too thin to correct them, start the priors narrow and at its mean."""
        factors, linked = self.factors, self.likelihood.link
        shares = _factor_shares([int(np.count_nonzero(count)) for count in counts], len(batch))
        if self.holds_back and len(batch) < tuning.FIRST_REVIEW:
            shares[:] = tuning.HELD_BACK
        if not self.has_biases or not (linked or shares.min() < 1):
            return
        ones = (batch.value.sum() + 1) / (len(batch) + 2)
        start = tuning.PROBIT_SPREAD * NormalDist().inv_cdf(ones) if linked else 0
        variances = bias_variances(batch, counts) if shares.min() < 1 else None
        for mode in range(self.order):
            mean, covariance = factors.starting_prior(mode)
            mean = np.append(mean[:-1], (start - 1) / self.order)  # the first component adds 1
            covariance *= shares[mode]
            if variances is not None:
                covariance[-1, -1] = variances[mode]
            factors.set_prior(mode, mean, covariance, tuning.JITTER * shares[mode] ** 0.5)

    def _free_factors(self) -> None:
        """Give factors that were held back the prior that a longer first batch would have."""
        factors = self.factors
        for mode, share in enumerate(_factor_shares(factors.started(), self.seen)):
            prior = factors.blocks(factors.rows[mode])[0].astype(float)
            mean, covariance = prior[0], prior[1:]
            covariance[:-1, :-1] *= share / tuning.HELD_BACK
            factors.swap_prior(mode, mean, covariance, tuning.JITTER * share**0.5)

    def _filter(self, batch: Batch) -> None:
        # Nodes explore only in the first batch. Later, in a sorted file, they would drift away
        # from the partners that they will not meet again.
        kernel = filter_kernel(self.order, self.factors.width)
        kernel(self.factors.for_kernel(), self._kernel_noise(), batch, self.seen, self.batch_size)

    def learn_one(self, index: list[int], value: float) -> Array:
        """Without the work of a batch, unless the entry needs a new node or a review is due."""
        factors, one = self.factors, self._one
        if self.flat or self.draws or not 0 < self.seen < self.next_review - 1:
            return np.array(super().learn_one(index, value))
        if one.tables is not factors.rows:  # they are replaced whenever the nodes or the noise grow
            one.aim(factors.for_kernel(), self._kernel_noise(), self.batch_size)
        if not all(map(contains, one.known, index)):
            return np.array(super().learn_one(index, value))
        one.cells[0], one.value[0] = index, value
        one_entry_kernel(self.order, factors.width)(*one.arguments, self.seen, one.batch_size)
        self.seen += 1
        return one.scores

    def predict_one(self, index: list[int]) -> float:
        if self.draws:
            return super().predict_one(index)
        factors = self.factors
        mean: float = one_mean_kernel(self.order, factors.width)(
            factors.rows, tuple(index), factors.size
        )
        return mean

    def score_one(self, index: list[int]) -> tuple[float, float]:
        if self.draws:
            return super().score_one(index)
        factors, one = self.factors, self._one
        one.cells[0] = index
        kernel = moments_kernel(self.order, factors.width)
        kernel(factors.rows, one.cells, factors.size, one.value, one.variance)
        return one.value.item(), self.noise.variance_of_one(index, one.variance.item())

    def _review(self) -> None:
        if self.pruned:
            self._reopen()
        elif self.seen == tuning.FIRST_REVIEW and self.factors.jitter.max() < _HELD_BACK_JITTER:
            self._free_factors()
        variances = self.noise.variances()
        for mode, nodes in enumerate(self.factors.started()):
            # Nodes with next to no evidence would only hand their prior back, and many are slow to.
            needed = 1 if nodes < tuning.MANY_NODES else tuning.ENTRIES_PER_NODE_OF_MANY
            if nodes >= tuning.FEWEST_NODES and self.seen >= nodes * needed:
                self.factors.relearn_prior(mode, min(variances.sum() / len(variances), 1.0))

    def _reopen(self) -> None:
        """The stream has outgrown the fit: what that had too little data for gets a new chance."""
        factors = self.factors
        unused = factors.strengths() < tuning.NEGLIGIBLE * self.noise.variances().min()
        factors.restart_components(np.flatnonzero(unused))
        for mode in range(self.order):
            factors.swap_prior(
                mode, *factors.starting_prior(mode), factors.jitter[mode, : factors.rank]
            )
        self.noise.reset()
        self.pruned = False

    def moments(self, index: Array, variance: bool) -> tuple[Array, Array]:
        """As `FullNodes.moments`, with what the draws add."""
        means, variances = self.factors.moments(self.factors.rows, index, variance)
        if self.draws:
            added, spread = self.draws.strength(self.seen) * self.draws.moments(index)
            means += added
            variances = np.maximum(variances, spread[: len(variances)])
        return means, variances

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        return self.noise.prediction(cells.index, *self.moments(cells.index, variance))

    @property
    def sampled(self) -> bool:
        return self.draws is not None

    def points(self, mode: int, index: Array) -> tuple[Array, Array]:
        assert self.draws
        points, weights = self.draws.points(mode, index)
        return points, weights * self.draws.strength(self.seen)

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
        if self.draws:
            self.draws.forget(mode, index)

    def forget(self, mode: int, index: Array) -> None:
        super().forget(mode, index)
        if mode == self.variable_mode:
            self.noise.table.forget(index)

    def state(self) -> State:
        draws = self.draws.state() if self.draws else {}
        return super().state() | {"pruned": np.array(self.pruned)} | draws

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        self.pruned = bool(state["pruned"])
        self.draws = Draws.restored(state, self.order, self.factors.size)
