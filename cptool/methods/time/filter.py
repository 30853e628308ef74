"""bscp-time as a filter. Its nodes move, until its entries prove to be long series."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.kernels.plus.arguments import Batch
from cptool.kernels.time import series_filter
from cptool.kernels.time.course import NOISE
from cptool.kernels.time.filter import LATE, NOW
from cptool.methods.contract import Sample, State
from cptool.methods.posterior import Gaussians
from cptool.methods.settings import Settings
from cptool.methods.time.moving_filter import MovingFilter
from cptool.methods.time.series import tuning
from cptool.methods.time.series.fitting import are_series, fit_series
from cptool.methods.time.series.grid import Readings
from cptool.methods.time.series.model import Past, Series
from cptool.methods.time.series.opening import Opening
from cptool.methods.time.tuning import MOVING_RANK


def _arrays(part: Series | Past) -> State:
    return {field.name: getattr(part, field.name) for field in fields(part)}


class BSCPTime(MovingFilter):
    """With `series`, the nodes stand still, and each series has seasons and a course of its own.

    A fit leaves it their `past`. Its `opening` is None once it has had its last review.
    """

    uses = MovingFilter.uses | {"period"}

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.series: Series | None = None
        self.past: Past | None = None
        self._fitted: Series | None = None  # which the past belongs to, once a review replaces it
        nothing = Entries(index=np.empty((0, order)), time=np.empty(0), value=np.empty(0))
        self.opening = None if self.likelihood.link else Opening(nothing)

    def own_rank(self, shape: tuple[int, ...], entries: int, sample: Sample = None) -> int:
        """Generous for series, whose idle factors are dropped. Moving nodes pay for every one."""
        if sample and len(some := sample()):
            readings = Readings.of(some)
            long = readings.steps.max() >= tuning.STEPS_OF_SEVERAL or not readings.of_several_modes
            if long and are_series(readings, max(entries / len(some), 1)):
                return tuning.RANK
        return MOVING_RANK

    def forget(self, mode: int, index: Array) -> None:
        super().forget(mode, index)
        if self.series:
            rows = self.series.forget(mode, index)
            rows = self._fitted.forget(mode, index) if self._fitted else rows
            if self.past:
                self.past.forget(rows)
        if self.opening:
            self.opening.forget(mode, index)

    def start_from(self, entries: Entries, shape: tuple[int, ...]) -> bool:
        """Fit entries at rest, if they are long series."""
        if self.opening is None or not self._learn_series(entries, None):
            return False
        self.grow(shape)
        self.present[NOW] = np.max(np.asarray(entries.time))
        self.recent = np.array([self.now])
        return True

    def _learn_series(self, entries: Entries, sweeps: int | None) -> bool:
        readings = Readings.of(entries)
        self.opening = Opening.after(entries, readings)
        if self.flat or not (found := fit_series(entries, readings, self.settings, sweeps)):
            return False
        if self.past and not self._fitted:
            self._fitted = self.series
        self.series, self.past = found[0], found[1] or self.past
        return True

    def _filter(self, batch: Batch) -> None:
        visits = batch.visits
        while len(visits):
            some, visits = np.split(visits, [self.opening.room if self.opening else len(visits)])
            entries = None
            if self.series or self.opening:
                entries = Entries(index=batch.cells, time=batch.time, value=batch.value)[some]
                entries.time = np.maximum.accumulate(batch.time[some].clip(self.now))
            if self.series and entries:
                self.present[LATE] += np.count_nonzero(batch.time[some] < entries.time)
                batch.scores[some] = self._filter_series(self.series, entries)
            else:
                super()._filter(batch._replace(visits=some))
            if self.opening and entries:
                self.opening.add(entries)
                if not self.opening.room:
                    self._learn_series(self.opening.entries, tuning.REVIEW_SWEEPS)

    def _filter_series(self, series: Series, entries: Entries) -> Array:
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
        if not self.series:
            super()._review()

    def _go_back(self, now: float) -> None:
        super()._go_back(now)
        if self.series:
            self.series.go_back(now)
        if self.opening:
            self.opening.entries.time = np.minimum(np.asarray(self.opening.entries.time), now)

    def _change_units(self, ratio: float, shift: float) -> None:
        super()._change_units(ratio, shift)
        for series in filter(None, (self.series, self._fitted)):
            series.units = ratio * series.units + (shift, 0)
        if self.opening:
            self.opening.entries.value = ratio * self.opening.entries.value + shift

    @property
    def span(self) -> tuple[float, float]:
        return (float(self.past.span[0]), float(self.past.span[1])) if self.past else super().span

    @property
    def step(self) -> float | None:
        return self.series.ruler.step if self.series else None

    @property
    def periods(self) -> tuple[float, ...]:
        lengths = self.series.periods.lengths if self.series else []
        return tuple(sorted(length * (self.step or 1) for length in lengths))

    def _are_past(self, time: Array | None) -> Array:
        """Which of these times a fit answers for. All others must be the present, or later."""
        time = np.asarray(time)
        past = (time <= self.span[1]) & bool(self.past or self.history)
        self._refuse_the_past(time[~past])
        return np.asarray(past)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        if not self.series:
            return super()._predict(cells, variance)
        if not (past := self._are_past(cells.time)).any():
            return self.series.forecast(cells)
        if self.past:
            found = self.past.at(self._fitted or self.series, cells[past])
        else:
            found = super()._predict(cells[past], variance)
        return Prediction.merged(past, self.series.forecast(cells[~past]), found)

    def leverage(self, cells: Cells) -> Array:
        if not (self.series and self.past):
            return super().leverage(cells)
        return self.past.leverage_at(self._fitted or self.series, cells)

    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        """Those of long series are averages of draws, and come with no covariances."""
        if not (series := self.series):
            return super().nodes(mode, index, covariance, time)
        nodes, (centre, unit) = np.zeros((len(index), self.settings.rank + 1)), series.units
        if mode < self.order:
            found = series.nodes_of(mode, np.asarray(index))
            nodes[:, : found.shape[1] - 1], nodes[:, -1] = found[:, :-1], unit * found[:, -1]
            return Gaussians(nodes, None)
        clock, time = series.clock_at(np.asarray(time)), np.asarray(time)
        if (past := self._are_past(time)).any():  # after a review, the fit's factors are levels
            kept = self.past and not self._fitted
            clock[past] = self.past.clock_at(series, time[past]) if self.past and kept else 0
        nodes[:, : clock.shape[1]], nodes[:, -1] = unit * clock, centre
        return Gaussians(nodes, None)

    def seasons(self, cells: Cells) -> Array:
        return self.series.seasons(cells) if self.series else super().seasons(cells)

    def levels(self, cells: Cells) -> Array:
        if not self.series:
            return super().levels(cells)
        columns = enumerate([*cells.index.T, np.zeros(len(cells), int)])
        nodes = np.array([self.nodes(k, column, False, cells.time).mean for k, column in columns])
        of_nodes = nodes[..., :-1].prod(axis=0).sum(axis=1) + nodes[..., -1].sum(axis=0)
        return np.asarray(self._predict(cells, False).mean - of_nodes - self.seasons(cells).sum(1))

    def noise_variances(self) -> Array:
        usual = super().noise_variances()
        if not self.series:
            return usual
        noise = self.series.rows[0, series_filter.VARIANCES + NOISE] * self.series.units[1] ** 2
        return np.full_like(usual, noise)

    def state(self) -> State:
        parts = {"series": self.series, "past": self.past, "fitted": self._fitted}
        states = {name: _arrays(part) for name, part in parts.items() if part}
        states |= {"opening": self.opening.state()} if self.opening else {}
        named = {f"{part}/{name}": states[part][name] for part in states for name in states[part]}
        return super().state() | named

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)

        def part(prefix: str, kind: Any) -> Any:
            names = [name for name in state if name.startswith(prefix)]
            arrays = {name.removeprefix(prefix): np.array(state[name]) for name in names}
            return kind(**arrays) if arrays else None

        self.series, self._fitted = part("series/", Series), part("fitted/", Series)
        self.past, self.opening = part("past/", Past), part("opening/", Opening.restored)
