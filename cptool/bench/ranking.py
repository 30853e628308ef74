"""Scoring a method's lists. Ours rank as `recommend` does, and others by their predictions."""

from functools import partial

import numpy as np

from cptool.bench.datasets import Problem
from cptool.data.arrays import to_arrow
from cptool.errors import NotApplicable
from cptool.metrics.registry import Scores
from cptool.model.encoder import Encoder
from cptool.model.learner import Learner
from cptool.model.model import Model
from cptool.model.queries.scoring import ITEMS, Preferences, best_of, list_scores


def ranking_scores(learner: Learner, problem: Problem, liked: float) -> Scores:
    """Test entries from `liked` up are the ones to find. It may add to the learner's `seconds`."""
    train, test, method = problem.train, problem.test, learner.method
    shape = (np.vstack([train.index, test.index]).max(axis=0) + 1).tolist()
    preferences: Preferences = partial(method.preferences, mode=ITEMS, count=shape[ITEMS])
    if (model := _model_of(learner, problem, shape)).occurrence.presence and not method.timed:
        with learner.timing():
            model.occurrence.fit([train], learner)
            model.settle()
        preferences = best_of(model)
    wanted = test[test.value >= liked]
    scores = list_scores(preferences, train.index, wanted, shape[ITEMS], method.settings.seed)
    if None in scores.values():
        raise NotApplicable("no test entry is both liked and new to its user")
    return scores


def _model_of(learner: Learner, problem: Problem, shape: list[int]) -> Model:
    """A model around the learner, whose ids are the nodes' numbers."""
    assert problem.schema
    encoder = Encoder(problem.schema, learner.method.timed)
    for vocabulary, size in zip(encoder.vocabularies, shape, strict=True):
        vocabulary.add(to_arrow(np.arange(size)))
    encoder.count(problem.train.index)
    model = Model.blank("", learner, encoder)
    model.occurrence.ones &= bool((problem.train.value == 1).all())
    return model
