"""The figure of `forecast`: a panel for each of a few series."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cptool.data.times import format_time
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.model.queries.naming import ModeName, find_nodes
from cptool.model.series.drawing import (
    MOST_PANELS,
    READING,
    band,
    legend_below,
    line,
    series_name,
    some_of,
)
from cptool.model.series.forecasting import Forecaster, every_time
from cptool.plotting import BLUE, drawing, require_picture_suffix

_FEWEST_PAST, _PAST_PER_STEP, _MOST_PAST = 48, 2, 2000
_MOST_MARKS, _MOST_POINTS = 30, 20_000


class ForecastFigure:
    """Of the first series that have the `chosen` ids."""

    def __init__(self, forecaster: Forecaster, path: Path, chosen: Mapping[ModeName, Any]) -> None:
        require_picture_suffix(path)
        series = forecaster.series
        for mode, named in find_nodes(forecaster.model.encoder, chosen)[0].items():
            series = series[np.isin(series[:, mode], named.index)]
        if not len(series):
            raise CptoolError("no series has the ids that --show names")
        self._forecaster, self._path, self._series = forecaster, path, series[:MOST_PANELS]

    def draw(self, level: float) -> None:
        model, past = self._forecaster.model, self._past()
        time, dates = self._forecaster.times[:_MOST_POINTS], model.schema.dates
        marker = "." if len(time) <= _MOST_MARKS else ""
        with drawing(self._path, 9, 1.2 + 1.4 * len(self._series)) as figure:
            panels = figure.subplots(len(self._series), sharex=True, squeeze=False)[:, 0]
            for axes, series in zip(panels, self._series[:, None], strict=True):
                if len(past):
                    fitted = model.forecast(every_time(series, past)).mean
                    line(axes, past, dates, fitted, color=READING, lw=0.8, label="past, as fitted")
                ahead = model.forecast(every_time(series, time))
                line(axes, time, dates, ahead.mean, color=BLUE, marker=marker, label="forecast")
                lower, upper = ahead.bounds(level)
                band(axes, time, dates, lower, upper, color=BLUE, label=f"{level:.0%} interval")
                axes.set_title(series_name(model.encoder, series[0]), loc="left")
            shown = some_of(len(self._series), len(self._forecaster.series))
            figure.suptitle(f"Forecast to {format_time(time[-1], dates)}{shown}")
            legend_below(figure)

    def _past(self) -> Array:
        """The latest times, as far as the model can look back: a filter cannot."""
        forecaster = self._forecaster
        times, posterior = forecaster.past.times, forecaster.model.method.posterior
        if posterior and posterior.span:
            times = times[times >= posterior.span[0]]
        count = np.clip(_PAST_PER_STEP * len(forecaster.times), _FEWEST_PAST, _MOST_PAST)
        return times[-count:] if len(times) > 1 else times[:0]
