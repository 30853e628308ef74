"""What bscp-plus, bscp-fit and bscp-time promise about accuracy, with default settings.

Rank 10 unless stated. Errors are test RMSE, and a ratio is of two such errors on the same test
entries. Natural order is the order of the file. The air-quality cases use the year 2016, as
logarithms standardised for each pollutant, with 3% of cells and 3% of station-days hidden.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row, air_files, bench_runs, supplied
from cptool.data.columns import Columns
from cptool.data.datasets.catalogue import named_dataset
from cptool.data.datasets.downloading import download
from cptool.data.reading.source import open_source
from cptool.data.rows import Rows
from cptool.entries import Entries
from cptool.methods.registry import method_class
from cptool.methods.settings import Settings
from cptool.methods.time.series.tuning import RANK
from cptool.metrics.pointwise import rmse
from cptool.metrics.registry import score
from cptool.model.encoder import Encoder
from cptool.model.learner import Learner
from cptool.model.training.rank import choose_rank

PAPER = ("movielens-1m", "beijing-15k", "beijing-20k")
SAMPLES = {
    "alog": ("alog-train.txt", "the Alog training set of BASS-Tucker's repository", Columns()),
    "depaul": ("depaul-movie.txt", "CARSKit's DePaulMovie ratings", Columns(value=("rating",))),
}
POLLUTANTS = ("PM2.5", "PM10", "SO2", "NO2", "CO", "O3")
BOTH = ("bscp-plus", "bscp-fit")


def run(bench: Bench) -> Iterator[Row]:
    cases = [errors, coverage, order, value_order, ranks, outliers, yes_no, fit_then_stream]
    return bench.rows_of([*cases, long_stream, air_gaps, air_next_hour])


def within(
    case: str, measured: float, least: float | None = None, most: float | None = None
) -> Row:
    met = (least is None or measured >= least) and (most is None or measured <= most)
    return {
        "case": case,
        "measured": float(measured),
        "at least": least,
        "at most": most,
        "met": "yes" if met else "NO",
    }


@cache
def entries_of(name: str) -> Entries:
    """In natural order, with time as one more mode."""
    if name in SAMPLES:
        *wanted, columns = SAMPLES[name]
        source = open_source(supplied(*wanted)[0], columns)
    elif name == "birmingham":  # as car park by day by slot, from the file as it was published
        source = open_source(download(named_dataset(name))[1], Columns(missing="0"))
    else:
        source = open_source(name)
    return Encoder(source.schema, timed=False).encode(Rows.join(list(source.rows())))


def divide(entries: Entries, seed: int = 0) -> tuple[Entries, Entries, Entries]:
    """Four fifths shuffled, the same in natural order, and the fifth to test on."""
    rows = np.random.default_rng(seed).permutation(len(entries))
    test, train = np.split(rows, [len(rows) // 5])
    return entries[train], entries[np.sort(train)], entries[test]


def new(name: str, order: int, variable_mode: int | None = None, **settings) -> Learner:
    return Learner(method_class(name)(order, Settings(**settings), variable_mode))


def fitted(name: str, train: Entries, variable_mode: int | None = None, **settings):
    method = new(name, train.order, variable_mode, **settings)
    method.fit(train)
    return method


def error(method, test: Entries) -> float:
    return rmse(test.value, method.predict(test).mean)


def errors(bench: Bench) -> Iterator[Row]:
    limits = {
        ("bscp-plus", 10): (0.860, 0.265, 0.410),
        ("bscp-fit", 10): (0.838, 0.200, 0.340),
        ("bscp-time-fit", 5): (None, 0.200, 0.200),
    }
    for (method, rank), most in limits.items():
        for name, limit in zip(PAPER, most, strict=True):
            if limit:
                runs = bench_runs(bench.dataset(name), methods=[method], choices={"rank": [rank]})
                mean = np.mean([run["rmse"] for run in runs])
                yield within(
                    f"{method}, rank {rank}, {name}: mean of bench's repeats", mean, most=limit
                )


def coverage(bench: Bench) -> Iterator[Row]:
    for name in (*PAPER, "kinetic", "covid-serology", "birmingham", *SAMPLES):
        shares = []
        for seed in range(1 if len(entries_of(name)) > 100_000 else 5):
            shuffled, natural, test = divide(entries_of(name), seed)
            runs = [("bscp-plus", shuffled), ("bscp-plus", natural), ("bscp-fit", shuffled)]
            found = [fitted(method, train, seed=seed).predict(test) for method, train in runs]
            shares.append([score(test.value, prediction)["coverage90"] for prediction in found])
        plus, plus_natural, fit = np.mean(shares, axis=0)
        yield within(f"bscp-plus, {name}: 90% intervals cover", plus, 0.87, 0.93)
        yield within(f"bscp-plus, {name}, natural order: 90% intervals cover", plus_natural, 0.85)
        yield within(f"bscp-fit, {name}: 90% intervals cover", fit, 0.87, 0.93)


def order(bench: Bench) -> Iterator[Row]:
    for name in ("movielens-1m", "kinetic", "air quality, four years"):
        entries = with_time_as_mode(air()) if name.startswith("air") else entries_of(name)
        shuffled, natural, test = divide(entries)
        variable_mode = 1 if name.startswith("air") else None
        usual = error(fitted("bscp-plus", shuffled, variable_mode), test)
        for mode in range(entries.order):
            in_order = natural[np.argsort(natural.index[:, mode], kind="stable")]
            ratio = error(fitted("bscp-plus", in_order, variable_mode), test) / usual
            yield within(
                f"bscp-plus, {name}: sorted by mode {mode + 1} / shuffled", ratio, most=1.15
            )


def value_order(bench: Bench) -> Iterator[Row]:
    shuffled, natural, test = divide(entries_of("movielens-1m"))
    by_value = natural[np.argsort(natural.value, kind="stable")]
    ratio = error(fitted("bscp-fit", by_value), test) / error(fitted("bscp-fit", shuffled), test)
    yield within("bscp-fit, movielens-1m: sorted by value / shuffled", ratio, 0.998, 1.002)


def ranks(bench: Bench) -> Iterator[Row]:
    for name in PAPER:
        train, _, test = divide(entries_of(name))
        for method in BOTH:
            chosen = choose_rank(
                lambda rank, m=method, k=train.order: new(m, k, rank=rank), train, False
            )
            found = {
                rank: error(fitted(method, train, rank=rank), test) for rank in {chosen, 5, 10, 31}
            }
            best = min(found.values())
            yield within(f"{method}, {name}: rank 31 / the best tried", found[31] / best, most=1.02)
            yield within(
                f"{method}, {name}: rank auto ({chosen}) / the best tried",
                found[chosen] / best,
                most=1.02,
            )


def outliers(bench: Bench) -> Iterator[Row]:
    for name in ("beijing-20k", "birmingham", "movielens-1m"):
        train, _, test = divide(entries_of(name))
        rng = np.random.default_rng(0)
        gross = train.value.mean() + train.value.std() * rng.choice([-10, 10], len(train))
        spoilt = replace(train, value=np.where(rng.random(len(train)) < 0.05, gross, train.value))
        for method in BOTH:
            ratio = error(fitted(method, spoilt, noise="robust"), test) / error(
                fitted(method, train), test
            )
            yield within(
                f"{method}, {name}: robust with 5% outliers / Gaussian and clean", ratio, most=1.15
            )


def yes_no(bench: Bench) -> Iterator[Row]:
    ratings = entries_of("movielens-1m")
    train, _, test = divide(replace(ratings, value=ratings.value >= 4))
    post, *ours = (
        score(test.value, fitted(method, train, noise="binary").predict(test))
        for method in ("post", *BOTH)
    )
    for method, scores in zip(BOTH, ours, strict=True):
        case = f"{method}, movielens-1m, rating of 4 or more"
        yield within(f"{case}: AUC against post's", scores["auc"], least=post["auc"])
        yield within(f"{case}: log loss against post's", scores["nll"], most=post["nll"])


def fit_then_stream(bench: Bench) -> Iterator[Row]:
    for name in PAPER:
        ratios = []
        for seed in range(1 if name == "movielens-1m" else 5):
            train, _, test = divide(entries_of(name), seed)
            method = fitted("bscp-fit", train[: len(train) // 50], seed=seed)
            method.learn(train[len(train) // 50 :])
            ratios.append(error(method, test) / error(fitted("bscp-plus", train, seed=seed), test))
        yield within(f"{name}: fit on 2%, then stream / stream alone", np.mean(ratios), most=1.02)


def long_stream(bench: Bench) -> Iterator[Row]:
    count = bench.scale(100_000_000, 2_000_000)
    source = open_source(f"synthetic:shape=2000x300x6,entries={count},rank=4,noise=0.1")
    encoder, method = Encoder(source.schema, timed=False), new("bscp-plus", 3)
    for rows in source.rows():
        last = rmse(rows.value, method.learn(encoder.encode(rows)).mean)
    yield within(
        f"bscp-plus, {count:,} entries, a mode of six: last error / noise", last / 0.1, most=1.02
    )


@cache
def air(year: int | None = None) -> Entries:
    """Station by pollutant, with time in hours, in the order of the files."""
    table = pd.concat(map(pd.read_csv, air_files()))
    table = table[table.year == year] if year else table
    dates = pd.to_datetime(table[["year", "month", "day", "hour"]])
    hours = ((dates - dates.min()) / pd.Timedelta(hours=1)).to_numpy()
    logs = np.log(table[list(POLLUTANTS)])
    values = ((logs - logs.mean()) / logs.std()).to_numpy()
    row, pollutant = np.nonzero(np.isfinite(values))
    index = np.column_stack([pd.factorize(table.station)[0][row], pollutant])
    return Entries(index=index, value=values[row, pollutant], time=hours[row])


def with_time_as_mode(entries: Entries) -> Entries:
    return Entries(index=np.column_stack([entries.index, entries.time]), value=entries.value)


def as_grid(entries: Entries) -> np.ndarray:
    grid = np.full((int(air(2016).time.max()) + 1, 12, 6), np.nan)
    grid[entries.time.astype(int), *entries.index.T] = entries.value
    return grid


def air_gaps(bench: Bench) -> Iterator[Row]:
    entries, rng = air(2016), np.random.default_rng(0)
    outage = (rng.random((12, 366)) < 0.03)[entries.index[:, 0], entries.time.astype(int) // 24]
    single = ~outage & (rng.random(len(entries)) < 0.03)
    train = entries[~outage & ~single]
    method, grid = fitted("bscp-time-fit", train, variable_mode=1, rank=RANK), as_grid(train)
    lines = pd.DataFrame(grid.reshape(len(grid), -1)).interpolate(limit_direction="both")
    others = np.ma.masked_invalid(grid).mean(axis=1, keepdims=True).filled(0)
    simple = {
        "interpolation": lines.to_numpy().reshape(grid.shape),
        "the other stations' mean": others.repeat(12, 1),
    }
    for gap, mask, most in (("single cells", single, 0.21), ("station-days", outage, 0.365)):
        test = entries[mask]
        yield within(f"bscp-time-fit, air quality, {gap}", error(method, test), most=most)
        for name, filled in simple.items():
            found = filled[test.time.astype(int), *test.index.T]
            yield {
                "case": f"{name}, air quality, {gap}",
                "measured": rmse(test.value, found),
            }
        for number, name in enumerate(POLLUTANTS):
            own = test[test.index[:, 1] == number]
            share = score(own.value, method.predict(own))["coverage90"]
            yield within(f"bscp-time-fit, {name}, {gap}: 90% intervals cover", share, 0.85, 0.95)


def air_next_hour(bench: Bench) -> Iterator[Row]:
    entries = air(2016)[np.argsort(air(2016).time, kind="stable")]
    starts = np.flatnonzero(np.diff(entries.time, prepend=-1, append=np.inf))
    method, last = new("bscp-time", 2, 1), np.zeros((12, 6))
    ours, repeated = np.zeros((2, len(entries)))
    for rows in map(slice, starts[:-1], starts[1:]):
        hour = entries[rows]
        ours[rows], repeated[rows] = method.predict(hour).mean, last[*hour.index.T]
        method.learn(hour)
        last[*hour.index.T] = hour.value
    ratio = rmse(entries.value, ours) / rmse(entries.value, repeated)
    yield within(
        "bscp-time, air quality: each hour before it is seen / the last value", ratio, most=0.95
    )
