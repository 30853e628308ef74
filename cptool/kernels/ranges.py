"""The passes over values that find their ranges, and how far series differ in size."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, MATRIX, NUMBERS, Kernel, build, helper
from cptool.kernels.simd.pointers import row

# A variable's row: its values' count and sum; each end, with how often and since which count it was
# met; and the outliers that it was allowed lately, as of a count.
COUNT, SUM, LOW, HIGH, AT_LOW, AT_HIGH, LOW_SINCE, HIGH_SINCE, USED, USED_AT = range(10)
COLUMNS = 10
# A mode's watch: the first node that it looks at, and the one that it follows; the middle and width
# of the range when that came; its readings, how many were far, and their ends; and the verdict.
FROM, NODE, MIDDLE, WIDTH, READINGS, _FAR, _LEAST, _MOST, UNLIKE = range(9)
WATCH_COLUMNS = 9

NEAR = 15.0  # widths of the range from its middle, within which no value needs a second look
YOUNG = 32  # readings of a variable, until which its first two may turn out to be outliers
OWN_READINGS = 3  # with these, most of them far, an id shows that its values are that large
UNDECIDED = 2 * OWN_READINGS  # readings, before which a followed node's far ones are left out
LONG = 200  # entries for each node of a mode: with fewer, a first batch shows many series
FAR_WIDTHS = 2.0  # 16 deviations of Gaussian values, at which a fit gives two series own scales
_NARROW = 1 / 300  # of the width, in LONG readings: the same for two series with one centre
_FEWEST = 10  # readings to call a series narrow


@helper
def _is_unlike(watch: Array, mode: int) -> bool:
    readings, far = watch[mode, READINGS], watch[mode, _FAR]
    width = watch[mode, _MOST] - watch[mode, _LEAST]
    narrow = readings >= _FEWEST and 0 < width < _NARROW * readings / LONG * watch[mode, WIDTH]
    return bool(narrow or (far >= OWN_READINGS and 2 * far > readings))


@helper
def _follow(watch: Array, mode: int, node: int, value: float, before: float, rows: Array) -> bool:
    """Take in a reading of the followed node or a newer one, which comes after `before` others.

    Returns whether it is far, and so early that the node may yet turn out to be unlike the rest.
    """
    if node != watch[mode, NODE]:
        low, high = rows[0, LOW], rows[0, HIGH]
        if node * LONG > before or not low < high:
            watch[mode, FROM] = node + 1
            return False
        watch[mode, FROM] = watch[mode, NODE] = node
        watch[mode, MIDDLE], watch[mode, WIDTH] = (low + high) / 2, high - low
        watch[mode, READINGS] = watch[mode, _FAR] = 0
        watch[mode, _LEAST] = watch[mode, _MOST] = value
    watch[mode, READINGS] += 1
    far = abs(value - watch[mode, MIDDLE]) > FAR_WIDTHS * watch[mode, WIDTH]
    watch[mode, _FAR] += far
    watch[mode, _LEAST] = min(watch[mode, _LEAST], value)
    watch[mode, _MOST] = max(watch[mode, _MOST], value)
    watch[mode, UNLIKE] = _is_unlike(watch, mode)
    watch[mode, FROM] += watch[mode, READINGS] >= LONG
    return bool(far and watch[mode, READINGS] < UNDECIDED)


@helper
def _is_doubtful(rows: Array, v: int, value: Array, start: int, stop: int) -> bool:
    """Whether a value is not near, or one end of a young range is far from all else in it."""
    count, low, high = rows[v, COUNT], rows[v, LOW], rows[v, HIGH]
    middle, width = (low + high) / 2, high - low
    rest = min(rows[v, SUM] - count * low, count * high - rows[v, SUM]) - width
    doubtful = count < YOUNG and NEAR * rest < (count - 1) * width
    for n in range(start, stop):
        doubtful |= not abs(value[np.uint64(n)] - middle) <= NEAR * width
    return bool(doubtful)


@helper
def _widen(rows: Array, v: int, value: Array, start: int, stop: int) -> None:
    count, summed, low, high = rows[v, COUNT], rows[v, SUM], rows[v, LOW], rows[v, HIGH]
    at_low, at_high = int(rows[v, AT_LOW]), int(rows[v, AT_HIGH])
    for n in range(start, stop):
        y = value[np.uint64(n)]
        if y < low:
            low, at_low, rows[v, LOW_SINCE] = y, 0, count + n - start
        if y > high:
            high, at_high, rows[v, HIGH_SINCE] = y, 0, count + n - start
        summed, at_low, at_high = summed + y, at_low + (y == low), at_high + (y == high)
    rows[v, COUNT], rows[v, SUM], rows[v, LOW], rows[v, HIGH] = (
        count + stop - start,
        summed,
        low,
        high,
    )
    rows[v, AT_LOW], rows[v, AT_HIGH] = at_low, at_high


@cache
def widen_kernel() -> Kernel:
    def widen_ranges(
        rows: Array,
        watch: Array,
        index: Array,
        mode: int,
        value: Array,
        batch_size: int,
        screens: bool,
    ) -> int:
        """Take in batches up to the first that needs a closer look, and return its start.

        That is one in which a `watch`, if there are any, finds a node UNLIKE the others, or if it
        `screens`, one with a doubtful value. `mode` is that of the variables, or -1.
        """
        for first in range(0, len(value), batch_size):
            stop, doubtful = min(first + batch_size, len(value)), False
            for k in range(len(watch)):
                least = int(watch[k, FROM])
                for n in range(first, stop):
                    if row(index, n)[k] >= least:
                        before = rows[0, COUNT] + n - first
                        doubtful |= _follow(watch, k, index[n, k], value[n], before, rows)
                        if watch[k, UNLIKE]:
                            return first
                        least = int(watch[k, FROM])
            step = 1 if mode >= 0 else stop - first  # entries that are sure to share a variable
            for n in range(first, stop if screens else first, step):
                if doubtful or _is_doubtful(rows, index[n, mode] * (mode >= 0), value, n, n + step):
                    return first
            for n in range(first, stop, step):
                _widen(rows, index[n, mode] * (mode >= 0), value, n, n + step)
        return len(value)

    whole = types.int64
    return build(widen_ranges, MATRIX, MATRIX, INDEX, whole, NUMBERS, whole, types.boolean)


@cache
def spread_kernel() -> Kernel:
    def spread_by_node(index: Array, mode: int, value: Array, sums: Array) -> None:
        """Each node's count, sum and summed distance from its own mean."""
        for n in range(len(value)):
            sums[index[n, mode], 0] += 1
            sums[index[n, mode], 1] += value[n]
        for n in range(len(value)):
            j = index[n, mode]
            sums[j, 2] += abs(value[n] - sums[j, 1] / sums[j, 0])

    return build(spread_by_node, INDEX, types.int64, NUMBERS, MATRIX)
