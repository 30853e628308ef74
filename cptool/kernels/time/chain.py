"""One draw of a chain of vectors, in which each coordinate reverts to zero at its own rate.

Only neighbours are coupled, so the joint precision is block tridiagonal: one pass eliminates
forwards, and one substitutes backwards. With no links, the vectors are drawn apart.
Rows are padded to whole vectors of `LANES`, so that one compilation serves every size.
"""

import math
from functools import cache
from typing import Annotated, NamedTuple

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, TABLE, Kernel, build, helper, type_of
from cptool.kernels.simd.pointers import Pointer, row
from cptool.kernels.simd.vector import Vec, load, store, zeros64

LANES = 8


class Chain(NamedTuple):
    """Vector t has the log density -x'(A + prior)x / 2 + targets[t]'x, before its links.

    A is the upper triangle `precisions[t]`, which is overwritten. `diagonals[t]` is added to it,
    and `couplings[t]` is minus the precision between vectors t - 1 and t.
    """

    precisions: Annotated[Array, TABLE]
    targets: Annotated[Array, MATRIX]
    prior: Annotated[Array, MATRIX]
    diagonals: Annotated[Array, MATRIX]
    couplings: Annotated[Array, MATRIX]


@helper
def _invert(matrix: Array, normals: Pointer, shock: Pointer, column: Pointer, like: Vec) -> None:
    """Sweep the upper triangle to minus the inverse. The pivots' columns are a Cholesky factor's,
    so they also give a `shock` whose covariance is the matrix."""
    size = len(matrix)
    for k in range(size):
        inverse = 1 / max(matrix[k, k], 1e-12)
        weight = normals[k] * math.sqrt(inverse)
        for j in range(k):
            column[j] = matrix[j, k]
        for j in range(k, size):
            column[j] = matrix[k, j]
            shock[j] += column[j] * weight
        column[k] -= 1  # so that the subtraction leaves row and column k over the pivot
        for at in range(0, size, LANES):
            scaled = load(column + at, like) * inverse
            for i in range(min(at + LANES, size)):
                line = row(matrix, i) + at
                store(line, load(line, like) - scaled * column[i])
        matrix[k, k] = -inverse


@helper
def _add_product(result: Pointer, packed: Pointer, vector: Pointer, size: int) -> None:
    """With the symmetric matrix whose upper triangle is `packed`."""
    for i in range(size):
        own, factor = packed[i] * vector[i], vector[i]
        for j in range(i + 1, size):
            own += packed[j] * vector[j]
            result[j] += packed[j] * factor
        result[i] += own
        packed = packed + (size - i - 1)


@cache
def chain_kernel() -> Kernel:
    def draw_chain(chain: Chain, draws: Array, matrix: Array, work: Array) -> None:
        """`draws` go in as standard normals. `matrix` and the four rows of `work` are zeros."""
        like, size = zeros64(LANES), len(matrix)
        target, shock, column = row(work, 0), row(work, 1), row(work, 2)
        for t in range(len(draws)):
            packed, coupling = row(chain.precisions, t), row(chain.couplings, t)
            line = packed
            for i in range(size):
                for j in range(i, size):
                    carried = matrix[i, j] * coupling[i] * coupling[j]
                    matrix[i, j] = line[j] + chain.prior[i, j] + carried
                # The share outweighs the rounding of sums that were made in float32.
                matrix[i, i] += chain.diagonals[t, i] + 1e-5 * line[i]
                target[i] = chain.targets[t, i] + coupling[i] * work[3, i]
                work[3, i] = shock[i] = 0
                line = line + (size - i - 1)
            _invert(matrix, row(draws, t), shock, column, like)
            line = packed
            for i in range(size):
                for j in range(i, size):
                    line[j] = -matrix[i, j]
                draws[t, i] = target[i] + shock[i]
                line = line + (size - i - 1)
            _add_product(row(work, 3), packed, target, size)
        for t in range(len(draws) - 1, -1, -1):
            for i in range(size):
                target[i], draws[t, i] = draws[t, i], 0
                if t + 1 < len(draws):
                    target[i] += chain.couplings[t + 1, i] * draws[t + 1, i]
            _add_product(row(draws, t), row(chain.precisions, t), target, size)

    return build(draw_chain, type_of(Chain), MATRIX, MATRIX, MATRIX)
