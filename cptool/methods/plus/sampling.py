"""Gibbs sampling after a fit's sweeps, which are too sure of themselves on small or patchy data.

A sweep over points draws each node from its conditional, if every reading and every node's prior
mean is first given noise of its own variance. So sampling needs no kernels of its own.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.plus.sweep import DRAW_NOISE
from cptool.kernels.plus.tuning import DRAW_STRIDE
from cptool.methods.plus import tuning
from cptool.methods.plus.draws import Draws
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.plus.full_nodes import FullNodes
from cptool.methods.plus.priors import Prior, Priors
from cptool.methods.plus.sweeping import sweeping_nodes
from cptool.methods.shared.grouping import distinct_rows


def rounds_for(counts: Sequence[Array]) -> int:
    """The sampler's sweeps that there is time for, given each node's entries."""
    entries = int(counts[0].sum())
    if len(counts) < tuning.FEWEST_MODES_TO_SAMPLE or entries < tuning.FEWEST_TO_SAMPLE:
        return 0
    work = entries * len(counts) + tuning.ENTRIES_PER_SOLVE * sum(map(len, counts))
    rounds = min(tuning.SAMPLING_WORK // work, tuning.MOST_ROUNDS)
    return max(rounds, tuning.FEWEST_ROUNDS) * (work <= tuning.MOST_ROUND_WORK)


def is_unsure(filter: BSCPPlus, sample: Entries) -> bool:
    """Whether the entries leave much open: they are few for the nodes, or lack whole fibres."""
    if filter.leverage(sample[: tuning.WATCHED_ENTRIES]).mean() > tuning.UNSURE_LEVERAGE:
        return True
    sizes = filter.factors.started()
    for a, b in itertools.combinations(range(sample.order), 2):
        by_chance = -sizes[a] * sizes[b] * np.expm1(-len(sample) / (sizes[a] * sizes[b]))
        if len(distinct_rows(sample.index[:, [a, b]])[0]) < tuning.PATCHY * by_chance:
            return True
    return False


def draw(
    filter: BSCPPlus, entries: Entries, counts: Sequence[Array], priors: Priors, rounds: int
) -> None:
    """Give the filter draws, and the noise that goes with them.

    Its nodes stay as they are, unless the draws show that the sweeps had stalled.
    """
    factors, noise = filter.factors, filter.noise
    swept = {name: array.copy() for name, array in factors.state().items()}
    swept_noise, rng = noise.variances().copy(), np.random.default_rng(factors.seed)
    kept = np.linspace(rounds * tuning.BURN_IN, rounds - 1, tuning.DRAWS).astype(int).tolist()
    tables = [np.empty((len(it), 1 + len(kept), factors.width), np.float32) for it in factors.rows]
    drawn_noise = np.zeros_like(swept_noise)

    def shaken_prior(mode: int) -> Prior:
        # The starting prior gives the components that the sweeps switched off another chance.
        opening = number < tuning.OPEN_ROUNDS
        prior = Prior(*factors.starting_prior(mode)) if opening else priors.drawn(mode, rng)
        shifts = rng.standard_normal((len(counts[mode]), factors.size), np.float32)
        shifts = shifts @ (DRAW_NOISE * np.linalg.cholesky(prior.covariance).T).astype(np.float32)
        return prior._replace(shifts=shifts if prior.shifts is None else shifts + prior.shifts)

    with sweeping_nodes(filter, [entries], counts, entries, shaken_prior, DRAW_STRIDE) as sweeper:
        noises = swept_noise[sweeper.levels]
        for number in range(rounds):
            noises = sweeper.sweep(noises, key=int(rng.integers(1, 2**62)))
            if number in kept:
                _keep(factors, tables, 1 + kept.index(number))
                drawn_noise += noise.variances() / len(kept)
    stalled = np.mean(swept_noise / drawn_noise) > tuning.STALLED
    if stalled and _sweeps_on(filter, entries, counts, priors):
        swept_noise = noise.variances().copy()
    else:
        factors.restore(swept)
    _keep(factors, tables, 0)
    # The sweeps count for less the worse they fit.
    share = 1 / (1 + tuning.WORTH_OF_DRAWS * np.mean(swept_noise / drawn_noise))
    noise.settle(share * swept_noise + (1 - share) * drawn_noise)
    weights = np.append(share, np.full(len(kept), (1 - share) / len(kept)))
    filter.draws = Draws(tables, weights, factors.size, filter.seen)


def _sweeps_on(filter: BSCPPlus, entries: Entries, counts: Sequence[Array], priors: Priors) -> bool:
    """From the last draw. False if the noise is small only because entries predict themselves."""
    levels = filter.noise.table.rows.copy()
    with sweeping_nodes(filter, [entries], counts, entries, priors.learned) as sweeper:
        sweeper.converge(tuning.SAMPLING_TOLERANCE, tuning.MOST_SWEEPS)
    if filter.leverage(sweeper.watched).mean() > tuning.OVERFITTED_LEVERAGE:
        filter.noise.table.restore(levels)
        return False
    priors.widen()
    return True


def _keep(factors: FullNodes, tables: list[Array], place: int) -> None:
    for table, rows in zip(tables, factors.rows, strict=True):
        means = rows[:, : factors.width]
        table[:, place] = np.where(rows[:, [factors.width]] != 0, means, means[0])
