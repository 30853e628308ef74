"""bscp-time as a filter. Its nodes move, until its entries prove to be long series."""

from collections.abc import Mapping

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.plus.arguments import Batch
from cptool.kernels.time.filter import LATE, NOW
from cptool.methods.contract import Sample, State
from cptool.methods.posterior import Gaussians
from cptool.methods.settings import Settings
from cptool.methods.time.moving_filter import MovingFilter
from cptool.methods.time.series import tuning
from cptool.methods.time.series.fitting import are_series, fit_series, periods_for
from cptool.methods.time.series.grid import Readings
from cptool.methods.time.series.model import LongSeries
from cptool.methods.time.series.opening import Opening
from cptool.methods.time.series.present import Present
from cptool.methods.time.tuning import MOVING_RANK


class BSCPTime(MovingFilter):
    """Chooses between two models: its base class's moving nodes, and `long` series.

    It keeps its `opening` until its last review. Once a review has found long series, they answer
    every question. The base class then only keeps the time, and any past that it was fitted to.
    """

    uses = MovingFilter.uses | {"period"}

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.long: LongSeries | None = None
        self.opening = None if self.likelihood.link else Opening.empty(order)

    def own_rank(self, shape: tuple[int, ...], entries: int, sample: Sample = None) -> int:
        """Generous for series, whose idle factors are dropped. Moving nodes pay for every one."""
        if sample and len(some := sample()):
            readings = Readings.of(some)
            long = readings.steps.max() >= tuning.STEPS_OF_SEVERAL or not readings.of_several_modes
            if long and are_series(readings, max(entries / len(some), 1)):
                return tuning.RANK
        return MOVING_RANK

    def start_from(self, entries: Entries, shape: tuple[int, ...]) -> bool:
        """Fit entries at rest, if they are long series."""
        if self.opening:
            self._look_at(entries, at_rest=True)
        if self.long:
            self.grow(shape)
            self.present[NOW] = np.max(np.asarray(entries.time))
            self.recent = np.array([self.now])
        return bool(self.long)

    def _look_at(self, entries: Entries, due: int = 0, at_rest: bool = False) -> None:
        """Learn long series afresh, unless that is not yet `due` and their periods are the same."""
        readings = Readings.of(entries)
        periods = None if self.flat else periods_for(readings, self.settings)
        if periods and not (due and self.long and periods == self.long.present.periods):
            found = fit_series(entries, readings, periods, self.settings, at_rest)
            self.long, due = found.after(self.long), 0
        given = self.settings.period is not None
        self.opening = Opening.after(entries, readings, None if given else periods, due)

    def _filter(self, batch: Batch) -> None:
        visits = batch.visits
        while len(visits) and (self.long or self.opening):
            some, visits = np.split(visits, [self.opening.room if self.opening else len(visits)])
            entries = Entries(index=batch.cells, time=batch.time, value=batch.value)[some]
            given = np.asarray(entries.time)
            entries.time = np.maximum.accumulate(np.maximum(given, self.now))
            if self.long:
                self.present[LATE] += np.count_nonzero(given < entries.time)
                batch.scores[some] = self._filter_series(self.long.present, entries)
            else:
                super()._filter(batch._replace(visits=some))
            if self.opening:
                self.opening.add(entries)
                if not self.opening.room:
                    self._look_at(self.opening.entries, self.opening.due)
        if len(visits):
            super()._filter(batch._replace(visits=visits))

    def _filter_series(self, series: Present, entries: Entries) -> Array:
        """Each entry's mean and variance from before. Cells that were asked are answered too."""
        time, waiting = np.asarray(entries.time), np.asarray(self._asked.time)
        self.present[NOW], due = time[-1], np.searchsorted(waiting, time[-1])
        if not due:
            return np.array(series.visit(entries, entries.value)).T
        asked = Entries(
            index=self._asked.index[:due], time=waiting[:due], value=np.full(due, np.nan)
        )
        order = np.argsort(np.append(time, waiting[:due]), kind="stable")
        both = Entries.join([entries, asked])[order]
        scores = np.array(series.visit(both, both.value)).T[np.argsort(order)]
        self._answers[:due] = scores[len(entries) :]
        self._asked, self._answers = self._asked[due:], self._answers[due:]
        return np.asarray(scores[: len(entries)])

    def _review(self) -> None:
        if not self.long:
            super()._review()

    def _go_back(self, now: float) -> None:
        super()._go_back(now)
        if self.long:
            self.long.present.go_back(now)
        if self.opening:
            self.opening.entries.time = np.minimum(np.asarray(self.opening.entries.time), now)

    def _change_units(self, ratio: float, shift: float) -> None:
        super()._change_units(ratio, shift)
        if self.long:
            self.long.change_units(ratio, shift)
        if self.opening:
            self.opening.entries.value = ratio * self.opening.entries.value + shift

    def forget(self, mode: int, index: Array) -> None:
        super().forget(mode, index)
        for part in (self.long, self.opening):
            if part:
                part.forget(mode, index)

    @property
    def span(self) -> tuple[float, float]:
        return tuple(self.long.past.span.tolist()) if self.long and self.long.past else super().span

    @property
    def step(self) -> float | None:
        return self.long.present.ruler.step if self.long else None

    @property
    def periods(self) -> tuple[float, ...]:
        lengths = self.long.present.periods.lengths if self.long else []
        return tuple(sorted(length * (self.step or 1) for length in lengths))

    def _are_past(self, long: LongSeries, time: Array) -> Array:
        """Which of these times a fit answers for. All others must be the present, or later."""
        past = (time <= self.span[1]) & bool(long.past or self.history)
        self._refuse_the_past(time[~past])
        return np.asarray(past)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        if not (long := self.long):
            return super()._predict(cells, variance)
        if not (past := self._are_past(long, np.asarray(cells.time))).any():
            return long.present.forecast(cells)
        found = long.in_the_past(cells[past]) if long.past else super()._predict(cells[past], True)
        return Prediction.merged(past, long.present.forecast(cells[~past]), found)

    def leverage(self, cells: Cells) -> Array:
        return (
            self.long.leverage(cells) if self.long and self.long.past else super().leverage(cells)
        )

    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        """Those of long series are averages of draws, and come with no covariances."""
        if not (long := self.long):
            return super().nodes(mode, index, covariance, time)
        rank, time = self.settings.rank, np.asarray(time)
        if mode < self.order:
            return Gaussians(long.nodes(mode, np.asarray(index), rank), None)
        return Gaussians(long.clock(time, self._are_past(long, time), rank), None)

    def seasons(self, cells: Cells) -> Array:
        return self.long.present.seasons(cells) if self.long else super().seasons(cells)

    def levels(self, cells: Cells) -> Array:
        if not self.long:
            return super().levels(cells)
        columns = enumerate([*cells.index.T, np.zeros(len(cells), int)])
        nodes = np.array([self.nodes(k, column, False, cells.time).mean for k, column in columns])
        of_nodes = nodes[..., :-1].prod(axis=0).sum(axis=1) + nodes[..., -1].sum(axis=0)
        return np.asarray(self._predict(cells, False).mean - of_nodes - self.seasons(cells).sum(1))

    def noise_variances(self) -> Array:
        usual = super().noise_variances()
        return np.full_like(usual, self.long.present.usual_noise) if self.long else usual

    def state(self) -> State:
        long, opening = (part.state() if part else {} for part in (self.long, self.opening))
        return super().state() | long | opening

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        self.long, self.opening = LongSeries.restored(state), Opening.restored(state)
