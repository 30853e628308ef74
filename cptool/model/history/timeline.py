"""The learned rows by time: the latest one by one, the earlier as a checksum for each bucket."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cptool.entries import Array

RECENT_ROWS = 2**15
MOST_BUCKETS = 2**12
_FINEST = 2.0**-40
_ROWS_IN_A_BLUR = 32


class Buckets(NamedTuple):
    """For each interval of this `width` that has rows: its number, their count and sum of keys."""

    width: float
    numbers: Array
    counts: Array
    totals: Array

    @classmethod
    def none(cls, width: float = _FINEST) -> "Buckets":
        return cls(width, np.empty(0), np.empty(0, np.int64), np.empty(0, np.uint64))

    def plus(self, time: Array, keys: Array) -> "Buckets":
        rows = np.floor(time / self.width), np.ones(len(time), np.int64), keys
        numbers, counts, totals = map(np.concatenate, zip(self[1:], rows, strict=True))
        order = np.argsort(numbers, kind="stable")
        return Buckets(self.width, numbers[order], counts[order], totals[order])._merged()

    def _merged(self) -> "Buckets":
        if not len(starts := np.flatnonzero(np.diff(self.numbers, prepend=-np.inf))):
            return self
        sums = (np.add.reduceat(column, starts) for column in (self.counts, self.totals))
        return Buckets(self.width, self.numbers[starts], *sums)

    def bounded(self, most: int = MOST_BUCKETS) -> "Buckets":
        """Widened, by powers of two, until there are few enough."""
        buckets = self
        while len(buckets.numbers) > most:
            ratio = 2 ** max(int(math.log2(np.diff(buckets.numbers).min())), 1)
            wider = Buckets(ratio * buckets.width, buckets.numbers // ratio, *buckets[2:])
            buckets = wider._merged()
        return buckets

    def holds(self, window: "Buckets", spans: list[tuple[float, float]]) -> bool:
        """Whether checksums show that all the rows of a window are among its own.

        The window's files have these `spans` of time, which end at infinity if they are known to
        go on beyond the last bucket. Only where a file begins or ends may a bucket lack rows.
        """
        at = np.searchsorted(self.numbers, window.numbers).clip(max=len(self.numbers) - 1)
        known = self.numbers[at] == window.numbers
        whole = known & (self.totals[at] == window.totals)
        partial = known & (window.counts < self.counts[at])
        firsts, lasts = np.floor(np.transpose(spans) / self.width)
        inner = (self.numbers > firsts.max()) & (self.numbers < lasts.min())
        shown = window.numbers[whole]
        proven = (lasts == np.inf) | (
            shown.searchsorted(firsts) < shown.searchsorted(lasts, "right")
        )
        return bool(
            (whole | partial).all() and proven.all() and inner[at[whole]].sum() == inner.sum()
        )


class Timeline:
    """Knows every learned row that is later than `horizon`."""

    def __init__(self) -> None:
        self.horizon, self.buckets = -math.inf, Buckets.none()
        self._times, self._keys = [np.empty(0)], [np.empty(0, np.uint64)]
        self._size = 0

    def add(self, time: Array, keys: Array) -> None:
        self._times.append(time.copy())  # a view would keep its whole block, and may be changed
        self._keys.append(keys.copy())
        self._size += len(keys) + 20  # an array's overhead, in keys
        if self._size > 8 * RECENT_ROWS:
            self.recent()

    def blur(self) -> None:
        """Drop all single keys, and keep buckets of `_ROWS_IN_A_BLUR` rows or more on average."""
        time, keys = self.recent()
        buckets = self.buckets.plus(time, keys)
        self.buckets = buckets.bounded(
            min(max(buckets.counts.sum() // _ROWS_IN_A_BLUR, 2), MOST_BUCKETS)
        )
        self.horizon = float(time.max(initial=self.horizon))
        self._times, self._keys = [time[:0]], [keys[:0]]

    def recent(self) -> tuple[Array, Array]:
        """The times and keys beyond the horizon, in the order of the keys."""
        if self._size:
            time, keys = np.concatenate(self._times), np.concatenate(self._keys)
            if len(time) > RECENT_ROWS:
                self.horizon = max(
                    self.horizon, np.partition(time, -RECENT_ROWS - 1)[-RECENT_ROWS - 1]
                )
            past = time <= self.horizon
            self.buckets = self.buckets.plus(time[past], keys[past]).bounded()
            kept = np.flatnonzero(~past)
            kept = kept[np.argsort(keys[kept])]
            self._times, self._keys, self._size = [time[kept]], [keys[kept]], 0
        return self._times[0], self._keys[0]

    def state(self) -> dict[str, Array]:
        times, keys = self.recent()
        buckets = {name: np.asarray(part) for name, part in self.buckets._asdict().items()}
        return {"times": times, "keys": keys, "horizon": np.array(self.horizon), **buckets}

    def restore(self, state: Mapping[str, Array]) -> None:
        self._times, self._keys, self._size = [state["times"]], [state["keys"]], 0
        self.horizon = float(state["horizon"])
        self.buckets = Buckets(float(state["width"]), *(state[it] for it in Buckets._fields[1:]))
