"""The first entries of a stream, from which its series are learned afresh as they grow."""

from typing import Self

import numpy as np

from cptool.entries import Array, Entries
from cptool.methods.contract import State
from cptool.methods.time.series import tuning
from cptool.methods.time.series.fitting import fills_a_grid
from cptool.methods.time.series.grid import Readings


class Opening:
    """A review is due after `room` more entries."""

    def __init__(self, first: Entries) -> None:
        self._parts = [first]
        self.room = max(tuning.FIRST_REVIEW, int(len(first) * (tuning.REVIEW_GROWTH - 1)))

    @classmethod
    def after(cls, entries: Entries, readings: Readings) -> Self | None:
        """None once these entries are enough to keep to what they show."""
        enough = len(np.unique(readings.steps)) >= tuning.OPENING_STEPS
        hopeless = len(entries) >= tuning.PATIENCE and not fills_a_grid(readings)
        return None if enough or hopeless or len(entries) > tuning.OPENING_ENTRIES else cls(entries)

    @property
    def entries(self) -> Entries:
        self._parts = [Entries.join(self._parts)]
        return self._parts[0]

    def add(self, entries: Entries) -> None:
        self._parts.append(entries)
        self.room -= len(entries)

    def forget(self, mode: int, index: Array) -> None:
        self._parts = [self.entries[~np.isin(self.entries.index[:, mode], index)]]

    def state(self) -> State:
        return vars(self.entries) | {"room": np.array(self.room)}

    @classmethod
    def restored(cls, room: Array, **columns: Array) -> Self:
        opening = cls(Entries(**columns))
        opening.room = int(room)
        return opening
