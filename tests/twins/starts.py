"""The random starts of the methods, so that a twin can follow the same path."""

import numpy as np

from cptool.kernels.seeding import uniform_starts


def starting_means(shape, rank, seed):
    return [uniform_starts(seed, mode, range(size), rank) for mode, size in enumerate(shape)]


def unit_covariances(shape, rank):
    return [np.tile(np.eye(rank), (size, 1, 1)) for size in shape]
