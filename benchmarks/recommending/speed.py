"""Training and serving the model of which cells occur, beside implicit at 64 factors each."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

import cptool
from benchmarks.harness import Bench, Row, best_seconds
from benchmarks.peers import Implicit
from benchmarks.targets.goal import SECONDS, goal
from cptool.methods.plus.filter import BSCPPlus
from cptool.methods.presence import tuning
from cptool.methods.presence.alternating import factors_of
from cptool.methods.presence.presence import Presence
from cptool.methods.presence.search import search
from cptool.methods.settings import Settings
from cptool.model.learner import Learner

FACTORS, TOP, CALLS = 64, 10, 200


def _matrix(index: np.ndarray) -> csr_matrix:
    return csr_matrix((np.ones(len(index), np.float32), tuple(index.T)))


def training(bench: Bench) -> Iterator[Row]:
    index = bench.problem("movielens-1m").train.index
    matrix = _matrix(index)
    ours = best_seconds(lambda: factors_of(index, matrix.shape, 0, FACTORS))
    theirs = best_seconds(lambda: Implicit.model(0, FACTORS).fit(matrix, show_progress=False))
    note = "12 sweeps against its 15, sorting included"
    case = "MovieLens-1M, training with given settings"
    yield goal(case, SECONDS, ours, "implicit", theirs, most=1 / 1.5, note=note)
    ours = best_seconds(lambda: search(index, matrix.shape, 0))
    yield goal("the same, finding the settings", SECONDS, ours, "implicit's fit", theirs, most=10)


def one_pass(bench: Bench) -> Iterator[Row]:
    train, size = bench.problem("movielens-1m").train, BSCPPlus.default_batch_size
    values = best_seconds(lambda: Learner(BSCPPlus(2, Settings())).learn(train))
    cells = best_seconds(lambda: Presence.blank(2, 0, alone=False).learn(train.index, size))
    case = "MovieLens-1M, one pass over values and cells"
    yield goal(case, SECONDS, values + cells, "values alone", values, most=1 / 0.9)


def _served(bench: Bench) -> tuple[dict[str, Any], Any, pd.DataFrame]:
    """Each user has 20 events or so in one of 100 tastes, and popularity falls off as in shops."""
    rng, (users, items) = np.random.default_rng(0), bench.scale((100_000, 50_000), (2000, 1000))
    user = rng.integers(users, size=20 * users)
    item = (items / 100 * rng.random(len(user)) ** 2).astype(int) * 100 + user % 100
    log = pd.DataFrame({"user": user, "item": item}).drop_duplicates()
    ratings = 1 + log.item % 3 + rng.integers(3, size=len(log))
    models = {"events": cptool.BSCPFit(), "ratings": cptool.BSCPFit(rank=10, sweeps=2)}
    with patch.multiple(tuning, WIDEST=FACTORS, DEAD=-1):
        for model, y in zip(models.values(), (None, ratings), strict=True):
            presence = model.fit(log, y).model_.occurrence.settled()
            assert presence.tables[0].rows.shape[1] == FACTORS
    peer = Implicit.model(0, FACTORS, sweeps=1)
    peer.fit(_matrix(log.to_numpy()), show_progress=False)
    return models, peer, log


def serving(bench: Bench) -> Iterator[Row]:
    """A model of ratings also predicts each listed item's value and interval."""
    models, peer, log = _served(bench)
    had = _matrix(log.to_numpy())
    users, items = had.shape
    theirs = best_seconds(lambda: peer.recommend(np.arange(users), had, TOP))
    for kind, model in models.items():
        ours = best_seconds(partial(model.recommend, "item", each="user", exclude=log, top=TOP))
        case = f"{kind}: all lists, {users:,} users and {items:,} items, history left out"
        yield goal(case, SECONDS, ours, "implicit", theirs, most=1 / 1.5)

    user_ids, item_ids = (log[mode].unique()[:CALLS].tolist() for mode in log)
    own = [(user, log[log.user == user], had[user]) for user in user_ids]
    calls = {
        "one list, history left out": (
            lambda model: [model.recommend("item", {"user": u}, exclude=it) for u, it, _ in own],
            lambda: [peer.recommend(user, row, TOP) for user, _, row in own],
        ),
        "one call of similar": (
            lambda model: [model.similar({"item": item}) for item in item_ids],
            lambda: [peer.similar_items(item, TOP + 1) for item in item_ids],
        ),
    }
    for (case, (our_calls, their_calls)), kind in itertools.product(calls.items(), models):
        both = partial(our_calls, models[kind]), their_calls
        ours, theirs = (1000 * best_seconds(call, tries=5) / CALLS for call in both)
        yield goal(f"{kind}: {case}", "ms", ours, "implicit", theirs, most=2)


CASES = (training, one_pass, serving)
