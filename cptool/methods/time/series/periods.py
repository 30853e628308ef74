"""Finding the lengths of seasons, as lines that stand out of the series' spectrum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cptool.data.calendar.durations import CALENDAR
from cptool.entries import Array
from cptool.methods.time.series import tuning
from cptool.methods.time.series.grid import Readings

_PADDING = 4
_HARMONICS = 2 ** np.arange(8)
_MOST_CELLS = 2**20  # of the series that are looked at


class Periods(NamedTuple):
    """In steps. A `cycle` has a profile with a value at each step, or is 1 if there is none. A
    longer season has several `kinds` of cycle, as a week has days. Any others are smooth `waves`.
    """

    cycle: int = 1
    kinds: int = 1
    waves: tuple[float, ...] = ()

    @property
    def lengths(self) -> list[float]:
        tabled = [self.cycle] * (self.cycle > 1) + [self.cycle * self.kinds] * (self.kinds > 1)
        return [*tabled, *self.waves]

    @classmethod
    def of(cls, lengths: Sequence[float]) -> "Periods":
        rest, cycle, kinds = sorted(set(lengths)), 1, 1
        if rest and _is_whole(rest[0]) and rest[0] <= tuning.LONGEST_CYCLE:
            cycle = round(rest.pop(0))
            if rest and _is_whole(rest[0] / cycle) and rest[0] / cycle <= tuning.MOST_KINDS:
                kinds = round(rest.pop(0) / cycle)
        return cls(cycle, kinds, tuple(rest))


def _is_whole(number: float) -> bool:
    return abs(number - round(number)) < 0.03


def find_periods(readings: Readings) -> list[float]:
    """Those of the calendar are tried first, and need less evidence than any other."""
    changes = _changes(readings)
    if changes.shape[1] < tuning.FEWEST_STEPS or not changes.any():
        return []
    spectrum, found = _Spectrum(changes), list[float]()
    for length in (seconds / readings.ruler.step for seconds in CALENDAR.values()):
        if 1.97 < length <= (spectrum.length + 1) / 1.9:
            weekly = len(found) == 1 and round(length / found[0]) == 7
            if (weekly and _kinds(changes, found[0]) == 7) or spectrum.shows(length):
                found.append(length)
                spectrum.remove(length)
    for _ in range(0 if found else 2):
        if not (lengths := spectrum.strongest()):
            break
        if len(lengths) == 1 and (kinds := _kinds(changes, lengths[0])) > 1:
            lengths.append(kinds * lengths[0])
        found += lengths
        spectrum.remove(lengths[-1], widely=True)
    return sorted(found)


def _changes(readings: Readings) -> Array:
    """From step to step, with gaps bridged, extremes cut, and each series of length 1."""
    steps = np.unique(readings.steps)
    middle, reach = steps[len(steps) // 2], 8 * len(steps)  # a stray time must not stretch it
    steps = steps[abs(steps - middle) < reach]
    columns = np.arange(steps[0], steps[-1] + 1)
    values, counts = readings.grid(columns, int(np.clip(_MOST_CELLS // len(columns), 4, 64)))
    rows = [
        np.interp(columns, columns[seen], row[seen])
        for row, seen in zip(values, counts > 0, strict=True)
        if seen.any()
    ]
    changes = np.diff(np.reshape(rows, (-1, len(columns))))
    if not changes.size:
        return changes
    changes -= changes.mean(axis=1, keepdims=True)
    most = 2 * np.quantile(abs(changes), 0.995, axis=1, keepdims=True)
    changes = changes.clip(-most, most)
    sizes = np.linalg.norm(changes, axis=1, keepdims=True)
    # The steps of a straight line differ only by their rounding.
    varied = sizes > 1e-6 * np.sqrt(len(columns)) * abs(np.array(rows)).max(axis=1, keepdims=True)
    return np.asarray(changes * varied / np.where(varied, sizes, 1))


class _Spectrum:
    """`surprise` is minus the log of the chance of so much power, beside that of its neighbours."""

    def __init__(self, changes: Array) -> None:
        self.length = changes.shape[1]
        self._size = _PADDING << (self.length - 1).bit_length()
        self._power = np.zeros(self._size // 2 + 1)
        for row in changes:
            self._power += np.square(abs(np.fft.rfft(row, self._size)))
        self._bins = bins = np.arange(self._size // 2 + 1) * self.length / self._size
        knots = np.unique(np.geomspace(1, bins[-1], 200).round())
        reaches = np.maximum(tuning.FEWEST_NEIGHBOURS, knots * tuning.NEIGHBOURHOOD)
        ends = np.searchsorted(bins, [(knots - reaches).clip(0.9), knots + reaches + 0.1])
        usual = [np.median(self._power[low:high]) for low, high in ends.T]
        ratio = np.log(2) * self._power / (np.interp(bins, knots, usual) + 1e-12)
        sureness = np.interp(bins, knots, (bins[ends[1] - 1] - bins[ends[0]] + 1) / 2)
        self.surprise = sureness * np.log1p(ratio / sureness)

    def _places(self, lengths: Array) -> tuple[Array, Array]:
        """Of each length's harmonics, and whether they are slow enough to be seen."""
        places = np.rint(np.outer(self._size / lengths, np.arange(1, _HARMONICS[-1] + 1)))
        return places.clip(max=self._size // 2).astype(int), places <= 0.503 * self._size

    def evidence(self, lengths: Array) -> Array:
        """The log likelihood ratio of each length, with the best number of harmonics."""
        places, seen = self._places(lengths)
        seen &= np.isfinite(surprise := self.surprise[places])
        sums = np.where(seen, surprise, 0).cumsum(axis=1)[:, _HARMONICS - 1]
        counts = seen.cumsum(axis=1)[:, _HARMONICS - 1].clip(1)
        ratios = (sums / counts).clip(1)
        evidence: Array = (counts * (ratios - 1 - np.log(ratios)) - 0.1 * (counts - 1)).max(axis=1)
        return evidence

    def shows(self, length: float) -> bool:
        return bool(self.evidence(np.array([length]))[0] > tuning.EVIDENCE)

    def remove(self, length: float, widely: bool = False) -> None:
        """Its harmonics; or `widely` all near them, where a season that varies has power too."""
        cycles = self._bins * length / self.length
        near = max(1.5 * length / self.length, 0.2 * widely)
        lines = (abs(cycles - cycles.round()) < near) & (cycles > 0.5)
        self.surprise[lines & (cycles < (32 if widely and length > 200 else np.inf))] = np.nan

    def strongest(self) -> list[float]:
        """The best length of all, if any is good enough. A week comes with its day."""
        longest = self.length / tuning.FEWEST_CYCLES
        peaks = np.where(self._bins > tuning.FEWEST_CYCLES, np.nan_to_num(self.surprise), 0)
        whole = np.arange(2.0, min(longest, 7 * tuning.LONGEST_CYCLE) + 1)
        lengths = np.append(whole, self._summit(int(peaks.argmax())))
        evidence = self.evidence(lengths)
        evidence[-1] -= tuning.EVIDENCE / 2  # a whole number of steps is likelier
        if evidence.max() < np.log(self.length) + tuning.EVIDENCE:
            return []
        length = float(lengths[evidence.argmax()])
        if length % 7 == 0 and length > 7 and self._held(length / 7) > 0.4 * self._held(length):
            return [length / 7, length]
        return [length]

    def _summit(self, place: int) -> float:
        """The length at the top of the parabola through a peak."""
        place = int(np.clip(place, 1, len(self._power) - 2))
        before, top, after = self._power[place - 1 : place + 2]
        shift = np.clip((before - after) / (2 * (before - 2 * top + after) - 1e-30), -0.5, 0.5)
        return float(self._size / (place + shift))

    def _held(self, length: float) -> float:
        """The power of the values, not of their changes, in a length's harmonics."""
        places, seen = self._places(np.array([length]))
        return float(np.sum(self._power[places[seen]] / np.square(places[seen])))


def _kinds(changes: Array, length: float) -> int:
    """After how many cycles they are most alike, if there is such a number.

    A few weeks are too few for a spectrum, in which their lines would all run together.
    """
    if not _is_whole(length) or (count := changes.shape[1] // round(length)) < 6:
        return 1
    cycles = changes[:, : count * round(length)].reshape(len(changes), count, -1)[:, -400:]
    cycles = cycles.cumsum(axis=2).swapaxes(0, 1).reshape(cycles.shape[1], -1)
    cycles -= np.median(cycles, axis=0)
    cycles /= np.linalg.norm(cycles, axis=1, keepdims=True) + 1e-12
    alike, best, most = cycles @ cycles.T, 1, 0.0
    for lag in range(2, min(len(cycles) - 3, 13)):
        before, at, after = (alike.diagonal(lag + more) for more in (-1, 0, 1))
        lead = at[:-1] - (before[1:-1] + after) / 2
        score = lead.mean() / (lead.std(ddof=1) + 1e-9) * np.sqrt(len(lead))
        score /= tuning.WEEK_SCORE if lag == 7 else tuning.OTHER_SCORE * (1 + 10 / len(lead))
        if score > max(1, 1.5 * most):  # a multiple of the right lag scores about as much
            best, most = lag, score
    return best
