"""Labelled, normalised factors with their deviations."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from cptool.data.arrays import text_array, to_arrow
from cptool.data.times import format_times
from cptool.entries import Array
from cptool.likelihoods.gaussian import half_width
from cptool.model.factors.agreement import Agreement
from cptool.model.factors.components import Components
from cptool.model.factors.view import FactorView
from cptool.model.model import Model
from cptool.model.queries.answers import table_of

TIMES = 500
_NUMBERS_AT_ONCE = 2**22


class FactorTables:
    """score = centre + the modes' biases, less overlaps, + the sum of weight x product of loadings.

    Factors that move are given at up to `times` evenly spaced times.
    """

    def __init__(self, model: Model, times: int = TIMES) -> None:
        self.view = FactorView.of(model, "export")
        self.components = Components.of(self.view)
        self.agreement = Agreement.of(self.components)
        self.times = self._times(times)

    def _times(self, count: int) -> Array | None:
        if not self.view.posterior.span:
            return None
        first, last = self.view.posterior.span  # one and the same for a filter
        times = np.linspace(first, last, count)
        return np.unique(times.round().clip(first, last) if self.view.model.schema.dates else times)

    def weights(self) -> pa.RecordBatch:
        names = text_array(["centre", *self.components.names])
        weights = np.append(self.components.centre, self.components.weights)
        scale = text_array([self.view.model.scaling.name] * len(names))
        return table_of({"term": names}, {"weight": weights}).append_column("scale", scale)

    def variances(self) -> pa.RecordBatch:
        """A row for each bias and component, and then one for all of them."""
        components, record = self.components, self.view.model.record
        shares = components.shares | {"all": sum(components.shares.values())}
        columns = {"share": np.array(list(shares.values()))}
        if record:
            columns["explained"] = columns["share"] * record.explained
        before = np.full(len(shares) - len(components.names) - 1, np.nan)
        columns["live"] = np.concatenate([before, components.live, [components.live.sum()]])
        if self.agreement:
            matches = np.where(components.live, self.agreement.matches, np.nan)
            columns["match"] = np.concatenate([before, matches, [np.nan]])
        return table_of({"term": text_array(list(shares))}, columns)

    def tables(self, mode: int) -> Iterator[pa.RecordBatch]:
        """A row for each node, or for each node and time."""
        encoder, nodes = self.view.model.encoder, self.view.learned(mode)
        labels, index = nodes.labels, nodes.index
        per_node = 1 if self.times is None else len(self.times)
        step = max(1, _NUMBERS_AT_ONCE // (per_node * (len(self.components.names) + 1) ** 2))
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
        nodes, components = self.view.nodes(mode, index, time=time), self.components
        terms, variances = components.read(mode, nodes.mean), None
        if nodes.covariance is not None:
            turn = components.maps[mode]
            variances = np.sum(nodes.covariance @ turn * turn, axis=1).clip(0)
            if self.agreement:
                variances += np.square(self.agreement.gaps[mode][index] / half_width(0.9))
        places = {"bias": -1} if components.biased else {}
        numbers = {}
        for name, place in (places | {name: n for n, name in enumerate(components.names)}).items():
            numbers[name] = terms[:, place]
            if variances is not None:
                numbers[f"{name}_std"] = np.sqrt(variances[:, place])
        if components.overlapping:
            numbers["overlap"] = components.overlaps(mode, terms[:, :-1]).sum(axis=1)
        return numbers
