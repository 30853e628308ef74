"""Products of a Tucker core with the nodes of many fibres, in float64.

A fibre names a node in every mode but the core's last, whose axis is padded to one vector. Fibres
in dictionary order share the products for their leading modes, which are most of the work.
`room[l]` holds what is left of the core after the modes up to l.
"""

from functools import cache

from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, NUMBERS, Kernel, build, helper, tables
from cptool.kernels.memory import node_or_unseen, row
from cptool.kernels.vector import load, store, zeros64

_ROWS = types.float64[:, ::1]


@helper
def _first_difference(fibres: Array, f: int) -> int:
    """The first mode in which fibre f differs from the one before; 0 past either end."""
    level = 0
    if 0 < f < len(fibres):
        while level < fibres.shape[1] - 1 and fibres[f, level] == fibres[f - 1, level]:
            level += 1
    return level


@helper
def _length_after(level: int, depth: int, rank: int, width: int) -> int:
    for _ in range(level + 1, depth):
        width *= rank
    return width


@cache
def contract_kernel(depth: int, width: int) -> Kernel:
    """`vectors[f]` becomes the core contracted with the nodes of fibre f."""

    def contract_core(
        core: Array,
        factors: tuple[Array, ...],
        fibres: Array,
        vectors: Array,
        room: Array,
        rank: int,
    ) -> None:
        like = zeros64(width)
        for f in range(len(fibres)):
            for level in range(_first_difference(fibres, f), depth):
                whole = row(room, level - 1) if level else row(core, 0)
                part = row(room, level) if level < depth - 1 else row(vectors, f)
                own = node_or_unseen(factors[level], fibres[f, level])
                length = _length_after(level, depth, rank, width)
                for offset in range(0, length, width):
                    result = like
                    for r in range(rank):
                        result += load(whole + (r * length + offset), like) * own[r]
                    store(part + offset, result)

    return build(contract_core, NUMBERS, tables(depth, _ROWS), INDEX, _ROWS, _ROWS, types.int64)


@cache
def expand_kernel(depth: int, width: int) -> Kernel:
    """The transpose: add each fibre's outer product with its vector to the core.

    `room` must be zero. It and `vectors` are left zero.
    """

    def expand_core(
        core: Array,
        factors: tuple[Array, ...],
        fibres: Array,
        vectors: Array,
        room: Array,
        rank: int,
    ) -> None:
        like = zeros64(width)
        for f in range(len(fibres)):
            for level in range(depth - 1, _first_difference(fibres, f + 1) - 1, -1):
                whole = row(room, level - 1) if level else row(core, 0)
                part = row(room, level) if level < depth - 1 else row(vectors, f)
                own = node_or_unseen(factors[level], fibres[f, level])
                length = _length_after(level, depth, rank, width)
                for offset in range(0, length, width):
                    finished = load(part + offset, like)
                    store(part + offset, like)
                    for r in range(rank):
                        place = whole + (r * length + offset)
                        store(place, load(place, like) + finished * own[r])

    return build(expand_core, NUMBERS, tables(depth, _ROWS), INDEX, _ROWS, _ROWS, types.int64)
