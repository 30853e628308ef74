"""Readings in order of series and time, and the runs of them that stand out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cptool.data.calendar.closures import breaks
from cptool.entries import Array
from cptool.likelihoods.gaussian import half_width

KINDS = ("spike", "shift", "stuck")
SPIKE, SHIFT, STUCK = range(3)
POOLED = 10  # readings or windows that the other series count for in one's own spread
PART = 0.4  # of a departure, which must show in other views of it too
_WILD = 3.0  # deviations, beyond which a number counts for no more in a spread
_DOUBT = 6  # Student's t is wider than the normal by this over its degrees of freedom, at 5
_BREAK = 10  # steps, over which a reading no longer says much about the next

EVENT = np.dtype([("first", np.int64), ("last", np.int64), ("kind", np.int8), ("score", float)])
"""A run of rows of one series. Its score is in deviations, and negative if the readings are low."""


def events_of(first: Array, last: Array, kind: int, score: Array) -> Array:
    events = np.empty(len(first), EVENT)
    events["first"], events["last"], events["kind"], events["score"] = first, last, kind, score
    return events


def rows_in(first: Array, last: Array) -> tuple[Array, Array]:
    """All the rows of these runs, and the run that each is in."""
    lengths = last - first + 1
    run = np.repeat(np.arange(len(first)), lengths)
    return np.arange(len(run)) + (first - np.cumsum(lengths) + lengths)[run], run


def strongest_in(events: Array, count: int) -> Array:
    """For each of `count` rows, the size of the strongest event that it is in, or 0."""
    rows, run = rows_in(events["first"], events["last"])
    np.maximum.at(sizes := np.zeros(count), rows, abs(events["score"])[run])
    return sizes


@dataclass
class Panel:
    """Where readings stand. `series` numbers them from 0, and `time` rises within each."""

    series: Array
    time: Array

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.series[rows], self.time[rows])

    @cached_property
    def lengths(self) -> Array:
        return np.bincount(self.series)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def places(self) -> Array:
        """Of each reading in its series."""
        return np.arange(len(self)) - self.starts[self.series]

    @cached_property
    def gaps(self) -> Array:
        """The time from each reading to the next of its series, or NaN."""
        return np.where(np.diff(self.series) == 0, np.diff(self.time), np.nan)

    @cached_property
    def stretches(self) -> Array:
        """Numbers the parts of series that no long gap breaks."""
        return np.append(0, np.cumsum(np.isnan(self.gaps) | breaks(self.gaps, _BREAK)))

    def neighbours(self, offset: int) -> Array:
        """The row so many on from each; at the end of a stretch, as many back, or else itself."""
        rows = found = np.arange(len(self))
        for other in ((rows + step).clip(0, len(self) - 1) for step in (-offset, offset)):
            within = (self.stretches[other] == self.stretches) & (abs(other - rows) == abs(offset))
            found = np.where(within, other, found)
        return found


def quantiles(groups: Array, numbers: Array, share: float, but: int = 0) -> Array:
    """Of each group of numbers, less its `but` largest as far as it has more; 0 if it has none."""
    if not len(numbers):
        return numbers
    counts, order = np.bincount(groups), np.argsort(numbers)
    keys = np.sort(groups[order] * len(order) + np.arange(len(order)))  # `lexsort` is far slower
    place = np.round(share * (counts - 1 - but).clip(0)).astype(np.int64)
    found = keys.take(np.cumsum(counts) - counts + place, mode="clip") % len(order)
    return np.where(counts > 0, numbers[order[found]], 0)


def spreads(groups: Array, numbers: Array, weight: float = 1) -> Array:
    """The deviation in each group, which a few wild numbers do not move.

    It errs on the wide side where numbers are few. Each counts for `weight` independent ones.
    """
    sizes, counts = abs(numbers), np.bincount(groups)
    pooled = np.quantile(sizes, 0.8) / half_width(0.8) or sizes.mean() or 1
    spread, own = quantiles(groups, sizes, 0.8, but=1) / half_width(0.8), weight * counts
    for _ in range(2):
        spread = np.sqrt((own * spread**2 + POOLED * pooled**2) / (own + POOLED))
        squares = np.bincount(groups, np.minimum(sizes, _WILD * spread[groups]) ** 2)
        spread = np.sqrt(squares / counts.clip(1))
    doubt = 1 + _DOUBT / (own + POOLED * (1 - counts / len(sizes))).clip(1)
    return doubt * np.sqrt((own * spread**2 + POOLED * pooled**2) / (own + POOLED))
