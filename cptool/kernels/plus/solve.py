"""The second half of a sweep over one mode: solving each node from its statistics."""

from functools import cache

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, TABLE, Kernel, build
from cptool.kernels.plus.gaussian_node import is_started
from cptool.kernels.simd.linalg import combine_rows, copy_rows, invert
from cptool.kernels.simd.pointers import node, row, stack
from cptool.kernels.simd.vector import load, magnitude, store, where, zeros64


@cache
def solve_kernel(width: int) -> Kernel:
    def solve_nodes(
        table: Array, statistics: Array, prior: Array, first: int, size: int, stride: float
    ) -> None:
        """Move nodes from `first` on `stride` times the way to their optimum under the prior."""
        like = zeros64(width)
        matrix, slope = stack(width, like), stack(1, like)
        for j in range(len(statistics)):
            sums, this = row(statistics, j), node(table, first + j)
            if sums[size * width + size - 1] == 0:  # no entry has reached it
                continue
            present = this if is_started(this, like) else row(table, 0)
            for i in range(size):
                own = load(sums + (i + 1) * width, like)
                store(matrix + i * width, own + load(row(prior, i + 1), like))
            if invert(matrix, size, like):
                restraint = load(row(prior, 0), like) - combine_rows(
                    row(prior, 1), present, size, like
                )
                store(slope, load(sums, like) + restraint)
                mean = load(present, like) + stride * combine_rows(matrix, slope, size, like)
                store(this, where(magnitude(mean) > 1e-8, mean, 0))  # subnormals are slow
                copy_rows(this + width, matrix, size, like)

    return build(solve_nodes, TABLE, TABLE, MATRIX, types.int64, types.int64, types.float64)
