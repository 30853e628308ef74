"""What the filters over nodes with full covariances, bscp-plus and bscp-time, have in common."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.plus.batches import shuffled_batches
from cptool.kernels.plus.noise import FIXED
from cptool.methods.contract import State, StreamingMethod
from cptool.methods.plus.full_nodes import FullNodes
from cptool.methods.plus.noise_levels import NoiseLevels
from cptool.methods.posterior import Scaling
from cptool.methods.probit import probability
from cptool.methods.settings import NOISES, Settings
from cptool.methods.value_scale import ValueScale

_FIRST_REVIEW = 500
_LEAST_RATIO = 1e-6


def review_after(seen: int) -> int:
    """When the priors are next reviewed. They move most, and cost least to change, early on."""
    if seen < 30_000:
        return seen * 3 // 2 + 1
    return seen * (2 if seen < 200_000 else 3)


class FullFilter(StreamingMethod):
    """Takes batches in a shuffled order, keeps their units fit, and reviews priors on schedule."""

    uses = frozenset({"rank", "seed", "noise", "batch_size"})
    noises = NOISES
    default_batch_size = 65_536

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.factors = FullNodes(order, settings.rank, settings.seed, clock=self.timed)
        self.noise = NoiseLevels(settings.noise, variable_mode)
        self.scale = ValueScale(settings.noise)
        self.seen, self.next_review = 0, _FIRST_REVIEW

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Array:
        self._grow(shape)
        means = np.empty(len(entries))
        time = entries.time if self.timed and entries.time is not None else np.empty(0)
        visits = shuffled_batches(len(entries), self.batch_size, self.factors.seed, self.seen, time)
        done = 0
        while done < len(entries):
            misfit = done + self.scale.survey(entries.value[done:], self.batch_size)
            if not self.timed:
                self.scale.refuse_if_sorted(self.batch_size)
            self._visit(entries, visits[done:misfit], means)
            done = misfit + self.batch_size
            if misfit < len(entries):
                self._revise_units(entries.value[misfit:done])
                self._visit(entries, visits[misfit:done], means)
        return probability(means, np.zeros(1)).mean if self.noise.binary else means

    def _grow(self, shape: tuple[int, ...]) -> None:
        self.factors.grow(shape)
        self.noise.grow(shape)

    def _visit(self, entries: Entries, visits: Array, means: Array) -> None:
        if len(visits) and not self.seen:
            self._begin(entries[: self.batch_size])
        while len(visits):
            due = self.next_review - self.seen
            self._filter(entries, visits[:due], means)
            self.seen += len(visits[:due])
            visits = visits[due:]
            if self.seen == self.next_review:
                self.next_review = review_after(self.seen)
                if not self.scale.flat:
                    self._review()

    def _begin(self, batch: Entries) -> None:
        if self.scale.flat:
            self.factors.hold_factors()

    @abstractmethod
    def _filter(self, entries: Entries, visits: Array, means: Array) -> None: ...

    @abstractmethod
    def _review(self) -> None: ...

    def _kernel_numbers(self) -> tuple[float, ...]:
        """The last arguments of a filter's kernel."""
        kind = FIXED if self.scale.flat else self.noise.kind
        return (
            self.factors.size,
            self.factors.seed,
            kind,
            self.noise.variable_mode,
            *self.scale.units(),
        )

    def _revise_units(self, batch: Array) -> None:
        was_flat, (old_centre, old_scale) = self.scale.flat, self.scale.units()
        self.scale.revise(batch)
        centre, scale = self.scale.units()
        if self.seen and not self.noise.binary:
            ratio = 1.0 if was_flat else max(old_scale / scale, _LEAST_RATIO)
            self._change_units(ratio, (old_centre - centre) / scale)

    def _change_units(self, ratio: float, shift: float) -> None:
        self.factors.change_units(ratio, shift)
        self.noise.reset()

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
        self.scale.restore(state["scale"])
        self.seen, self.next_review = state["schedule"].tolist()
