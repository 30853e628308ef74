"""Random numbers that depend only on the seed and on what they are for, so resuming is exact."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import Kernel, build, helper


@helper
def mix(key: int, number: int) -> np.uint64:
    """A new 64-bit key from a key and a number (the SplitMix64 finaliser)."""
    bits = np.uint64(key) + (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def uniform(key: int, number: int) -> float:
    return np.int64(mix(key, number) >> np.uint64(11)) * 2.0**-53


@helper
def node_key(seed: int, mode: int, index: int) -> np.uint64:
    return mix(mix(mix(np.uint64(0), seed), mode), index)


def uniform_starts(seed: int, mode: int, nodes: range, rank: int) -> Array:
    """Uniform(0, 1) numbers, (len(nodes), rank). A node gets the same ones whenever it arrives."""
    starts = np.empty((len(nodes), rank))
    _starts_kernel()(starts, seed, mode, nodes.start)
    return starts


@cache
def _starts_kernel() -> Kernel:
    def draw_starts(starts: Array, seed: int, mode: int, first: int) -> None:
        for j in range(len(starts)):
            key = node_key(seed, mode, first + j)
            for r in range(starts.shape[1]):
                starts[j, r] = uniform(key, r)

    return build(draw_starts, types.float64[:, ::1], types.int64, types.int64, types.int64)
