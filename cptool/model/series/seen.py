"""What a forecast needs to know of a model's entries: their series, and their latest times."""

from collections.abc import Mapping

import numpy as np

from cptool.entries import Array, Entries

MOST_SERIES = 2**18
_MOST_TIMES, _MOST_OF_ONE = 2**14, 2**8  # the former spans two weeks of two-minute steps
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Seen:
    """Bounded in size, and the same however the entries were cut up or ordered.

    `series` has a row of nodes for each. It is None if they are too many, or there is one mode.
    """

    def __init__(self, order: int) -> None:
        self.times, self.times_of_first = _Latest(_MOST_TIMES), _Latest(_MOST_OF_ONE)
        self._keep(np.zeros((0, order), np.int32) if order > 1 else None)

    def _keep(self, series: Array | None) -> None:
        self.series = series
        self._keys = np.zeros(0, np.uint64) if series is None else series_keys(series)

    def add(self, entries: Entries) -> None:
        if entries.time is None or not len(entries):
            return
        keys = series_keys(entries.index)
        self.times.add(entries.time)
        self.times_of_first.add(entries.time[keys == 0])
        if self.series is None:
            return
        rows = np.arange(len(keys))
        if len(self._keys):
            rows = rows[self._keys.take(self._keys.searchsorted(keys), mode="clip") != keys]
        if len(rows):
            new, first = np.unique(keys[rows], return_index=True)
            places = self._keys.searchsorted(new)
            self._keys = np.insert(self._keys, places, new)
            self.series = np.insert(self.series, places, entries.index[rows[first]], axis=0)
            if len(self.series) > MOST_SERIES:
                self._keep(None)

    def forget(self, mode: int, index: Array) -> None:
        if self.series is not None:
            self._keep(self.series[~np.isin(self.series[:, mode], index)])

    def state(self) -> dict[str, Array]:
        state = {"times": self.times.rising(), "times_of_first": self.times_of_first.rising()}
        return state if self.series is None else state | {"series": self.series}

    def restore(self, state: Mapping[str, Array]) -> None:
        """A model of format 1 has none of it."""
        self.times.add(state.get("times", np.zeros(0)))
        self.times_of_first.add(state.get("times_of_first", np.zeros(0)))
        self._keep(state.get("series"))


def series_keys(index: Array) -> Array:
    """A hash of each row, which is 0 for the first series."""
    keys = np.zeros(len(index), np.uint64)
    for column in index.T:
        keys = keys * _MIXER + column.astype(np.uint64)
    return keys


class _Latest:
    """The `most` latest distinct times. They are sorted only now and then, to keep calls quick."""

    def __init__(self, most: int) -> None:
        self._most, self._parts, self._held = most, [np.zeros(0)], 0

    def add(self, time: Array) -> None:
        if len(time):
            self._parts.append(new := time[np.append(True, time[1:] != time[:-1])])
            self._held += len(new)
            if self._held > self._most:
                self.rising()

    def rising(self) -> Array:
        self._parts, self._held = [np.unique(np.concatenate(self._parts))[-self._most :].copy()], 0
        return self._parts[0]
