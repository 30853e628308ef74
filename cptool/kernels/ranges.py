"""The passes over values that find their ranges, and how far series differ in size."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, MATRIX, NUMBERS, Kernel, build, helper
from cptool.kernels.simd.pointers import Pointer, row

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
def _follow(watch: Pointer, node: int, value: float, before: float, shared: Pointer) -> bool:
    """Take in a reading of the followed node or a newer one, which comes after `before` others.

    Returns whether it is far, and so early that the node may yet turn out to be unlike the rest.
    """
    if node != watch[NODE]:
        low, high = shared[LOW], shared[HIGH]
        if node * LONG > before or low >= high:
            watch[FROM] = node + 1.0
            return False
        watch[FROM] = watch[NODE] = node * 1.0
        watch[MIDDLE], watch[WIDTH] = (low + high) / 2, high - low
        watch[READINGS] = watch[_FAR] = 0.0
        watch[_LEAST] = watch[_MOST] = value
    is_far = abs(value - watch[MIDDLE]) > FAR_WIDTHS * watch[WIDTH]
    watch[READINGS], watch[_FAR] = readings, far = watch[READINGS] + 1, watch[_FAR] + is_far
    watch[_LEAST], watch[_MOST] = least, most = min(watch[_LEAST], value), max(watch[_MOST], value)
    narrow = (least < most) & (most - least < _NARROW * readings / LONG * watch[WIDTH])
    watch[UNLIKE] += narrow & (readings >= _FEWEST) | (far >= OWN_READINGS) & (2 * far > readings)
    watch[FROM] += readings >= LONG
    return is_far & (readings < UNDECIDED)


@helper
def _is_doubtful(own: Pointer, values: Pointer, length: int) -> bool:
    """Whether a value is not near, or one end of a young range is far from all else in it."""
    count, low, high = own[COUNT], own[LOW], own[HIGH]
    middle, width = (low + high) / 2, high - low
    rest = min(own[SUM] - count * low, count * high - own[SUM]) - width
    doubtful: bool = (count < YOUNG) & (NEAR * rest < (count - 1) * width)
    for n in range(length):
        doubtful |= not abs(values[n] - middle) <= NEAR * width
    return doubtful


@helper
def _widen(own: Pointer, values: Pointer, length: int) -> None:
    summed, low, high, at_low, at_high = own[SUM], own[LOW], own[HIGH], own[AT_LOW], own[AT_HIGH]
    for n in range(length):
        y = values[n]
        if y < low:
            low, at_low, own[LOW_SINCE] = y, 0.0, own[COUNT] + n
        if y > high:
            high, at_high, own[HIGH_SINCE] = y, 0.0, own[COUNT] + n
        summed, at_low, at_high = summed + y, at_low + (y == low), at_high + (y == high)
    own[SUM], own[LOW], own[HIGH], own[AT_LOW], own[AT_HIGH] = summed, low, high, at_low, at_high
    own[COUNT] += length


@cache
def widen_kernel() -> Kernel:
    def widen_ranges(
        rows: Array,
        watches: Array,
        index: Array,
        mode: int,
        value: Array,
        batch_size: int,
        screens: bool,
    ) -> int:
        """Take in batches up to the first that needs a closer look, and return its start.

        That is one in which one of the `watches`, if any, finds a node UNLIKE the others, or if it
        `screens`, one with a doubtful value. `mode` is that of the variables, or -1.
        """
        values, shared = row(value, 0), row(rows, 0)
        for first in range(0, len(value), batch_size):
            stop, doubtful = min(first + batch_size, len(value)), False
            for k in range(len(watches)):
                watch = row(watches, k)
                for n in range(first, stop):
                    node, before = row(index, n)[k], shared[COUNT] + n - first
                    if node >= watch[FROM]:
                        doubtful |= _follow(watch, node, values[n], before, shared)
                        if watch[UNLIKE]:
                            return first
            step = 1 if mode >= 0 else stop - first  # entries that are sure to share a variable
            for n in range(first, stop if screens else first, step):
                own = row(rows, row(index, n)[mode]) if mode >= 0 else shared
                if doubtful | _is_doubtful(own, values + n, step):
                    return first
            for n in range(first, stop, step):
                _widen(row(rows, row(index, n)[mode]) if mode >= 0 else shared, values + n, step)
        return len(value)

    whole = types.int64
    return build(widen_ranges, MATRIX, MATRIX, INDEX, whole, NUMBERS, whole, types.boolean)


@cache
def spread_kernel() -> Kernel:
    def spread_by_node(index: Array, value: Array, sums: Array) -> None:
        """Each node's count, sum and summed distance from its own mean, by mode and node.

        The last row of a mode takes all later nodes. Going through the modes side by side keeps
        the processor from waiting for one busy node.
        """
        order, last, values = len(sums), sums.shape[1] - 1, row(value, 0)
        for n in range(len(value)):
            for k in range(order):
                own = row(sums, k) + 3 * min(np.int64(row(index, n)[k]), last)
                own[0] += 1
                own[1] += values[n]
        for n in range(len(value)):
            for k in range(order):
                own = row(sums, k) + 3 * min(np.int64(row(index, n)[k]), last)
                own[2] += abs(values[n] - own[1] / own[0])

    return build(spread_by_node, INDEX, NUMBERS, types.float64[:, :, ::1])
