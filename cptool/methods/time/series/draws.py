"""The Gaussian draws that the parts of the sampler share."""

from functools import cache

import numpy as np

from cptool.entries import Array
from cptool.kernels.time.chain import LANES, Chain, chain_kernel
from cptool.methods.time.series import tuning

Random = np.random.Generator


@cache
def triangle(size: int) -> tuple[Array, ...]:
    return np.triu_indices(size)


def squares(rows: Array) -> Array:
    """The upper triangle of each row's outer product."""
    columns, size = np.ascontiguousarray(rows.T, np.float32), rows.shape[1]
    packed, place = np.empty((size * (size + 1) // 2, len(rows)), np.float32), 0
    for i in range(size):
        np.multiply(columns[i], columns[i:], out=packed[place : (place := place + size - i)])
    return packed.T


def draw_vectors(
    rng: Random, precisions: Array, targets: Array, prior: Array, links: Array | None = None
) -> Array:
    """A vector for each row of `targets` and of `precisions`, which are upper triangles.

    They are apart under the precision `prior`. Or else each coordinate has the precision that is on
    its diagonal, and keeps the share `links[t]` of itself from vector t - 1 to t.
    """
    count, size = targets.shape
    width = -(-size // LANES) * LANES
    diagonals = couplings = np.zeros((count, size))
    if links is not None:
        fresh = prior.diagonal() / (1 - links**2)
        diagonals, couplings, prior = fresh.copy(), fresh * links, np.zeros_like(prior)
        diagonals[:-1] += (couplings * links)[1:]
    chain = Chain(
        precisions=np.ascontiguousarray(precisions, np.float32),
        targets=np.ascontiguousarray(targets, np.float64),
        prior=np.ascontiguousarray(prior),
        diagonals=diagonals,
        couplings=couplings,
    )
    draws = rng.standard_normal((count, width))
    chain_kernel()(chain, draws, np.zeros((size, width)), np.zeros((4, width)))
    return draws[:, :size].astype(np.float32)


def draw_prior(rng: Random, rows: Array, centred: bool = False) -> tuple[Array, Array]:
    """The mean and precision that these rows were drawn from; diagonal, if they are few."""
    count, size = rows.shape
    mean = rows.mean(axis=0, dtype=float) * (not centred and count > 1)
    scatter = (rows - mean).T @ (rows - mean)
    if count < tuning.ROWS_PER_COORDINATE * size:
        return mean, np.diag(rng.chisquare(count + 1, size) / (scatter.diagonal() + tuning.SCATTER))
    root = np.linalg.cholesky(np.linalg.inv(scatter + tuning.FULL_SCATTER * np.eye(size)))
    sample = rng.standard_normal((count + size, size)) @ root.T
    return mean, sample.T @ sample


def links_of(kept: Array, gaps: Array) -> Array:
    """What is left, after each gap, of coordinates that keep these shares at each step."""
    lengths, which = np.unique(gaps, return_inverse=True)
    links: Array = (kept ** lengths[:, None])[which]
    links[0] = 0
    return links


def persistence(chain: Array, gaps: Array) -> tuple[Array, Array]:
    """The share of each coordinate that one step keeps, and its variance at rest."""
    if len(chain) < 2:
        return np.zeros(chain.shape[1]), np.ones(chain.shape[1])
    later = np.flatnonzero(gaps[1:] == gaps[1:].min()) + 1
    before, after = chain[later - 1].astype(float), chain[later].astype(float)
    kept = (np.sum(before * after, 0) / (np.sum(before**2, 0) + 1e-12)).clip(0, tuning.MOST_KEPT)
    variance = np.mean(np.square(after - kept * before), axis=0) / (1 - kept**2)
    return kept ** (1 / gaps[later[0]]), variance.clip(1e-6)
