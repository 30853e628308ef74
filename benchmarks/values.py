"""Default settings on any values: ratings, counts, rare events, outliers and small tables.

Each row is the mean of five random splits at rank 10, with time as one more mode. `error` is the
test RMSE over the better of the mean's and that of `biases`, and is to be at most 1.03. Given 2,000
test entries, 90% intervals are to cover 87 to 93% (or more of tied values), 82% in the highest
tenth of predictions, and 99% intervals 98%. In a row with an outlier, one value is 1,000 times the
largest, and `error` is over that with the value missing, in ten seeds; it is to be at most 1.01.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.accuracy import BOTH, PAPER, divide, entries_of, error, fitted, new
from benchmarks.harness import Bench, NotSupplied, Row, air_files, supplied
from benchmarks.inputs import SEED
from cptool.data.columns import Columns
from cptool.data.reading.source import open_source
from cptool.entries import Entries
from cptool.metrics.pointwise import rmse
from cptool.model.encoder import Encoder
from cptool.model.learner import Learner

SMALL = ("il2", "server-room", "depaul", "alog", "covid-serology", "birmingham", *PAPER[1:])
LARGE = ("lastfm", "movielens-100k", "hangzhou", "aqi-36", "kinetic", "beijing-air", PAPER[0])
_FEWEST_TO_COVER = 2000
_TIED = 0.1  # of the values equal to one: an interval that reaches it jumps by more than 6%


def run(bench: Bench) -> Iterator[Row]:
    named = {name: partial(entries_of, name) for name in (*SMALL, *LARGE)}
    cases = {"rain": rain, "rated or not": rated_or_not, "poisson": poisson, "incar": incar} | named
    for name, load in cases.items():
        try:
            if bench.wants(name):
                yield from against_baselines(name, load()[: bench.scale(None, 5000)])
            if bench.wants(small := f"{name}, 100 rows"):
                yield from against_baselines(small, load(), 100)
        except NotSupplied as reason:
            yield {"data": name, "met": f"skipped: {reason}"}
    for name in ("movielens-100k", "beijing-20k"):
        if bench.wants(f"{name}, outlier"):
            yield from with_an_outlier(name, entries_of(name)[: bench.scale(10_000, 2000)])


def incar() -> Entries:
    (path,) = supplied("incar-music.xlsx", "CARSKit's InCarMusic ratings")
    source = open_source(path, Columns(value=("Rating",)))
    return Encoder(source.schema, timed=False).encode(source.all_rows())


def rain() -> Entries:
    """50,000 cells of station by day by hour."""
    table = pd.concat(map(pd.read_csv, air_files())).dropna(subset="RAIN")
    table = table.sample(50_000, random_state=SEED)
    modes = (["station"], ["year", "month", "day"], ["hour"])
    index = np.column_stack([table.groupby(columns).ngroup() for columns in modes])
    return Entries(index=index, value=table.RAIN.to_numpy())


def rated_or_not() -> Entries:
    """150,000 random cells of MovieLens-100k: 1 if the user rated the film."""
    rated = entries_of("movielens-100k").index
    grid = np.zeros(rated.max(axis=0) + 1)
    grid[tuple(rated.T)] = 1
    cells = np.random.default_rng(SEED).choice(grid.size, 150_000, replace=False)
    return Entries(
        index=np.column_stack(np.unravel_index(cells, grid.shape)), value=grid.flat[cells]
    )


def poisson() -> Entries:
    rng, shape = np.random.default_rng(SEED), (200, 100, 20)
    index = rng.integers(shape, size=(40_000, 3))
    rows = [rng.exponential(size=(size, 3))[index[:, k]] for k, size in enumerate(shape)]
    return Entries(index=index, value=rng.poisson(np.prod(rows, axis=0).sum(axis=1)))


def against_baselines(name: str, entries: Entries, rows: int | None = None) -> Iterator[Row]:
    """A table of so few `rows` is tested on as many entries as the whole would be, up to 5,000."""
    baselines, found, chose = (
        [],
        {method: [] for method in BOTH},
        {method: set() for method in BOTH},
    )
    for seed in range(5):
        train, _, test = divide(entries, seed)
        if rows:
            train, test = train[:rows], test[:5000]
        baselines.append(
            [rmse(test.value, train.value.mean()), error(fitted("biases", train), test)]
        )
        for method in BOTH:
            learner = fitted(method, train, seed=seed)
            found[method].append(measures(learner, test))
            chose[method].add(learner.scaling.name)
    tied = np.unique(entries.value, return_counts=True)[1].max() > _TIED * len(entries)
    for method in BOTH:
        own, cover, top, wide = np.mean(found[method], axis=0)
        misses = {"error": (ratio := own / np.mean(baselines, axis=0).min()) > 1.03}
        if not rows and len(test) >= _FEWEST_TO_COVER:
            misses["90%"] = cover < 0.87 or (cover > 0.93 and not tied)
            misses |= {"highest tenth": top < 0.82, "99%": wide < 0.98}
        missed = ", ".join(what for what in misses if misses[what])
        yield {
            "data": name,
            "method": method,
            "scale": ", ".join(sorted(chose[method])),
            "rmse": own,
            "error": ratio,
            "90%": cover,
            "highest tenth": top,
            "99%": wide,
            "met": f"NO: {missed}" if missed else "yes",
        }


def measures(learner: Learner, test: Entries) -> list[float]:
    forecast = learner.predict(test)
    mean, usual, wide = forecast.mean, *(forecast.covers(test.value, it) for it in (0.9, 0.99))
    if usual is None:  # yes/no values have a probability
        return [rmse(test.value, mean), np.nan, np.nan, np.nan]
    highest = np.argsort(mean)[-len(mean) // 10 :]
    return [rmse(test.value, mean), usual.mean(), usual[highest].mean(), wide.mean()]


def with_an_outlier(name: str, entries: Entries) -> Iterator[Row]:
    """In a pipe, the first rows come one at a time."""
    ways = [(method, "", fitted) for method in BOTH] + [("bscp-plus", ", in a pipe", piped)]
    for method, how, learn in ways:
        errors = {place: [] for place in ("first", "middle", "last")}
        for seed in range(10):
            train, _, test = divide(entries, seed)
            for place, row in zip(errors, (0, len(train) // 2, len(train) - 1), strict=True):
                spoiled = train[np.arange(len(train))]
                spoiled.value[row] = 1000 * abs(train.value).max()
                pair = spoiled, train.without(np.array([row]))
                errors[place].append([error(learn(method, it, seed=seed), test) for it in pair])
        for place, pairs in errors.items():
            own, missing = np.mean(pairs, axis=0)
            yield {
                "data": f"{name}, outlier {place}{how}",
                "method": method,
                "rmse": own,
                "error": own / missing,
                "met": "yes" if own <= 1.01 * missing else "NO: error",
            }


def piped(method: str, train: Entries, seed: int) -> Learner:
    learner = new(method, train.order, seed=seed)
    for entries in (*train[:20].batches(1), *train[20:].batches(500)):
        learner.learn(entries)
    return learner
