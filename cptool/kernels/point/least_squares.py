"""The row solve of the ALS family, in float64.

A design is (tables, index, value, starts), with its entries sorted into groups: group j is entries
starts[j] to starts[j + 1]. An entry's regressors t are the product of the rows that it selects.
"""

from functools import cache
from typing import Any

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, NUMBERS, Kernel, build, helper, tables
from cptool.kernels.simd.linalg import combine_rows, invert
from cptool.kernels.simd.pointers import Pointer, node, node_or_unseen, row, stack
from cptool.kernels.simd.vector import (
    Vec,
    fill,
    lane,
    lane_numbers,
    load,
    store,
    total,
    where,
    width_of,
    zeros64,
)

Design = tuple[tuple[Array, ...], Array, Array, Array]

FACTORS = types.float64[:, ::1]
_BLOCK = 4
_DAMPING = 1e-11
_COORDINATE_PASSES = 2


def _design_type(count: int) -> Any:
    return types.Tuple([tables(count, FACTORS), INDEX, NUMBERS, types.int64[::1]])


@helper
def _regressors(factors: tuple[Array, ...], cell: Pointer, like: Vec) -> Vec:
    product = load(node(factors[0], cell[0]), like)
    for k in range(1, len(factors)):
        product *= load(node(factors[k], cell[k]), like)
    return product


@helper
def _normal_equations(design: Design, group: int, gram: Pointer, rank: int, like: Vec) -> Vec:
    """Write the group's sum of t t', and return its sum of y t."""
    factors, index, value, starts = design
    width, stop = width_of(like), starts[group + 1]
    block, moment = stack(_BLOCK, like), like
    for i in range(rank):
        store(gram + i * width, like)
    # Taking entries in blocks makes multiplying, not storing, the limit.
    for first in range(starts[group], stop, _BLOCK):
        for b in range(_BLOCK):
            t = like
            if first + b < stop:
                t = _regressors(factors, row(index, first + b), like)
                moment += t * row(value, first + b)[0]
            store(block + b * width, t)
        for i in range(rank):
            line = load(gram + i * width, like)
            for b in range(_BLOCK):
                line += load(block + b * width, like) * block[b * width + i]
            store(gram + i * width, line)
    return moment


@helper
def _descend_coordinates(gram: Pointer, moment: Vec, x: Pointer, rank: int, like: Vec) -> None:
    """Minimise along each coordinate in turn, never going below zero."""
    width = width_of(like)
    slope = moment - combine_rows(gram, x, rank, like)
    for _ in range(_COORDINATE_PASSES):
        for i in range(rank):
            if gram[i * width + i] > 0:
                step = max(lane(slope, i) / gram[i * width + i], -x[i])
                x[i] += step
                slope -= load(gram + i * width, like) * step


@helper
def _newton_step(gram: Pointer, slope: Vec, free: Vec, room: Pointer, rank: int) -> Vec:
    """Solve for the coordinates where `free` is 1. Slight damping copes with a singular matrix."""
    width, like = width_of(slope), fill(0, slope)
    right = stack(1, like)
    store(right, slope * free)
    for i in range(rank):
        diagonal = gram[i * width + i] * (1 + _DAMPING) + 1e-100
        line = load(gram + i * width, like) * free * lane(free, i)
        store(room + i * width, where(lane_numbers(like) == i, diagonal, line))
    return combine_rows(room, right, rank, like) if invert(room, rank, like) else like


@helper
def _stop_at_zero(x: Vec, step: Vec, rank: int) -> Vec:
    share = 1.0
    for i in range(rank):
        if lane(x, i) + share * lane(step, i) < 0:
            share = -lane(x, i) / lane(step, i)
    x += step * share
    return where(x > 0, x, 0)


@cache
def solve_kernel(count: int, width: int) -> Kernel:
    """Solve node j from group j. Returns the sum of squared errors less the sum of y squared."""

    def solve_rows(
        design: Design, target: Array, rank: int, ridge: float, non_negative: bool
    ) -> float:
        like = zeros64(width)
        gram, room = stack(width, like), stack(width, like)
        misfit = 0.0
        for j in range(len(target) - 1):
            pointer = node(target, j)
            if design[3][j] == design[3][j + 1]:
                store(pointer, like)
                continue
            moment = _normal_equations(design, j, gram, rank, like)
            for i in range(rank):
                gram[i * width + i] += ridge
            free = fill(1, like)
            if non_negative:
                _descend_coordinates(gram, moment, pointer, rank, like)
                free = where(load(pointer, like) > 0, free, 0)
            slope = moment - combine_rows(gram, pointer, rank, like)
            x, step = load(pointer, like), _newton_step(gram, slope, free, room, rank)
            x = _stop_at_zero(x, step, rank) if non_negative else x + step
            store(pointer, x)
            misfit += total(x * (combine_rows(gram, pointer, rank, like) - ridge * x - 2 * moment))
        return misfit

    return build(
        solve_rows, _design_type(count), FACTORS, types.int64, types.float64, types.boolean
    )


@cache
def gram_kernel(count: int, width: int) -> Kernel:
    """Each group's sum of t t', (groups, rank, width), and of y t, (groups, width)."""

    def sum_grams(design: Design, grams: Array, moments: Array) -> None:
        for j in range(len(grams)):
            moment = _normal_equations(design, j, row(grams, j), grams.shape[1], zeros64(width))
            store(row(moments, j), moment)

    return build(sum_grams, _design_type(count), types.float64[:, :, ::1], FACTORS)


@cache
def moment_kernel(count: int, width: int) -> Kernel:
    """Each group's sum of y t alone."""

    def sum_moments(design: Design, moments: Array) -> None:
        factors, index, value, starts = design
        for j in range(len(moments)):
            moment = zeros64(width)
            for n in range(starts[j], starts[j + 1]):
                moment += _regressors(factors, row(index, n), moment) * row(value, n)[0]
            store(row(moments, j), moment)

    return build(sum_moments, _design_type(count), FACTORS)


@cache
def predict_kernel(order: int, width: int) -> Kernel:
    def predict_cp(factors: tuple[Array, ...], index: Array, means: Array) -> None:
        like = zeros64(width)
        for n in range(len(index)):
            product = fill(1, like)
            for k in range(order):
                product *= load(node_or_unseen(factors[k], row(index, n)[k]), like)
            means[n] = total(product)

    return build(predict_cp, tables(order, FACTORS), INDEX, NUMBERS)
