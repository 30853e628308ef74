"""The figure of `export`: a row per mode, and a column for the bias and each strong component."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib import colormaps
from matplotlib.axes import Axes

from cptool.data.arrays import to_numpy
from cptool.entries import Array
from cptool.likelihoods.gaussian import half_width
from cptool.model.factors.tables import FactorTables
from cptool.plotting import BLUE, drawing, on_time_axis, shortened, thin_time_ticks

_MOST_COMPONENTS = 4
_MOST_NODES = 12
_MOST_CANDIDATES = 2000
_MOST_POINTS, _TIMES_PER_POINT = 150, 60
_REACH = half_width(0.9)


def draw_factors(factors: FactorTables, path: Path) -> None:
    view, components = factors.view, factors.components
    titles = {"bias": "bias"} if view.posterior.has_biases else {}
    for name, weight in zip(components.names[:_MOST_COMPONENTS], components.weights, strict=False):
        titles[name] = f"{name.replace('_', ' ')} (weight {weight:.4g})"
    with drawing(path, 1 + 2.8 * len(titles), 0.3 + 2.3 * len(view.modes)) as figure:
        grid = figure.subplots(len(view.modes), len(titles), squeeze=False)
        for mode, row in enumerate(grid):
            panels = dict(zip(titles, row, strict=True))
            if factors.times is not None and len(factors.times) > 1:
                _draw_trajectories(factors, mode, panels, factors.times)
            elif mode == view.model.encoder.time_mode:
                _draw_time_mode(factors, mode, panels)
            else:
                _draw_nodes(factors, mode, panels)
        for axes, title in zip(grid[0], titles.values(), strict=True):
            axes.set_title(title)


def _best_known(factors: FactorTables, mode: int, most: int) -> tuple[list[str], Array]:
    """The nodes with the most entries, in order of arrival."""
    nodes, encoder = factors.view.learned(mode), factors.view.model.encoder
    labels, index = nodes.labels, nodes.index
    kept = np.arange(len(index))
    if len(index) > most:
        kept = np.sort(np.argsort(-encoder.evidence(mode, index), kind="stable")[:most])
    return [shortened(labels[place].as_py()) for place in kept], index[kept]


def _reach(numbers: dict[str, Array], name: str) -> Array:
    reach: Array = _REACH * numbers.get(f"{name}_std", np.zeros(len(numbers[name])))
    return reach


def _draw_nodes(factors: FactorTables, mode: int, panels: dict[str, Axes]) -> None:
    labels, index = _best_known(factors, mode, _MOST_CANDIDATES)
    numbers, shown = factors.numbers(mode, index), np.arange(len(index))
    for name, axes in panels.items():
        if len(index) > _MOST_NODES:
            order = np.argsort(-numbers[name])
            shown = np.append(order[: _MOST_NODES // 2], order[-_MOST_NODES // 2 :])
        places, reach = np.arange(len(shown)), _reach(numbers, name)[shown]
        axes.axvline(0, color="0.8", linewidth=0.8)
        axes.errorbar(numbers[name][shown], places, xerr=reach, fmt="o", color=BLUE, markersize=3)
        axes.set_yticks(places, [labels[place] for place in shown])
        axes.set_ylim(len(shown) - 0.5, -0.5)
        axes.locator_params(axis="x", nbins=4)
    ends = "\n(highest and lowest)" if len(index) > _MOST_NODES else ""
    _label_row(panels, shortened(factors.view.modes[mode]) + ends)


def _draw_time_mode(factors: FactorTables, mode: int, panels: dict[str, Axes]) -> None:
    encoder, index = factors.view.model.encoder, factors.view.learned(mode).index
    time = to_numpy(encoder.vocabularies[mode].labels().cast(pa.float64()))[index]
    order = np.argsort(time)
    _draw_lines(factors, panels, time[order], factors.numbers(mode, index[order]), BLUE)
    _label_row(panels, shortened(factors.view.modes[mode]))


def _draw_trajectories(
    factors: FactorTables, mode: int, panels: dict[str, Axes], span: Array
) -> None:
    labels, index = _best_known(factors, mode, _MOST_NODES)
    time = np.linspace(span[0], span[-1], _MOST_POINTS * _TIMES_PER_POINT)
    for place, node in enumerate(index):
        colour = colormaps["tab20"]((2 * place + place // 10) % 20)
        numbers = factors.numbers(mode, np.full(len(time), node), time)
        _draw_lines(factors, panels, time, numbers, colour)
    if len(index) > 1:
        last = list(panels.values())[-1]
        last.legend(last.lines, labels, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7)
    _label_row(panels, shortened(factors.view.modes[mode]))


def _draw_lines(
    factors: FactorTables,
    panels: dict[str, Axes],
    time: Array,
    numbers: dict[str, Array],
    colour: Any,
) -> None:
    """A long series is averaged over stretches, or its quick swings would hide all else."""

    def averaged(series: Array) -> Array:
        return np.array(
            [part.mean() for part in np.array_split(series, min(len(time), _MOST_POINTS))]
        )

    across = on_time_axis(averaged(time), factors.view.model.schema.dates)
    for name, axes in panels.items():
        mean, reach = averaged(numbers[name]), averaged(_reach(numbers, name))
        axes.fill_between(across, mean - reach, mean + reach, color=colour, alpha=0.12, linewidth=0)
        axes.plot(across, mean, color=colour, linewidth=0.9)
        thin_time_ticks(axes, across)


def _label_row(panels: dict[str, Axes], label: str) -> None:
    next(iter(panels.values())).set_ylabel(label, fontweight="bold")
