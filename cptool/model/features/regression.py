"""Predicting nodes from their features, by a ridge regression with nothing to tune."""

import numpy as np

from cptool.entries import Array
from cptool.model.features.table import Features

_RIDGES = 10.0 ** np.arange(-3, 4.1, 0.25)  # for each unit of the features' mean eigenvalue


def predicted(features: Features, weights: Array, learned: Array, wanted: Array) -> Array:
    """Rows for the `wanted` nodes, from `learned`, which has one for each of `features.nodes`.

    `weights` has one for every node of the mode.
    The ridge is that of generalised cross-validation, so useless features give the average node.
    """
    if not (seen := weights[features.nodes] > 0).any():
        return np.zeros((len(wanted), learned.shape[1]))
    weight = weights[features.nodes[seen]].astype(float)
    x, y = features.rows[seen].astype(float), learned[seen].astype(float)
    middle, mean = weight @ x / weight.sum(), weight @ y / weight.sum()
    x, y = (np.sqrt(weight)[:, None] * it for it in (x - middle, y - mean))
    spectrum, basis = np.linalg.eigh(x.T @ x)
    cross = basis.T @ (x.T @ y)
    inverses = 1 / (spectrum + _RIDGES[:, None] * (spectrum.sum() / max(len(spectrum), 1) + 1e-9))
    explained = (inverses * (2 - spectrum * inverses)) @ np.square(cross).sum(axis=1)
    errors = np.square(y).sum() - explained
    free = (weight.sum() ** 2 / (weight @ weight) - 1 - inverses @ spectrum).clip(1e-9)
    slopes = basis @ (inverses[np.argmin(errors / free**2)][:, None] * cross)
    return mean + (features.rows[features.nodes.searchsorted(wanted)] - middle) @ slopes
