"""Learning a mode's prior from its nodes, and putting the nodes under a new prior.

A prior in natural form is a float64 node row holding (precision times mean, precision), followed by
one more vector: the jitter.
"""

from functools import cache

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, TABLE, Kernel, build, helper
from cptool.kernels.plus.gaussian_node import draw_offset, fetch, is_started
from cptool.kernels.simd.linalg import combine_rows, copy_rows, invert
from cptool.kernels.simd.pointers import Pointer, node, row, stack
from cptool.kernels.simd.vector import Vec, load, store, zeros64


@cache
def second_moments_kernel(width: int) -> Kernel:
    def add_second_moments(table: Array, size: int, sums: Array) -> int:
        """Add (m, P + m m') of every started node to `sums`, and count them."""
        like = zeros64(width)
        count = 0
        for index in range(len(table) - 1):
            this = node(table, index)
            if not is_started(this, like):
                continue
            count += 1
            mean = load(this, like)
            store(row(sums, 0), load(row(sums, 0), like) + mean)
            for i in range(size):
                second = load(this + (i + 1) * width, like) + mean * this[i]
                store(row(sums, i + 1), load(row(sums, i + 1), like) + second)
        return count

    return build(add_second_moments, TABLE, types.int64, MATRIX)


@helper
def _restraint(prior: Array, mean: Vec, offset: Vec, work: Pointer, size: int) -> Vec:
    """The slope of the log prior at `mean`, for a node with this share of the jitter."""
    store(work, offset * load(row(prior, size + 1), offset) - mean)
    return load(row(prior, 0), offset) + combine_rows(row(prior, 1), work, size, offset)


@cache
def swap_kernel(width: int) -> Kernel:
    def swap_prior(
        table: Array, old: Array, new: Array, keep: float, seed: int, mode: int, size: int
    ) -> None:
        """Take the old prior out of every node, keep a share of the evidence, add the new one."""
        like = zeros64(width)
        matrix, work = stack(width, like), stack(1, like)
        for index in range(len(table) - 1):
            this = node(table, index)
            fetch(node(table, min(index + 1, len(table) - 2)), size, like)
            if not is_started(this, like):
                continue
            copy_rows(matrix, this + width, size, like)
            if not invert(matrix, size, like):
                continue
            mean, offset = load(this, like), draw_offset(work, seed, mode, index, size, like)
            # At the old mean, the slope of the evidence just cancels that of the old prior.
            slope = _restraint(new, mean, offset, work, size) - keep * _restraint(
                old, mean, offset, work, size
            )
            for i in range(size):
                evidence = load(matrix + i * width, like) - load(row(old, i + 1), like)
                store(matrix + i * width, keep * evidence + load(row(new, i + 1), like))
            if invert(matrix, size, like):  # else rounding has eaten the evidence: leave the node
                store(work, slope)
                store(this, mean + combine_rows(matrix, work, size, like))
                copy_rows(this + width, matrix, size, like)

    return build(swap_prior, TABLE, MATRIX, MATRIX, types.float64, *[types.int64] * 3)
