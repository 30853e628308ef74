"""The start of a fit without biases: too many components, pruned to those that the data need.

Spare components lead the sweeps past poor optima, but two can end up sharing one true component,
and sweeps would take very long to join them. So they are joined by least squares on the fitted
tensor, which needs only each mode's Gram matrix.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.plus.tuning import LEAST_NOISE
from cptool.methods.plus import tuning
from cptool.methods.plus.array_sums import FilledArray
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.plus.full_nodes import FullNodes
from cptool.methods.plus.priors import Prior
from cptool.methods.plus.sweeping import sweeping_nodes
from cptool.methods.settings import MAX_RANK
from cptool.methods.shared.grouping import node_counts

_RIDGE = 1e-9


def start_pruned(filter: BSCPPlus, sample: Entries, array: FilledArray | None) -> None:
    """Replace the filter's nodes and noise. The components that are not needed are left at zero.

    It sweeps the sample, or all the entries if they fill an `array`.
    """
    factors, shape = filter.factors, tuple(map(len, filter.factors.tables))
    rank = min(factors.rank + tuning.SPARE_COMPONENTS, MAX_RANK)
    settings = replace(filter.settings, rank=rank, sweeps=None, device=None, scheduler=None)
    spare = BSCPPlus(filter.order, settings, filter.variable_mode)
    spare.grow(shape)
    spare.learn(sample)
    counts = array.counts if array else node_counts(sample.index, shape)
    live = _sweep_and_prune(spare, array or [sample], counts, sample, factors.rank)

    kept = np.append(np.append(live, np.delete(np.arange(rank), live))[: factors.rank], rank)
    for mode, rows in enumerate(spare.factors.rows):
        # Ids to come are like the average one, and not zero.
        spare.factors.blocks(rows)[0, 0] = spare.factors.population(mode)[1]
        blocks = spare.factors.blocks(rows)[:, np.append(0, 1 + kept)]
        factors.blocks(factors.rows[mode])[:] = blocks[:, :, kept]
    filter.noise = spare.noise


def _sweep_and_prune(
    spare: BSCPPlus,
    parts: list[Entries] | FilledArray,
    counts: Sequence[Array],
    sample: Entries,
    most: int,
) -> Array:
    """The components that remain live, of which there are at `most` so many."""
    factors, noise = spare.factors, spare.noise
    size = np.mean(np.square(sample.value)) if not noise.fixed else 1
    variances: Array | None = np.full(factors.rank, (size / factors.rank) ** (1 / factors.order))

    def zero_mean_prior(mode: int) -> Prior:
        _, mean, covariance = factors.population(mode)
        own = (covariance.diagonal() + mean**2)[:-1] if variances is None else variances
        diagonal = np.append(own + tuning.LEAST_FACTOR_VARIANCE, factors.bias_variance)
        return Prior(np.zeros(factors.size), np.diag(diagonal))

    with sweeping_nodes(spare, parts, counts, sample, zero_mean_prior) as sweeper:
        # While little is explained the noise seems high, and would switch true components off.
        low = noise.fixed or max(tuning.HOPED_NOISE * sample.value.var(), LEAST_NOISE)
        for _ in range(tuning.HOPEFUL_SWEEPS):
            sweeper.sweep(np.full(len(sweeper.levels), low))
        variances, before = None, factors.rank + 1
        while True:
            sweeper.converge(tuning.SMALL_TOLERANCE, tuning.SWEEPS_BETWEEN_PRUNING)
            # What a component would explain by chance, with its number of loadings.
            chance = spare.noise_variances().mean() * sum(factors.started()) / counts[0].sum()
            live, joined = _prune(factors, counts, tuning.WORTH_OF_COMPONENT * chance, most)
            if not joined or len(live) >= before:
                return live
            before = len(live)


def _prune(
    factors: FullNodes, counts: Sequence[Array], worth: float, most: int
) -> tuple[Array, int]:
    """Drop each component whose loss the others make up for, to within `worth` in mean square.

    Returns those that are left, and how many were dropped that had not died by themselves.
    """
    means = [rows[1:, : factors.rank].astype(np.float64) for rows in factors.rows]
    grams = np.array([(u.T * n) @ u / n.sum() for u, n in zip(means, counts, strict=True)])
    live = np.flatnonzero(grams.prod(axis=0).diagonal() > tuning.NEGLIGIBLE * worth)
    mixtures, dropped = np.array([np.eye(factors.rank)[:, live]] * len(means)), 0
    while len(live) > 1:
        least = _least_needed(mixtures.mT @ grams @ mixtures)
        fewer = np.delete(mixtures, least, axis=2)
        misfits = (_imitate(grams, fewer) for _ in range(tuning.JOINING_TRIES))
        if not any(misfit <= worth * (dropped + 1) or len(live) > most for misfit in misfits):
            break
        mixtures, live, dropped = fewer, np.delete(live, least), dropped + 1
    for rows, mean, mixture in zip(factors.rows, means, mixtures, strict=True):
        rows[1:, : factors.rank] = 0
        rows[1:, live] = mean @ mixture
    return live, dropped


def _least_needed(grams: Array) -> int:
    """The component that is missed least once the others have adapted in one mode."""
    losses = [
        gram.diagonal() / np.linalg.inv(_of_others(grams, mode)).diagonal()
        for mode, gram in enumerate(grams)
    ]
    return int(np.min(losses, axis=0).argmin())


def _imitate(grams: Array, mixtures: Array) -> float:
    """Improve `mixtures` of each mode's factors to match the tensor, and return the misfit."""
    crosses = grams @ mixtures
    squares = mixtures.mT @ crosses
    for mode in list(range(len(grams))) * tuning.JOINING_ROUNDS:
        target = np.delete(crosses, mode, axis=0).prod(axis=0)
        mixtures[mode] = np.linalg.solve(_of_others(squares, mode), target.T).T
        crosses[mode] = grams[mode] @ mixtures[mode]
        squares[mode] = mixtures[mode].T @ crosses[mode]
    whole, shared, imitation = (terms.prod(axis=0).sum() for terms in (grams, crosses, squares))
    return float(whole - 2 * shared + imitation)


def _of_others(grams: Array, mode: int) -> Array:
    """The product of the other modes' Gram matrices, kept invertible."""
    product: Array = np.delete(grams, mode, axis=0).prod(axis=0)
    return product + np.diag(_RIDGE * product.diagonal() + np.finfo(np.float32).tiny)
