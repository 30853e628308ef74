"""One look for every figure: a style per method, panels, legends, and room for outliers."""

import math
import textwrap
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from cptool.bench.report import views
from cptool.entries import Array

RC: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.92",
    "legend.frameon": False,
    "legend.handlelength": 3,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a data set may be called $x$
}

# Okabe and Ito's colours and some of Paul Tol's. A method's marker is its own, so colour is never
# the only cue; within the streaming methods, and within the others, no colour and dash repeat.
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
    "cp-als": (_INDIGO, "<", "--"),
    "tucker-als": (_SKY, ">", "--"),
    "cp-wopt": (_GREEN, "d", "--"),
    "ct-cp": (_ORANGE, "h", "--"),
    "nncp": (_PINK, "x", "--"),
    "cp-als-zero": (_BLUE, "+", "--"),
    "biases": (_GREY, "1", "--"),
    "last-value": (_GREY, "4", "-."),
    "interpolation": (_INDIGO, "3", "-."),
}
_OWN_COLOURS = ("#44AA99", "#AA4499", "#117733")
_LOG_TICKS = {100: (1,), 10: (1, 3), 2.5: (1, 2, 3, 5), 0: tuple(range(1, 10))}
RAMP = (_SKY, _BLUE, _INDIGO, _WINE, _RED, _ORANGE, _GREEN, _PINK)


def style_of(row: Any) -> dict[str, Any]:
    """Keywords that draw this row's method, the same in every figure and folder."""
    pick = zlib.crc32(row.method.encode())
    own = (_OWN_COLOURS[pick % len(_OWN_COLOURS)], (4 + pick % 5, 1, 0), "-")
    colour, marker, dash = _STYLES.get(row.method, own)
    style = {"color": colour, "marker": marker, "linestyle": dash, "label": row.label}
    if marker in ("x", "+", "1", "3", "4", "*"):  # thin shapes look smaller
        style |= {"markersize": 7, "markeredgewidth": 0.5 if marker == "*" else 1.3}
    if row.variant:
        gap = 1 + zlib.crc32(row.variant.encode()) % 3
        style |= {"linestyle": (0, (1, gap)), "markerfacecolor": "white"}
    return style


def panels(count: int, columns: int = 3, height: float = 2.5) -> tuple[Figure, list[Axes]]:
    """`count` axes, in rows of at most `columns`."""
    columns = min(count, 2 if count == 4 and columns == 3 else columns)
    rows = math.ceil(count / columns)
    figure = Figure((max(2.9 * columns, 4.6), height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def title(axes: Axes, text: str) -> None:
    axes.set_title(textwrap.fill(text, 36))  # a file's name may be long


def add_legend(figure: Figure, by_method: bool = True) -> None:
    """One legend under the panels, for which the figure grows."""
    handles: dict[str, Any] = {}
    for axes in figure.axes:
        handles |= {
            name: line for line, name in zip(*axes.get_legend_handles_labels(), strict=True)
        }
    if not handles:
        return
    names = views.in_method_order(handles) if by_method else list(handles)
    entry_width = 0.55 + 0.062 * max(map(len, names))
    rows = math.ceil(len(names) / max(1, int(figure.get_figwidth() / entry_width)))
    columns = math.ceil(len(names) / rows)
    figure.legend(
        [handles[name] for name in names], names, loc="outside lower center", ncols=columns
    )
    figure.set_figheight(figure.get_figheight() + 0.18 * rows)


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
    """The highest mean RMSE that leaves the other methods readable.

    Going up from the middle method, the scale ends before the first that would take over
    two thirds of it and is twice as bad as the one below.
    """
    best = np.sort(rows.groupby("label")["rmse_mean"].min())
    kept = (len(best) + 1) // 2 if len(best) > 2 else len(best)
    while kept < len(best) and not _is_far(best[kept], best[:kept]):
        kept += 1
    means = rows["rmse_mean"]
    return float(means[[not _is_far(mean, best[:kept]) for mean in means]].max())


def _is_far(mean: float, others: Array) -> bool:
    return bool(mean > 2 * others[-1] and mean - others[-1] > 2 * (others[-1] - others[0]))


def leave_out_above(axes: Axes, rows: pd.DataFrame, top: float) -> pd.DataFrame:
    """Name the methods that are off the scale above the panel, and return the rows on it."""
    beyond = rows[rows["rmse_mean"] > top].groupby("label")["rmse_mean"].max()
    if len(beyond):
        lines = [f"{name}: {mean:.3g}" for name, mean in beyond.items()]
        note(axes, ["off the scale", *lines])
    return rows[rows["rmse_mean"] <= top]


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
