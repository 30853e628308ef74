"""What a model expects of each reading, when it is fitted without it.

A model that has seen a bad day explains it, so the readings are dealt into folds, and each fold
is predicted from the others.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cptool.entries import Array, Entries, random_sample
from cptool.likelihoods.forecast import Forecast
from cptool.model.encoder import Encoder
from cptool.model.faults.events import Panel
from cptool.model.learner import Learner
from cptool.model.spec import Spec
from cptool.model.training.rank import RANK_SAMPLE
from cptool.model.values.remarks import remarks_on_periods

FOLDS = 3
LEVEL = 0.9
_BLOCKS = 12  # of a series: long, so that few faults reach from one into the next
_SWEEPS = 60  # in time, where up to six fits are made: more found no more faults
_CELLS_AT_ONCE = 2**18


@dataclass
class Expected:
    """For each reading. The first three are in the user's units.

    `residual` is what the model leaves of a transformed reading, and `own` what the seasons of its
    series alone leave, on average over the fits. `deviation` is the model's for that reading,
    and `surprise` is in those.
    """

    mean: Array
    lower: Array
    upper: Array
    surprise: Array
    residual: Array
    own: Array
    deviation: Array


def folds_of_runs(panel: Panel, shift: float = 0) -> Array:
    """Series take turns, in an order that changes so that no season is always hidden.

    Blocks start earlier by the share `shift` of one.
    """
    block = (panel.places * _BLOCKS / panel.lengths[panel.series] + shift).astype(int)
    return (panel.series + block + block // FOLDS) % FOLDS


def folds_at_random(count: int, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(count) % FOLDS


class CrossFit:
    """A brief fit of all the entries settles what the folds' fits share: the root and the seasons.

    `remarks` names the latter.
    """

    def __init__(self, spec: Spec, encoder: Encoder, entries: Entries) -> None:
        self._spec, self._encoder, self._entries = spec, encoder, entries
        seed, uses = spec.settings().seed, spec.kind.uses
        pilot = spec.start(encoder, lambda: random_sample([entries], seed, RANK_SAMPLE), False)
        self._settings: dict[str, Any] = {"rank": pilot.rank or 1}
        self.remarks: list[str] = []
        if "root" in uses:
            pilot.learner = spec.learner(encoder, rank=2, sweeps=2)
            pilot.learner.fit(entries[:], in_order=False)
            self._settings["root"], self.remarks = (
                pilot.scaling.choices.root,
                remarks_on_periods(pilot),
            )
        if "period" in uses and (found := pilot.method.posterior) and found.step:
            self._settings["period"] = [it / found.step for it in found.periods] or "none"
            self._settings["sweeps"] = spec.options.get("sweeps", _SWEEPS)

    def expected(self, folds: Array, hidden: Array | None = None) -> Expected:
        """No fit learns from the `hidden` entries, unless it would have nothing else."""
        entries, found, own = self._entries, np.empty((6, len(folds))), np.zeros(len(folds))
        for fold in (numbers := np.unique(folds)):
            learner, held = self._spec.learner(self._encoder, **self._settings), folds == fold
            unseen = held if hidden is None or (held | hidden).all() else held | hidden
            learner.fit(entries[~unseen], in_order=False)
            for rows in np.array_split(np.arange(len(folds)), len(folds) // _CELLS_AT_ONCE + 1):
                own[rows] += _less_seasons(learner, entries[rows]) / len(numbers)
                found[:, rows[held[rows]]] = _judged(learner, entries[rows[held[rows]]])
        mean, lower, upper, score, residual, deviation = found
        return Expected(mean, lower, upper, score, residual, own, deviation)


def _judged(learner: Learner, entries: Entries) -> list[Array]:
    forecast = learner.predict(entries)
    score, likelihood = forecast.score, forecast.likelihood
    residual = forecast.transform.forward(entries.value) - likelihood.mean(score)
    far = surprise(forecast, entries.value)
    return [forecast.mean, *forecast.bounds(LEVEL), far, residual, likelihood.std(score)]


def _less_seasons(learner: Learner, entries: Entries) -> Array:
    scaling, posterior = learner.scaling, learner.method.posterior
    value = scaling.transform.forward(entries.value)
    if not (posterior and posterior.periods):
        return value
    scale = scaling.units(scaling.variable_of(entries.index))[1]
    return value - scale * posterior.seasons(entries).sum(axis=1)


def surprise(forecast: Forecast, value: Array) -> Array:
    """How many deviations each reading lies above its forecast. NaN for a point estimate."""
    score = forecast.score
    if forecast.likelihood.link:  # a reading says on which side of zero its score fell
        sign = 2 * value - 1
        return sign * (-sign * score.mean / np.sqrt(np.asarray(score.variance))).clip(0)
    deviation = forecast.likelihood.std(score).clip(1e-150)
    return (forecast.transform.forward(value) - score.mean) / deviation
