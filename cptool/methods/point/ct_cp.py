"""CT-CP: CP whose weights are splines in time (the reduced model of Zhang et al., 2021)."""

from functools import cache, partial

import numpy as np

from cptool.entries import Array, Cells, Entries
from cptool.methods.contract import State
from cptool.methods.point.alternating import Alternating, Attempt, Groups, Sweep, without
from cptool.methods.point.base import cp_means
from cptool.methods.point.splines import DEGREE, SplineRegression, basis
from cptool.methods.shared.node_table import NodeTable

INTERVALS = (10, 100, 300, 1000)
DEFAULT_INTERVALS = 100
MAX_INTERVALS = 50_000


class CTCP(Alternating):
    """The number of intervals is chosen on held-out training entries, and then the ridge.

    The splines' coefficients are one more table, after those of the modes.
    """

    timed = True
    fixed_intervals: int | None = None
    """For `bench --set`, in place of the search."""

    def _initial_shared(self) -> State:
        return super()._initial_shared() | {"span": np.array([0.0, 1.0])}

    def _start(self, shape: tuple[int, ...]) -> None:
        span = self.shared["span"]
        super()._start(shape)
        self.shared["span"] = span

    def _reset(self) -> None:
        super()._reset()
        self._set_intervals(DEFAULT_INTERVALS)

    def _estimate(self, entries: Entries, shape: tuple[int, ...]) -> None:
        assert entries.time is not None
        times = np.unique(entries.time)
        self.shared["span"][:] = times[0], times[-1]
        most = max(len(times) - 1, 1)
        self._candidates = [intervals for intervals in INTERVALS if intervals < most]
        # An interval for each time is of no use unless times repeat.
        if most <= INTERVALS[-1] or most <= min(len(entries) // 2, MAX_INTERVALS):
            self._candidates.append(most)
        if self.fixed_intervals:
            self._candidates = [self.fixed_intervals]
        super()._estimate(entries, shape)

    def _has_choices(self) -> bool:
        return True

    def _search(
        self, kept: Entries, held: Entries, shape: tuple[int, ...], ridge: float
    ) -> Attempt:
        sweep = self._sweeper(kept, shape)

        def attempt(intervals: int, ridge: float) -> Attempt:
            self._start(shape)
            self._set_intervals(intervals)
            return self._trial(sweep, kept, held, ridge)

        trials = {intervals: attempt(intervals, ridge) for intervals in self._candidates}
        best = min(trials, key=lambda intervals: trials[intervals].error)
        if self.settings.ridge is not None:
            return trials[best]
        return self._walk_ridges(trials[best], partial(attempt, best))

    def _set_intervals(self, intervals: int) -> None:
        coefficients = NodeTable(self.width, self.dtype)
        coefficients.grow(intervals + DEGREE)
        coefficients.rows[1:, : self.rank] = 1
        self.tables[self.order :] = [coefficients]

    @property
    def intervals(self) -> int:
        return len(self.tables[-1]) - DEGREE

    def _distinct_times(self, cells: Cells) -> tuple[Array, Array]:
        """The distinct times on the splines' scale, and the index with their numbers added."""
        assert cells.time is not None
        first, last = self.shared["span"]
        times, numbers = np.unique(cells.time.clip(first, last), return_inverse=True)
        x = (times - first) / (last - first or 1)
        return x, np.column_stack([cells.index, numbers.astype(np.int32)])

    def _curves(self, splines: Array) -> Array:
        """A table of the weights at each time."""
        return np.pad(splines @ self.rows[-1][1:], ((1, 0), (0, 0)))

    def _means(self, cells: Cells) -> Array:
        x, index = self._distinct_times(cells)
        return cp_means((*self.rows[:-1], self._curves(basis(x, self.intervals))), index)

    def _sweeper(self, entries: Entries, shape: tuple[int, ...]) -> Sweep:
        x, index = self._distinct_times(entries)
        *modes, by_time = Groups.of_modes((*shape, len(x)), index, entries.value)
        regression = cache(partial(SplineRegression, x))

        def sweep(ridge: float) -> float:
            *factors, coefficients = self.rows
            splines, rank = regression(self.intervals), self.rank
            grams, moments = by_time.normal_equations(tuple(factors), rank)
            coefficients[1:, :rank] = splines.solve(grams[..., :rank], moments[:, :rank], ridge)
            factors.append(self._curves(splines.basis))
            for mode, groups in enumerate(modes):
                error = groups.solve(without(factors, mode), factors[mode], rank, ridge)
            return error

        return sweep
