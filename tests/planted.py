"""Entries of a tensor with known factors, and learners to try on them."""

import numpy as np

from cptool.entries import Entries
from cptool.methods.settings import Settings
from cptool.metrics.registry import score
from cptool.model.learner import Learner


def planted(shape=(30, 20, 10), rank=2, count=6000, noise=0.1, seed=0):
    """Shuffled entries with positive factors and a signal of deviation 1."""
    rng = np.random.default_rng(seed)
    index = np.column_stack([rng.integers(size, size=count) for size in shape])
    rows = [rng.uniform(0.2, 1.8, (size, rank))[index[:, k]] for k, size in enumerate(shape)]
    signal = np.prod(rows, axis=0).sum(axis=1)
    return Entries(index=index, value=signal / signal.std() + noise * rng.normal(size=count))


def learner(kind, order=3, variable_mode=None, **settings):
    return Learner(kind(order, Settings(**settings), variable_mode))


def scores(learner, test):
    return score(test.value, learner.predict(test))
