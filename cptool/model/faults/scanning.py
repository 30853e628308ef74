"""Spikes and shifts in what a model leaves unexplained.

A residual may wander, so a spike shows in its innovation: what its neighbours in time do not
predict of it. All is measured in its own usual size, so no model's variances need be right.
"""

import numpy as np

from cptool.entries import Array
from cptool.likelihoods.gaussian import half_width
from cptool.model.faults.events import (
    PART,
    POOLED,
    SPIKE,
    Panel,
    events_of,
    quantiles,
    spreads,
    strongest_in,
)
from cptool.model.faults.shifts import find_shifts

_LAGS = 3
_FAR = 3.5  # deviations, beyond which a residual teaches nothing about the usual ones
_LARGEST = 1e6  # deviations; running sums would lose their digits to more
_PER_BAND, _MOST_BANDS = 200, 8
_NEARBY = 12  # readings on each side that show whether a series is restless just then


class Scanner:
    """Finds the events of `least` score or more. Noise may depend on a reading's expected `level`.

    `own` has the readings less their seasons. A spike or a jump must show there too, or else it is
    the expectation that has moved.
    """

    def __init__(self, panel: Panel, level: Array, own: Array, least: float) -> None:
        self._panel, self._own, self._least = panel, own, least
        self._rows = np.arange(len(panel))
        self._before = np.array([panel.neighbours(-lag) for lag in range(1, _LAGS + 1)])
        self._after = np.array([panel.neighbours(lag) for lag in range(1, _LAGS + 1)])
        self._alone = self._after == self._rows

        # Each series is cut into bands, from its lowest expected readings to its highest.
        rank = np.empty(len(panel))
        rank[np.lexsort((level, panel.series))] = panel.places + 0.5
        bands = (panel.lengths // _PER_BAND).clip(1, _MOST_BANDS)
        first, bands = (np.cumsum(bands) - bands)[panel.series], bands[panel.series]
        place = rank * bands / panel.lengths[panel.series]
        self._band = first + place.astype(int)
        self._between_bands = first + (place - 0.5).clip(0, bands - 1)

    def events(self, residual: Array) -> Array:
        series = self._panel.series
        residual = residual - quantiles(series, residual, 0.5)[series]
        unit = spreads(series, residual)[series]
        residual, own = (residual / unit).clip(-_LARGEST, _LARGEST), self._own / unit
        spikes, residual = self._spikes(residual, own)
        even, jumps = residual / self._spread(residual), self._jumps(residual, own)
        shifts = find_shifts(self._panel, even, residual, jumps, self._least)
        inside = strongest_in(shifts, len(series))[spikes["first"]] > abs(spikes["score"])
        return np.append(spikes[~inside], shifts)

    def _spikes(self, residual: Array, own: Array) -> tuple[Array, Array]:
        """The readings that stand out from those on both sides, and the residuals without them."""
        weights, found = self._regression(residual), []
        innovation = self._innovations(weights, residual)
        noise, sides = self._noise(innovation), np.array([self._before, self._after])
        # Near its ends a series is seen from one side, where a trend does not cancel.
        ends = (self._before[-1] >= self._rows) | (self._after[-1] <= self._rows)
        noise = np.maximum(noise, self._spread(residual - residual[self._before[0]]) * ends)
        for _ in range(_LAGS):  # a spike hides the weaker ones next to it
            rows = np.flatnonzero(abs(innovation) > self._least * noise)
            near, size = sides[..., rows], abs(innovation) + abs(residual)
            around, own_around = np.median([residual[near], own[near]], axis=2)
            steps = np.vstack([around, residual[near[:, 0]]]) - residual[rows]
            lone = self._alone[0, rows]
            sharp = (-steps / innovation[rows] > PART).all(axis=0) | lone
            sharp &= size[rows] >= size[near].max(axis=(0, 1))
            seen = lone | ((own[rows] - own_around.mean(axis=0)) / innovation[rows] > PART)
            found.append(events_of(rows, rows, SPIKE, innovation[rows] / noise[rows])[sharp & seen])
            residual = residual.copy()
            residual[rows[sharp]] = (around.mean(axis=0) * ~lone)[sharp]
            innovation = self._innovations(weights, residual)
        return np.concatenate(found), residual

    def _pairs(self, residual: Array) -> Array:
        """For each lag, the sum of the residuals so far before and after."""
        return (residual[self._before] + residual[self._after]) * ~self._alone

    def _regression(self, residual: Array) -> Array:
        """Each series' weights on the pairs."""
        series, near = self._panel.series, abs(residual) < _FAR
        usual = near & near[self._before].all(axis=0) & near[self._after].all(axis=0)
        terms = np.vstack([self._pairs(residual), residual]) * usual
        sums = np.array([[np.bincount(series, a * b) for a in terms] for b in terms[:-1]])
        sums = (sums + POOLED * sums.sum(axis=2, keepdims=True) / len(series)).transpose(2, 0, 1)
        return np.linalg.solve(sums[..., :-1] + np.eye(_LAGS), sums[..., -1:])[..., 0].T

    def _innovations(self, weights: Array, residual: Array) -> Array:
        return residual - np.sum(weights[:, self._panel.series] * self._pairs(residual), axis=0)

    def _jumps(self, residual: Array, own: Array) -> Array:
        """The step up to each reading, in deviations, if the readings after it keep that up."""
        before, after = self._before[0], self._after[0]
        step = residual - residual[before]
        lasts = (before < self._rows) & (self._rows < after)
        lasts &= (residual[after] - residual[before[before]]) * step > PART * step**2
        seen = (own - own[before]).clip(step.clip(max=0), step.clip(0))
        return seen / self._noise(step) * lasts

    def _spread(self, numbers: Array) -> Array:
        """Their deviation at each reading's level, which passes smoothly from band to band."""
        bands = spreads(self._band, numbers)
        return np.interp(self._between_bands, np.arange(len(bands)), bands)

    def _noise(self, numbers: Array) -> Array:
        """`_spread`, but larger where a series is restless, and in one such as rain that bursts."""
        noise, window = self._spread(numbers), np.ones(2 * _NEARBY + 1)
        window[_NEARBY - 1 : _NEARBY + 2] = 0
        squares = np.minimum(abs(numbers / noise), _FAR) ** 2
        noise *= np.sqrt(np.convolve(squares, window / window.sum())[_NEARBY:-_NEARBY].clip(1))
        tail = quantiles(self._panel.series, abs(numbers) / noise, 0.99, but=2 * _LAGS)
        return noise * (tail / half_width(0.99)).clip(1)[self._panel.series]
