"""Least squares over all cells, for one node after another, by conjugate gradients.

A node x minimises  sum_j weight_j (1 - z_j x)^2 + sum_r (spectrum_r + ridge) x_r^2,
where j runs over its present cells. The second sum stands for all cells as zeros, in the basis that
makes their Gram matrix diagonal. Widths are multiples of `LANES`, and one compilation serves all.
"""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import TABLE, Kernel, build, helper, type_of
from cptool.kernels.simd.pointers import CACHE_LINE, Pointer, prefetch, row
from cptool.kernels.simd.vector import load, store, total, zeros32

LANES = 8
WORK_ROWS = 5
_AHEAD, _PER_LINE = 8, CACHE_LINE // 4

Singles = Annotated[Array, types.float32[::1]]


class Present(NamedTuple):
    """The cells of node n are those from `starts[n]` to `starts[n + 1]`. Each has a row of z."""

    starts: Annotated[Array, types.int64[::1]]
    partners: Annotated[Array, types.int32[::1]]
    weights: Singles


class Penalty(NamedTuple):
    """`ridge` and `present` weight are by node; `spectrum` and the mean `squares` of z, by lane."""

    ridge: Singles
    present: Singles
    spectrum: Singles
    squares: Singles


@helper
def _add_pulls(
    into: Pointer, x: Pointer, target: float, z: Array, cells: Present, node: int
) -> None:
    """Add weight (target - z x) z for each cell. Four at a time share the loads of x and `into`."""
    like, width, last = zeros32(LANES), z.shape[1], cells.starts[node + 1] - 1
    for j in range(cells.starts[node], last + 1, 4):
        k, m, n = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        a, b = row(z, cells.partners[j]), row(z, cells.partners[k])
        c, d = row(z, cells.partners[m]), row(z, cells.partners[n])
        if target:  # the first pass over a node's cells finds them outside the cache
            for ahead in range(j + _AHEAD, min(j + _AHEAD + 4, len(cells.partners))):
                for r in range(0, width, _PER_LINE):
                    prefetch(row(z, cells.partners[ahead]) + r)
        dot_a = dot_b = dot_c = dot_d = like
        for r in range(0, width, LANES):
            lanes = load(x + r, like)
            dot_a += load(a + r, like) * lanes
            dot_b += load(b + r, like) * lanes
            dot_c += load(c + r, like) * lanes
            dot_d += load(d + r, like) * lanes
        weights = row(cells.weights, 0)
        pull_a = weights[j] * (target - total(dot_a))
        pull_b = weights[k] * (target - total(dot_b)) * np.float32(k > j)
        pull_c = weights[m] * (target - total(dot_c)) * np.float32(m > k)
        pull_d = weights[n] * (target - total(dot_d)) * np.float32(n > m)
        for r in range(0, width, LANES):
            lanes = load(into + r, like) + load(a + r, like) * pull_a + load(b + r, like) * pull_b
            store(into + r, lanes + load(c + r, like) * pull_c + load(d + r, like) * pull_d)


@helper
def _dot(a: Pointer, b: Pointer, width: int) -> float:
    like = found = zeros32(LANES)
    for r in range(0, width, LANES):
        found += load(a + r, like) * load(b + r, like)
    return total(found)


@cache
def solve_kernel() -> Kernel:
    def solve_nodes(
        nodes: Array, z: Array, cells: Present, penalty: Penalty, steps: int, work: Array
    ) -> None:
        like, width = zeros32(LANES), z.shape[1]
        diagonal, scale, residual = row(work, 0), row(work, 1), row(work, 2)
        direction, change = row(work, 3), row(work, 4)
        for node in range(len(nodes)):
            x, size = row(nodes, node), np.float32(1)
            for r in range(0, width, LANES):
                own = load(row(penalty.spectrum, r), like) + penalty.ridge[node]
                seen = load(row(penalty.squares, r), like) * penalty.present[node]
                store(diagonal + r, own)
                store(scale + r, 1 / (own + seen))
                store(residual + r, like - own * load(x + r, like))
                store(direction + r, like)
            _add_pulls(residual, x, np.float32(1), z, cells, node)
            for _ in range(steps):
                for r in range(0, width, LANES):
                    store(change + r, load(residual + r, like) * load(scale + r, like))
                earlier, size = size, _dot(residual, change, width)
                if size < 1e-20:
                    break
                for r in range(0, width, LANES):
                    lanes = load(change + r, like) + load(direction + r, like) * (size / earlier)
                    store(direction + r, lanes)
                    store(change + r, like - load(diagonal + r, like) * lanes)
                _add_pulls(change, direction, np.float32(0), z, cells, node)
                step = -size / _dot(direction, change, width)
                for r in range(0, width, LANES):
                    store(x + r, load(x + r, like) + load(direction + r, like) * step)
                    store(residual + r, load(residual + r, like) + load(change + r, like) * step)

    return build(solve_nodes, TABLE, TABLE, type_of(Present), type_of(Penalty), types.int64, TABLE)
