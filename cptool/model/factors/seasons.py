"""What a model of long series adds to its factors: each series' seasons, and its level."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cptool.data.arrays import repeated, to_arrow
from cptool.data.calendar.durations import DAY, Duration, period_name
from cptool.data.calendar.future import times_ahead
from cptool.data.times import format_times
from cptool.entries import Array, Cells
from cptool.model.factors.view import FactorView
from cptool.model.queries.answers import beside, table_of
from cptool.model.series.forecasting import every_time, past_of, series_of

_MOST_STEPS = 2100  # of a profile: a week of five-minute steps fits
_CELLS_AT_ONCE = 2**18


class Seasons:
    """All is in each variable's own units, after any root or logarithm."""

    def __init__(self, view: FactorView) -> None:
        self.view, self.periods = view, view.posterior.periods
        self.dates = view.model.schema.dates
        self.names = [period_name(period, self._step, self.dates) for period in self.periods]

    @classmethod
    def of(cls, view: FactorView) -> "Seasons | None":
        return cls(view) if view.posterior.step else None

    def profiles(self, cells: Cells) -> Array:
        """A column for each period."""
        return self.view.posterior.seasons(cells) * np.reshape(self._scale(cells), (-1, 1))

    def levels(self, cells: Cells) -> Array:
        return self.view.posterior.levels(cells) * self._scale(cells)

    def _scale(self, cells: Cells) -> Array:
        return np.asarray(self.view.units(self.view.model.scaling.variable_of(cells.index))[1])

    def parts(self, cell: Cells) -> dict[str, float]:
        names = [f"season of {name}" for name in self.names]
        parts = dict(zip(names, self.profiles(cell)[0].tolist(), strict=True))
        return parts | {"level": self.levels(cell).item()}

    def cycle(self, period: float) -> Array:
        """The data's steps in one period to come: from midnight, a Monday or about New Year."""
        past, week = past_of(self.view.model), 7 * DAY * self.dates
        second = past.per_second()
        span = 2 * period + week * (period >= DAY)  # holds a whole period that is not closed
        ahead = Duration(seconds=span / second) if second else Duration(number=span // self._step)
        time = times_ahead(past, ahead)
        number = (time + 3 * DAY * (period == week)) // period
        numbers, counts = np.unique(number, return_counts=True)
        time = time[number == numbers[counts.argmax()]]
        return time[:: -(-len(time) // _MOST_STEPS)]

    @property
    def _step(self) -> float:
        return self.view.posterior.step or 1

    def profile_tables(self) -> Iterator[pa.RecordBatch]:
        """A row for each series, period, and step in one cycle of that."""
        for place, (period, name) in enumerate(zip(self.periods, self.names, strict=True)):
            for keys, cells in self._blocks(self.cycle(period)):
                (column,) = beside(list(keys), ["period"])
                keys[column] = repeated(name, len(cells))
                yield table_of(keys, {"adds": self.profiles(cells)[:, place]})

    def level_tables(self, times: Array) -> Iterator[pa.RecordBatch]:
        """A row for each series and time."""
        for keys, cells in self._blocks(times):
            numbers = {"level": self.levels(cells), "seasons": self.profiles(cells).sum(axis=1)}
            yield table_of(keys, numbers)

    def _blocks(self, times: Array) -> Iterator[tuple[dict[str, pa.Array], Cells]]:
        encoder, series = self.view.model.encoder, series_of(self.view.model)
        blocks = min(len(series) * len(times) // _CELLS_AT_ONCE + 1, len(series))
        for some in np.array_split(series, blocks):
            cells = every_time(some, times)
            keys = {
                name: encoder.labels(mode).take(to_arrow(cells.index[:, mode]))
                for mode, name in enumerate(encoder.modes)
            }
            keys[encoder.time_name] = format_times(np.asarray(cells.time), self.dates)
            yield keys, cells
