"""How fast a fitted model answers, through the library."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

import cptool
from benchmarks.harness import Bench, Row, best_seconds, trained
from benchmarks.peers import River, Surprise
from benchmarks.targets.goal import RATE, RMSE, SECONDS, goal
from benchmarks.targets.learning import FILMS
from cptool.entries import Entries
from cptool.methods.settings import Settings
from cptool.metrics.pointwise import rmse

TOP = 10


@cache
def _fitted(bench: Bench) -> Any:
    train = bench.problem(FILMS).train
    return cptool.BSCPFit(rank=10).fit(train.index, train.value)


def fold_in(bench: Bench) -> Iterator[Row]:
    problem, rng = bench.problem(FILMS), np.random.default_rng(0)
    ratings = Entries.join([problem.train, problem.test])
    user = ratings.index[:, 0]
    newcomers = rng.choice(user.max() + 1, (user.max() + 1) // 1000 * 100 or 30, replace=False)
    new, shown = np.isin(user, newcomers), np.zeros(len(ratings), bool)
    for newcomer in newcomers:
        shown[np.flatnonzero(user == newcomer)[:10]] = True  # the ratings are shuffled
    old, first, rest = ratings[~new], ratings[shown], ratings[new & ~shown]

    cptool.BSCPFit(rank=10).fit(old.index, old.value).save(path := bench.scratch / "old.npz")
    fresh = [cptool.load(path) for _ in range(3)]
    model, copies = fresh[0], iter(fresh)
    seconds = best_seconds(lambda: next(copies).fold_in(first.index, first.value, 0))
    refit = trained(Surprise, replace(problem, train=ratings[~new | shown]), 10)
    case = f"fold in {len(newcomers)} users from 10 ratings each"
    error = rmse(rest.value, model.predict(rest.index))
    note = f"Surprise's refit scores {rmse(rest.value, refit.learner.predict(rest).mean):.3f}"
    yield goal(case, RMSE, error, "the limit", 0.92, most=1, note=note)
    yield goal(case, SECONDS, seconds, "a refit by Surprise", refit.seconds, most=1 / 100)


def predict(bench: Bench) -> Iterator[Row]:
    problem, model = bench.problem(FILMS), _fitted(bench)
    surprise, cells = trained(Surprise, problem, 10), problem.test
    ours = len(cells) / best_seconds(lambda: model.predict(cells.index, return_std=True))
    theirs = len(cells) / best_seconds(lambda: surprise.learner.predict(cells))
    yield goal("predict, with deviations", RATE, ours, "Surprise, without", theirs, least=20)


def recommend(bench: Bench) -> Iterator[Row]:
    model = _fitted(bench)
    users, films = (np.array(factor, np.float32) for factor in model.to_tensorly().factors)
    ours = best_seconds(lambda: model.recommend(1, each=0, top=TOP))
    floor = best_seconds(lambda: np.argpartition(users @ films.T, -TOP, axis=1))
    peer = "NumPy's float32 product and partition"
    yield goal(f"top {TOP} films for every user", SECONDS, ours, peer, floor, most=2)


def single_entries(bench: Bench) -> Iterator[Row]:
    train = bench.problem(FILMS).train[: bench.scale(100_000, 10_000)]
    ids = train.index.tolist()
    pairs = list(zip(ids, train.value.tolist(), strict=True))
    ours, river = cptool.BSCPPlus(rank=10), River(2, Settings(10)).model
    calls = {
        "learn_one": (
            lambda: [ours.learn_one(x, y) for x, y in pairs],
            lambda: [river.learn_one(*x, y) for x, y in pairs],
        ),
        "predict_one": (
            lambda: [ours.predict_one(x) for x in ids],
            lambda: [river.predict_one(*x) for x in ids],
        ),
    }
    for name, both in calls.items():
        our_rate, their_rate = (len(ids) / best_seconds(call) for call in both)
        yield goal(f"{name}, bscp-plus", RATE, our_rate, "river's BiasedMF", their_rate, least=1)


CASES = (fold_in, predict, recommend, single_entries)
