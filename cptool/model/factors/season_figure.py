"""The figure of seasonal profiles: a row for each of a few series, and a column for each period."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, DateFormatter

from cptool.data.calendar.durations import DAY
from cptool.model.factors.seasons import Seasons
from cptool.model.series.drawing import MOST_PANELS, line, series_name, some_of
from cptool.model.series.forecasting import every_time, series_of
from cptool.plotting import BLUE, drawing

_MOST_WITHIN = 14  # cycles of a shorter season that can be made out within a longer one
_TICKS = ((DAY, "%H:%M"), (7 * DAY, "%a"), (100 * DAY, "%d %b"), (np.inf, "%b"))


def draw_seasons(seasons: Seasons, path: Path) -> None:
    model, periods = seasons.view.model, np.array(seasons.periods)
    every = series_of(model)
    shown = every[:MOST_PANELS]
    with drawing(path, 3 + 3 * len(periods), 1 + 1.3 * len(shown)) as figure:
        grid = figure.subplots(len(shown), len(periods), sharex="col", sharey="row", squeeze=False)
        for column, period, name in zip(grid.T, periods, seasons.names, strict=True):
            time = seasons.cycle(period)
            within = (periods <= period) & (_MOST_WITHIN * periods >= period)
            across = time if seasons.dates else time % period
            for axes, series in zip(column, shown[:, None], strict=True):
                profile = seasons.profiles(every_time(series, time))[:, within].sum(axis=1)
                axes.axhline(0, color="0.85", linewidth=0.8)
                line(axes, across, seasons.dates, profile, color=BLUE, linewidth=1)
            column[0].set_title(f"season of {name}" + ", with the shorter" * int(within.sum() > 1))
            if seasons.dates:
                _tick_cycle(column[-1], period)
        for axes, series in zip(grid[:, 0], shown, strict=True):
            axes.set_ylabel(series_name(model.encoder, series).replace(", ", "\n"))
        some = some_of(len(shown), len(every), "the table has all")
        figure.suptitle(f"What the seasons add to the {model.scaling.name}{some}")


def _tick_cycle(axes: Axes, period: float) -> None:
    spelling = next(spelling for longest, spelling in _TICKS if period <= longest)
    axes.xaxis.set(
        major_locator=AutoDateLocator(maxticks=9), major_formatter=DateFormatter(spelling)
    )
