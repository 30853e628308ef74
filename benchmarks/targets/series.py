"""What a model of time costs."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import CPTOOL, Bench, Row, air_files, best_process, quickest
from benchmarks.inputs import SEED, Input, with_time
from benchmarks.release import RELEASE, ours_and_released
from benchmarks.targets.goal import MEGABYTES, RATE, RMSE, SECONDS, goal
from benchmarks.targets.learning import learning_rate
from benchmarks.values.measuring import table_of
from cptool.bench.datasets import Dataset, Problem, Problems
from cptool.bench.splits import Split
from cptool.data.datasets.catalogue import catalogue
from cptool.data.datasets.preparing import prepared
from cptool.data.reading.source import open_source
from cptool.methods.registry import method_class

SMOOTHER = "bscp-time-fit"
SWEEPS = 10
IMPUTE = *CPTOOL, "impute", "--out", "filled.parquet"
SENSORS = (12, 6)
AIR_COLUMNS = (
    *("--index", "station", "--value", "PM2.5", "PM10", "SO2", "NO2", "CO", "O3"),
    *("--time", "year", "month", "day", "hour", "--log"),
)


def _seconds(problem: Problem, method: str) -> float:
    return quickest(3, method, problem, 5, sweeps=SWEEPS).seconds


def smoother(bench: Bench) -> Iterator[Row]:
    for name in ("beijing-15k", "beijing-20k"):
        splits = bench.splits(name)
        ours, static = (
            _seconds(splits.suited_to(method_class(method)), method)
            for method in (SMOOTHER, "bscp-fit")
        )
        case = f"{SMOOTHER}, {name}, rank 5, {SWEEPS} sweeps"
        yield goal(case, SECONDS, ours, "bscp-fit", static, most=5)


def longer_series(bench: Bench) -> Iterator[Row]:
    steps = bench.scale(2_000, 200)
    short, long = (
        with_time(Input("series", (*SENSORS, 1), 60 * count).entries(), count)
        for count in (steps, 10 * steps)
    )
    for method, settings in {SMOOTHER: {"sweeps": 3}, "bscp-time": {}}.items():
        before, after = (len(e) / learning_rate(method, e, 5, **settings) for e in (short, long))
        case = f"{method}, {10 * steps:,} time steps"
        yield goal(case, SECONDS, after, f"{steps:,} time steps", before, most=12)


def more_series(bench: Bench) -> Iterator[Row]:
    count, steps = bench.scale(100, 10), 500
    few, many = (
        with_time(Input("series", (size, 1), size * steps).entries(), steps)
        for size in (count, 10 * count)
    )
    for method, settings in {SMOOTHER: {"sweeps": 20}, "bscp-time": {}}.items():
        before, after = (len(e) / learning_rate(method, e, 5, **settings) for e in (few, many))
        case = f"{method}, {10 * count:,} series"
        yield goal(case, SECONDS, after, f"{count:,} series", before, most=12)


def filter_rate(bench: Bench) -> Iterator[Row]:
    steps = bench.scale(20_000, 2_000)
    entries = Input("series", (*SENSORS, steps), 60 * steps).entries()
    timed = with_time(entries, steps)
    entries.index[:, -1] = timed.time
    ours, static = learning_rate("bscp-time", timed), learning_rate("bscp-plus", entries)
    peer = "bscp-plus, with time as a mode"
    yield goal("bscp-time, 72 series, rank 10", RATE, ours, peer, static, least=1 / 2)


def impute_hangzhou(bench: Bench) -> Iterator[Row]:
    table = pd.read_parquet(prepared(catalogue()["hangzhou"]))[: bench.scale(None, 20_000)]
    days = table.groupby(["station", table.time.dt.date], observed=True).ngroup().to_numpy()
    draws, path = np.random.default_rng(SEED).random(len(table)), bench.scratch / "metro.csv"
    for what, gaps in {"cells": draws < 0.3, "days": draws[days] < 0.3}.items():
        table.assign(value=table.value.mask(gaps)).to_csv(path, index=False)
        ours, theirs = ours_and_released(bench, *IMPUTE, path, "--time", "time", tries=2)
        case = f"impute Hangzhou, with 30% of {what} missing"
        yield goal(case, SECONDS, ours.seconds, RELEASE, theirs.seconds, most=2)


def four_years(bench: Bench) -> Iterator[Row]:
    files = air_files()
    files, sweeps = bench.scale((files, ()), (files[:2], ("--sweeps", 2)))
    data, words = f"four years at {len(files)} stations", (*files, *AIR_COLUMNS, *sweeps)
    ours, theirs = ours_and_released(bench, *IMPUTE, *words, tries=1)
    yield goal(f"impute {data}", SECONDS, ours.seconds, RELEASE, theirs.seconds, most=1)
    detect = best_process(*CPTOOL, "detect", *words, tries=1)
    for command, run in {"impute": ours, "detect": detect}.items():
        note = f"takes {run.seconds:.0f} s"
        yield goal(
            f"{command} {data}", MEGABYTES, run.megabytes, "the limit", 2000, most=1, note=note
        )


def published_folds(bench: Bench) -> Iterator[Row]:
    for name in bench.scale(("beijing-15k", "beijing-20k", "server-room"), ["beijing-20k"]):
        data, files = Dataset.read(name, open_source(name)), []
        (split,) = data.splits(Split("published"))
        for fold in range(bench.scale(5, 1)):
            problem = Problems(data, split, 0, 0, fold).suited_to(method_class(SMOOTHER))
            for part in (problem.train, problem.test):
                files.append(bench.scratch / f"{name}-{len(files)}.parquet")
                table_of(part).assign(value=part.value).to_parquet(files[-1])
        runs = ours_and_released(bench, sys.executable, "-c", _SCORE_FOLDS, *files, tries=1)
        for rank, ours in runs[0].facts.items():
            case = f"{SMOOTHER}, {name}, published folds, {rank}"
            yield goal(case, RMSE, ours, RELEASE, runs[1].facts[rank], most=1.01)


_SCORE_FOLDS = """
import json, sys, cptool, numpy, pandas
def error(train, test, **settings):
    model = cptool.BSCPTimeFit(threads=1, **settings).fit(train.iloc[:, :-1], train.value)
    return numpy.sqrt(numpy.mean((model.predict(test.iloc[:, :-1]) - test.value) ** 2))
tables = [*map(pandas.read_parquet, sys.argv[1:])]
folds, cases = [*zip(tables[::2], tables[1::2])], {"rank 5": [{"rank": 5}], "default rank": [{}]}
cases["default rank, five seeds"] = [{"seed": seed} for seed in range(5)]
errors = {it: [error(*fold, **run) for fold in folds for run in cases[it]] for it in cases}
print(json.dumps({it: numpy.mean(errors[it]) for it in cases}))
"""

CASES = (
    smoother,
    longer_series,
    more_series,
    filter_rate,
    impute_hangzhou,
    four_years,
    published_folds,
)
