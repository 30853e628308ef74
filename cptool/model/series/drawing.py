"""What the figures of series share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cptool.data.calendar.closures import breaks
from cptool.entries import Array
from cptool.model.encoder import Encoder
from cptool.plotting import on_time_axis, shortened

MOST_PANELS = 6
READING = "0.15"
_GAP = 2.5  # steps; a weekend is three days


def line(axes: Axes, time: Array, dates: bool, values: Array, **look: Any) -> None:
    """It stops where the steps do, as over closed hours."""
    across, values = _broken(time, dates, values)
    axes.plot(across, values, **look)


def band(axes: Axes, time: Array, dates: bool, lower: Array, upper: Array, **look: Any) -> None:
    across, lower, upper = _broken(time, dates, lower, upper)
    axes.fill_between(across, lower, upper, alpha=0.2, linewidth=0, **look)


def _broken(time: Array, dates: bool, *lines: Array) -> list[Array]:
    places = np.flatnonzero(breaks(np.diff(time), _GAP)) + 1
    across = on_time_axis(np.insert(time, places, time[places]), dates)
    return [across, *(np.insert(values.astype(float), places, np.nan) for values in lines)]


def series_name(encoder: Encoder, nodes: Array) -> str:
    """Such as "station 7, ozone"."""
    return ", ".join(
        shortened(f"{name} " * (mode != encoder.variable_mode) + ids.label(int(nodes[mode])))
        for mode, (name, ids) in enumerate(
            zip(encoder.schema.modes, encoder.vocabularies, strict=False)
        )
    )


def some_of(shown: int, count: int, advice: str = "--show picks others") -> str:
    """For a title, if the figure leaves series out."""
    return f" ({shown:,} of {count:,} series; {advice})" if shown < count else ""


def legend_below(figure: Figure) -> None:
    """Of all the panels, with each label once."""
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if handles:
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=len(handles))
