"""The commands and calls on series in time, at one size and at ten times its steps or series."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.harness import Bench, Row, best_seconds
from benchmarks.inputs import SEED, Input
from benchmarks.sweep.cases import Case
from benchmarks.sweep.commands import run_command
from benchmarks.sweep.library import NUMBERING
from cptool import BSCPTime

AHEAD = 168


def series(bench: Bench) -> Iterator[Row]:
    count, steps = bench.scale((40, 2_000), (4, 200))
    shapes = {
        "series": (count, steps),
        "10 x steps": (count, 10 * steps),
        "10 x series": (10 * count, steps),
    }
    for name, shape in shapes.items():
        data = Input(name, shape, shape[0] * shape[1])
        table = _readings(*shape)
        yield from _commands(data, table, bench.scratch)
        yield from _calls(data, table)


def _readings(count: int, steps: int) -> pd.DataFrame:
    """Hourly, a column for each series: a daily season, a wandering level, noise and gaps."""
    rng = np.random.default_rng(SEED)
    season = np.sin(np.arange(steps)[:, None] * np.pi / 12 + rng.random(count))
    level = lfilter([0.1], [1, -0.98], rng.normal(size=(steps, count)), axis=0)
    readings = 10 + 2 * season + level + rng.normal(0, 0.3, (steps, count))
    hours = pd.date_range("2020-01-01", periods=steps, freq="h", name="time")
    table = pd.DataFrame(readings, hours, [f"s{number}" for number in range(count)])
    return table.mask(rng.random(table.shape) < 0.05)


def _commands(data: Input, readings: pd.DataFrame, scratch: Path) -> Iterator[Row]:
    table, model, out = (scratch / it for it in ("series.parquet", "series.npz", "out.parquet"))
    readings.reset_index().to_parquet(table)
    source, filtering = (table, "--time", "time"), ("--method", "bscp-time")
    plans = {  # the method, the file that it reads, the entries in it or asked for, its arguments
        "impute": ("bscp-time-fit", table, data.count, *source, "--out", out, "--save", model),
        "forecast": (
            "bscp-time-fit",
            model,
            data.shape[0] * AHEAD,
            model,
            "--ahead",
            AHEAD,
            "--out",
            out,
        ),
        "detect": ("bscp-time-fit", table, data.count, *source, "--out", out),
        "stream": (
            "bscp-time",
            table,
            data.count,
            *source,
            *filtering,
            "--alerts",
            scratch / "alerts.csv",
        ),
    }
    for command, (method, read, *plan) in plans.items():
        yield run_command(Case(command, method, data), [read], *plan)


def _calls(data: Input, table: pd.DataFrame) -> Iterator[Row]:
    model = BSCPTime().fit(table.index, table)
    calls: dict[str, tuple[int | None, Callable[[], Any]]] = {
        "forecast": (data.shape[0] * AHEAD, lambda: model.forecast(AHEAD)),
        "seasons": (None, model.seasons),
        "detect": (data.count, lambda: model.detect(table.index, table)),
        "partial_fit": (data.count, lambda: BSCPTime().partial_fit(table.index, table)),
        "alerts": (data.count, lambda: BSCPTime().alerts(table.index, table)),
    }
    floor = best_seconds(lambda: pd.factorize(table.index.repeat(table.shape[1])))
    for what, (entries, call) in calls.items():
        seconds = best_seconds(call, patience=1)
        yield Case(f".{what}()", "bscp-time", data).row(entries, seconds, NUMBERING, floor)
