"""bscp-time for data at rest. Long series are sampled; moving nodes get the sweeps of bscp-fit."""

from dataclasses import replace

import numpy as np

from cptool.entries import Array, Entries, random_sample
from cptool.kernels.time import tracking
from cptool.kernels.time.filter import NOW
from cptool.kernels.time.motion import RATE, VARIANCE
from cptool.methods.contract import Sample
from cptool.methods.plus.fit import BSCPFit
from cptool.methods.plus.full_filter import review_after
from cptool.methods.plus.sweeping import Sweeper, SweptMethod, start_sums
from cptool.methods.plus.tuning import WATCHED_ENTRIES
from cptool.methods.time import tuning
from cptool.methods.time.filter import BSCPTime
from cptool.methods.time.smoothing import Smoothing


class BSCPTimeFit(SweptMethod[BSCPTime]):
    """It gives its filter a past, from whose end that can carry on."""

    filter_class = BSCPTime
    uses = SweptMethod.uses | {"period"}
    timed = True

    def own_rank(self, shape: tuple[int, ...], entries: int, sample: Sample = None) -> int:
        return self.filter.own_rank(shape, entries, sample)

    def forget(self, mode: int, index: Array) -> None:
        self.filter.forget(mode, index)

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self.filter.flat = self.filter.flat and not entries.value.any()
        if not self.filter.start_from(entries, shape):
            self._smooth(entries, shape)
            small = tuning.FEWEST_FOR_A_PILOT <= len(entries) <= tuning.MOST_FOR_A_PILOT
            if small and not (self.settings.sweeps or self.filter.flat or self.likelihood.link):
                shuffled = random_sample([entries], self.settings.seed)
                self._calibrate(shuffled, lambda pilot, most: pilot._pilot(most, shape))
        self.filter.seen, self.filter.next_review = len(entries), review_after(len(entries))

    def _pilot(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._smooth(entries, shape)
        self.filter.seen = len(entries)

    def _smooth(self, entries: Entries, shape: tuple[int, ...]) -> None:
        modes = self._start(entries)
        states = Entries(
            index=np.column_stack([mode.state_of_entry for mode in modes]), value=entries.value
        )
        if not self.filter.flat:
            self._sweep(modes, states)
        self.filter.history = [mode.finished() for mode in modes]
        self._hand_over(modes, shape)
        self.filter.measure_spread(entries)

    def _start(self, entries: Entries) -> list[Smoothing]:
        """From a static fit with time as a mode, whose nodes become the states of the clock."""
        times, slots = np.unique(np.asarray(entries.time), return_inverse=True)
        settings = replace(self.settings, biases=True, sweeps=tuning.STATIC_SWEEPS)
        static = BSCPFit(self.order + 1, settings, self.variable_mode)
        static.fit(Entries(index=np.column_stack([entries.index, slots]), value=entries.value))
        factors = self.filter.factors
        factors.restore(static.filter.factors.state())
        self.filter.noise, self.filter.flat = static.filter.noise, static.filter.flat
        *tables, by_time = factors.rows
        size = factors.size
        modes = [
            Smoothing(nodes, slots, times, rows.copy(), size)
            for nodes, rows in zip(entries.index.T, tables, strict=True)
        ]
        for mode in modes:
            variance = tuning.VARIANCE_PER_ENTRY * (len(entries) / len(mode.times) - 1)
            mode.dynamics[RATE] = tuning.RATE_OF_NODES
            mode.dynamics[VARIANCE] = np.clip(variance, tuning.LEAST_VARIANCE, tuning.MOST_VARIANCE)
        clock = Smoothing(np.zeros_like(slots), slots, times, by_time[[0, 0]], size)
        clock.states[1:] = np.where(by_time[1:, [factors.width]] != 0, by_time[1:], by_time[0])
        clock.dynamics[RATE] = tuning.RATE_OF_CLOCK
        clock.dynamics[VARIANCE, :size] = factors.blocks(by_time)[0, 1:].diagonal()
        factors.restore(factors.state() | {f"nodes{self.order}": clock.anchors})
        factors.set_prior(self.order, *static.filter.factors.starting_prior(self.order), 0)
        return [*modes, clock]

    def _sweep(self, modes: list[Smoothing], states: Entries) -> None:
        priors = [self.filter.factors.natural_prior(mode) for mode in range(len(modes))]
        noise_mode, levels = self.order, np.zeros(len(modes[-1].states), np.int64)
        if self.variable_mode is not None:
            noise_mode = self.variable_mode
            levels = np.append(0, modes[noise_mode].owners + 1)
        count = min(len(states), WATCHED_ENTRIES)
        rng = np.random.default_rng(self.settings.seed)
        watched = states[rng.choice(len(states), count, replace=False)]
        counts = [np.bincount(column) for column in states.index.T]
        with start_sums(self.settings, [states], counts) as (sums, pool):

            def solve(mode: int, statistics: Array) -> None:
                modes[mode].solve(statistics, priors[mode], pool)

            tables = tuple(mode.states for mode in modes)
            sweeper = Sweeper(self.filter, tables, noise_mode, levels, sums, solve, watched)
            self.sweeps_taken = sweeper.converge(tuning.TOLERANCE, tuning.MOST_SWEEPS)

    def _hand_over(self, modes: list[Smoothing], shape: tuple[int, ...]) -> None:
        """Make the last state of each node the filter's present, and their mean its anchor."""
        self.filter.grow(shape)
        self.filter.present[NOW] = modes[-1].times[-1]
        self.filter.recent = np.array([self.filter.now])
        for k, mode in enumerate(modes):
            lengths = np.diff(mode.offsets)
            seen, last = np.flatnonzero(lengths) + 1, mode.offsets[1:][lengths > 0]
            self.filter.factors.tables[k].rows[seen] = mode.states[last]
            self.filter.anchors[k].rows[seen] = mode.anchors[seen]
            self.filter.anchors[k].rows[seen, : mode.size] = mode.mean_states()
            tracks = self.filter.tracks[k].rows
            tracks[seen, tracking.LAST_TIME] = mode.times[last - 1]
            tracks[seen, tracking.VISITS] = lengths[lengths > 0]
            self.filter.dynamics[k, : VARIANCE + 1] = mode.dynamics
            counters = self.filter.dynamics[k, tracking.COUNTERS]
            counters[tracking.UNIT], counters[tracking.STEPS_TAKEN] = mode.unit, len(mode.times)
