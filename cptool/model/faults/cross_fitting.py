"""What a model expects of each reading, when it is fitted without it.

A model that has seen a bad day explains it, so the readings are dealt into folds, and each fold
is predicted from the others.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cptool.entries import Array, Entries
from cptool.likelihoods.forecast import Forecast
from cptool.likelihoods.transforms import Transform
from cptool.model.faults.events import Panel
from cptool.model.learner import Learner

FOLDS = 3
LEVEL = 0.9
_BLOCKS = 12  # of a series: long, so that few faults reach from one into the next
_CELLS_AT_ONCE = 2**18


@dataclass
class Expected:
    """For each reading. The first three are in the user's units.

    `residual` is what the model leaves of a transformed reading, and `own` what the seasons of its
    series alone leave. Both are in the model's usual deviation of that series.
    """

    mean: Array
    lower: Array
    upper: Array
    surprise: Array
    residual: Array
    own: Array
    deviation: Array


def folds_of_runs(panel: Panel) -> Array:
    """Series take turns, in an order that shifts so that no season is always hidden."""
    block = panel.places * _BLOCKS // panel.lengths[panel.series]
    return (panel.series + block + block // FOLDS) % FOLDS


def folds_at_random(count: int, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(count) % FOLDS


def cross_fit(entries: Entries, folds: Array, new_learner: Callable[[], Learner]) -> Expected:
    found, transform = np.empty((7, len(entries))), None
    for fold in np.unique(folds):
        learner, held = new_learner(), np.flatnonzero(folds == fold)
        learner.fit(entries.without(held), in_order=False)
        transform = transform or learner.scaling.transform  # another fold may choose another
        for rows in np.array_split(held, len(held) // _CELLS_AT_ONCE + 1):
            found[:, rows] = _judged(learner, entries[rows], transform)
    return Expected(*found)


def _judged(learner: Learner, entries: Entries, transform: Transform) -> list[Array]:
    forecast, scaling = learner.predict(entries), learner.scaling
    centre = forecast.likelihood.mean(forecast.score)
    seasons = np.zeros(len(entries))
    if (posterior := learner.method.posterior) and posterior.periods:
        base, scale = scaling.units(scaling.variable_of(entries.index))
        seasons = base + scale * posterior.seasons(entries).sum(axis=1)

    def common(score: Array) -> Array:
        same = forecast.transform.name == transform.name
        return score if same else transform.forward(forecast.transform.back(score))

    value = transform.forward(entries.value)
    deviation = common(centre + forecast.likelihood.std(forecast.score)) - common(centre)
    sizes = value - common(centre), value - common(seasons), deviation
    return [forecast.mean, *forecast.bounds(LEVEL), surprise(forecast, entries.value), *sizes]


def surprise(forecast: Forecast, value: Array) -> Array:
    """How many deviations each reading lies above its forecast. NaN for a point estimate."""
    score = forecast.score
    if forecast.likelihood.link:  # a reading says on which side of zero its score fell
        sign = 2 * value - 1
        return sign * (-sign * score.mean / np.sqrt(np.asarray(score.variance))).clip(0)
    deviation = forecast.likelihood.std(score).clip(1e-150)
    return (forecast.transform.forward(value) - score.mean) / deviation
