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
from cptool.kernels.seeding import node_key, uniform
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
EVERY_MODE, NO_MODE = -1, -2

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
    seed: int


@helper
def _start(x: Pointer, size: float, key: int, mode: int, like: Vec) -> None:
    """The first component is popularity. Modes past the second start as no more than a weight."""
    width = width_of(like)
    for r in range(width):
        draw = 2 * uniform(key, r) - 1
        x[r] = size * (1 + draw / 8 if mode > 1 or r == 0 else draw * np.sqrt(3 / width))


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


@cache
def online_kernel(order: int, width: int) -> Kernel:
    def learn_presence(state: Online, index: Array, visits: Array, only: int) -> None:
        """Every mode learns; or if `only` is one of them it alone does, and otherwise none."""
        like = zeros32(width)
        directions, z, room = stack(order, like), stack(1, like), stack(width, like)
        last, last_others = load(row(state.last, 0), like), load(row(state.last, 1), like)
        seen, due = state.schedule[0], state.schedule[1]
        agreement, spread = state.agreement[0], state.agreement[1]
        for visit in range(len(visits)):
            cell, ahead = visits[visit], visits[min(visit + _AHEAD, len(visits) - 1)]
            for mode in range(order):
                prefetch(node(state.tables[mode], index[ahead, mode]))
                x = node(state.tables[mode], index[cell, mode])
                square = total(load(x, like) * load(x, like))
                if square == 0:
                    key = node_key(state.seed, mode, index[cell, mode])
                    _start(x, state.steps[mode], key, mode, like)
                    square = total(load(x, like) * load(x, like))
                store(directions + mode * width, load(x, like) * (np.float32(1) / np.sqrt(square)))
            for mode in range(order):
                others = fill(1, like)
                for other in range(order):
                    if other != mode:
                        others *= load(directions + other * width, like)
                store(z, others)
                if only == EVERY_MODE or only == mode:  # noqa: SIM109
                    x = node(state.tables[mode], index[cell, mode])
                    store(x, load(x, like) + combine_rows(row(state.gains, mode), z, width, like))
                if due - seen <= SURVEYED:
                    for r in range(width):
                        line = row(state.grams, mode) + r * width
                        store(line, load(line, like) + others * z[r])
                    if mode == 0:
                        own = load(directions, like)
                        d = total((own - last) * (others - last_others))
                        agreement, spread = agreement + d, spread + d * d
                        last, last_others = own, others
            seen += 1
            if seen == due:
                due += int(seen * GROWTH) + 1
                for mode in range(order):
                    _review(state, mode, due - seen, room, like)
        store(row(state.last, 0), last)
        store(row(state.last, 1), last_others)
        state.schedule[0], state.schedule[1] = seen, due
        state.agreement[0], state.agreement[1] = agreement, spread

    return build(learn_presence, type_of(Online, order), INDEX, types.int32[::1], types.int64)
