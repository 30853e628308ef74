"""What a model chooses about its values, and the signs in them that it goes by."""

from typing import NamedTuple

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.indices import shape_of
from cptool.kernels.ranges import spread_kernel

_SIZE_RATIO = 8  # no mode of the benchmark's data, each of one quantity, reaches it
_READINGS_PER_SERIES = 10  # fewer cannot show a centre and a scale
_VARIED_SHARE = 0.5  # if most entries are in constant series, the mode is a label of the value
_SKEWED = 5  # below it, a root gained under 3% on traffic, parking, air or immune readings
_STILL_SKEWED = 2  # square roots of Poisson counts are below it, and those of plays and rain above
_FEWEST_STEPS = 100  # of series in time: with fewer, chance decides which third moves more
_GROWTH = 0.25  # the power of the level by which steps grow: halfway to that of counts


class Choices(NamedTuple):
    """The degree of the values' `root`, whether they are `yes_no`, and the mode of `series`."""

    root: int = 1
    yes_no: bool = False
    series: int | None = None

    def saved(self) -> Array:
        return np.array([self.root, self.yes_no, -1 if self.series is None else self.series])

    @classmethod
    def restored(cls, saved: Array) -> "Choices":
        root, yes_no, series = saved.tolist()
        return cls(root, bool(yes_no), None if series < 0 else series)


def is_yes_no(value: Array) -> bool:
    ones = np.count_nonzero(value == 1)
    return bool(0 < ones < len(value) and ones == np.count_nonzero(value))


def root_for(value: Array, variable: Array | None) -> int:
    """1, unless these are amounts of which, in most variables, a few dwarf the rest."""
    if not len(value) or value.min() < 0 or not _skewed(value, variable, _SKEWED):
        return 1
    return 4 if _skewed(np.sqrt(value), variable, _STILL_SKEWED) else 2


def _skewed(value: Array, variable: Array | None, least: float) -> bool:
    def means(numbers: Array) -> Array:
        return numbers.mean() if variable is None else np.bincount(variable, numbers) / counts

    counts = np.ones(1) if variable is None else np.bincount(variable).clip(1)
    centres = means(value)
    offset = (value - (centres if variable is None else centres[variable])) / (value.max() or 1)
    skewed = means(offset * offset * offset) > least * means(offset * offset) ** 1.5
    return bool(2 * np.sum(counts * skewed) > counts.sum())


def moves_more_when_high(entries: Entries, variable: Array | None) -> bool:
    """Whether these are amounts whose steps in time grow with their level, as counts' do."""
    if len(entries) < _FEWEST_STEPS or entries.value.min() < 0:
        return False
    order = np.lexsort((np.asarray(entries.time), *entries.index.T))
    value, same = entries.value[order], ~np.diff(entries.index[order], axis=0).any(axis=1)
    if variable is not None:
        means = np.bincount(variable, entries.value) / np.bincount(variable).clip(1)
        value = value / np.where(means, means, 1)[variable[order]]
    levels, steps = (value[1:] + value[:-1])[same], abs(np.diff(value))[same]
    if len(steps) < _FEWEST_STEPS / 2:
        return False
    low, _, high = np.array_split(np.argsort(levels, kind="stable"), 3)
    (least, most), (small, large) = ((it[low].mean(), it[high].mean()) for it in (levels, steps))
    return bool(most > 2 * least and large * least**_GROWTH > small * most**_GROWTH)


def series_mode(entries: Entries) -> int | None:
    """The mode, if any, within whose nodes the values vary far less than on the whole."""
    value, shape = entries.value, np.array(shape_of(entries.index))
    if not (few := shape * _READINGS_PER_SERIES <= len(entries)).any():
        return None
    spread_kernel()(entries.index, value, found := np.zeros((len(shape), shape[few].max() + 1, 3)))
    counts, sums, distances = found.T
    varied = distances > 1e-12 * abs(sums)  # more than the mean's rounding
    logs = np.log(np.where(varied, distances, 1) / np.where(varied, counts, 1))
    weights = (counts * varied).sum(axis=0)
    within = (logs * counts).sum(axis=0) / weights.clip(1)
    within[~few | (weights <= _VARIED_SHARE * len(entries))] = np.inf
    best = int(within.argmin())
    return best if abs(value - value.mean()).mean() > _SIZE_RATIO * np.exp(within[best]) else None
