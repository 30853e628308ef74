"""The range of each variable's values: what is grossly outside it, and what it makes impossible."""

from array import array
from collections.abc import Iterator, Mapping
from operator import ge
from typing import NamedTuple

import numpy as np

from cptool.entries import UNSEEN, Array, Entries
from cptool.kernels import ranges as kernels
from cptool.kernels.indices import shape_of
from cptool.kernels.ranges import AT_HIGH, AT_LOW, COUNT, FROM, HIGH, LOW, NEAR, NODE, SUM, UNLIKE
from cptool.likelihoods.limits import MARGIN, Limits
from cptool.likelihoods.outliers import blank_rows, gross_opening, past_a_gap

NAMED = 5
_PILE, _PILED_SHARE = 5, 0.01  # an end that is met this often is the end of a scale
_MOST_WAITING = 2**14
_NO_WATCH = np.zeros((0, kernels.WATCH_COLUMNS))
_NO_ROWS = np.zeros(0, np.int64)


class Misfit(NamedTuple):
    """From the batch at `start` on, this node of this mode needs units of its own, found afresh."""

    start: int
    mode: int
    node: int


class Ranges:
    """Of the nodes of `mode`, or of all values as one. Outliers are found only if it `screens`.

    `outliers` counts them, and `named` has the first few, each as its index, time and value.
    If it `watches`, it follows each mode's newest node, in case that is a series of another size.
    """

    def __init__(
        self, order: int, mode: int | None, screens: bool, timed: bool, watches: bool = False
    ) -> None:
        self.mode, self._screens, self._timed = mode, screens, timed
        self.outliers, self.named = 0, np.zeros((0, order + 2))
        self._waiting, self._waiting_variables = array("d"), array("i")
        self._rows, self._watch = blank_rows(1), np.zeros((order * watches, kernels.WATCH_COLUMNS))
        self._watch[:, NODE] = UNSEEN
        self._changed()

    def _changed(self) -> None:
        self._ends: dict[int, tuple[float, float, float, float]] = {}
        self._limits: Array | None = None
        self._own_limits: dict[int, Limits] = {}
        self._watched: list[float] = self._watch[:, FROM].tolist()
        _, _, self.free_from, self.free_to = self._find_ends(0)  # the first variable's, at hand

    def _find_ends(self, variable: int) -> tuple[float, float, float, float]:
        """Between the first two a value is no outlier, and between the others a mean is free."""
        count, _, low, high, *_ = self._rows[variable].tolist()
        middle, width = (low + high) / 2, high - low
        reach = NEAR * width if count >= kernels.YOUNG else -1
        ends = middle - reach, middle + reach, low + MARGIN * width, high - MARGIN * width
        self._ends[variable] = ends
        return ends

    def learn_one(self, index: list[int], value: float) -> bool:
        """Take in a single entry and return True, unless it needs the closer look of `learn`."""
        variable = 0 if self.mode is None else index[self.mode]
        if variable >= len(self._rows):
            return False
        low, high, _, _ = self._ends.get(variable) or self._find_ends(variable)
        if not low <= value <= high:
            return False
        if any(map(ge, index, self._watched)) and not self._passes_watch(index):
            return False
        self._waiting.append(value)
        self._waiting_variables.append(variable)
        if len(self._waiting) > _MOST_WAITING:
            self._caught_up()
        return True

    def _passes_watch(self, index: list[int]) -> bool:
        """New nodes pass if their modes have too many to be followed."""
        count = self._rows.item(COUNT) + len(self._waiting)
        new = [mode for mode, node in enumerate(index) if node >= self._watched[mode]]
        if any(index[mode] * kernels.LONG <= count for mode in new):
            return False
        for mode in new:
            self._watch[mode, FROM] = self._watched[mode] = index[mode] + 1
        return True

    def limited_mean(self, mean: float, variable: int) -> float:
        """Of a variable that has had readings."""
        _, _, low, high = self._ends.get(variable) or self._find_ends(variable)
        if low < mean < high:
            return mean
        table = self._limit_table()
        if variable not in self._own_limits:
            self._own_limits[variable] = Limits(*table[:, variable].tolist())
        return self._own_limits[variable].mean_of_one(mean)

    def _caught_up(self) -> Array:
        if self._waiting:
            index, value = np.array(self._waiting_variables)[:, None], np.array(self._waiting)
            kernels.widen_kernel()(self._rows, _NO_WATCH, index, 0, value, len(value), False)
            del self._waiting[:], self._waiting_variables[:]
            self._changed()
        return self._rows

    def learn_whole(self, entries: Entries) -> Array:
        """Take in entries as one batch, but for its outliers, and return their row numbers."""
        self._grow(entries)
        if len(self._watch):
            self._watch[:, FROM] = np.maximum(self._watch[:, FROM], shape_of(entries.index))
        return self._take_in(entries)

    def learn(self, entries: Entries, batch_size: int) -> tuple[Array, Misfit | None]:
        """`learn_whole` for each batch of a stream, up to the first that has a misfit."""
        self._grow(entries)
        start, found, misfit = 0, [_NO_ROWS], None
        while (start := start + self._widen(entries, start, batch_size)) < len(entries):
            batch = entries[start : start + batch_size]
            if misfit := self._misfit(batch, start):
                break
            found.append(start + self._take_in(batch))
            start += len(batch)
        self._changed()
        return np.concatenate(found) if len(found) > 1 else _NO_ROWS, misfit

    def _grow(self, entries: Entries) -> None:
        rows = self._caught_up()
        if self.mode is not None:
            new = entries.index[:, self.mode].max(initial=0) + 1 - len(rows)
            self._rows = np.vstack([rows, blank_rows(new)]) if new > 0 else rows

    def _widen(self, entries: Entries, start: int, batch_size: int | None) -> int:
        """With no `batch_size`, take in all of them without a look."""
        mode, looks = -1 if self.mode is None else self.mode, batch_size is not None
        tables = self._rows, self._watch if looks else _NO_WATCH
        readings = entries.index[start:], mode, entries.value[start:]
        taken: int = kernels.widen_kernel()(
            *tables, *readings, batch_size or len(entries) or 1, looks and self._screens
        )
        return taken

    def _by_variable(self, batch: Entries) -> Iterator[tuple[int, Array | slice]]:
        if self.mode is None:
            yield 0, slice(None)
        elif len(variable := batch.index[:, self.mode]):
            order = np.argsort(variable, kind="stable")
            for own in np.split(order, np.flatnonzero(np.diff(variable[order])) + 1):
                yield int(variable[own[0]]), own

    def _misfit(self, batch: Entries, start: int) -> Misfit | None:
        """A node that a watch has found, or a variable that opened with an outlier."""
        if self.mode is None:
            unlike = np.flatnonzero(self._watch[:, UNLIKE]).tolist()
            return Misfit(start, unlike[0], int(self._watch[unlike[0], NODE])) if unlike else None
        for variable, own in self._by_variable(batch):
            if (value := gross_opening(batch.value[own], self._rows[variable])) is not None:
                self._rows[variable] = blank_rows(1)
                index = np.where(np.arange(batch.order) == self.mode, variable, UNSEEN)
                self._count(np.array([[*index, np.nan, value]]))
                return Misfit(start, self.mode, variable)
        return None

    def _take_in(self, batch: Entries) -> Array:
        outliers = self.outliers_among(batch)
        self._widen(batch.without(outliers), 0, None)
        self._changed()
        if len(outliers):
            self._count(as_rows(batch[outliers]))
        return outliers

    def _count(self, outliers: Array) -> None:
        self.outliers += len(outliers)
        self.named = np.vstack([self.named, outliers[:NAMED]])[:NAMED]

    def outliers_among(self, batch: Entries) -> Array:
        """Their row numbers. They use up some of the allowance, but the ranges stay as they are."""
        if not (self._screens and len(batch)):
            return _NO_ROWS
        self._grow(batch)
        gross = np.zeros(len(batch), bool)
        for variable, own in self._by_variable(batch):
            if len(far := past_a_gap(batch.value[own], self._rows[variable])):
                gross[np.arange(len(batch))[own][far]] = True
        for nodes, watch in zip(batch.index.T, self._watch, strict=False):
            if watch[FROM] == watch[NODE] and watch[kernels.READINGS] < kernels.UNDECIDED:
                reach = kernels.FAR_WIDTHS * watch[kernels.WIDTH]
                gross |= (nodes == watch[NODE]) & (abs(batch.value - watch[kernels.MIDDLE]) > reach)
        for nodes in batch.index.T if gross.any() else ():
            counts, far = np.bincount(nodes), np.bincount(nodes, gross)
            gross &= ~((far >= kernels.OWN_READINGS) & (2 * far > counts))[nodes]
        return np.flatnonzero(gross)

    def take_over(self, shared: "Ranges", variables: int) -> None:
        """Go on from the one range of all values, which the first `variables` each inherit."""
        self._rows = shared._caught_up().repeat(variables, axis=0)
        self.outliers, self.named = shared.outliers, shared.named
        self._changed()

    def holds(self, entries: Entries) -> Array:
        """Whether each value is within its variable's range, as all are that were learned."""
        rows = self._caught_up()
        own = 0 if self.mode is None else entries.index[:, self.mode].clip(max=len(rows) - 1)
        return (rows[own, LOW] <= entries.value) & (entries.value <= rows[own, HIGH])

    def limits(self, variable: Array | None) -> Limits:
        """Zero for values that were never negative, and any end at which values pile up.

        With no `variable`, the limits that hold for all.
        """
        table = self._limit_table()
        if variable is None:
            return Limits(*table[:, -1].tolist())
        return Limits(*table[:, np.where(variable < 0, -2, np.minimum(variable, len(self._rows)))])

    def _limit_table(self) -> Array:
        """A column of `Limits` for each variable, for one that is unseen, and for them all."""
        if self._limits is not None and not self._waiting:
            return self._limits
        rows = self._caught_up().T
        count, low, high = rows[COUNT], rows[LOW], rows[HIGH]
        piled = (rows[[AT_LOW, AT_HIGH]] >= np.maximum(_PILE, _PILED_SHARE * count)) & (low < high)
        if self._timed:  # a trend in whole numbers piles up too, but at an end that is new
            piled &= rows[[kernels.LOW_SINCE, kernels.HIGH_SINCE]] < count / 2
        floor = np.where(piled[0], low, np.where((low >= 0) & (count > 0), 0, -np.inf))
        centre = rows[SUM] / count.clip(1)
        # The margin above zero must not swallow values that are small but real.
        centre = np.where(low > 0, np.minimum(centre, low / MARGIN), centre)
        table = np.stack([floor, np.where(piled[1], high, np.inf), centre, piled[0] & (low == 0)])
        common = table[0].min(), table[1].max(), table[2].mean(), table[3].min()
        self._limits = np.column_stack([table, (-np.inf, np.inf, 0, 0), common])
        return self._limits

    def forget(self, mode: int, index: Array) -> None:
        """These nodes' ranges and named outliers, and what a watch has on one of them."""
        rows = self._caught_up()
        if mode == self.mode:
            rows[index[index < len(rows)]] = blank_rows(1)
        if len(self._watch) and self._watch[mode, NODE] in index:
            self._watch[mode, NODE], self._watch[mode, NODE + 1 :] = UNSEEN, 0
        self.named = self.named[~np.isin(self.named[:, mode], index)]
        self._changed()

    def state(self) -> dict[str, Array]:
        state = {"outliers": np.array(self.outliers), "named": self.named}
        watch = {"watch": self._watch} if len(self._watch) else {}
        return {"ranges": self._caught_up(), **state, **watch}

    def restore(self, state: Mapping[str, Array]) -> None:
        del self._waiting[:], self._waiting_variables[:]
        self._rows = np.array(state["ranges"], np.float64, order="C").reshape(-1, kernels.COLUMNS)
        self.outliers, self.named = int(state["outliers"]), np.array(state["named"])
        if len(self._watch):
            self._watch[:] = state["watch"]
        self._changed()


def as_rows(entries: Entries) -> Array:
    time = np.zeros(len(entries)) if entries.time is None else entries.time
    return np.column_stack([entries.index, time, entries.value])
