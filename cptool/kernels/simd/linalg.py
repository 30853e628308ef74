"""Small dense matrices, held as rows that are each one vector wide and zero in their padding."""

from cptool.kernels.compiler import helper
from cptool.kernels.simd.pointers import Pointer
from cptool.kernels.simd.vector import Vec, fill, lane_numbers, load, store, where, width_of


@helper
def copy_rows(target: Pointer, source: Pointer, size: int, like: Vec) -> None:
    width = width_of(like)
    for i in range(size):
        store(target + i * width, load(source + i * width, like))


@helper
def combine_rows(matrix: Pointer, weights: Pointer, size: int, like: Vec) -> Vec:
    """weights' matrix, which is also matrix weights when the matrix is symmetric."""
    width = width_of(like)
    result = fill(0, like)
    for i in range(size):
        result += load(matrix + i * width, like) * weights[i]
    return result


@helper
def diagonal(matrix: Pointer, size: int, like: Vec) -> Vec:
    result = fill(0, like)
    for i in range(size):
        result = where(lane_numbers(like) == i, load(matrix + i * width_of(like), like), result)
    return result


@helper
def invert(matrix: Pointer, size: int, like: Vec) -> bool:
    """Invert a positive definite matrix in place, by Gauss-Jordan. False if it is not one."""
    width = width_of(like)
    definite = True
    for k in range(size):
        pivot = matrix[k * width + k]
        definite &= pivot > 0
        column = lane_numbers(like) == k
        scaled = where(column, 1, load(matrix + k * width, like)) * (1 / pivot)
        rest, i = where(column, 0, fill(1, like)), k
        for _ in range(size - 1):  # the next pivot's row first, so that its division starts early
            i = i + 1 if i + 1 < size else 0
            line = matrix + i * width
            store(line, rest * load(line, like) - scaled * line[k])
        store(matrix + k * width, scaled)
    return definite
