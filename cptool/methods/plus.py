"""bscp-plus: one pass, with full covariances, biases and priors learned along the way."""

from collections.abc import Mapping

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.batches import shuffled_batches
from cptool.kernels.noise import FIXED
from cptool.kernels.plus import filter_kernel
from cptool.methods.contract import State, StreamingMethod
from cptool.methods.factors import Factored, Gaussians, Scaling
from cptool.methods.full_nodes import FullNodes
from cptool.methods.head_start import give_head_start
from cptool.methods.noise_levels import NoiseLevels
from cptool.methods.probit import probability
from cptool.methods.settings import NOISES, Settings
from cptool.methods.value_scale import ValueScale

FIRST_REVIEW = 500
REVIEW_GROWTH = 1.5
_LEAST_RATIO = 1e-6


class BSCPPlus(StreamingMethod, Factored):
    """See docs/bscp-plus.md for the derivation."""

    uses = frozenset({"rank", "seed", "noise", "batch_size"})
    noises = NOISES
    default_batch_size = 65_536
    has_biases = True

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.factors = FullNodes(order, settings.rank, settings.seed)
        self.noise = NoiseLevels(settings.noise, variable_mode)
        self.scale = ValueScale(settings.noise)
        self.seen, self.next_review = 0, FIRST_REVIEW

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Array:
        self.factors.grow(shape)
        self.noise.grow(shape)
        means = np.empty(len(entries))
        visits = shuffled_batches(len(entries), self.batch_size, self.settings.seed, self.seen)
        done = 0
        while done < len(entries):
            misfit = done + self.scale.survey(entries.value[done:], self.batch_size)
            self.scale.refuse_if_sorted(self.batch_size)
            self._visit(entries, visits[done:misfit], means)
            done = misfit + self.batch_size
            if misfit < len(entries):
                self._revise_units(entries.value[misfit:done])
                self._visit(entries, visits[misfit:done], means)
        return probability(means, np.zeros(1)).mean if self.noise.binary else means

    def _visit(self, entries: Entries, visits: Array, means: Array) -> None:
        if len(visits) and not self.seen:
            self._begin(entries[: self.batch_size])
        while len(visits):
            due = self.next_review - self.seen
            self._filter(entries, visits[:due], means)
            self.seen += len(visits[:due])
            visits = visits[due:]
            if self.seen == self.next_review:
                self.next_review = int(self.seen * REVIEW_GROWTH)
                if not self.scale.flat:
                    self._review()

    def _begin(self, batch: Entries) -> None:
        if self.scale.flat:
            self.factors.hold_factors()
        elif self.order > 1:
            give_head_start(self.factors, batch)

    def _filter(self, entries: Entries, visits: Array, means: Array) -> None:
        factors, noise = self.factors, self.noise
        filter_kernel(factors.order, factors.width)(
            *(factors.arrays(), factors.jitter, noise.table.rows),
            *(entries.index, entries.value, visits, means),
            *(
                factors.size,
                factors.seed,
                self._noise_kind(),
                noise.variable_mode,
                *self.scale.units(),
            ),
        )

    def _noise_kind(self) -> int:
        return FIXED if self.scale.flat else self.noise.kind

    def _review(self) -> None:
        for mode, nodes in enumerate(self.factors.started()):
            # Nodes with next to no evidence would only hand their prior back.
            if self.seen >= nodes:
                self.factors.relearn_prior(mode, min(self.noise.variances().mean(), 1.0))

    def _revise_units(self, batch: Array) -> None:
        was_flat, (old_centre, old_scale) = self.scale.flat, self.scale.units()
        self.scale.revise(batch)
        centre, scale = self.scale.units()
        if self.seen and not self.noise.binary:
            ratio = 1.0 if was_flat else max(old_scale / scale, _LEAST_RATIO)
            self.factors.change_units(ratio, (old_centre - centre) / scale)
            self.noise.reset()

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        modes = self.factors.arrays()
        moments = self.factors.moments(modes, cells.index, variance or self.noise.binary)
        return self.noise.prediction(cells.index, *moments, *self.scale.units())

    def nodes(self, mode: int, index: Array, covariance: bool = True) -> Gaussians:
        return self.factors.gaussians(mode, index, covariance)

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        table = self.factors.tables[mode]
        table.grow(int(index.max(initial=-1)) + 1)
        blocks = self.factors.blocks(table.rows)
        blocks[index + 1, 0] = nodes.mean
        blocks[index + 1, 1:] = blocks[0, 1:] if nodes.covariance is None else nodes.covariance

    def scaling(self) -> Scaling:
        variances = self.noise.variances()
        return Scaling(*self.scale.units(), variances[1:] if len(variances) > 1 else variances)

    def state(self) -> State:
        return self.factors.state() | {
            "noise": self.noise.table.rows,
            "scale": self.scale.ledger,
            "schedule": np.array([self.seen, self.next_review]),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        self.factors.restore(state)
        self.noise.table.restore(state["noise"])
        self.scale.ledger[:] = state["scale"]
        self.seen, self.next_review = state["schedule"].tolist()
