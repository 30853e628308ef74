"""Labelled, normalised factors with their deviations."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cptool.data.arrays import text_array, to_arrow
from cptool.data.times import format_times
from cptool.entries import Array
from cptool.model.factors.components import Components
from cptool.model.factors.view import FactorView
from cptool.model.model import Model
from cptool.model.queries.answers import table_of

TIMES = 500
_NUMBERS_AT_ONCE = 2**22


class FactorTables:
    """value = centre + the modes' biases + the sum of weight x the product of the modes' factors.

    Factors that move are given at up to `times` evenly spaced times.
    """

    def __init__(self, model: Model, times: int = TIMES) -> None:
        self.view = FactorView.of(model, "export")
        self.components = Components.of(self.view)
        self.times = self._times(times)

    def _times(self, count: int) -> Array | None:
        if not self.view.posterior.span:
            return None
        first, last = self.view.posterior.span  # one and the same for a filter
        times = np.linspace(first, last, count)
        return np.unique(times.round().clip(first, last) if self.view.model.schema.dates else times)

    def weights(self) -> pa.RecordBatch:
        names = text_array(["centre", *self.components.names])
        weights = np.append(self.view.units()[0], self.components.weights)
        return table_of({"term": names}, {"weight": weights})

    def tables(self, mode: int) -> Iterator[pa.RecordBatch]:
        """A row for each node, or for each node and time."""
        encoder, nodes = self.view.model.encoder, self.view.learned(mode)
        labels, index = nodes.labels, nodes.index
        per_node = 1 if self.times is None else len(self.times)
        step = max(1, _NUMBERS_AT_ONCE // (per_node * (len(self.components.order) + 1) ** 2))
        for start in range(0, len(index), step):
            row = np.arange(start, min(start + step, len(index))).repeat(per_node)
            keys = {self.view.modes[mode]: labels.take(to_arrow(row))}
            time = None if self.times is None else np.resize(self.times, len(row))
            if time is not None:
                keys[encoder.time_name] = format_times(time, encoder.schema.dates)
            yield table_of(
                keys, self._facts(mode, index[row]) | self.numbers(mode, index[row], time)
            )

    def _facts(self, mode: int, index: Array) -> dict[str, Array]:
        encoder = self.view.model.encoder
        facts = {"entries": encoder.evidence(mode, index)} if mode < encoder.order else {}
        if (variables := self.view.model.scaling.variables) and mode == variables.mode:
            facts["centre"], facts["scale"] = variables.of(index)
        return facts

    def numbers(self, mode: int, index: Array, time: Array | None = None) -> dict[str, Array]:
        """The bias and each component, each followed by its deviation if the method has one."""
        nodes = self.view.nodes(mode, index, time=time)
        order, multipliers, _ = self.components
        terms = list(zip(self.components.names, order, multipliers[mode], strict=True))
        if self.view.posterior.has_biases:
            terms.insert(0, ("bias", -1, self.view.units()[1]))
        numbers = {}
        for name, place, multiplier in terms:
            numbers[name] = multiplier * nodes.mean[:, place]
            if nodes.covariance is not None:
                variance = nodes.covariance[:, place, place].clip(0)
                numbers[f"{name}_std"] = abs(multiplier) * np.sqrt(variance)
        return numbers
