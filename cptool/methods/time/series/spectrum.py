"""The spectrum of some series' changes, in which a season is a row of evenly spaced lines."""

import numpy as np

from cptool.entries import Array
from cptool.methods.time.series import tuning

_PADDING = 4
_HARMONICS = 2 ** np.arange(8)


def _changes(grid: Array) -> Array:
    """From step to step, with gaps bridged, extremes cut, and each series of length 1."""
    steps, seen = np.arange(grid.shape[1]), np.isfinite(grid)
    rows = [np.interp(steps, steps[own], row[own]) for row, own in zip(grid, seen, strict=True)]
    changes = np.diff(rows)
    changes -= changes.mean(axis=1, keepdims=True)
    most = 2 * np.quantile(abs(changes), 0.995, axis=1, keepdims=True)
    changes = changes.clip(-most, most)
    sizes = np.linalg.norm(changes, axis=1, keepdims=True)
    rounding = 1e-5 * np.sqrt(len(steps))  # by which alone the steps of a straight line differ
    return np.asarray(changes / np.where(sizes > rounding, sizes, np.inf))


class Spectrum:
    """`surprise` is minus the log of the chance of so much power, beside that of its neighbours."""

    def __init__(self, grid: Array) -> None:
        changes = _changes(grid)
        self.length, self.varies = changes.shape[1], bool(changes.any())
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

    def remove(self, length: float, widely: bool = False) -> None:
        """Its harmonics; or `widely` all near them, where a season that varies has power too."""
        cycles = self._bins * length / self.length
        near = max(1.5 * length / self.length, 0.2 * widely)
        lines = (abs(cycles - cycles.round()) < near) & (cycles > 0.5)
        self.surprise[lines & (cycles < (32 if widely and length > 200 else np.inf))] = np.nan

    def strongest(self) -> list[float]:
        """The best length of all. A week comes with its day."""
        longest = self.length / tuning.FEWEST_CYCLES
        peaks = np.where(self._bins > tuning.FEWEST_CYCLES, np.nan_to_num(self.surprise), 0)
        whole = np.arange(2.0, min(longest, 7 * tuning.LONGEST_CYCLE) + 1)
        lengths = np.append(whole, self._summit(int(peaks.argmax())))
        evidence = self.evidence(lengths)
        evidence[-1] -= tuning.EVIDENCE / 2  # a whole number of steps is likelier
        length, summit = float(lengths[evidence.argmax()]), float(lengths[-1])
        near, top = self._power[self._places(np.array([length, summit]))[0][:, 0]]
        if abs(length - summit) < 0.6 + 0.1 * length**2 / self.length and near < 0.8 * top:
            return [summit]
        if length % 7 == 0 and length > 7 and self._held(length / 7) > 0.25 * self._held(length):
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
