"""Baselines that work along each series: the entries that share all their ids."""

import numpy as np

from cptool.entries import Array, Cells, Entries, Prediction
from cptool.errors import NotApplicable
from cptool.methods.contract import StreamingMethod
from cptool.methods.settings import Settings
from cptool.methods.shared.grouping import distinct_rows

_MOST_PERIODS_BACK = 100
_MOST_GRID_CELLS = 2**23
_LEAST_OVERLAP = 0.1  # of the pairs at the best supported lag


class LastValue(StreamingMethod):
    """The latest reading of the same series.

    Before a series starts it gives the first reading, and for a new series the mean of all.
    """

    uses = frozenset()
    timed = True
    one_pass = False  # it keeps its entries

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self._series: dict[bytes, int] = {}
        # A key is series + time * i, since complex numbers sort by one part and then the other.
        self._keys, self._values = np.empty(0, complex), np.empty(0)

    def _keys_of(self, cells: Cells, learning: bool = False) -> Array:
        distinct, which = distinct_rows(cells.index)
        known = self._series if learning else dict(self._series)
        numbers = np.array([known.setdefault(ids.tobytes(), len(known)) for ids in distinct])
        return numbers[which] + 1j * np.asarray(cells.time)

    def _learn(self, entries: Entries, shape: tuple[int, ...]) -> None:
        keys, which = np.unique(self._keys_of(entries, learning=True), return_inverse=True)
        means = np.bincount(which, entries.value) / np.bincount(which)
        places = np.searchsorted(self._keys, keys, "right")
        self._keys = np.insert(self._keys, places, keys)
        self._values = np.insert(self._values, places, means)

    def _reading(self, keys: Array, after: bool = False) -> tuple[Array, Array]:
        """The time and value of the series' last reading up to each key, or its first from it."""
        places = np.searchsorted(self._keys, keys, "left" if after else "right") - (not after)
        found, values = (it.take(places, mode="clip") for it in (self._keys, self._values))
        there = (places >= 0) & (places < len(self._keys)) & (found.real == keys.real)
        return np.where(there, found.imag, np.nan), np.where(there, values, np.nan)

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        keys = self._keys_of(cells)
        mean = self._guess(keys)
        for fallback in (self._reading(keys)[1], self._reading(keys, True)[1], self._values.mean()):
            mean = np.where(np.isnan(mean), fallback, mean)
        return Prediction(mean, None)

    def _guess(self, keys: Array) -> Array:
        """A subclass's own predictions. NaN falls back on the last value."""
        return np.full(len(keys), np.nan)


class Interpolation(LastValue):
    """The straight line between the readings of the same series on either side."""

    @np.errstate(invalid="ignore")  # on a reading, the line has no length
    def _guess(self, keys: Array) -> Array:
        if keys.imag.min() >= self._keys.imag.max():
            raise NotApplicable("no training entry is later than a test entry; see last-value")
        (start, first), (end, second) = self._reading(keys), self._reading(keys, after=True)
        return first + (keys.imag - start) / (end - start) * (second - first)


class LastPeriod(LastValue):
    """The reading at the same point of the latest period that has one, or else the closest."""

    period: float | None = None
    """In the units of the time, or seconds for dates. None finds it in the training entries."""

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._learn(entries, shape)
        times = np.unique(self._keys.imag)
        if len(times) < 4:
            raise NotApplicable("there are too few times to have a period")
        self._step = float(np.median(np.diff(times)))
        steps = np.rint((self._keys.imag - times[0]) / self._step)
        self._period = self.period or self._step * _best_lag(self._keys.real, steps, self._values)

    def _guess(self, keys: Array) -> Array:
        mean, left = np.full(len(keys), np.nan), np.arange(len(keys))
        closest = np.full(len(keys), np.inf)
        for periods in range(1, _MOST_PERIODS_BACK):
            earlier = keys[left] - 1j * periods * self._period
            time, value = self._reading(earlier + 0.5j * self._step)
            stale = np.rint((earlier.imag - time) / self._step)
            closer = stale < closest[left]
            mean[left[closer]], closest[left[closer]] = value[closer], stale[closer]
            if not len(left := left[stale > 0]):
                break
        return mean


def _best_lag(series: Array, steps: Array, value: Array) -> int:
    """The lag at which the series best repeat, past the short lags that only follow a drift."""
    length = int(steps.max()) + 1
    if length > _MOST_GRID_CELLS:
        raise NotApplicable("the times are too uneven to have a period")
    kept = series < _MOST_GRID_CELLS // length
    cells = series[kept].astype(int), steps[kept].astype(int)
    seen, grid = np.zeros((2, cells[0].max() + 1, length))
    seen[cells], grid[cells] = 1, value[kept] - value.mean()
    present, values, squares = (np.fft.rfft(it, 2 * length) for it in (seen, grid, grid**2))
    spectra = abs(present) ** 2, 2 * ((present.conj() * squares).real - abs(values) ** 2)
    pairs, errors = (np.fft.irfft(it.sum(axis=0))[: length // 2 + 1] for it in spectra)
    lags = np.flatnonzero(pairs[1:] > max(_LEAST_OVERLAP * pairs[1:].max(), 0.5)) + 1
    if not len(lags):
        raise NotApplicable("no series has enough readings to have a period")
    errors = errors[lags] / pairs[lags]
    start = np.argmax(errors >= np.median(errors))
    return int(lags[start + errors[start:].argmin()])
