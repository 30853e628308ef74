"""The figures of `detect` and of a stream's alerts: when and where, and the worst up close."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from cptool.entries import Array
from cptool.model.faults.alerts import Alerts
from cptool.model.faults.cross_fitting import LEVEL
from cptool.model.faults.detecting import Detection
from cptool.model.faults.events import KINDS, quantiles
from cptool.model.series.drawing import READING, band, legend_below, line, series_name, some_of
from cptool.model.series.seen import series_keys
from cptool.plotting import BLUE, RED, drawing, on_time_axis, thin_time_ticks

_MOST_ROWS, _COLUMNS, _MOST_CLOSE_UPS = 20, 3, 6
_MARGIN = 40  # readings on each side of an event, at the least
_COLOURS = (RED, "#009E73", "#CC79A7")
_MOST_SERIES = "most series"


def draw_events(found: Detection, path: Path) -> None:
    events, dates = found.events, found.encoder.schema.dates
    title = found.summary
    if not (found.in_time and len(events)):
        with drawing(path, 9, 1.2 + 0.25 * min(len(events), _MOST_ROWS)) as figure:
            _draw_entries(figure.subplots(), found)
            figure.suptitle(title + f"; the {_MOST_ROWS} strongest" * (len(events) > _MOST_ROWS))
        return
    series = np.where(events["common"], -1, found.panel.series.take(events["first"], mode="clip"))
    rows, shown = _rows(series)
    close = _strongest_of_each_kind(events)
    heights = [0.6 + 0.17 * len(shown), *[1.9] * -(-len(close) // _COLUMNS)]
    with drawing(path, 11, 0.9 + sum(heights)) as figure:
        grid = figure.add_gridspec(len(heights), min(len(close), _COLUMNS), height_ratios=heights)
        axes = figure.add_subplot(grid[0, :])
        for kind, (name, colour) in enumerate(zip(KINDS, _COLOURS, strict=True)):
            if (mine := (events["kind"] == kind) & (rows < len(shown))).any():
                start, end = (on_time_axis(events[it][mine], dates) for it in ("start", "end"))
                axes.hlines(rows[mine], start, end, color=colour, linewidth=5)
                axes.plot(start, rows[mine], "oss"[kind], color=colour, markersize=4, label=name)
        _frame(axes, shown, lambda at: _name(found, events[at]), found.panel.time, dates)
        for place, event in enumerate(close):
            axes = figure.add_subplot(grid[1 + place // _COLUMNS, place % _COLUMNS])
            (_draw_common if event["common"] else _draw_close_up)(axes, found, event)
            span = on_time_axis(np.array([event["start"], event["end"]]), dates)
            axes.axvspan(*span, color=_COLOURS[event["kind"]], alpha=0.25, linewidth=3, zorder=0)
            thin_time_ticks(axes, span)
            name, score = KINDS[event["kind"]], abs(event["score"])
            axes.set_title(f"{_name(found, event)}: {name}, score {score:.3g}", loc="left")
        some = some_of(len(shown), len(np.unique(series)), "those with the strongest")
        figure.suptitle(title + some)
        legend_below(figure)


def draw_alerts(alerts: Alerts, path: Path) -> None:
    encoder, (index, time, score) = alerts.model.encoder, alerts.strongest()
    series, dates = series_keys(index[:, : len(encoder.schema.modes)]), alerts.dates
    rows, shown = _rows(series)
    with drawing(path, 11, 1.6 + 0.2 * len(shown)) as figure:
        axes = figure.subplots()
        for sign, marker, colour, name in ((1, "^", RED, "too high"), (-1, "v", BLUE, "too low")):
            if (mine := (sign * score > 0) & (rows < len(shown))).any():
                size = 12 * (abs(score[mine]) / alerts.least).clip(max=3) ** 2
                across = on_time_axis(time[mine], dates)
                axes.scatter(across, rows[mine], size, colour, marker=marker, lw=0, label=name)
        _frame(axes, shown, lambda at: series_name(encoder, index[at]), alerts.span, dates)
        axes.set_xlabel(encoder.time_name if encoder.timed else "entries read")
        title = f"{alerts.count:,} alert{'s' * (alerts.count != 1)}; larger marks are further out"
        title += f"; the {len(score):,} strongest" * (len(score) < alerts.count)
        some = some_of(len(shown), len(np.unique(series)), "those with the strongest")
        figure.suptitle(title + some)
        legend_below(figure)


def _strongest_of_each_kind(events: Array) -> Array:
    """Kinds take turns, so that the close-ups show each of them."""
    turn = np.cumsum(events["kind"][:, None] == range(len(KINDS)), axis=0)
    order = np.argsort(turn[np.arange(len(events)), events["kind"]], kind="stable")
    return events[np.sort(order[:_MOST_CLOSE_UPS])]


def _rows(series: Array) -> tuple[Array, Array]:
    """Each mark's row, in order of their series' first marks; and the first mark of each drawn."""
    _, first, which = np.unique(series, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[which], np.sort(first)[:_MOST_ROWS]


def _frame(axes: Axes, shown: Array, name: Callable[[int], str], time: Array, dates: bool) -> None:
    axes.plot(on_time_axis(np.array([time.min(), time.max()]), dates), [0, 0], alpha=0)
    axes.set_yticks(range(len(shown)), list(map(name, shown)))
    axes.set_ylim(max(len(shown), 1) - 0.5, -0.5)
    axes.grid(axis="y", color="0.92")
    axes.set(axisbelow=True, xmargin=0.01)


def _name(found: Detection, event: Array) -> str:
    if event["common"]:
        return _MOST_SERIES
    return series_name(found.encoder, found.entries.index[event["first"]])


def _draw_close_up(axes: Axes, found: Detection, event: Array) -> None:
    panel, expected, dates = found.panel, found.expected, found.encoder.schema.dates
    series, margin = panel.series[event["first"]], max(event["last"] - event["first"], _MARGIN)
    start, stop = panel.starts[series], panel.starts[series] + panel.lengths[series]
    rows = np.arange(max(event["first"] - margin, start), min(event["last"] + margin + 1, stop))
    away = np.maximum(event["start"] - panel.time[rows], panel.time[rows] - event["end"])
    rows = rows[away <= 2 * margin * np.median(np.diff(panel.time[start:stop]))]  # not over outages
    time, interval = panel.time[rows], f"{LEVEL:.0%} interval"
    line(axes, time, dates, found.entries.value[rows], color=READING, lw=0.8, label="reading")
    line(axes, time, dates, expected.mean[rows], color=BLUE, lw=0.8, label="expected")
    band(axes, time, dates, expected.lower[rows], expected.upper[rows], color=BLUE, label=interval)


def _draw_common(axes: Axes, found: Detection, event: Array) -> None:
    """The median series, since the model may well expect what all series share."""
    panel, value = found.panel, found.entries.value
    low, middle, high = (quantiles(panel.series, value, it)[panel.series] for it in (0.1, 0.5, 0.9))
    times, slot = np.unique(panel.time, return_inverse=True)
    median = quantiles(slot, (value - middle) / np.where(high > low, high - low, 1), 0.5)
    margin = max(2 * (event["last"] - event["first"]), 3 * _MARGIN)
    near = slice(max(event["first"] - margin, 0), event["last"] + margin + 1)
    line(axes, times[near], found.encoder.schema.dates, median[near], color=READING, lw=0.8)
    axes.set_ylabel("median of the scaled series")


def _draw_entries(axes: Axes, found: Detection) -> None:
    events = found.events[:_MOST_ROWS]
    places, rows = np.arange(len(events)), events["first"]
    bars = axes.barh(places, abs(events["score"]), color=np.where(events["score"] > 0, RED, BLUE))
    pairs = zip(found.entries.value[rows], found.expected.mean[rows], strict=True)
    axes.bar_label(bars, [f"{read:.4g}, expected {mean:.4g}" for read, mean in pairs], padding=3)
    axes.set_yticks(places, [_name(found, event) for event in events])
    axes.set(xlabel="score", xmargin=0.25, ylim=(max(len(events), 1) - 0.5, -0.5))
