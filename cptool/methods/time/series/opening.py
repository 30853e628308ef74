"""The first entries of a stream, from which its series are learned afresh as they grow."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from cptool.entries import Array, Entries
from cptool.methods.contract import State
from cptool.methods.time.series import tuning
from cptool.methods.time.series.fitting import fills_a_grid
from cptool.methods.time.series.grid import Readings
from cptool.methods.time.series.model import part_of
from cptool.methods.time.series.periods import FEWEST_FOR_KINDS, Periods


class Opening:
    """After `room` more entries it is time for a look at their periods.

    That becomes a review if they have changed, or if `due` more entries have come.
    """

    def __init__(self, entries: Entries, room: int, due: int) -> None:
        self._parts, self.room, self.due = [entries], room, due

    @classmethod
    def empty(cls, order: int) -> Self:
        nothing = Entries(index=np.empty((0, order)), time=np.empty(0), value=np.empty(0))
        return cls(nothing, tuning.FIRST_REVIEW, tuning.FIRST_REVIEW)

    @classmethod
    def after(
        cls, entries: Entries, readings: Readings, found: Periods | None, due: int = 0
    ) -> Self | None:
        """After a review, or a look before one is `due`. None if there is nothing to wait for.

        `found` are the periods, unless they were given.
        """
        count = len(entries)
        room = due = due or max(tuning.FIRST_REVIEW, int(count * (_growth(count) - 1)))
        cycles = readings.steps.max() / found.cycle if found else 0
        if found and found.cycle > 1 == found.kinds and cycles < tuning.CYCLES_FOR_A_WEEK:
            # A week matters so much that it must not wait for the next review.
            wait = max(tuning.LOOK_GROWTH, FEWEST_FOR_KINDS / cycles) - 1
            room = min(due, max(tuning.FIRST_REVIEW, int(count * wait)))
        elif len(readings.times) >= tuning.OPENING_STEPS:
            return None
        hopeless = count >= tuning.PATIENCE and not fills_a_grid(readings)
        return None if hopeless or count > tuning.OPENING_ENTRIES else cls(entries, room, due)

    @property
    def entries(self) -> Entries:
        self._parts = [Entries.join(self._parts)]
        return self._parts[0]

    def add(self, entries: Entries) -> None:
        self._parts.append(entries)
        self.room, self.due = self.room - len(entries), self.due - len(entries)

    def forget(self, mode: int, index: Array) -> None:
        self._parts = [self.entries[~np.isin(self.entries.index[:, mode], index)]]

    def state(self) -> State:
        state = vars(self.entries) | {"schedule": np.array([self.room, self.due])}
        return {f"opening/{name}": array for name, array in state.items()}

    @classmethod
    def restored(cls, state: Mapping[str, Array]) -> Self | None:
        if not (arrays := part_of(state, "opening")):
            return None
        room, due = arrays.pop("schedule").tolist()
        return cls(Entries(**arrays), room, due)


def _growth(count: int) -> float:
    return tuning.EARLY_GROWTH if count < tuning.EARLY_ENTRIES else tuning.REVIEW_GROWTH
