"""Which values are gross, given the row of `kernels.ranges` with their variable's earlier ones."""

import numpy as np

from cptool.entries import Array
from cptool.kernels import ranges as kernels
from cptool.kernels.ranges import AT_HIGH, AT_LOW, COUNT, HIGH, LOW, NEAR, SUM, USED, USED_AT

_GAP = 2 * NEAR  # times as far out as all others: real peaks come in smaller steps
_GAP_AMONG_FEW = 1000  # more by this over their number, since a few values may be close by chance
_FEW, _RARE = 5, 0.01  # more outliers than a few plus this share are a part of the data
_ENDS = ((LOW, AT_LOW, kernels.LOW_SINCE), (HIGH, AT_HIGH, kernels.HIGH_SINCE))


def blank_rows(count: int) -> Array:
    rows = np.zeros((count, kernels.COLUMNS))
    rows[:, LOW], rows[:, HIGH] = np.inf, -np.inf
    return rows


def past_a_gap(value: Array, row: Array) -> Array:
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


def gross_opening(value: Array, row: Array) -> float | None:
    """One of a young variable's first two readings, which nothing could judge, if it is gross."""
    count = int(row[COUNT])
    for (end, times, since), (other, at_other, _) in (_ENDS, _ENDS[::-1]):
        if 0 < count < kernels.YOUNG and row[since] < 2 and row[times] == 1:
            # The row has the readings at its ends. Those between them stand in at their mean.
            ends = [row[end], *[row[other]] * min(int(row[at_other]), count - 1)]
            inner = count - len(ends)
            between = [(row[SUM] - sum(ends)) / max(inner, 1)] * inner
            if 0 in past_a_gap(np.concatenate([ends, between, value]), blank_rows(1)[0]):
                return float(row[end])
    return None
