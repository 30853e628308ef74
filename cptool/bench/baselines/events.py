"""Our model of which cells occur, alone: what `fit --events` and `stream --events` learn."""

from functools import cached_property

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import NotApplicable
from cptool.methods.contract import Method
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.presence.chances import Chances
from cptool.methods.presence.presence import Presence


class EventsFit(Method):
    """It never reads the values, so a test set of ratings can still say which items were liked."""

    uses = frozenset({"seed"})

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._index = entries.index
        self._presence = Presence.blank(self.order, self.settings.seed, alone=True)
        self._learn(shape)

    def _learn(self, shape: tuple[int, ...]) -> None:
        self._presence.fit([self._index], len(self._index), shape, events=True)

    @cached_property
    def _chances(self) -> Chances:
        return Chances([np.bincount(column) for column in self._index.T], self._presence)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        raise NotApplicable("it predicts no values; use it with --split ranking")

    def preferences(self, queries: Cells, mode: int, count: int) -> Array:
        rows = self._chances.queries(mode, dict(enumerate(queries.index.T)))
        nodes = self._chances.tables[mode][:-1]
        return np.pad(rows @ nodes.T, ((0, 0), (0, count - len(nodes))))


class EventsStream(EventsFit):
    def _learn(self, shape: tuple[int, ...]) -> None:
        self._presence.learn(self._index, BSCPPlus.default_batch_size)
