"""The range of each variable's values: what is grossly outside it, and what it makes impossible."""

from array import array
from collections.abc import Mapping

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels import ranges as kernels
from cptool.kernels.ranges import AT_HIGH, AT_LOW, COUNT, HIGH, LOW, NEAR, SUM, USED, USED_AT
from cptool.likelihoods.limits import MARGIN, Limits

NAMED = 5
_GAP = 2 * NEAR  # times as far out as all others: real peaks come in smaller steps
_GAP_AMONG_FEW = 1000  # more by this over their number, since a few values may be close by chance
_FEW, _RARE = 5, 0.01  # more outliers than a few plus this share are a part of the data
_OWN_READINGS = 3  # with these, most of them far, an id shows that its values are that large
_PILE, _PILED_SHARE = 5, 0.01  # an end that is met this often is the end of a scale
_ONE_VARIABLE = np.zeros(0, np.int32)


class Ranges:
    """Of the nodes of `mode`, or of all values as one. Outliers are found only if it `screens`.

    `outliers` counts them, and `named` has the first few, each as its index, time and value.
    """

    def __init__(self, order: int, mode: int | None, screens: bool, timed: bool) -> None:
        self.mode, self._screens, self._timed = mode, screens, timed
        self.outliers, self.named = 0, np.zeros((0, order + 2))
        self.waiting = array("d")
        """Single values that were `near`. `catch_up` takes them in."""
        self._rows = _blank_rows(1)
        self._read()

    def _read(self) -> None:
        low, high = self._rows.item(LOW), self._rows.item(HIGH)
        middle, width = (low + high) / 2, high - low
        self.near = (middle - NEAR * width, middle + NEAR * width)
        """Where the one variable's values are surely no outliers."""
        self.inner = (low + MARGIN * width, high - MARGIN * width)
        """Where its means are surely within the limits."""

    def catch_up(self) -> Array:
        if self.waiting:
            kernels.widen_kernel()(self._rows, _ONE_VARIABLE, np.array(self.waiting), 0)
            del self.waiting[:]
            self._read()
        return self._rows

    def learn(self, entries: Entries, batch_size: int) -> Array:
        """Take in each batch but for its outliers, and return the row numbers of those."""
        rows, variable, value = self.catch_up(), _ONE_VARIABLE, entries.value
        if self.mode is not None:
            variable = entries.index[:, self.mode].copy()
            if (new := variable.max(initial=0) + 1 - len(rows)) > 0:
                rows = self._rows = np.vstack([rows, _blank_rows(new)])
        widen, checked = kernels.widen_kernel(), batch_size * self._screens
        start, found = 0, [np.zeros(0, np.int64)]
        while (start := start + widen(rows, variable[start:], value[start:], checked)) < len(value):
            batch = slice(start, start + batch_size)
            gross = self._gross(entries[batch], variable[batch])
            own = variable[batch][~gross] if len(variable) else variable
            widen(rows, own, value[batch][~gross], 0)
            found.append(start + np.flatnonzero(gross))
            start = min(batch.stop, len(value))
        self._read()
        if len(outliers := np.concatenate(found)):
            self.outliers += len(outliers)
            self.named = np.vstack([self.named, as_rows(entries[outliers[:NAMED]])])[:NAMED]
        return outliers

    def _gross(self, batch: Entries, variable: Array) -> Array:
        gross = np.zeros(len(batch), bool)
        if not len(variable):
            gross[_past_a_gap(batch.value, self._rows[0])] = True
        else:
            order = np.argsort(variable, kind="stable")
            for own in np.split(order, np.flatnonzero(np.diff(variable[order])) + 1):
                gross[own[_past_a_gap(batch.value[own], self._rows[variable[own[0]]])]] = True
        for nodes in batch.index.T if gross.any() else ():
            counts, far = np.bincount(nodes), np.bincount(nodes, gross)
            gross &= ~((far >= _OWN_READINGS) & (2 * far > counts))[nodes]
        return gross

    def holds(self, entries: Entries) -> Array:
        """Whether each value is within its variable's range, as all are that were learned."""
        rows = self.catch_up()
        own = 0 if self.mode is None else entries.index[:, self.mode].clip(max=len(rows) - 1)
        return (rows[own, LOW] <= entries.value) & (entries.value <= rows[own, HIGH])

    def limits(self, variable: Array | None) -> Limits:
        """Zero for values that were never negative, and any end at which values pile up.

        With no `variable`, the limits that hold for all.
        """
        rows = self.catch_up().T
        count, low, high = rows[COUNT], rows[LOW], rows[HIGH]
        piled = (rows[[AT_LOW, AT_HIGH]] >= np.maximum(_PILE, _PILED_SHARE * count)) & (low < high)
        if self._timed:  # a trend in whole numbers piles up too, but at an end that is new
            piled &= rows[[kernels.LOW_SINCE, kernels.HIGH_SINCE]] < count / 2
        floor = np.where(piled[0], low, np.where((low >= 0) & (count > 0), 0, -np.inf))
        centre = rows[SUM] / count.clip(1)
        # The margin above zero must not swallow values that are small but real.
        centre = np.where(low > 0, np.minimum(centre, low / MARGIN), centre)
        table = np.stack([floor, np.where(piled[1], high, np.inf), centre, piled[0] & (low == 0)])
        if variable is None:
            return Limits(table[0].min(), table[1].max(), table[2].mean(), table[3].min())
        table = np.column_stack([table, (-np.inf, np.inf, 0, 0)])
        return Limits(*table[:, np.minimum(variable, len(count))])

    def state(self) -> dict[str, Array]:
        return {"ranges": self.catch_up(), "outliers": np.array(self.outliers), "named": self.named}

    def restore(self, state: Mapping[str, Array]) -> None:
        del self.waiting[:]
        self._rows = np.array(state["ranges"], np.float64, order="C").reshape(-1, kernels.COLUMNS)
        self.outliers, self.named = int(state["outliers"]), np.array(state["named"])
        self._read()


def as_rows(entries: Entries) -> Array:
    time = np.zeros(len(entries)) if entries.time is None else entries.time
    return np.column_stack([entries.index, time, entries.value])


def _blank_rows(count: int) -> Array:
    rows = np.zeros((count, kernels.COLUMNS))
    rows[:, LOW], rows[:, HIGH] = np.inf, -np.inf
    return rows


def _past_a_gap(value: Array, row: Array) -> Array:
    """The places of the few values that a wide gap parts from the rest, and from those of `row`."""
    if len(value) > 1000:  # most batches are cleared by a glance at a hundred values
        glance = np.sort(value[:: len(value) // 100])
        if np.ptp(value) < NEAR * (glance[-25] - glance[25]):
            return np.zeros(0, np.int64)
    count, low, high = row[COUNT], row[LOW], row[HIGH]
    used = max(row[USED] - _RARE * (count - row[USED_AT]), 0)
    allowed = int(min(_FEW, (count + len(value) + 7) / 10) + _RARE * len(value) - used)
    middle = len(value) // 2
    centre = (low + high) / 2 if count >= len(value) else np.partition(value, middle)[middle]
    distance, reach = abs(value - centre), max(high - centre, centre - low, 0)
    rest = max(len(value) - max(allowed, 0) - 1, 0)
    farthest = np.sort(np.partition(distance, rest)[rest:])
    if allowed >= len(value):
        farthest = np.append(0, farthest)
    # Equal values, such as the zeros of rain, say nothing of how far values go.
    varied = count - max(row[AT_LOW], row[AT_HIGH]) + np.count_nonzero(distance)
    within = np.maximum(farthest[:-1], reach)
    others = (varied - np.arange(len(within), 0, -1)).clip(1)
    gaps = (within > 0) & (farthest[1:] > within * (_GAP + _GAP_AMONG_FEW / others))
    if not gaps.any():
        return np.zeros(0, np.int64)
    places = np.flatnonzero(distance >= farthest[1:][gaps][0])
    row[USED], row[USED_AT] = used + len(places), count
    return places
