"""Series of different sizes in one long table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.accuracy import divide
from benchmarks.harness import CPTOOL, Bench, Row, process
from benchmarks.inputs import SEED
from benchmarks.values.data import quantities
from benchmarks.values.measuring import SEEDS, STREAM, compared, learned, table_of
from cptool.entries import Entries
from cptool.metrics.pointwise import rmse

IMPUTE = "impute --time"


def _filled(bench: Bench, table: pd.DataFrame, *options: Any) -> pd.DataFrame:
    table.to_csv(gappy := bench.scratch / "gappy.csv", index=False)
    out = bench.scratch / f"filled-{len([*bench.scratch.iterdir()])}.csv"
    process(*CPTOOL, "impute", gappy, "--time", "time", *options, "--out", out)
    return pd.read_csv(out)


def _hours(count: int, **series: str) -> pd.DataFrame:
    times = pd.date_range("2024-03-01", periods=count, freq="h")
    levels = [times, *map(list, series.values())]
    return pd.MultiIndex.from_product(levels, names=["time", *series]).to_frame(index=False)


def long_and_wide(bench: Bench) -> Iterator[Row]:
    """Three days of temperature, pressure and CO at three sites, with a tenth missing."""
    rng, keys = np.random.default_rng(SEED), _hours(72, site="abc")
    hour, site = np.divmod(np.arange(len(keys)), 3)
    units = {"temp": (19, 4, 24), "pa": (102_300, 200, 60), "co": (0.5, 0.1, 12)}
    truth = pd.DataFrame(
        {
            name: centre + size * (np.sin(2 * np.pi * hour / period) + site / 3)
            for name, (centre, size, period) in units.items()
        }
    )
    truth += rng.normal(size=truth.shape) * truth.std().to_numpy() / 10
    gaps = pd.DataFrame(rng.random(truth.shape) < 0.1, columns=truth.columns)
    table = keys.join(truth.mask(gaps))
    wide = _filled(bench, table, "--value", *units)
    long = _filled(bench, table.melt([*keys], var_name="quantity"), "--value", "value")
    for name, gap in gaps.items():
        own = long.value[long.quantity == name].to_numpy()
        ours, floor = (rmse(truth[name][gap], it[gap]) for it in (own, wide[name]))
        yield compared(IMPUTE, ours, f"{name} in a wide table", floor, 1.5)


def meters(bench: Bench) -> Iterator[Row]:
    """Running totals that start far apart, with 7% missing."""
    rng, table = np.random.default_rng(SEED), _hours(200, meter="abcd")
    use = rng.uniform(0.2, 0.6, (200, 4)) + 0.5 * (np.arange(200)[:, None] % 24 >= 12)
    truth = pd.DataFrame(np.add([120, 15_300, 48_200, 731_000], use.cumsum(axis=0)).round(2))
    gaps = rng.random(truth.shape) < 0.07
    lines = truth.mask(gaps).interpolate(limit_direction="both").to_numpy()
    filled = _filled(bench, table.assign(kwh=truth.mask(gaps).to_numpy().ravel()), "--value", "kwh")
    filled = filled.kwh.to_numpy().reshape(truth.shape)
    ours, floor = (rmse(truth.to_numpy()[gaps], it[gaps]) for it in (filled, lines))
    yield compared(IMPUTE, ours, "a straight line", floor, 2)


def sorted_by_series(bench: Bench) -> Iterator[Row]:
    """Errors are in each quantity's deviations. The first fills more than a batch."""
    entries, errors = quantities((300, 200), bench.scale(300_000, 9000)), []
    spreads = pd.Series(entries.value).groupby(entries.index[:, 2]).std().to_numpy()

    def error(train: Entries, test: Entries, seed: int) -> float:
        mean = learned(STREAM, train, seed=seed).predict(table_of(test))
        return rmse((mean - test.value) / spreads[test.index[:, 2]], 0)

    for seed in SEEDS:
        shuffled, _, test = divide(entries, seed)
        in_order = shuffled[np.argsort(shuffled.index[:, 2], kind="stable")]
        errors.append([error(train, test, seed) for train in (in_order, shuffled)])
    ours, floor = np.mean(errors, axis=0)
    yield compared(STREAM, ours, "the same shuffled", floor, 1.15)


CASES = {
    "three quantities, long form": long_and_wide,
    "three quantities, sorted by series": sorted_by_series,
    "meters": meters,
}
