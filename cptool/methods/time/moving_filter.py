"""The filter of moving nodes: one pass in time order, keeping only the present state of each."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np

from cptool import strays
from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import CptoolError
from cptool.kernels.plus.arguments import Batch
from cptool.kernels.plus.tuning import LEAST_NOISE
from cptool.kernels.time import tracking
from cptool.kernels.time.filter import LATE, NOW, Asked, time_filter_kernel
from cptool.kernels.time.motion import RATE, VARIANCE, Trajectories, states_kernel
from cptool.kernels.time.tuning import STEPS_TO_SET_UNIT, WIDEST
from cptool.methods.contract import State
from cptool.methods.plus.full_filter import FullFilter
from cptool.methods.posterior import Gaussians
from cptool.methods.settings import Settings
from cptool.methods.shared.node_table import NodeTable, aligned_zeros
from cptool.methods.time import tuning

logger = logging.getLogger("cptool")

_CELLS_AT_ONCE = 2048
_MOST_NAMED = 5
_SPREAD = -1, tracking.COUNTERS, tracking.SPREAD


class MovingFilter(FullFilter):
    """The last mode of `factors` is the clock. See docs/methods/time.md for the derivation.

    It knows only the present, unless a smoother has given it a `history`.
    """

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
        self.dynamics[:, RATE] = tuning.STARTING_RATE
        nodes, clock = self.dynamics[:-1, VARIANCE], self.dynamics[-1, VARIANCE]
        nodes[:], nodes[:, factors.rank] = tuning.NODE_FACTOR_VARIANCE, tuning.NODE_BIAS_VARIANCE
        clock[:], clock[factors.rank] = tuning.CLOCK_FACTOR_VARIANCE, tuning.CLOCK_BIAS_VARIANCE
        self.dynamics[:, tracking.COUNTERS, tracking.UNIT] = 1
        self.dynamics[_SPREAD] = not self.likelihood.link
        self.present = np.array([-np.inf, 0])
        self.recent = strays.STREAM_START
        self._named: list[float] = []
        self.history: list[Trajectories] = []
        self._ask(Cells(index=np.empty((0, order)), time=np.empty(0)))

    @property
    def now(self) -> float:
        return float(self.present[NOW])

    @property
    def late(self) -> int:
        """How many entries came after later ones. They were learned at the present state."""
        return int(self.present[LATE])

    def succeed(self, earlier: Self) -> None:
        super().succeed(earlier)
        self._named = earlier._named

    def remarks(self) -> list[str]:
        remark = (
            f"{self.late:,} of the model's {self.seen:,} entries came late, and were learned as of "
            "the latest time before them; sort the rows by time, or use fit."
        )
        remarks = [remark] * bool(self.late)
        if strays.ends_far_ahead(self.recent):
            remarks.append(
                f"The last time, {self.spell_time(self.now)}, is far ahead of all others. If it is "
                "a mistake, the model predicts from there only until it is given more rows."
            )
        return remarks

    @property
    def span(self) -> tuple[float, float]:
        times = self.history[-1].times if self.history else [self.now]
        return float(times[0]), float(times[-1])

    def admit(self, entries: Entries) -> tuple[int, ...]:
        shape, seen = super().admit(entries), self.seen + len(entries)
        sifted = strays.sift(self.recent, np.asarray(entries.time))
        late = np.count_nonzero(sifted.time < self._latest_times(sifted))
        if not self._at_first_time:
            late += self.late
        elif len(strays.remembered(self.recent, sifted.time)) <= strays.TO_JUDGE_THE_FIRST:
            return shape
        if late > max(seen / 2, tuning.FEWEST_TO_JUDGE_ORDER):
            raise CptoolError(
                f"{late:,} of {seen:,} entries came after later ones, and a filter needs time "
                "order; use `cptool fit`, or sort the entries by time"
            )
        return shape

    @property
    def _at_first_time(self) -> bool:
        """If so, and that was a stray, all that is counted as late was in order."""
        return self.recent[:2].tolist() == [-np.inf, self.now]

    def _latest_times(self, sifted: strays.Sifted) -> Array:
        now = sifted.recent.max() if self.now in sifted.strays else self.now
        return np.maximum.accumulate(np.maximum(sifted.time, now))

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> Prediction:
        entries = self._without_strays(entries)
        self.recent = strays.remembered(self.recent, np.asarray(entries.time))
        return super()._learn(entries, shape)

    def _without_strays(self, entries: Entries) -> Entries:
        """Entries that are far ahead are learned as of the time before them."""
        first = self._at_first_time
        self.recent, time, found = strays.sift(self.recent, np.asarray(entries.time))
        if found and found[0] not in self._named and len(self._named) < _MOST_NAMED:
            self._named.append(found[0])
            others = f" (and {len(found) - 1:,} more)" * (len(found) > 1)
            logger.warning(
                f"The time {self.spell_time(found[0])}{others} is far ahead of the rows around "
                "it, so it is taken to be theirs."
            )
        if self.now in found:
            self._go_back(self.recent.max())
            self.present[LATE] *= not first
        return replace(entries, time=time) if found else entries

    def _go_back(self, now: float) -> None:
        """From a stray that ended an earlier batch. Its nodes have forgotten, and will relearn."""
        lead, self.present[NOW] = self.now - now, now
        for tracks, counters in zip(self.tracks, self.dynamics[:, tracking.COUNTERS], strict=True):
            ahead = tracks.rows[:, tracking.LAST_TIME] > now
            tracks.rows[ahead, tracking.LAST_TIME], tracks.rows[ahead, tracking.STEPPED] = now, 0
            averaged = min(counters[tracking.STEPS_TAKEN], STEPS_TO_SET_UNIT)
            if counters[tracking.UNIT] * averaged > lead / 2:
                counters[tracking.STEPS_TAKEN] = 0  # the leap may be in the usual gap: find it anew

    def learn_holding_out(self, entries: Entries, held: Array) -> Prediction:
        """Each held entry is predicted as its time goes by."""
        self._check(entries)
        self.admit(entries[~held])
        entries = self._without_strays(entries)
        asked = entries[held]
        asked.time = np.maximum.accumulate(np.maximum(np.asarray(entries.time), self.now))[held]
        answers = self._ask(asked)
        try:
            learned = self.learn(entries[~held])
            answers[len(asked) - len(self._asked) :] = np.array(self.predict(self._asked)).T
        finally:
            self._ask(asked[:0])
        return Prediction.merged(held, learned, Prediction(*answers.T))

    def _ask(self, cells: Cells) -> Array:
        self._asked, self._answers = cells, np.zeros((len(cells), 2))
        return self._answers

    def grow(self, shape: tuple[int, ...]) -> None:
        super().grow((*shape, 1))
        for table, anchors, tracks in zip(
            self.factors.tables, self.anchors, self.tracks, strict=True
        ):
            anchors.grow(len(table))
            tracks.grow(len(table))

    def forget(self, mode: int, index: Array) -> None:
        """A node that is all zero has not been seen."""
        for table in (self.factors.tables[mode], self.anchors[mode], self.tracks[mode]):
            table.rows[index[index < len(table)] + 1] = 0
        for paths in self.history[mode : mode + 1]:
            for node in index[index < len(paths.anchors) - 1]:
                start, end = paths.offsets[node : node + 2]
                paths.anchors[node + 1] = paths.states[start + 1 : end + 1] = 0
                paths.times[start:end] = 0
        if mode == self.variable_mode:
            self.noise.table.forget(index)

    def _movement(self, mode: int) -> tracking.Movement:
        anchors, tracks = self.anchors[mode].rows, self.tracks[mode].rows
        return tracking.Movement(anchors=anchors, tracks=tracks, dynamics=self.dynamics[mode])

    def _filter(self, batch: Batch) -> None:
        factors = self.factors
        movements = tuple(map(self._movement, range(factors.order)))
        asked = Asked(
            cells=self._asked.index, time=np.asarray(self._asked.time), answers=self._answers
        )
        answered = time_filter_kernel(factors.order, factors.width)(
            factors.for_kernel(), movements, self._kernel_noise(), batch, asked, self.present
        )
        if answered:
            self._asked, self._answers = self._asked[answered:], self._answers[answered:]

    def _review(self) -> None:
        # A node that has moved no longer holds its prior, so only nodes to come get the new one.
        for mode in range(self.order):
            if prior := self.factors.learned_prior(mode):
                self.factors.set_prior(mode, *prior, self.factors.jitter[mode, : self.factors.rank])

    def measure_spread(self, entries: Entries) -> None:
        """From fitted entries: how far they lie from the prediction that forecasts revert to."""
        if self.dynamics[_SPREAD]:
            anchors = tuple(table.rows for table in self.anchors)
            index = np.pad(entries.index, [(0, 0), (0, 1)])
            misses = entries.value - self.factors.moments(anchors, index, False)[0]
            self.dynamics[_SPREAD] = np.mean(np.square(misses)) + LEAST_NOISE
            self.dynamics[-1, tracking.COUNTERS, tracking.READINGS] = len(entries)

    def _change_units(self, ratio: float, shift: float) -> None:
        super()._change_units(ratio, shift)
        self.dynamics[_SPREAD] *= ratio**2
        for anchors, tracks in zip(self.anchors, self.tracks, strict=True):
            self.factors.convert(anchors.rows, ratio, shift)
            tracks.rows[:, tracking.STEPPED] = 0
        for paths in self.history:
            self.factors.convert(paths.anchors, ratio, shift)
            factor = self.factors.convert(paths.states, ratio, shift)
            paths.dynamics[VARIANCE, : len(factor)] *= factor**2

    def _states_at(self, mode: int, index: Array, time: Array) -> Array:
        if not self.history:
            return self._forecast_states(mode, index, time)
        found = aligned_zeros(len(index) + 1, self.factors.rows[mode].shape[1])
        states_kernel(self.factors.width)(found, self.history[mode], index, time, self.factors.size)
        if len(later := np.flatnonzero(time > self.span[1])):
            found[later + 1] = self._forecast_states(mode, index[later], time[later])[1:]
        return found

    def _refuse_the_past(self, time: Array) -> None:
        if (time < self.now).any():
            raise CptoolError(
                "this model was filtered, so it knows only its latest time and what follows; "
                "to ask about the past, make the model with `cptool fit`"
            )

    def _forecast_states(self, mode: int, index: Array, time: Array) -> Array:
        self._refuse_the_past(time)
        table, forecast = self.factors.rows[mode], tracking.forecast_kernel(self.factors.width)
        found = aligned_zeros(len(index) + 1, table.shape[1])
        forecast(found, table, self._movement(mode), index, time, self.factors.size)
        return found

    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        """At any times that `predict` takes. Mode `order` is the clock, with node 0."""
        index, time = np.array(index, np.int32), np.array(time, np.float64)
        blocks = self.factors.blocks(self._states_at(mode, index, time)[1:]).astype(np.float64)
        return Gaussians(blocks[:, 0], blocks[:, 1:] if covariance else None)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        mean, doubt = self._moments(cells)
        if self.dynamics[_SPREAD] and (ahead := np.asarray(cells.time) > self.now).any():
            doubt[ahead] = self._near_the_spread(cells[ahead], doubt[ahead])
        return Prediction(mean, doubt)

    def _near_the_spread(self, cells: Cells, doubt: Array) -> Array:
        """Forecasts' variances, held to how far the readings have really ranged.

        The nodes' dynamics are learned from single steps, and their doubts multiply. So far ahead
        they may give much too little, or enough to overflow a logarithm.
        """
        counters, spread = self.dynamics[-1, tracking.COUNTERS], self.dynamics[_SPREAD]
        span = counters[tracking.UNIT] * max(counters[tracking.STEPS_TAKEN], 1)
        # Over any span, a random walk's spread is a sixth of the variance that it gains.
        walk = 6 * (np.asarray(cells.time) - self.now) / span
        doubt = np.maximum(doubt, spread * walk.clip(max=tuning.FAR_SPREADS))
        wide = np.flatnonzero(doubt > WIDEST * spread)
        present = Cells(index=cells.index[wide], time=np.full(len(wide), self.now))
        widest = self._moments(present)[1].clip(max=1) + WIDEST * spread
        doubt[wide] = np.minimum(doubt[wide], widest)
        return doubt

    def _moments(self, cells: Cells) -> tuple[Array, Array]:
        moments = np.empty((2, len(cells)))
        for start in range(0, len(cells), _CELLS_AT_ONCE):
            some = cells[start : start + _CELLS_AT_ONCE]
            columns = [*some.index.T.copy(), np.zeros(len(some), np.int32)]
            time = np.asarray(some.time)
            states = tuple(self._states_at(k, column, time) for k, column in enumerate(columns))
            own = np.arange(len(some), dtype=np.int32).repeat(len(states)).reshape(len(some), -1)
            moments[:, start : start + len(some)] = self.factors.moments(states, own, True)
        mean, variance = self.noise.prediction(cells.index, *moments)
        return mean, np.asarray(variance)

    def state(self) -> State:
        state = super().state() | {"dynamics": self.dynamics, "clock": self.present}
        state["recent"] = self.recent
        for mode, (anchors, tracks) in enumerate(zip(self.anchors, self.tracks, strict=True)):
            state |= {f"anchors{mode}": anchors.rows, f"tracks{mode}": tracks.rows}
        for mode, paths in enumerate(self.history):
            state |= {f"past_{name}{mode}": array for name, array in paths._asdict().items()}
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        self.dynamics[:], self.present[:] = state["dynamics"], state["clock"]
        self.recent = np.array(state.get("recent", [self.now]))
        for mode, (anchors, tracks) in enumerate(zip(self.anchors, self.tracks, strict=True)):
            anchors.restore(state[f"anchors{mode}"])
            tracks.restore(state[f"tracks{mode}"])
            if f"past_states{mode}" in state:
                arrays = (state[f"past_{name}{mode}"] for name in Trajectories._fields)
                self.history[mode:] = [Trajectories(*map(np.array, arrays))]
