"""What a filter knows of long series: their seasons, factors and latest states."""

from dataclasses import dataclass

import numpy as np

from cptool.entries import Array, Cells, Prediction
from cptool.kernels.time import series_filter as kernel
from cptool.kernels.time.course import NOISE, WIDTH
from cptool.kernels.time.series_filter import Common, Own, Visits, series_filter_kernel
from cptool.methods.time.series.course import moves_over
from cptool.methods.time.series.grid import Ruler, keys_of
from cptool.methods.time.series.periods import Periods
from cptool.methods.time.series.trend import harmonics

_MOVES = moves_over(np.arange(2048.0))  # after which the slowest swing has faded
_BY_SERIES = "index", "rows", "loadings", "days", "weeks", "waves", "queue"


@dataclass
class Present:
    """Arrays are as in `kernels.time.series_filter`. Row 0 of each series' is for an unseen one.

    `index` has each series' nodes. A score is centre + unit * its own.
    `nodes` has, mode after mode from `starts` on, each node's shared factors and bias.
    """

    time: Array  # the ruler
    units: Array  # centre and unit
    lengths: Array  # of the waves
    limits: Array  # seasonal, reach and tails
    index: Array
    nodes: Array
    starts: Array
    state: Array
    rest: Array
    kept: Array
    phases: Array
    noises: Array
    stretch: Array
    clock: Array
    rows: Array
    loadings: Array
    days: Array
    weeks: Array
    waves: Array
    queue: Array

    def __post_init__(self) -> None:
        self._keys, self._places = np.unique(keys_of(self.index), return_index=True)

    @property
    def ruler(self) -> Ruler:
        return Ruler(*self.time.tolist())

    @property
    def periods(self) -> Periods:
        cycle = self.days.shape[1]
        return Periods(cycle, self.weeks.shape[1] // cycle, tuple(self.lengths.tolist()))

    @property
    def factors(self) -> slice:
        """Where the shared factors lie in the shared state, after the cycle's deviation."""
        return slice(int(self.limits[0]), len(self.rest))

    @property
    def usual_noise(self) -> float:
        return float(self.rows[0, kernel.VARIANCES + NOISE] * self.units[1] ** 2)

    def find(self, index: Array) -> Array:
        keys = keys_of(index)
        at = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[at] == keys, self._places[at], 0)

    def nodes_of(self, mode: int, index: Array) -> Array:
        """Zeros for a node that came after the factors were learned."""
        start, end = self.starts[mode : mode + 2]
        known = (index >= 0) & (index < end - start)
        return np.asarray(self.nodes[start + index * known] * known[:, None])

    def product_of(self, index: Array) -> tuple[Array, Array]:
        """The loadings and the bias that their nodes give these series."""
        nodes = np.array([self.nodes_of(mode, column) for mode, column in enumerate(index.T)])
        return nodes[..., :-1].prod(axis=0), nodes[..., -1].sum(axis=0)

    def _add(self, index: Array) -> None:
        """New series start as an unseen one, but with their nodes' factors."""
        new = index[np.sort(np.unique(keys_of(index), return_index=True)[1])]
        for name in _BY_SERIES:
            table = getattr(self, name)
            setattr(self, name, np.concatenate([table, table[:1].repeat(len(new), axis=0)]))
        self.index[-len(new) :] = new
        self.loadings[-len(new) :, self.factors] = self.product_of(new)[0]
        self.__post_init__()

    def forget(self, mode: int, index: Array) -> Array:
        """Returns the rows that were these nodes'."""
        rows = np.flatnonzero(np.isin(self.index[:, mode], index))
        for table in (getattr(self, name) for name in _BY_SERIES if name != "queue"):
            table[rows] = table[0]
        start, end = self.starts[mode : mode + 2]
        self.nodes[start + index[index < end - start]] = 0
        self.__post_init__()
        return rows

    def visit(self, cells: Cells, value: Array, pace: float = 1) -> Prediction:
        """Predict each cell in turn, and learn its value unless that is NaN."""
        series, learned = self.find(cells.index), ~np.isnan(value)
        if (new := learned & (series == 0)).any():
            self._add(cells.index[new])
            series = self.find(cells.index)
        steps, (centre, unit) = self.ruler.steps(cells.time), self.units
        waves = sum(self._waves(series, steps), np.zeros(len(steps)))
        seasonal, reach, tails = self.limits.tolist()
        shared = {name: getattr(self, name) for name in Common._fields if hasattr(self, name)}
        shared["overall"] = 1 / unit**2  # the method is given values of variance 1
        common = Common(**shared, moves=_MOVES, seasonal=int(seasonal), reach=reach, tails=tails)
        own = Own(**{name: getattr(self, name) for name in Own._fields[:-1]}, pace=float(pace))
        scores, value = np.empty((len(steps), 2)), (value - centre) / unit - waves
        visits = Visits(series=series, steps=steps, value=value, scores=scores)
        work = np.zeros((2, max(self.state.shape[1], WIDTH)))
        series_filter_kernel()(common, own, visits, np.zeros_like(self.state), work)
        if (first := scores[:, 1] == 0).any():  # a series' first: as its nodes say
            scores[first, 0] += self.product_of(cells.index[first])[1]
            scores[first, 1] = 1 / unit**2
        return Prediction(scores[:, 0] + waves, scores[:, 1]).scaled(centre, unit)

    def go_back(self, now: float) -> None:
        """From a time that proved to be a mistake."""
        self.clock[kernel.NOW] = step = self.ruler.steps(np.array(now))
        ahead = self.rows[:, kernel.STEP] > step
        self.rows[ahead, kernel.STEP], self.rows[:, kernel.TRUST] = step, 0
        self.rows[ahead, WIDTH + kernel.LEVEL] += 1  # a trend may have carried it anywhere

    def forecast(self, cells: Cells) -> Prediction:
        order = np.argsort(np.asarray(cells.time), kind="stable")
        found, back = self.visit(cells[order], np.full(len(cells), np.nan)), np.argsort(order)
        return Prediction(*(np.asarray(part)[back] for part in found))

    def _waves(self, series: Array, steps: Array) -> list[Array]:
        if not len(self.lengths):
            return []
        times, which = np.unique(steps, return_inverse=True)
        return [
            np.einsum("ij,ij->i", self.waves[series, number], harmonics(times, length)[which])
            for number, length in enumerate(self.lengths)
        ]

    def is_open(self, steps: Array) -> Array:
        """Whether any reading has been at these places in the cycle."""
        return np.asarray(self.days.any(axis=0) | (self.days.shape[1] == 1))[
            steps % len(self.phases)
        ]

    def seasons(self, cells: Cells) -> Array:
        return self.units[1] * self.seasons_at(self.find(cells.index), self.ruler.steps(cells.time))

    def seasons_at(self, series: Array, steps: Array) -> Array:
        periods = self.periods
        tables = [self.days] * (periods.cycle > 1) + [self.weeks] * (periods.kinds > 1)
        columns = [table[series, steps % table.shape[1]] for table in tables]
        found = np.reshape(columns + self._waves(series, steps), (len(periods.lengths), len(steps)))
        return found[np.argsort(periods.lengths)].T

    def clock_at(self, time: Array) -> Array:
        """The shared factors' forecast."""
        gaps = (self.ruler.steps(time) - self.clock[kernel.NOW]).clip(0)
        return np.asarray(self.state[0, self.factors] * self.kept[self.factors] ** gaps[:, None])
