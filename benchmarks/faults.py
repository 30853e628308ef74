"""Finding faults that were planted in Hangzhou's metro counts.

200 readings above 30 are multiplied or divided by three, 20 station-days are held at their median,
and 20 others are halved. `detect` runs with its defaults, and lists 400 events. One finds a fault
if it has its series and its kind, and each covers at least half of the other. The targets for the
mean are 75% of the spikes, and 90% of each kind of day.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row
from cptool import BSCPTime
from cptool.data.datasets.catalogue import catalogue
from cptool.data.datasets.preparing import prepared

SPIKES, DAYS, TOP = 200, 20, 400
KINDS = {"spike": "spikes found", "stuck": "stuck days found", "shift": "halved days found"}


def run(bench: Bench) -> Iterator[Row]:
    clean, rows = pd.read_parquet(prepared(catalogue()["hangzhou"])), []
    for seed in range(bench.scale(5, 1)):
        table, faults = with_faults(clean, seed)
        events = BSCPTime().detect(table[["station", "time"]], table["value"], top=TOP)
        rows.append(shares_found(events, faults))
        yield {"seed": str(seed), **rows[-1]}
    yield {"seed": "mean", **pd.DataFrame(rows).mean().to_dict()}


def with_faults(
    clean: pd.DataFrame, seed: int, spikes: int = SPIKES, days: int = DAYS
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table with its faults, and those as events. No two faults overlap."""
    rng, value = np.random.default_rng(seed), clean["value"].to_numpy(copy=True)
    day = clean.groupby(["station", clean["time"].dt.date], observed=True).ngroup().to_numpy()
    bad_days, faults = rng.choice(day.max() + 1, 2 * days, replace=False), []
    for number, bad in enumerate(bad_days):
        rows, stuck = np.flatnonzero(day == bad), number < days
        value[rows] = np.median(value[rows]) if stuck else value[rows] / 2
        faults.append((rows, "stuck" if stuck else "shift"))
    large = np.flatnonzero((value > 30) & ~np.isin(day, bad_days))
    rows = rng.choice(large, spikes, replace=False)
    value[rows] *= rng.choice([3, 1 / 3], spikes)
    faults += [(row, "spike") for row in rows[:, None]]
    station, times = clean["station"].to_numpy(), clean["time"].to_numpy()
    listed = [(str(station[it[0]]), times[it].min(), times[it].max(), kind) for it, kind in faults]
    return clean.assign(value=value), pd.DataFrame(
        listed, columns=["station", "start", "end", "kind"]
    )


def shares_found(events: pd.DataFrame, faults: pd.DataFrame, step: str = "10min") -> Row:
    pairs = faults.reset_index().merge(events, on=["station", "kind"], suffixes=("", "_event"))
    starts, ends, one = (
        pairs[["start", "start_event"]],
        pairs[["end", "end_event"]],
        pd.Timedelta(step),
    )
    shared = ends.min(axis=1) - starts.max(axis=1) + one
    longer = np.maximum(pairs["end"] - pairs["start"], pairs["end_event"] - pairs["start_event"])
    found = faults.index.isin(pairs["index"][2 * shared >= longer + one])
    return {title: found[faults["kind"] == kind].mean() for kind, title in KINDS.items()}
