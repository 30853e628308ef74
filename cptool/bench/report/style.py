"""One look for every figure: a style per method, panels, legends, and room for outliers."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from cptool.bench.report import views
from cptool.entries import Array
from cptool.text import printable

RC: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.92",
    "legend.handlelength": 3,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}

# Okabe and Ito's colours and some of Paul Tol's. A method's marker is its own, so colour is never
# the only cue.
_BLUE, _RED, _GREEN, _ORANGE, _SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#56B4E9"
_PINK, _INDIGO, _WINE, _GREY = "#CC79A7", "#332288", "#882255", "#777777"
_BLACK, _OLIVE = "#000000", "#999933"
_STYLES = {
    "bscp-plus": (_RED, "o", "-"),
    "bscp-time": (_WINE, "*", "-"),
    "bscp1": (_SKY, "s", "-"),
    "bscp2": (_BLUE, "D", "-"),
    "post": (_GREEN, "^", "--"),
    "bass-tucker": (_ORANGE, "v", "--"),
    "bass-tucker-adf": (_PINK, "P", "--"),
    "bscp-fit": (_BLACK, "X", "-"),
    "bscp-time-fit": (_OLIVE, "p", "-"),
    "cp-als": (_WINE, "<", "--"),
    "tucker-als": (_ORANGE, ">", "--"),
    "cp-wopt": (_GREEN, "d", "--"),
    "ct-cp": (_INDIGO, "h", "--"),
    "nncp": (_PINK, "x", "--"),
    "cp-als-zero": (_BLUE, "+", "--"),
    "tucker-als-zero": (_ORANGE, "2", "--"),
    "biases": (_GREY, "1", "--"),
    "last-value": (_GREY, "4", "-."),
    "interpolation": (_INDIGO, "3", "-."),
}
_COLOURS = (_BLUE, _RED, _GREEN, _ORANGE, _PINK, _SKY, _INDIGO, _WINE, _BLACK, _OLIVE, _GREY)
_MARKERS = "osD^vPX<>dph*x+"
_LOG_TICKS = {100: (1,), 10: (1, 3), 2.5: (1, 2, 3, 5), 0: tuple(range(1, 10))}

MOST_CURVES = 6
"""More than these cannot be told apart in one panel."""

Look = dict[str, Any]


def usual_colour(method: str) -> str:
    return _STYLES[method][0] if method in _STYLES else _GREY


def looks(rows: pd.DataFrame) -> dict[str, Look]:
    """Keywords that draw each label. A method keeps its own look unless another here has it."""
    methods = dict(zip(rows["label"], rows["method"], strict=True))
    wishes = [_STYLES.get(method, (None, None, "-")) for method in methods.values()]
    colours = _distinct([colour for colour, _, _ in wishes], _COLOURS)
    markers = _distinct([marker for _, marker, _ in wishes], _MARKERS)
    found = {}
    for label, colour, marker, (*_, dash) in zip(methods, colours, markers, wishes, strict=True):
        found[label] = {"color": colour, "marker": marker, "linestyle": dash, "label": label}
        if marker in "x+1234*":  # thin shapes look smaller
            found[label] |= {"markersize": 7, "markeredgewidth": 0.5 if marker == "*" else 1.3}
    return found


def _distinct(wishes: Sequence[str | None], offer: Sequence[str]) -> list[str]:
    spare = chain((it for it in offer if it not in wishes), cycle(offer))
    return [it if it and it not in wishes[:at] else next(spare) for at, it in enumerate(wishes)]


def readable_groups(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The rows under titles, in groups of few enough curves: the streaming methods apart."""
    kinds = {"": rows}
    if rows["label"].nunique() > MOST_CURVES:
        streaming = views.is_streaming(rows)
        kinds = {"Streaming": rows[streaming], "At rest": rows[~streaming]}
    groups = []
    for kind, members in kinds.items():
        labels = views.in_method_order(members["label"])
        count = math.ceil(len(labels) / MOST_CURVES)
        for part in range(count):
            chosen = labels[part * len(labels) // count : (part + 1) * len(labels) // count]
            title = f"{kind} ({part + 1} of {count})" if count > 1 else kind
            groups.append((title, members.set_index("label").loc[chosen].reset_index()))
    return groups


def panels(
    titles: Sequence[str], count: int, height: float = 2.5, width: float = 2.9
) -> tuple[Figure, list[tuple[SubFigure, list[Axes]]]]:
    """A band for each title, one under the other, with `count` axes in rows of two or three."""
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    size = max(width * columns, 4.6), (height * rows + 0.4) * len(titles)
    figure, bands = Figure(size, layout="constrained"), []
    for text, band in zip(titles, figure.subfigures(len(titles), squeeze=False).flat, strict=True):
        if text:
            band.suptitle(text, x=0.01, horizontalalignment="left", fontweight="bold")
        bands.append((band, [band.add_subplot(rows, columns, at + 1) for at in range(count)]))
    return figure, bands


def title(axes: Axes, text: str) -> None:
    axes.set_title(textwrap.fill(printable(text), 36))  # a file's name may be long


def add_legend(band: SubFigure, order: Iterable[str]) -> None:
    """One legend under the panels of a band, of the labels that were drawn."""
    handles: dict[str, Any] = {}
    for axes in band.axes:
        handles |= zip(*reversed(axes.get_legend_handles_labels()), strict=True)
    if not (names := [name for name in order if name in handles]):
        return
    entry_width = 0.55 + 0.062 * max(map(len, names))
    rows = math.ceil(len(names) / max(1, int(band.bbox.width / band.dpi / entry_width)))
    columns = math.ceil(len(names) / rows)
    band.legend([handles[name] for name in names], names, loc="outside lower center", ncols=columns)


def log_scale(axes: Axes, which: str) -> None:
    """A log axis with plain numbers at its ticks. Call it after drawing."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    steps = next(steps for span, steps in _LOG_TICKS.items() if high / low >= span)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda number, _: _short(number)))
    axis.set_minor_formatter(NullFormatter())


def _short(number: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:g}{suffix}"
    return f"{number:g}"


def ceiling(rows: pd.DataFrame) -> float:
    """The highest score that leaves the other methods readable.

    Going up from the middle method, the scale ends before the first that would take over
    two thirds of it and is twice as bad as the one below. Only an error can be so far off.
    """
    if not rows["score"].equals(rows["loss"]) or rows["score"].min() < 0:
        return float(rows["score"].max())
    best = np.sort(rows.groupby("label")["score"].min())
    kept = (len(best) + 1) // 2 if len(best) > 2 else len(best)
    while kept < len(best) and not _is_far(best[kept], best[:kept]):
        kept += 1
    means = rows["score"]
    return float(means[[not _is_far(mean, best[:kept]) for mean in means]].max())


def _is_far(mean: float, others: Array) -> bool:
    return bool(mean > 2 * others[-1] and mean - others[-1] > 2 * (others[-1] - others[0]))


def leave_out_above(axes: Axes, rows: pd.DataFrame, top: float) -> pd.DataFrame:
    """Name the methods that are off the scale above the panel, and return the rows on it."""
    beyond = rows[rows["score"] > top].groupby("label")["score"].max()
    if len(beyond):
        lines = [f"{name}: {mean:.3g}" for name, mean in beyond.items()]
        note(axes, ["off the scale", *lines])
    return rows[rows["score"] <= top]


def note(axes: Axes, lines: Sequence[str]) -> None:
    """Small print under a panel, where it covers no data."""
    axes.annotate(
        "\n".join([f"{lines[0]}: {lines[1]}", *lines[2:]]),
        (0.5, 0),
        xycoords=axes.xaxis.label,
        xytext=(0, -2),
        textcoords="offset points",
        horizontalalignment="center",
        verticalalignment="top",
        color="0.35",
        fontsize=7,
    )
