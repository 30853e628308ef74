"""Predicting from several points for each node, which lie side by side in its row."""

from functools import cache

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, MATRIX, NUMBERS, Kernel, build, tables
from cptool.kernels.plus.gaussian_node import find_slopes
from cptool.kernels.simd.pointers import node_or_unseen, row, stack
from cptool.kernels.simd.vector import zeros32


@cache
def draws_kernel(order: int, width: int) -> Kernel:
    def average_draws(
        modes: tuple[Array, ...], index: Array, size: int, weights: Array, moments: Array
    ) -> None:
        """The weighted mean and variance of f in each cell, less f at the first point."""
        like = zeros32(width)
        nodes, slopes = stack(order, row(modes[0], 0)), stack(order, like)
        for n in range(len(index)):
            for k in range(order):
                nodes[k] = node_or_unseen(modes[k], index[n, k])
            first = mean = square = 0.0
            for draw in range(len(weights)):
                f = find_slopes(nodes, order, size, slopes, like)
                first = first if draw else f
                mean += weights[draw] * (f - first)
                square += weights[draw] * (f - first) ** 2
                for k in range(order):
                    nodes[k] = nodes[k] + width
            moments[0, n], moments[1, n] = mean, square - mean * mean

    return build(average_draws, tables(order), INDEX, types.int64, NUMBERS, MATRIX)
