"""The order in which a filter visits the entries of a batch."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import NUMBERS, Kernel, build
from cptool.kernels.seeding import mix


def shuffled_batches(count: int, batch_size: int, seed: int, seen: int, time: Array) -> Array:
    """0..count - 1, shuffled within each batch, and only among equal times unless `time` is empty.

    `seen` is the position in the whole stream.
    """
    visits = np.empty(count, np.int32)
    _shuffle_kernel()(visits, time, batch_size, seed, seen)
    return visits


@cache
def _shuffle_kernel() -> Kernel:
    def shuffle_batches(visits: Array, time: Array, batch_size: int, seed: int, seen: int) -> None:
        key = mix(np.uint64(seed), 0)
        half = np.uint64(32)
        for batch in range(0, len(visits), batch_size):
            first = batch
            for n in range(batch, min(batch + batch_size, len(visits))):
                if len(time) and time[n] != time[first]:
                    first = n
                pick = (mix(key, seen + n) >> half) * np.uint64(n - first + 1) >> half
                other = np.uint64(first) + pick
                visits[n] = visits[other]
                visits[other] = n

    return build(shuffle_batches, types.int32[::1], NUMBERS, *[types.int64] * 3)
