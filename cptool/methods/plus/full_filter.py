"""What the filters over nodes with full covariances, bscp-plus and bscp-time, have in common."""

from abc import abstractmethod
from collections.abc import Callable, Mapping

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.likelihoods import CASES, GAUSSIAN
from cptool.kernels.plus.arguments import Batch, Noise
from cptool.kernels.plus.batches import shuffled_batches
from cptool.kernels.plus.noise import STRETCH
from cptool.likelihoods.scaling import Units
from cptool.memory import require_memory
from cptool.methods.contract import State, StreamingMethod
from cptool.methods.plus import tuning
from cptool.methods.plus.full_nodes import FullNodes
from cptool.methods.plus.noise_levels import NoiseLevels
from cptool.methods.posterior import Posterior
from cptool.methods.settings import Settings
from cptool.methods.shared.node_table import NodeTable


def review_after(seen: int) -> int:
    """When the priors are next reviewed. They move most, and cost least to change, early on."""
    if seen < tuning.EARLY_ENTRIES:
        return seen + int(seen * tuning.EARLY_GROWTH) + 1
    return seen + int(seen * (tuning.GROWTH if seen < tuning.LATE_ENTRIES else tuning.LATE_GROWTH))


class FullFilter(StreamingMethod, Posterior):
    """Takes batches in a shuffled order, and reviews its priors on schedule.

    While all values so far are zero it is `flat`, and learns neither factors nor noise.
    """

    uses = frozenset(
        {"rank", "seed", "noise", "batch_size", "root", "outliers", "scales", "limits"}
    )
    noises = CASES
    units = Units.STANDARDISED
    default_batch_size = 65_536
    bears_sorted_ids = True
    has_biases = True

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.has_biases = settings.biases is not False or "biases" not in self.uses
        if not self.has_biases:
            self.units = Units.NON_NEGATIVE  # a centre would be one more component
        self.factors = FullNodes(order, settings.rank, settings.seed, self.timed, self.has_biases)
        self.noise = NoiseLevels(self.likelihood.fixed_noise, variable_mode)
        self.case = CASES.index(self.likelihood.kernel)
        self.flat = not self.likelihood.link
        self.seen, self.next_review = 0, tuning.FIRST_REVIEW

    def admit(self, entries: Entries) -> tuple[int, ...]:
        shape = super().admit(entries)
        growth = sum(map(NodeTable.growth, self.factors.tables, shape))
        require_memory(growth, f"{sum(shape):,} nodes")
        return shape

    def undo_point(self, entries: Entries) -> Callable[[], None]:
        return lambda: None  # `admit` makes every refusal

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Prediction:
        self.grow(shape)
        if self.flat and entries.value.any():
            self.rescale(1, 0)
        if not self.seen:
            self._begin(entries[: self.batch_size])
        scores = np.empty((len(entries), 2), np.float32)
        time = entries.time if self.timed and entries.time is not None else np.empty(0)
        visits = shuffled_batches(len(entries), self.batch_size, self.factors.seed, self.seen, time)
        batch = Batch(
            cells=entries.index, value=entries.value, time=time, visits=visits, scores=scores
        )
        while len(visits):
            due = self.next_review - self.seen
            self._filter(batch._replace(visits=visits[:due]))
            self.seen += len(visits[:due])
            visits = visits[due:]
            if self.seen == self.next_review:
                self.next_review = review_after(self.seen)
                if not self.flat:
                    self._review()
        return Prediction(*scores.T)

    def grow(self, shape: tuple[int, ...]) -> None:
        self.factors.grow(shape)
        self.noise.grow(shape)

    def _begin(self, batch: Entries) -> None:
        if self.flat:
            self.factors.hold_factors()

    @abstractmethod
    def _filter(self, batch: Batch) -> None: ...

    @abstractmethod
    def _review(self) -> None: ...

    def _kernel_noise(self) -> Noise:
        noise = self.noise
        case, learns = (GAUSSIAN, False) if self.flat else (self.case, not noise.fixed)
        return Noise(
            levels=noise.table.rows, variable_mode=noise.variable_mode, case=case, learns=learns
        )

    def rescale(self, ratio: float, shift: float) -> None:
        self.flat = False
        if self.seen:
            self._change_units(ratio, shift)

    def _change_units(self, ratio: float, shift: float) -> None:
        self.factors.change_units(ratio, shift)
        self.noise.reset()

    def leverage(self, cells: Cells) -> Array:
        return self.noise.leverage(cells.index, np.asarray(self.predict(cells).variance))

    def noise_variances(self) -> Array:
        variances = self.noise.variances()
        return variances[1:] if len(variances) > 1 else variances

    def stretches(self) -> Array:
        return self.noise.table.rows[-len(self.noise_variances()) :, STRETCH]

    def state(self) -> State:
        return self.factors.state() | {
            "noise": self.noise.table.rows,
            "flat": np.array(self.flat),
            "schedule": np.array([self.seen, self.next_review]),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        self.factors.restore(state)
        self.noise.table.restore(state["noise"])
        self.flat = bool(state["flat"])
        self.seen, self.next_review = state["schedule"].tolist()
