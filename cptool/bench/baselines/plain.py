"""Two baselines that do no more than count."""

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import NotApplicable
from cptool.methods.contract import Method, StreamingMethod


class Mean(StreamingMethod):
    """The mean of all values so far. In a wide table that is each variable's own."""

    uses = frozenset()
    one_pass = False  # the order of the entries does not matter
    _total, _count = 0.0, 0

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._total += entries.value.sum()
        self._count += len(entries)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        return Prediction(np.full(len(cells), self._total / self._count), None)


class MostPopular(Method):
    """The nodes with the most entries come first, for everyone."""

    uses = frozenset()

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._index = entries.index

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        raise NotApplicable("it predicts no values; use it with --split ranking")

    def preferences(self, queries: Cells, mode: int, count: int) -> Array:
        return np.tile(np.bincount(self._index[:, mode], minlength=count), (len(queries), 1))
