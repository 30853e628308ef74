"""Means and covariances of CP nodes, each a vector of factors and then a bias, in combination."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from cptool.entries import Array
from cptool.methods.posterior import Gaussians


def multiply(modes: Iterable[Gaussians]) -> Gaussians:
    """Independent nodes as one: the exact moments of their factors' product and biases' sum."""
    return reduce(_multiply_two, modes)


def _multiply_two(a: Gaussians, b: Gaussians) -> Gaussians:
    mean = a.mean * b.mean
    mean[..., -1] = a.mean[..., -1] + b.mean[..., -1]
    if a.covariance is None or b.covariance is None:
        return Gaussians(mean, None)
    covariance = a.covariance * outer(design(b.mean)) + b.covariance * outer(design(a.mean))
    covariance[:, :-1, :-1] += a.covariance[:, :-1, :-1] * b.covariance[:, :-1, :-1]
    return Gaussians(mean, covariance)


def pair_moments(a: Gaussians, b: Gaussians) -> tuple[Array, Array | None]:
    """The mean and variance of the value for every node of `a` with every node of `b`."""
    mean = design(a.mean) @ b.mean.T + a.mean[:, -1:]
    if a.covariance is None or b.covariance is None:
        return mean, None
    second = outer(design(a.mean))
    second[:, :-1, :-1] += a.covariance[:, :-1, :-1]
    from_a = _flat(a.covariance) @ _flat(outer(design(b.mean))).T
    return mean, from_a + _flat(second) @ _flat(b.covariance).T


def design(mean: Array) -> Array:
    """What another mode's node is multiplied by: these factors, and 1 for its bias."""
    rows = mean.copy()
    rows[..., -1] = 1
    return rows


def outer(rows: Array) -> Array:
    squares: Array = rows[:, :, None] * rows[:, None, :]
    return squares


def _flat(matrices: Array) -> Array:
    return matrices.reshape(len(matrices), -1)


def drawn_from(nodes: Gaussians, weights: Array | None = None) -> Gaussians:
    """The moments of one node drawn at random from these."""
    weights = np.full(len(nodes.mean), 1 / len(nodes.mean)) if weights is None else weights
    mean = weights @ nodes.mean
    covariance = ((nodes.mean - mean).T * weights) @ (nodes.mean - mean)
    if nodes.covariance is not None:
        covariance += np.tensordot(weights, nodes.covariance, 1)
    return Gaussians(mean[None], covariance[None])
