"""The core of a Tucker model: its limit, its start, and products along its modes."""

import numpy as np

from cptool.entries import Array
from cptool.errors import NotApplicable
from cptool.kernels.seeding import uniform_starts

MAX_CORE = 2**18


def starting_core(order: int, rank: int, seed: int, limit: int = MAX_CORE) -> Array:
    """Uniform(0, 1) elements, with an axis of length `rank` for each mode."""
    if rank**order > limit:
        raise NotApplicable(
            f"too large: rank {rank} with {order} modes makes a core of {rank**order:,} elements, "
            f"over this method's limit of {limit:,}; use a lower rank"
        )
    return uniform_starts(seed, order, range(rank ** (order - 1)), rank).reshape((rank,) * order)


def times_each_mode(core: Array, matrices: list[Array]) -> Array:
    """Replace each axis by its product with that mode's square matrix: x' becomes x' matrix."""
    shape = core.shape
    for matrix in matrices:  # each product moves the first axis to the end
        core = np.reshape(core, (len(matrix), -1)).T @ matrix
    return core.reshape(shape)
