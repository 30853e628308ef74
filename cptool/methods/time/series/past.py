"""What a fit knows of each series at each of its steps."""

from dataclasses import dataclass

import numpy as np

from cptool.entries import Array, Cells, Prediction
from cptool.methods.time.series.present import Present


@dataclass
class Past:
    """Series by `steps`, in the units of the fit's `Present`. Row 0 is for an unseen series."""

    span: Array
    steps: Array
    mean: Array
    variance: Array
    leverage: Array
    clock: Array

    def _around(self, places: Array) -> tuple[Array, Array, Array, Array]:
        """The columns on either side, the later one's weight, and the steps to the nearer."""
        near = np.floor(places + 0.5)
        places = np.where(abs(places - near) < 0.2, near, places)  # as months' lengths differ
        after = np.searchsorted(self.steps, places).clip(max=len(self.steps) - 1)
        before = (after - 1).clip(0)
        since, until = places - self.steps[before], self.steps[after] - places
        weight = (since / (since + until).clip(1)).clip(0, 1)
        return before, after, weight, np.minimum(abs(since), abs(until))

    def forget(self, rows: Array) -> None:
        for grid in (self.mean, self.variance, self.leverage):
            grid[rows[rows < len(grid)]] = grid[0]

    def _rows(self, model: Present, cells: Cells) -> Array:
        rows = model.find(cells.index)
        return np.where(rows < len(self.mean), rows, 0)

    def at(self, model: Present, cells: Cells) -> Prediction:
        """Off the grid it is the seasons and a straight line, with widening intervals."""
        series = self._rows(model, cells)
        before, after, weight, distance = self._around(model.ruler.places(cells.time))
        mean, variance = (
            grid[series, before] * (1 - weight) + grid[series, after] * weight
            for grid in (self.mean, self.variance)
        )
        if (far := distance > 0.5).any():
            step = model.ruler.steps(cells.time)[far]
            here, *ends = (
                model.seasons_at(series[far], steps).sum(axis=1)
                for steps in (step, self.steps[before[far]], self.steps[after[far]])
            )
            between = ends[0] + weight[far] * (ends[1] - ends[0])
            mean[far] += (here - between) * model.is_open(step)
            rows, which = np.unique(series[far], return_inverse=True)
            variance[far] += (
                self.mean[rows].var(axis=1)[which] * distance[far] / (distance[far] + 4)
            )
        if (unseen := series == 0).any():
            loadings, bias = model.product_of(cells.index[unseen])
            clock = self.clock_at(model, np.asarray(cells.time)[unseen])
            mean[unseen] += bias + np.sum(loadings * clock, axis=1)
        return Prediction(mean, variance).scaled(*model.units)

    def leverage_at(self, model: Present, cells: Cells) -> Array:
        column = np.searchsorted(self.steps, model.ruler.steps(cells.time))
        return np.asarray(self.leverage[self._rows(model, cells), column], float)

    def clock_at(self, model: Present, time: Array) -> Array:
        before, after, weight, _ = self._around(model.ruler.places(time))
        change = self.clock[after] - self.clock[before]
        return np.asarray(self.clock[before] + weight[:, None] * change)
