"""Passes over indices: the one that stands in for bounds checks, and counting."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, Kernel, build
from cptool.kernels.simd.pointers import row

_ROWS_AT_ONCE = 64


def shape_of(index: Array) -> tuple[int, ...]:
    """One more than the largest index of each mode. Negative indices are refused."""
    largest = np.zeros((_ROWS_AT_ONCE, index.shape[1]), np.uint32)
    _largest_kernel()(index, largest)
    sizes = [top + 1 for top in largest[0].tolist()]
    if max(sizes) >= 2**31:
        raise ValueError("cannot learn from a negative index")
    return tuple(sizes) if len(index) else (0,) * len(sizes)


@cache
def _largest_kernel() -> Kernel:
    def find_largest(index: Array, largest: Array) -> None:
        # Running over the flat array in wide blocks lets the loop vectorise at any order.
        flat, tops = row(index, 0), row(largest, 0)
        for start in range(0, index.size, largest.size):
            for i in range(min(largest.size, index.size - start)):
                tops[i] = max(tops[i], np.uint32(flat[start + i]))
        for i in range(1, len(largest)):
            for mode in range(largest.shape[1]):
                largest[0, mode] = max(largest[0, mode], largest[i, mode])

    return build(find_largest, INDEX, types.uint32[:, ::1])


@cache
def count_kernel() -> Kernel:
    def count_nodes(index: Array, mode: int, counts: Array) -> None:
        for i in range(len(index)):
            counts[index[i, mode]] += 1

    return build(count_nodes, INDEX, types.int64, types.int64[::1])
