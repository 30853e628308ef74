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
_MOST_NODES, _MOST_TRAJECTORIES = 16, 12
_MOST_CANDIDATES = 2000
_MOST_POINTS, _TIMES_PER_POINT = 150, 60
_FEWEST_POINTS, _FEWEST_CODES, _MOST_MARKS = 3, 6, 30
_SMOOTH = 0.4  # the most for a curve: neighbours' mean squared gap, over that of any two nodes
_SKEW = 10  # a median this many times from both ends, as with doses, gets a logarithmic axis


def draw_factors(factors: FactorTables, path: Path) -> None:
    view, titles = factors.view, _titles(factors)
    with drawing(path, 1 + 2.8 * max(len(titles), 2), 0.6 + 2.3 * len(view.modes)) as figure:
        grid = figure.subplots(len(view.modes), len(titles), squeeze=False)
        for mode, row in enumerate(grid):
            panels = dict(zip(titles, row, strict=True))
            # Of long series, only the clock moves.
            still = view.posterior.step and mode < view.model.encoder.order
            if factors.times is not None and len(factors.times) > 1 and not still:
                _draw_trajectories(factors, mode, panels, factors.times)
            elif (places := _places(factors, mode, list(titles))) is not None:
                _draw_curves(factors, mode, panels, places)
            else:
                _draw_nodes(factors, mode, panels)
        for axes, title in zip(grid[0], titles.values(), strict=True):
            axes.set_title(title)
        figure.supxlabel(_caption(factors), fontsize=8)


def _titles(factors: FactorTables) -> dict[str, str]:
    """Of the biases, and of the live components that account for most."""
    components, shares = factors.components, factors.components.shares
    live = [name for name, live in zip(components.names, components.live, strict=True) if live]
    strongest = sorted(live, key=lambda name: -abs(shares[name]))[:_MOST_COMPONENTS]
    titles = {}
    if components.biased:
        share = sum(list(shares.values())[: len(factors.view.modes)])
        titles["bias"] = f"biases\nshare {share:.0%}"
    for place, name in enumerate(components.names):
        if name in strongest or not (titles or strongest):
            match = f", match {factors.agreement.matches[place]:.2f}" if factors.agreement else ""
            titles[name] = f"{name.replace('_', ' ')}\nshare {shares[name]:.0%}{match}"
    return titles


def _caption(factors: FactorTables) -> str:
    components, record = factors.components, factors.view.model.record
    text = f"{components.live.sum()} of {len(components.names)} components are live."
    if record and np.isfinite(record.explained):
        text += f" The model explains {record.explained:.1%} of the variance."
    if factors.view.posterior.step:
        text += "\nShares leave out the seasons and each series' own level."
    if factors.agreement:
        return f"{text}\nThe 90% intervals allow for fits from other seeds."
    if components.gaussian:
        return f"{text}\nThe 90% intervals are this decomposition's alone: another seed may differ."
    return text


def _places(factors: FactorTables, mode: int, terms: list[str]) -> Array | None:
    """Where each node lies along its mode, if that is ordered.

    Whole numbers may be mere codes, so they count only if the loadings are smooth along them.
    """
    encoder, nodes = factors.view.model.encoder, factors.view.learned(mode)
    if mode == encoder.time_mode:
        return to_numpy(encoder.vocabularies[mode].labels().cast(pa.float64()))[nodes.index]
    try:
        places = to_numpy(nodes.labels.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if len(places) < _FEWEST_POINTS or not np.isfinite(places).all():
        return None
    if (places % 1).any():
        return places
    numbers = factors.numbers(mode, nodes.index[np.argsort(places)[:_MOST_CANDIDATES]])
    curves = np.array([numbers[name] for name in terms])
    steps, spreads = np.square(np.diff(curves)).mean(axis=1), 2 * curves.var(axis=1)
    smooth = len(places) >= _FEWEST_CODES and np.median(steps - _SMOOTH * spreads) < 0
    return places if smooth else None


def _best_known(factors: FactorTables, mode: int, most: int) -> tuple[list[str], Array]:
    """The nodes with the most entries, in order of arrival."""
    nodes, encoder = factors.view.learned(mode), factors.view.model.encoder
    labels, index = nodes.labels, nodes.index
    kept = np.arange(len(index))
    if len(index) > most:
        kept = np.sort(np.argsort(-encoder.evidence(mode, index), kind="stable")[:most])
    return [shortened(labels[place].as_py()) for place in kept], index[kept]


def _half_widths(numbers: dict[str, Array], name: str) -> Array:
    widths: Array = half_width(0.9) * numbers.get(f"{name}_std", np.zeros(len(numbers[name])))
    return widths


def _draw_nodes(factors: FactorTables, mode: int, panels: dict[str, Axes]) -> None:
    labels, index = _best_known(factors, mode, _MOST_CANDIDATES)
    numbers, shown = factors.numbers(mode, index), np.arange(len(index))
    for name, axes in panels.items():
        if len(index) > _MOST_NODES:
            order = np.argsort(-numbers[name])
            shown = np.append(order[: _MOST_NODES // 2], order[-_MOST_NODES // 2 :])
        places, widths = np.arange(len(shown)), _half_widths(numbers, name)[shown]
        axes.axvline(0, color="0.8", linewidth=0.8)
        axes.errorbar(numbers[name][shown], places, xerr=widths, fmt="o", color=BLUE, markersize=3)
        axes.set_yticks(places, [labels[place] for place in shown])
        axes.set_ylim(len(shown) - 0.5, -0.5)
        axes.tick_params(labelleft=len(index) > _MOST_NODES or name == next(iter(panels)))
        axes.locator_params(axis="x", nbins=4)
    ends = "\n(highest and lowest)" if len(index) > _MOST_NODES else ""
    _label_row(panels, shortened(factors.view.modes[mode]) + ends)


def _draw_curves(factors: FactorTables, mode: int, panels: dict[str, Axes], places: Array) -> None:
    model, order = factors.view.model, np.argsort(places)
    numbers = factors.numbers(mode, factors.view.learned(mode).index[order])
    is_time = mode == model.encoder.time_mode
    _draw_lines(panels, places[order], is_time and model.schema.dates, numbers, BLUE)
    if not is_time and 0 < _SKEW * places.min() < np.median(places) < places.max() / _SKEW:
        for axes in panels.values():
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")  # the usual one needs mathematical text
    _label_row(panels, shortened(factors.view.modes[mode]))


def _draw_trajectories(
    factors: FactorTables, mode: int, panels: dict[str, Axes], span: Array
) -> None:
    labels, index = _best_known(factors, mode, _MOST_TRAJECTORIES)
    time = np.linspace(span[0], span[-1], _MOST_POINTS * _TIMES_PER_POINT)
    for place, node in enumerate(index):
        colour = colormaps["tab20"]((2 * place + place // 10) % 20)
        numbers = factors.numbers(mode, np.full(len(time), node), time)
        _draw_lines(panels, time, factors.view.model.schema.dates, numbers, colour)
    if len(index) > 1:
        last = list(panels.values())[-1]
        last.legend(last.lines, labels, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7)
    _label_row(panels, shortened(factors.view.modes[mode]))


def _draw_lines(
    panels: dict[str, Axes], time: Array, dates: bool, numbers: dict[str, Array], colour: Any
) -> None:
    """A long series is averaged over stretches, or its quick swings would hide all else."""

    def averaged(series: Array) -> Array:
        return np.array(
            [part.mean() for part in np.array_split(series, min(len(time), _MOST_POINTS))]
        )

    across = on_time_axis(averaged(time), dates)
    for name, axes in panels.items():
        mean, widths = averaged(numbers[name]), averaged(_half_widths(numbers, name))
        axes.fill_between(
            across, mean - widths, mean + widths, color=colour, alpha=0.12, linewidth=0
        )
        axes.plot(across, mean, ".-" if len(time) <= _MOST_MARKS else "-", color=colour, lw=0.9)
        thin_time_ticks(axes, across)


def _label_row(panels: dict[str, Axes], label: str) -> None:
    next(iter(panels.values())).set_ylabel(label, fontweight="bold")
