"""Long series as bscp-time sees them: a present, and after a fit a past."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from cptool.entries import Array, Cells, Prediction
from cptool.methods.contract import State
from cptool.methods.time.series.past import Past
from cptool.methods.time.series.present import Present

_PARTS = {"series": Present, "past": Past, "fitted": Present}


def part_of(state: Mapping[str, Array], name: str) -> State:
    """Copies of the arrays that were saved as `name/...`."""
    own = (key for key in state if key.startswith(f"{name}/"))
    return {key.removeprefix(f"{name}/"): np.array(state[key]) for key in own}


@dataclass
class LongSeries:
    """`fitted` is the present that the `past` belongs to, once a review has replaced that."""

    present: Present
    past: Past | None = None
    fitted: Present | None = None

    def after(self, earlier: "LongSeries | None") -> "LongSeries":
        """A review's result, with the past of the model that it replaces."""
        if not (earlier and earlier.past):
            return self
        return LongSeries(self.present, earlier.past, earlier.fitted or earlier.present)

    def in_the_past(self, cells: Cells) -> Prediction:
        assert self.past
        return self.past.at(self.fitted or self.present, cells)

    def leverage(self, cells: Cells) -> Array:
        assert self.past
        return self.past.leverage_at(self.fitted or self.present, cells)

    def nodes(self, mode: int, index: Array, rank: int) -> Array:
        """Their factors, padded to the rank, and then their bias."""
        found = self.present.nodes_of(mode, index)
        return _padded(found[:, :-1], rank, self.present.units[1] * found[:, -1])

    def clock(self, time: Array, are_past: Array, rank: int) -> Array:
        """As `nodes`. After a review the past has other factors, which then count as levels."""
        clock, (centre, unit) = self.present.clock_at(time), self.present.units
        clock[are_past] = 0
        if self.past and not self.fitted:
            clock[are_past] = self.past.clock_at(self.present, time[are_past])
        return _padded(unit * clock, rank, np.full(len(time), centre))

    def forget(self, mode: int, index: Array) -> None:
        rows = self.present.forget(mode, index)
        rows = self.fitted.forget(mode, index) if self.fitted else rows
        if self.past:
            self.past.forget(rows)

    def change_units(self, ratio: float, shift: float) -> None:
        for present in filter(None, (self.present, self.fitted)):
            present.units = ratio * present.units + (shift, 0)

    def state(self) -> State:
        parts = zip(_PARTS, (self.present, self.past, self.fitted), strict=True)
        return {
            f"{name}/{field.name}": getattr(part, field.name)
            for name, part in parts
            if part
            for field in fields(part)
        }

    @classmethod
    def restored(cls, state: Mapping[str, Array]) -> Self | None:
        parts: list[Any] = [
            kind(**arrays) if (arrays := part_of(state, name)) else None
            for name, kind in _PARTS.items()
        ]
        return cls(*parts) if parts[0] else None


def _padded(factors: Array, rank: int, bias: Array) -> Array:
    return np.column_stack([factors, np.zeros((len(bias), rank - factors.shape[1])), bias])
