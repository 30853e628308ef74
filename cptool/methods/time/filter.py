"""bscp-time as a filter: one pass in time order, keeping only the present state of each node."""

from collections.abc import Mapping, Sequence

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import CptoolError
from cptool.kernels.time import tracking
from cptool.kernels.time.filter import LATE, NOW, time_filter_kernel
from cptool.kernels.time.motion import RATE, VARIANCE
from cptool.methods.contract import State
from cptool.methods.plus.full_filter import FullFilter
from cptool.methods.posterior import Gaussians
from cptool.methods.probit import probability
from cptool.methods.settings import Settings
from cptool.methods.shared.node_table import NodeTable, aligned_zeros

STARTING_RATE = 0.1
# Of factors and of biases. What all entries share at a time starts out as a shift.
NODE_VARIANCES, CLOCK_VARIANCES = (0.1, 0.05), (0.003, 0.5)
_FEWEST_TO_JUDGE_ORDER = 20
_CELLS_AT_ONCE = 2048


class BSCPTime(FullFilter):
    """The last mode of `factors` is the clock. See docs/time.md for the derivation."""

    timed = True

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        factors = self.factors
        self.anchors = [NodeTable(table.rows.shape[1]) for table in factors.tables]
        self.tracks = [
            NodeTable(tracking.VECTORS + tracking.TRACK_VECTORS * factors.width, np.float64)
            for _ in self.anchors
        ]
        self.dynamics = np.zeros((factors.order, tracking.DYNAMICS_ROWS, factors.width))
        self.dynamics[:, RATE] = STARTING_RATE
        is_bias = np.arange(factors.width) == factors.rank
        self.dynamics[:-1, VARIANCE] = np.take(NODE_VARIANCES, is_bias)
        self.dynamics[-1, VARIANCE] = np.take(CLOCK_VARIANCES, is_bias)
        self.dynamics[:, tracking.COUNTERS, tracking.UNIT] = 1
        self.present = np.array([-np.inf, 0])
        self._ask(Cells(index=np.empty((0, order)), time=np.empty(0)))

    @property
    def now(self) -> float:
        return float(self.present[NOW])

    @property
    def late(self) -> int:
        """How many entries came after later ones. They were learned at the present state."""
        return int(self.present[LATE])

    def span(self) -> tuple[float, float]:
        """The times that can be looked at without forecasting."""
        return self.now, self.now

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._learn(entries[np.argsort(np.asarray(entries.time), kind="stable")], shape)

    def fit_parts(self, parts: Sequence[Entries]) -> None:
        self.fit(Entries.join(parts))

    def fit_holding_out(self, entries: Entries, held: Array) -> Prediction:
        order = np.argsort(np.asarray(entries.time), kind="stable")
        _, (mean, variance) = self.learn_holding_out(entries[order], held[order])
        back = np.argsort(order[held[order]])
        return Prediction(mean[back], None if variance is None else variance[back])

    def learn_holding_out(self, entries: Entries, held: Array) -> tuple[Array, Prediction]:
        """As `learn`, but entries in the mask `held` are only predicted, as their time goes by."""
        self._check(entries)
        asked = entries[held]
        asked.time = np.maximum.accumulate(np.maximum(np.asarray(entries.time), self.now))[held]
        answers = self._ask(asked)
        means = np.empty(len(entries))
        means[~held] = self.learn(entries[~held])
        passed = len(asked) - len(self._asked)
        if self.noise.binary:
            answers[:] = np.array(probability(answers[:, 0], answers[:, 1])).T
        answers[passed:] = np.array(self.predict(self._asked)).T
        self._ask(asked[:0])
        mean, variance = answers.T.copy()
        means[held] = mean
        return means, Prediction(mean, variance)

    def _ask(self, cells: Cells) -> Array:
        self._asked, self._answers = cells, np.zeros((len(cells), 2))
        return self._answers

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Array:
        means = super()._learn(entries, shape)
        late = self.late
        if late > max(self.seen / 2, _FEWEST_TO_JUDGE_ORDER):
            raise CptoolError(
                f"{late:,} of {self.seen:,} entries came after later ones, and a filter needs time "
                "order; use `cptool fit`, or sort the entries by time"
            )
        return means

    def _grow(self, shape: tuple[int, ...]) -> None:
        super()._grow((*shape, 1))
        for table, anchors, tracks in zip(
            self.factors.tables, self.anchors, self.tracks, strict=True
        ):
            anchors.grow(len(table))
            tracks.grow(len(table))

    def _filter(self, entries: Entries, visits: Array, means: Array) -> None:
        factors = self.factors
        anchors, tracks = (
            tuple(table.rows for table in kind) for kind in (self.anchors, self.tracks)
        )
        answered = time_filter_kernel(factors.order, factors.width)(
            *(factors.rows, anchors, tracks, tuple(self.dynamics)),
            *(self.present, factors.jitter, self.noise.table.rows),
            *(entries.index, entries.value, entries.time, visits, means),
            *(self._asked.index, self._asked.time, self._answers, *self._kernel_numbers()),
        )
        if answered:
            self._asked, self._answers = self._asked[answered:], self._answers[answered:]

    def _review(self) -> None:
        # A node that has moved no longer holds its prior, so only nodes to come get the new one.
        for mode in range(self.order):
            if prior := self.factors.learned_prior(mode):
                self.factors.set_prior(mode, *prior, self.factors.jitter[mode, : self.factors.rank])

    def _change_units(self, ratio: float, shift: float) -> None:
        super()._change_units(ratio, shift)
        for anchors, tracks in zip(self.anchors, self.tracks, strict=True):
            self.factors.convert(anchors.rows, ratio, shift)
            tracks.rows[:, tracking.STEPPED] = 0

    def _states_at(self, mode: int, index: Array, time: Array) -> Array:
        if (time < self.now).any():
            raise CptoolError(
                "this model was filtered, so it knows only its latest time and what follows; "
                "to ask about the past, make the model with `cptool fit`"
            )
        tables = (self.factors.tables[mode], self.anchors[mode], self.tracks[mode])
        found = aligned_zeros(len(index) + 1, tables[0].rows.shape[1])
        tracking.forecast_kernel(self.factors.width)(
            found,
            *(table.rows for table in tables),
            self.dynamics[mode],
            index,
            time,
            self.factors.size,
        )
        return found

    def nodes_at(self, mode: int, index: Array, time: Array) -> Gaussians:
        """Nodes at any times that `predict` takes. Mode `order` is the clock, with node 0."""
        index, time = np.array(index, np.int32), np.array(time, np.float64)
        blocks = self.factors.blocks(self._states_at(mode, index, time)[1:]).astype(np.float64)
        return Gaussians(blocks[:, 0], blocks[:, 1:])

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        moments = np.empty((2, len(cells)))
        for start in range(0, len(cells), _CELLS_AT_ONCE):
            some = cells[start : start + _CELLS_AT_ONCE]
            columns = [*some.index.T.copy(), np.zeros(len(some), np.int32)]
            time = np.asarray(some.time)
            states = tuple(self._states_at(k, column, time) for k, column in enumerate(columns))
            own = np.arange(len(some), dtype=np.int32).repeat(len(states)).reshape(len(some), -1)
            moments[:, start : start + len(some)] = self.factors.moments(states, own, True)
        return self.noise.prediction(cells.index, moments[0], moments[1], *self.scale.units())

    def state(self) -> State:
        state = super().state() | {"dynamics": self.dynamics, "clock": self.present}
        for mode, (anchors, tracks) in enumerate(zip(self.anchors, self.tracks, strict=True)):
            state |= {f"anchors{mode}": anchors.rows, f"logs{mode}": tracks.rows}
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        self.dynamics[:], self.present[:] = state["dynamics"], state["clock"]
        for mode, (anchors, tracks) in enumerate(zip(self.anchors, self.tracks, strict=True)):
            anchors.restore(state[f"anchors{mode}"])
            tracks.restore(state[f"logs{mode}"])
