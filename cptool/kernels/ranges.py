"""The passes over values that find their ranges, and how far series differ in size."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, MATRIX, NUMBERS, Kernel, build

# A variable's row: its values' count and sum; each end, with how often and since which count it was
# met; and the outliers that it was allowed lately, as of a count.
COUNT, SUM, LOW, HIGH, AT_LOW, AT_HIGH, LOW_SINCE, HIGH_SINCE, USED, USED_AT = range(10)
COLUMNS = 10

NEAR = 15.0  # widths of the range from its middle, within which no value needs a second look


@cache
def widen_kernel() -> Kernel:
    def widen_ranges(rows: Array, variable: Array, value: Array, batch_size: int) -> int:
        """Take in batches up to the first with a value that is not near, and return its start.

        `variable` is empty if there is only one. A `batch_size` of 0 takes in everything.
        """
        step, several = batch_size or max(len(value), 1), len(variable) > 0
        for first in range(0, len(value), step):
            batch, far = range(np.uint64(first), np.uint64(min(first + step, len(value)))), False
            if batch_size:
                for n in batch:
                    v = variable[n] if several else 0
                    low, high = rows[v, LOW], rows[v, HIGH]
                    far |= not abs(value[n] - (low + high) / 2) <= NEAR * (high - low)
            if far:
                return first
            for n in batch:
                v, y = variable[n] if several else 0, value[n]
                if y < rows[v, LOW]:
                    rows[v, LOW], rows[v, AT_LOW], rows[v, LOW_SINCE] = y, 0, rows[v, COUNT]
                if y > rows[v, HIGH]:
                    rows[v, HIGH], rows[v, AT_HIGH], rows[v, HIGH_SINCE] = y, 0, rows[v, COUNT]
                rows[v, AT_LOW] += y == rows[v, LOW]
                rows[v, AT_HIGH] += y == rows[v, HIGH]
                rows[v, COUNT] += 1
                rows[v, SUM] += y
        return len(value)

    return build(widen_ranges, MATRIX, types.int32[::1], NUMBERS, types.int64)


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
