"""Keeping means and bounds within what is possible."""

from operator import gt, lt
from typing import Any, NamedTuple

import numpy as np

from cptool.entries import Array

MARGIN = 1e-3  # of the way from a limit to the centre: too little to show in any error


class Limits(NamedTuple):
    """The least and most that values can be, and a point between. Each is a number or a column."""

    floor: Any
    ceiling: Any
    centre: Any
    zeros: Any
    """Whether many readings are exactly zero, the floor."""

    def mean(self, free: Array) -> Array:
        """Means near or past a limit are squeezed into a margin inside it, in the same order."""
        for limit, is_past in ((self.floor, lt), (self.ceiling, gt)):
            if len((rows := is_past(free, _edge(limit, self.centre)).nonzero())[0]):
                ends = (_at(rows, free.shape, it) for it in (limit, self.centre))
                free = free.copy()
                free[rows] = _squeezed(free[rows], *ends)
        return free

    def mean_of_one(self, free: float) -> float:
        for limit, is_past in ((self.floor, lt), (self.ceiling, gt)):
            if is_past(free, _edge(limit, self.centre)):
                free = _squeezed(free, limit, self.centre)
        return free

    def bounds(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """They reach the limits, which readings do too, and still hold a mean that they held."""
        lower = np.minimum(lower.clip(self.floor, None), self.mean(lower))
        return lower, np.maximum(upper.clip(None, self.ceiling), self.mean(upper))


def _at(rows: tuple[Array, ...], shape: tuple[int, ...], part: Any) -> Any:
    return part if isinstance(part, float) else np.broadcast_to(part, shape)[rows]


def _edge(limit: Any, centre: Any) -> Any:
    return (1 - MARGIN) * limit + MARGIN * centre


def _squeezed(free: Any, limit: Any, centre: Any) -> Any:
    room = limit - centre
    return limit - MARGIN * room * (room / (free - limit + (1 + MARGIN) * room))
