"""Conjugate updates of the nodes of POST and BASS-Tucker, in float64.

A node's row is its mean m and then the `rank` lines of its covariance V, each one vector wide.
Natural parameters and sums over entries have the same layout: a vector, then a matrix.
"""

from numba import types

from cptool.kernels.compiler import helper
from cptool.kernels.simd.linalg import combine_rows, copy_rows, invert
from cptool.kernels.simd.pointers import Pointer
from cptool.kernels.simd.vector import Vec, load, store, width_of

NODES = types.float64[:, ::1]


@helper
def second_moment(own: Pointer, i: int, like: Vec) -> Vec:
    """Line i of S = V + m m'."""
    return load(own + (i + 1) * width_of(like), like) + load(own, like) * own[i]


@helper
def _switch_form(target: Pointer, rank: int, like: Vec) -> None:
    """(m, V) to natural parameters, or back, in place."""
    matrix = target + width_of(like)
    invert(matrix, rank, like)
    store(target, combine_rows(matrix, target, rank, like))


@helper
def to_natural(target: Pointer, own: Pointer, rank: int, like: Vec) -> None:
    copy_rows(target, own, rank + 1, like)
    _switch_form(target, rank, like)


@helper
def solve_node(
    own: Pointer, prior: Pointer, sums: Pointer, tau: float, rank: int, like: Vec
) -> None:
    """Set a node from the natural parameters `prior + tau * sums`."""
    width = width_of(like)
    for offset in range(0, (rank + 1) * width, width):
        store(own + offset, load(prior + offset, like) + load(sums + offset, like) * tau)
    _switch_form(own, rank, like)
