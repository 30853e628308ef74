"""The data of this suite that `cptool prepare` does not make."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks.accuracy import PAPER, entries_of
from benchmarks.harness import air_files, supplied
from benchmarks.inputs import SEED, Input
from cptool.bench.datasets import Dataset
from cptool.data.columns import Columns
from cptool.data.reading.source import open_source
from cptool.data.rows import Rows
from cptool.entries import Entries
from cptool.methods.shared.grouping import distinct_rows
from cptool.model.encoder import Encoder

SMALL = ("il2", "server-room", "depaul", "alog", "covid-serology", "birmingham", *PAPER[1:])
LARGE = ("lastfm", "movielens-100k", "hangzhou", "aqi-36", "kinetic", "beijing-air", PAPER[0])


@cache
def incar() -> Entries:
    (path,) = supplied("incar-music.xlsx", "CARSKit's InCarMusic ratings")
    source = open_source(path, Columns(value=("Rating",)))
    return Encoder(source.schema, timed=False).encode(source.all_rows())


def incar_in_three_modes() -> Entries:
    """User, track, and all the contexts as one mode."""
    index = incar().index
    contexts = distinct_rows(index[:, 2:])[1]
    return Entries(index=np.column_stack([index[:, :2], contexts]), value=incar().value)


@cache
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


def quantities(shape: tuple[int, int], count: int) -> Entries:
    """A planted tensor whose last mode is temperature, pressure or CO, each in its own units."""
    entries = Input("quantities", (*shape, 3), count).entries()
    centre, scale = np.array([[19, 102_300, 0.5], [4, 200, 0.1]])[:, entries.index[:, 2]]
    return replace(entries, value=centre + scale * entries.value / entries.value.std())


def by_day_and_slot(data: Dataset, *shares: Rows) -> Iterator[Entries]:
    """Rows of a data set in time, as a tensor with a mode of days and one of their steps."""
    times, encoder = np.unique(data.rows.time), Encoder(data.schema, timed=True)
    for entries in map(encoder.encode, shares):
        day_and_slot = np.divmod(np.searchsorted(times, entries.time), data.listed.day)
        yield Entries(index=np.column_stack([entries.index, *day_and_slot]), value=entries.value)


@cache
def timed(name: str) -> Entries:
    source = open_source(name)
    return Encoder(source.schema, timed=True).encode(source.all_rows())


DATA: dict[str, Callable[[], Entries]] = {
    "rain": rain,
    "rated or not": rated_or_not,
    "poisson": poisson,
    "incar": incar,
} | {name: partial(entries_of, name) for name in (*SMALL, *LARGE)}
