"""Multiplying by a batch of entries, read as a sparse matrix between two of its modes."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, NUMBERS, TABLE, Kernel, build
from cptool.kernels.simd.pointers import row
from cptool.kernels.simd.vector import load, store, zeros32


@cache
def spread_kernel(width: int) -> Kernel:
    def spread(
        index: Array, weight: Array, source: Array, source_mode: int, target: Array, mode: int
    ) -> None:
        """Add each entry's row of `source`, weighted, to its row of `target`."""
        like = zeros32(width)
        for n in range(len(index)):
            sums, term = row(target, index[n, mode]), load(row(source, index[n, source_mode]), like)
            store(sums, load(sums, like) + term * np.float32(weight[n]))

    return build(spread, INDEX, NUMBERS, TABLE, types.int64, TABLE, types.int64)
