"""Products of a Tucker core with the nodes of many fibres, in float64.

A fibre names a node in every mode but the core's last, whose axis is padded to one vector. Fibres
in dictionary order share the products for their leading modes, which are most of the work.

A product is (core, factors, fibres, vectors, room, rank), where `vectors` has a row for each fibre
and `room[l]` holds what is left of the core after the modes up to l.
"""

from functools import cache
from typing import Any

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, NUMBERS, Kernel, build, helper, tables
from cptool.kernels.simd.pointers import Pointer, node_or_unseen, row
from cptool.kernels.simd.vector import load, store, zeros64

Product = tuple[Array, tuple[Array, ...], Array, Array, Array, int]


def _product_type(depth: int) -> Any:
    rows = types.float64[:, ::1]
    return types.Tuple([NUMBERS, tables(depth, rows), INDEX, rows, rows, types.int64])


@helper
def _first_difference(fibres: Array, f: int) -> int:
    """The first mode in which fibre f differs from the one before; 0 past either end."""
    level = 0
    if 0 < f < len(fibres):
        while level < fibres.shape[1] - 1 and fibres[f, level] == fibres[f - 1, level]:
            level += 1
    return level


@helper
def _stage(
    product: Product, f: int, level: int, width: int
) -> tuple[Pointer, Pointer, Pointer, int]:
    """The core before and after one mode of fibre f, that mode's node, and the length after."""
    core, factors, fibres, vectors, room, rank = product
    whole = row(room, level - 1) if level else row(core, 0)
    part = row(room, level) if level < len(factors) - 1 else row(vectors, f)
    length = width
    for _ in range(level + 1, len(factors)):
        length *= rank
    return whole, part, node_or_unseen(factors[level], fibres[f, level]), length


@cache
def contract_kernel(depth: int, width: int) -> Kernel:
    """`vectors[f]` becomes the core contracted with the nodes of fibre f."""

    def contract_core(product: Product) -> None:
        like, fibres, rank = zeros64(width), product[2], product[5]
        for f in range(len(fibres)):
            for level in range(_first_difference(fibres, f), depth):
                whole, part, own, length = _stage(product, f, level, width)
                for offset in range(0, length, width):
                    result = like
                    for r in range(rank):
                        result += load(whole + (r * length + offset), like) * own[r]
                    store(part + offset, result)

    return build(contract_core, _product_type(depth))


@cache
def expand_kernel(depth: int, width: int) -> Kernel:
    """The transpose: add each fibre's outer product with its vector to the core.

    `room` must be zero. It and `vectors` are left zero.
    """

    def expand_core(product: Product) -> None:
        like, fibres, rank = zeros64(width), product[2], product[5]
        for f in range(len(fibres)):
            for level in range(depth - 1, _first_difference(fibres, f + 1) - 1, -1):
                whole, part, own, length = _stage(product, f, level, width)
                for offset in range(0, length, width):
                    finished = load(part + offset, like)
                    store(part + offset, like)
                    for r in range(rank):
                        place = whole + (r * length + offset)
                        store(place, load(place, like) + finished * own[r])

    return build(expand_core, _product_type(depth))
