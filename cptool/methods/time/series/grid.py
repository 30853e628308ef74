"""Entries as a grid of series by evenly spaced steps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cptool.entries import Array, Entries
from cptool.methods.time.series import tuning

_MIXERS = np.array([pow(0x9E3779B97F4A7C15, n, 2**64) for n in range(12)], np.uint64)


def keys_of(index: Array) -> Array:
    """One number for each series, which is a node from every mode."""
    keys = np.zeros(len(index), np.uint64)
    for column, mixer in zip(index.T, _MIXERS, strict=False):
        keys += column.astype(np.uint64) * mixer
    return keys


class Ruler(NamedTuple):
    """Step n is at the time origin + n * step."""

    origin: float
    step: float

    def places(self, time: Array | None) -> Array:
        return ((np.asarray(time) - self.origin) / self.step).clip(-(2.0**52), 2.0**52)

    def steps(self, time: Array | None) -> Array:
        return np.floor(self.places(time) + 0.5).astype(np.int64)

    @classmethod
    def of(cls, series: Array, time: Array) -> "Ruler":
        """The step that the times keep, or a fraction of a series' usual gap if they keep none."""
        times = np.unique(time)
        if len(times) < 2:
            return cls(float(times[0]), 1.0)
        shared, own = _regular_step(np.diff(times)), None
        # Series that each keep their own second of the minute fill little of the grid of them all.
        if not shared or len(time) < tuning.FILL_OF_SEVERAL * len(times) * (series.max() + 1):
            order = np.lexsort((time, series))
            gaps = np.diff(time[order])[np.diff(series[order]) == 0]
            gaps = gaps[gaps > 0] if gaps.any() else np.diff(times)
            own = _regular_step(gaps)
            if not (shared or own):
                return cls(float(times[0]), float(np.median(gaps)) / tuning.STEPS_IN_UNEVEN_GAP)
        if own and own > 1.5 * (shared or 0):
            return cls(float(times[0]), own)
        count = np.round(np.diff(times) / shared).sum()
        return cls(float(times[0]), float((times[-1] - times[0]) / count))._through(times)

    def _through(self, times: Array) -> "Ruler":
        """An exact step, if most times keep one: a stray would bend the mean of them all."""
        gaps = np.diff(times)
        usual = np.median(gaps[np.round(gaps / self.step) == 1])
        exact = np.mean(abs(gaps / usual - np.round(gaps / usual)) < 1e-6) > tuning.REGULAR_SHARE
        return self._replace(step=float(usual)) if exact else self


def _regular_step(gaps: Array) -> float | None:
    step = np.quantile(gaps, 0.1, method="lower")
    step = gaps[np.round(gaps / step) == 1].mean()
    fits = (abs(gaps / step - np.round(gaps / step)) < 0.2) & (gaps > step / 2)
    return float(step) if fits.mean() >= tuning.REGULAR_SHARE else None


@dataclass
class Readings:
    """Entries by series and step. `index` has each series' nodes."""

    index: Array
    ruler: Ruler
    series: Array
    steps: Array
    value: Array

    @classmethod
    def of(cls, entries: Entries) -> "Readings":
        _, first, series = np.unique(keys_of(entries.index), True, True)
        ruler = Ruler.of(series, np.asarray(entries.time))
        return cls(entries.index[first], ruler, series, ruler.steps(entries.time), entries.value)

    @cached_property
    def times(self) -> Array:
        """The steps that have readings."""
        return np.unique(self.steps)

    @property
    def of_several_modes(self) -> bool:
        return bool(np.count_nonzero(np.ptp(self.index, axis=0)) > 1)

    def grid(self, columns: Array, count: int | None = None) -> tuple[Array, Array]:
        """The mean and the number of the readings at these steps, of `count` series or all."""
        size, count = len(self.index), min(count or len(self.index), len(self.index))
        column = np.searchsorted(columns, self.steps).clip(max=len(columns) - 1)
        kept = (columns[column] == self.steps) & (self.series * count % size < count)
        cells = (self.series * count // size * len(columns) + column)[kept]
        counts = np.bincount(cells, minlength=count * len(columns))
        means = np.bincount(cells, self.value[kept], len(counts)) / counts.clip(1)
        shape = count, len(columns)
        return means.reshape(shape).astype(np.float32), counts.reshape(shape).astype(np.float32)

    def from_a_lull(self, cycle: int) -> "Readings":
        """With step 0 where a cycle is best cut: after closed hours, or where days vary least."""
        phase = self.steps % cycle
        cell = self.series * cycle + phase
        means = np.bincount(cell, self.value) / np.bincount(cell).clip(1)
        counts = np.bincount(phase, minlength=cycle)
        spreads = np.bincount(phase, np.square(self.value - means[cell]), cycle) / counts.clip(1)
        if not counts.all():
            opened = np.flatnonzero(counts)
            first = opened[np.diff(opened, prepend=opened[-1] - cycle).argmax()]
        else:
            first = (spreads + np.roll(spreads, 1)).argmin()
        shift = int(-first % cycle)
        ruler = self.ruler._replace(origin=self.ruler.origin - shift * self.ruler.step)
        return replace(self, ruler=ruler, steps=self.steps + shift)

    def columns(self, cycle: int) -> tuple[Array, Array]:
        """The cycles of this length to be modelled, and the places in them that have readings."""
        cycles, phases = np.divmod(self.times, cycle)
        cycles = np.unique(cycles)
        if cycles[-1] - cycles[0] < 2 * len(cycles):  # few are empty, so those are filled too
            cycles = np.arange(cycles[0], cycles[-1] + 1)
        return cycles, np.unique(phases)
