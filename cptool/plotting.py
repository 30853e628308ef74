"""What all figures share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.files import replacing
from cptool.text import printable

BLUE, RED = "#0072B2", "#D55E00"
_LONGEST_LABEL = 24
_LOOK: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "date.converter": "concise",
    "legend.frameon": False,
    "savefig.dpi": 150,
    "text.parse_math": False,  # an id may be $x$
}


@contextmanager
def styled(more: dict[Any, Any] | None = None) -> Iterator[None]:
    """matplotlib's settings for drawing, with `more` on top."""
    with mpl.rc_context(_LOOK | (more or {})), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # users' names are in any script
        yield


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure that is saved to `path` when the block ends."""
    require_picture_suffix(path)
    with styled():
        figure = Figure((width, height), layout="constrained")
        yield figure
        with replacing(path) as draft:
            figure.savefig(draft)


def require_picture_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise CptoolError(f"cannot draw {path}: name a .png, .pdf or .svg file")


def on_time_axis(time: Array, dates: bool) -> Array:
    return np.round(time * 1e3).astype("datetime64[ms]") if dates else time


def thin_time_ticks(axes: Axes, across: Array) -> None:
    if across.dtype.kind == "M":
        locator = AutoDateLocator(minticks=2, maxticks=6)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def shortened(label: str) -> str:
    label = printable(" ".join(label.split()))
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
