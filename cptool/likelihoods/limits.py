"""Keeping means and bounds within what is possible."""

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
        for limit, sign in ((self.floor, -1), (self.ceiling, 1)):
            edge = (1 - MARGIN) * limit + MARGIN * self.centre
            if len((rows := (free > edge if sign > 0 else free < edge).nonzero())[0]):
                end, centre = (np.broadcast_to(it, free.shape)[rows] for it in (limit, self.centre))
                free = free.copy()
                free[rows] = _squeezed(free[rows], end, end - centre)
        return free

    def bounds(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """They reach the limits, which readings do too, and still hold a mean that they held."""
        lower = np.minimum(lower.clip(self.floor, None), self.mean(lower))
        return lower, np.maximum(upper.clip(None, self.ceiling), self.mean(upper))


@np.errstate(invalid="ignore", divide="ignore")
def _squeezed(free: Array, limit: Array, room: Array) -> Array:
    return limit - MARGIN * room / (1 + MARGIN + (free - limit) / room)
