"""Small and patchy data, where a fit has most to gain from averaging over its uncertainty."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.accuracy import PAPER, divide
from benchmarks.harness import Bench, Row
from benchmarks.peers import MyFM
from benchmarks.values.baselines import best_baseline
from benchmarks.values.data import DATA, by_day_and_slot, incar_in_three_modes
from benchmarks.values.measuring import (
    COVERS,
    FIT,
    SEEDS,
    STREAM,
    compared,
    error_of,
    forecast_of,
    learned,
    measures,
    table_of,
)
from cptool.bench.splits import Split
from cptool.entries import Entries
from cptool.methods.settings import Settings
from cptool.methods.shared.grouping import distinct_rows
from cptool.metrics.pointwise import rmse

Splits = list[tuple[Entries, Entries]]

CONTEXTS = {name: DATA[name] for name in ("depaul", "incar")}
CONTEXTS["incar in three modes"] = incar_in_three_modes
ONE_PASS = dict(zip(PAPER, (0.856, 0.240, 0.390), strict=True))
AT_REST = {"beijing-15k": 0.195, "beijing-20k": 0.315}
_MYFM_RANKS, _MYFM_SWEEPS = (10, 24), 300


def _bench_splits(bench: Bench, name: str) -> Splits:
    problems = (bench.problem(name, seed) for seed in SEEDS)
    return [(problem.train, problem.test) for problem in problems]


def _mean_error(method: str, splits: Splits) -> float:
    pairs = zip(SEEDS, splits, strict=True)
    return np.mean([error_of(learned(method, it[0], seed=seed), it[1]) for seed, it in pairs])


def _myfm(bench: Bench, splits: Splits) -> tuple[str, float]:
    """At the better of two ranks."""

    def error(rank: int, seed: int, train: Entries, test: Entries) -> float:
        peer = MyFM(train.order, Settings(rank, seed, sweeps=bench.scale(_MYFM_SWEEPS, 10)))
        peer.fit(train)
        return rmse(test.value, peer.predict(test).mean.clip(train.value.min(), train.value.max()))

    errors = {
        rank: np.mean([error(rank, seed, *it) for seed, it in zip(SEEDS, splits, strict=True)])
        for rank in _MYFM_RANKS
    }
    best = min(errors, key=errors.get)
    return f"myFM at rank {best}", errors[best]


def one_pass(name: str, bench: Bench) -> Iterator[Row]:
    error = _mean_error(STREAM, _bench_splits(bench, name))
    yield compared(STREAM, error, f"a goal of {ONE_PASS[name]:.3f}", ONE_PASS[name], 1)


def at_rest(name: str, bench: Bench) -> Iterator[Row]:
    error = _mean_error(FIT, splits := _bench_splits(bench, name))
    yield compared(FIT, error, f"a goal of {AT_REST[name]:.3f}", AT_REST[name], 1)
    yield compared(FIT, error, *_myfm(bench, splits), None)


def with_contexts(load: Callable[[], Entries], bench: Bench) -> Iterator[Row]:
    splits = [divide(load(), seed)[::2] for seed in SEEDS]
    yield compared(FIT, _mean_error(FIT, splits), *_myfm(bench, splits), 1)


def whole_pairs(load: Callable[[], Entries], bench: Bench) -> Iterator[Row]:
    """A fifth of the pairs of user and item are tested on, in all their contexts."""
    entries, splits, found = load(), [], []
    pair = distinct_rows(entries.index[:, :2])[1]
    for seed in SEEDS:
        held = (np.random.default_rng(seed).random(pair.max() + 1) < 0.2)[pair]
        splits.append((entries[~held], test := entries[held]))
        model = learned(FIT, entries[~held], seed=seed)
        found.append(measures(forecast_of(model, test), test.value))
    error, *covers = np.mean(found, axis=0)
    more, misses = dict(zip(COVERS, covers, strict=True)), {"90%": covers[0] < 0.82}
    yield compared(FIT, error, *best_baseline(splits), None, more, misses)


def whole_days(bench: Bench) -> Iterator[Row]:
    """Hangzhou as station by day by slot, under transdim's mask of 30% of the days."""
    data, errors = replace(bench, quick=False).dataset("hangzhou"), {}  # the mask needs all rows
    rows = data.divided(Split("published", "days-30"), 0, 0, 0)
    train, test = (it[: bench.scale(None, 5000)] for it in by_day_and_slot(data, *rows))
    for rank in (10, 20, 30):
        models = (learned(FIT, train, rank=rank, seed=seed) for seed in SEEDS)
        errors[rank] = np.mean([abs(it.predict(table_of(test)) - test.value) for it in models])
        if rank > 10:
            yield compared(f"{FIT} at rank {rank}", errors[rank], "rank 10", errors[10], 1)


CASES = (
    {f"{name}, one pass": partial(one_pass, name) for name in ONE_PASS}
    | {f"{name}, target": partial(at_rest, name) for name in AT_REST}
    | {f"{name}, target": partial(with_contexts, load) for name, load in CONTEXTS.items()}
    | {f"{name}, pairs held out": partial(whole_pairs, load) for name, load in CONTEXTS.items()}
    | {"hangzhou, days missing": whole_days}
)
