"""Predicting nodes from their features, by a ridge regression with nothing to tune."""

import numpy as np

from cptool.entries import Array
from cptool.model.features.table import Features

_HALF_TRUSTED = 5  # entries; a node with fewer is mostly its prior
_RIDGES = 10.0 ** np.arange(-3, 4.1, 0.25)  # for each unit of the features' mean eigenvalue


def predicted(features: Features, counts: Array, learned: Array, wanted: Array) -> Array:
    """Rows for the `wanted` nodes, from `learned`, which has one for each of `features.nodes`.

    The ridge is that of generalised cross-validation, so useless features give the average node.
    """
    entries = counts[features.nodes]
    if not (seen := entries > 0).any():
        return np.zeros((len(wanted), learned.shape[1]))
    weight = entries[seen] / (entries[seen] + _HALF_TRUSTED)
    x, y = features.rows[seen].astype(float), learned[seen].astype(float)
    middle, mean = weight @ x / weight.sum(), weight @ y / weight.sum()
    x, y = (np.sqrt(weight)[:, None] * it for it in (x - middle, y - mean))
    spectrum, basis = np.linalg.eigh(x.T @ x)
    cross = basis.T @ (x.T @ y)
    inverses = 1 / (spectrum + _RIDGES[:, None] * (spectrum.sum() / max(len(spectrum), 1) + 1e-9))
    errors = np.square(y).sum() - (inverses * (2 - spectrum * inverses)) @ np.square(cross).sum(
        axis=1
    )
    free = (len(x) - 1 - inverses @ spectrum).clip(1e-9)
    weights = basis @ (inverses[np.argmin(errors / free**2)][:, None] * cross)
    return mean + (features.rows[features.nodes.searchsorted(wanted)] - middle) @ weights
