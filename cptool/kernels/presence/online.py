"""One pass over present cells: each node adds the whitened direction of its partners.

This is a power iteration spread over the stream. Only directions are passed on, so a busy node
cannot swamp the others, whatever the order of the entries.
"""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import INDEX, NUMBERS, TABLE, Kernel, build, helper, type_of
from cptool.kernels.presence.tuning import GROWTH, SURVEYED, WHITENING_RIDGE
from cptool.kernels.simd.linalg import combine_rows, diagonal, invert
from cptool.kernels.simd.pointers import Pointer, node, prefetch, row, stack
from cptool.kernels.simd.vector import (
    Vec,
    fill,
    lane_numbers,
    load,
    store,
    total,
    where,
    width_of,
    zeros32,
)

_AHEAD = 8  # entries; enough to hide a miss of the cache
_ONE, _TINY = np.float32(1), np.float32(1e-30)

Squares = Annotated[Array, types.float32[:, :, ::1]]


class Online(NamedTuple):
    """The first columns of `tables` are learned. `gains` whiten, and `grams` say how they should.

    `agreement` sums d and d^2, where d says how far two entries in a row differ in the first mode
    as they do in the rest. It is 0 on average if the modes are independent. `last` serves that.
    """

    tables: tuple[Annotated[Array, TABLE], ...]
    gains: Squares
    grams: Squares
    steps: Annotated[Array, NUMBERS]
    last: Annotated[Array, TABLE]
    agreement: Annotated[Array, NUMBERS]
    schedule: Annotated[Array, types.int64[::1]]
    """The entries so far, and those at the next review of the gains."""
    moving: Annotated[Array, types.float32[::1]]
    """1 for each mode that learns, and 0 for the others."""


@helper
def _review(state: Online, mode: int, interval: int, room: Pointer, like: Vec) -> None:
    """The gain whitens the partners' directions, and leaves them one step long on average."""
    width, gram, gain = width_of(like), row(state.grams, mode), row(state.gains, mode)
    trace, square = total(diagonal(gram, width, like)), 0.0
    if trace < 1e-30:
        return
    for r in range(width):
        ridge = where(lane_numbers(like) == r, WHITENING_RIDGE / width, like)
        store(room + r * width, load(gram + r * width, like) / trace + ridge)
    invert(room, width, like)
    for r in range(width):
        line = room + r * width
        square += total(combine_rows(gram, line, width, like) * load(line, like)) / trace
    for r in range(width):
        store(
            gain + r * width, load(room + r * width, like) * (state.steps[mode] / np.sqrt(square))
        )
        store(gram + r * width, load(gram + r * width, like) * max(1 - interval / SURVEYED, 0))


@helper
def _others(directions: Pointer, mode: int, order: int, like: Vec) -> Vec:
    product = fill(1, like)
    for other in range(order):
        if other != mode:
            product *= load(directions + other * width_of(like), like)
    return product


@helper
def _survey(state: Online, directions: Pointer, order: int, z: Pointer, like: Vec) -> None:
    width = width_of(like)
    for mode in range(order):
        store(z, _others(directions, mode, order, like))
        for r in range(width):
            line = row(state.grams, mode) + r * width
            store(line, load(line, like) + load(z, like) * z[r])
    own, others, last = (
        load(directions, like),
        _others(directions, 0, order, like),
        row(state.last, 0),
    )
    d = total((own - load(last, like)) * (others - load(last + width, like)))
    state.agreement[0] += d
    state.agreement[1] += d * d
    store(last, own)
    store(last + width, others)


@cache
def online_kernel(order: int, width: int) -> Kernel:
    def learn_presence(state: Online, index: Array, visits: Array) -> None:
        like, count = zeros32(width), len(visits)
        directions, z, room = stack(order, like), stack(1, like), stack(width, like)
        steps, inverses = stack(order, like), stack(order, _ONE)
        seen, due = state.schedule[0], state.schedule[1]
        for visit in range(count):
            prefetch(row(index, visits[min(visit + 2 * _AHEAD, count - 1)]))
            cell, ahead = (
                row(index, visits[visit]),
                row(index, visits[min(visit + _AHEAD, count - 1)]),
            )
            for mode in range(order):
                prefetch(node(state.tables[mode], ahead[mode]))
                x = load(node(state.tables[mode], cell[mode]), like)
                inverses[mode] = _ONE / np.sqrt(total(x * x) + _TINY)
                store(directions + mode * width, x * inverses[mode])
            for mode in range(order):
                gain, weight = row(state.gains, mode), state.moving[mode]
                if order == 2:  # whitening then need not wait for the square root
                    partner = node(state.tables[1 - mode], cell[1 - mode])
                    step = combine_rows(gain, partner, width, like) * (weight * inverses[1 - mode])
                else:
                    store(z, _others(directions, mode, order, like))
                    step = combine_rows(gain, z, width, like) * weight
                store(steps + mode * width, step)
            for mode in range(order):
                own = node(state.tables[mode], cell[mode])
                store(own, load(own, like) + load(steps + mode * width, like))
            seen += 1
            if due - seen < SURVEYED:
                _survey(state, directions, order, z, like)
                if seen == due:
                    due += int(seen * GROWTH) + 1
                    for mode in range(order):
                        _review(state, mode, due - seen, room, like)
        state.schedule[0], state.schedule[1] = seen, due

    return build(learn_presence, type_of(Online, order), INDEX, types.int32[::1])
