"""The figure of `impute`: one series, with its gaps and their band."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cptool.data.arrays import to_arrow
from cptool.data.ids.text import id_text
from cptool.data.ids.vocabulary import Vocabulary
from cptool.data.rows import Block
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.model.model import Model
from cptool.model.queries.naming import ModeName, find_nodes, learned_nodes
from cptool.model.queries.predicting import every_variable
from cptool.model.series.drawing import MOST_PANELS, READING, band, legend_below, line, some_of
from cptool.model.series.seen import series_keys
from cptool.plotting import BLUE, RED, drawing, on_time_axis, require_picture_suffix, shortened

_WINDOW = 240


class ImputeFigure:
    """Collects the first series that has the `chosen` ids, as a table goes by."""

    def __init__(self, path: Path, chosen: Mapping[ModeName, Any]) -> None:
        require_picture_suffix(path)
        self.path, self._asked = path, chosen
        self._ids: list[Any] = []
        self._node = np.empty(0)
        self._sites: set[int] = set()
        self._times: list[Array] = []
        self._values: list[Array] = []

    def watching(self, model: Model, blocks: Iterable[Block]) -> Iterator[Block]:
        self.model, self._chosen = model, find_nodes(model.encoder, self._asked)[0]
        for block in blocks:
            self._collect(block)
            yield block

    def _collect(self, block: Block) -> None:
        assert block.time is not None and block.values is not None
        nodes = list(map(Vocabulary.find, self.model.encoder.vocabularies, block.ids))
        index = np.reshape(nodes, (len(nodes), len(block))).T
        self._sites.update(np.unique(series_keys(index)).tolist())
        if not self._times:
            fits = (index >= 0).all(axis=1)
            for mode in self._chosen.keys() & range(index.shape[1]):
                fits &= np.isin(index[:, mode], self._chosen[mode].index)
            if not fits.any():
                return
            first = int(fits.argmax())
            self._ids, self._node = (
                [column[first : first + 1] for column in block.ids],
                index[first],
            )
        mine = (index == self._node).all(axis=1)
        self._times.append(block.time[mine])
        self._values.append(block.values[mine])

    def draw(self, level: float) -> None:
        if not self._times:
            raise CptoolError("no series has the ids that --show names, so there is no figure")
        schema, variables = self.model.schema, self._variables()
        order = np.argsort(np.concatenate(self._times), kind="stable")
        time, values = np.concatenate(self._times)[order], np.concatenate(self._values)[order]
        window = _telling_window(np.isnan(values[:, variables]))
        time, values = time[window], values[window]
        ids = [column.take(to_arrow(np.zeros(len(time), np.int64))) for column in self._ids]
        forecast = self.model.forecast(every_variable(self.model, ids, time))
        lines = np.stack([forecast.mean, *forecast.bounds(level)]).reshape(3, *values.shape)
        with drawing(self.path, 9, 0.8 + 1.5 * len(variables)) as figure:
            column = figure.subplots(len(variables), sharex=True, squeeze=False)[:, 0]
            for axes, k in zip(column, variables, strict=True):
                _draw(axes, time, schema.dates, values[:, k], lines[..., k], level)
                axes.set_ylabel(shortened(schema.value[k]))
            names = zip(schema.index, self._ids, strict=True)
            site = ", ".join(shortened(f"{name} {ids[0].as_py()}") for name, ids in names)
            shown = some_of(len(variables), self._count_series())
            figure.suptitle(f"Filled gaps{' at ' * bool(site)}{site}{shown}")
            legend_below(figure)

    def _count_series(self) -> int:
        return max(len(self._sites), 1) * len(self.model.schema.value)

    def _variables(self) -> list[int]:
        names, mode = list(map(id_text, self.model.schema.value)), self.model.encoder.variable_mode
        if mode is None:
            return [0]
        if mode not in self._chosen:
            read = set(learned_nodes(self.model.encoder, mode).labels.to_pylist())
            return [at for at, name in enumerate(names) if name in read][:MOST_PANELS]
        return [names.index(label) for label in self._chosen[mode].labels.to_pylist()]


def _telling_window(gaps: Array) -> slice:
    """The stretch that comes closest to being one fifth gaps."""
    if len(gaps) <= _WINDOW:
        return slice(None)
    # Weighing the middle most puts the gaps there.
    weights = np.bartlett(_WINDOW) / np.bartlett(_WINDOW).sum()
    share = np.convolve(gaps.mean(axis=1), weights, "valid")
    start = int(np.abs(share - 0.2).argmin())
    return slice(start, start + _WINDOW)


def _draw(
    axes: Axes, time: Array, dates: bool, readings: Array, lines: Array, level: float
) -> None:
    (mean, lower, upper), gaps, across = lines, np.isnan(readings), on_time_axis(time, dates)
    band(axes, time, dates, lower, upper, color=BLUE, label=f"{level:.0%} interval")
    line(axes, time, dates, mean, color=BLUE, linewidth=0.8, label="model")
    axes.plot(across, readings, ".", color=READING, markersize=3, label="reading")
    axes.plot(across[gaps], mean[gaps], "x", color=RED, markersize=3.5, label="filled")
