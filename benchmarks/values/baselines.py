"""Every data set, whole and as a table of 100 rows, beside the better of the mean and `biases`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.accuracy import divide, new, with_time_as_mode
from benchmarks.harness import Bench, Row
from benchmarks.values.data import DATA, timed
from benchmarks.values.measuring import (
    COVERS,
    FIT,
    SEEDS,
    STREAM,
    TIME_FIT,
    TIME_STREAM,
    compared,
    error_of,
    forecast_of,
    learned,
    measures,
)
from cptool.entries import Entries
from cptool.likelihoods.forecast import Forecast
from cptool.likelihoods.scaling import Scaling
from cptool.metrics.pointwise import rmse

TIMED = ("server-room", "beijing-15k", "beijing-20k", "birmingham", "hangzhou", "aqi-36")
_FEWEST_TO_COVER = 2000
_TIED = 0.1  # of the values equal to one: an interval that reaches it jumps by more than 6%


def best_baseline(splits: list[tuple[Entries, Entries]]) -> tuple[str, float]:
    errors = {"the mean": [], "biases": []}
    for train, test in splits:
        errors["the mean"].append(rmse(test.value, train.value.mean()))
        errors["biases"].append(error_of(learned("biases", train), test))
    return min(((name, np.mean(it)) for name, it in errors.items()), key=lambda pair: pair[1])


def _answered(method: str, train: Entries, test: Entries, seed: int) -> tuple[Forecast, Scaling]:
    if method == TIME_STREAM:
        learner, whole = new(method, train.order, seed=seed), Entries.join([train, test])
        return learner.fit_holding_out(whole, np.arange(len(whole)) >= len(train)), learner.scaling
    model = learned(method, train, seed=seed)
    return forecast_of(model, test), model.model_.scaling


def against_baselines(entries: Entries, rows: int | None = None) -> Iterator[Row]:
    """A table of so few `rows` is tested on as many entries as the whole would be, up to 5,000."""

    def splits_of(whole: Entries) -> list[tuple[Entries, Entries]]:
        splits = (divide(whole, seed) for seed in SEEDS)
        return [(train[:rows], test[: rows and 5000]) for train, _, test in splits]

    methods, static = (STREAM, FIT), entries
    if entries.time is not None:
        steps = np.unique(entries.time, return_inverse=True)[1]
        static = with_time_as_mode(Entries(index=entries.index, time=steps, value=entries.value))
        methods = TIME_STREAM, TIME_FIT
    baseline, splits = best_baseline(splits_of(static)), splits_of(entries)
    tied = np.unique(entries.value, return_counts=True)[1].max() > _TIED * len(entries)
    for method in methods:
        found, chose, left_out = [], set(), 0
        for seed, (train, test) in zip(SEEDS, splits, strict=True):
            forecast, scaling = _answered(method, train, test, seed)
            found.append(measures(forecast, test.value))
            chose.add(scaling.name)
            left_out += scaling.outliers
        error, *covers = np.mean(found, axis=0)
        misses = {}
        if not rows and len(test) >= _FEWEST_TO_COVER:
            usual, top, wide = covers
            missed = usual < 0.87 or (usual > 0.93 and not tied), top < 0.82, wide < 0.98
            misses = dict(zip(COVERS, missed, strict=True)) | {"real peaks left out": left_out}
        more = {"scale": ", ".join(sorted(chose)), **dict(zip(COVERS, covers, strict=True))}
        yield compared(method, error, *baseline, 1.03, more | {"left out": left_out}, misses)


def _whole(load, bench: Bench) -> Iterator[Row]:
    return against_baselines(load()[: bench.scale(None, 5000)])


def _small(load, bench: Bench) -> Iterator[Row]:
    return against_baselines(load(), 100)


CASES = (
    {f"{name}, whole": partial(_whole, load) for name, load in DATA.items()}
    | {f"{name}, in time": partial(_whole, partial(timed, name)) for name in TIMED}
    | {f"{name}, 100 rows": partial(_small, load) for name, load in DATA.items()}
)
