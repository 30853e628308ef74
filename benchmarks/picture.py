"""Draws the README's picture: python -m benchmarks.picture FILE.png"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import DateFormatter, HourLocator

from cptool import BSCPTimeFit
from cptool.data.datasets.catalogue import named_dataset
from cptool.data.datasets.preparing import prepared
from cptool.plotting import BLUE, RED, drawing

DAYS_SHOWN = 3


def main(path: Path) -> None:
    table = pd.read_parquet(prepared(named_dataset("hangzhou")))
    table["time"] = table.time.dt.tz_localize(None)
    last_day = table.time.max().normalize()
    start = last_day - pd.Timedelta(days=DAYS_SHOWN - 1)
    by_size = table.groupby("station").value.sum().sort_values().index
    stations = {"busiest station": by_size[-1], "median station": by_size[len(by_size) // 2]}

    # The first station loses a whole day, the second a morning, and all lose the last day.
    day, hour = (table.time - start).dt.days, table.time.dt.hour
    busiest, median = (table.station == it for it in stations.values())
    lost = (busiest & (day == 1)) | (median & (day == 0) & (hour < 13))
    table["role"] = np.select([table.time >= last_day, lost], ["forecast", "filled"], "given")
    given = table[table.role == "given"]
    model = BSCPTimeFit().fit(given[["station", "time"]], given.value)

    with drawing(path, 7.4, 2.9) as figure:
        panels = figure.subplots(len(stations), sharex=True)
        for axes, (name, station) in zip(panels, stations.items(), strict=True):
            _draw(axes, model, table[(table.station == station) & (table.time >= start)])
            axes.set_ylabel(name.replace(" ", "\n"))
        figure.supylabel("passengers in 10 minutes", fontsize=8)
        panels[-1].xaxis.set(major_locator=HourLocator(14), major_formatter=DateFormatter("%A"))
        figure.align_ylabels()
        handles, labels = panels[0].get_legend_handles_labels()
        legend = dict(zip(labels, handles, strict=True))
        figure.legend(legend.values(), legend, loc="outside upper center", ncols=4, markerscale=3)


def _draw(axes: Axes, model: BSCPTimeFit, rows: pd.DataFrame) -> None:
    colours = {"filled": BLUE, "forecast": RED}
    runs = (rows.role != rows.role.shift()) | (rows.time.diff() > pd.Timedelta("3h"))
    for _, run in rows.groupby(runs.cumsum()):
        if (role := run.role.iloc[0]) == "given":
            axes.plot(run.time, run.value, color="0.45", lw=0.8, label="given to cptool")
            continue
        cells, colour = run[["station", "time"]], colours[role]
        axes.fill_between(run.time, *model.predict_interval(cells), color=colour, alpha=0.25, lw=0)
        axes.plot(run.time, run.value, ".", color="black", ms=1.6, label="hidden truth", zorder=3)
        axes.plot(run.time, model.predict(cells), color=colour, lw=1, label=f"{role}, 90% band")
    axes.tick_params(axis="x", length=0)
    axes.margins(x=0.01)
    axes.set_ylim(bottom=0)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
