"""Data sets that are a grid of series by time, with the masks on which gap filling is scored."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from cptool.data.arrays import text_array, to_arrow
from cptool.data.datasets.contents import TEST, TRAIN, UNUSED, Contents
from cptool.data.formats.tensor_files import read_mat
from cptool.data.rows import Rows
from cptool.entries import Array
from cptool.errors import CptoolError

_TRANSDIM_SEED, _TRANSDIM_BLOCK = 1000, 6

_POLLUTANTS = ("PM2.5", "PM10", "SO2", "NO2", "CO", "O3")
_AIR_QUANTITIES = (*_POLLUTANTS, "TEMP", "PRES", "DEWP", "RAIN", "WSPM")
_AIR_HOURS = np.arange("2013-03", "2017-03", dtype="datetime64[h]")
# TSI-Bench standardises by its training months, and tests on the last ten.
_AIR_TRAINING_END, _AIR_TEST_START = np.datetime64("2015-07"), np.datetime64("2016-05")
_AIR_SEED = 2024
_AIR_RUN, _AIR_DAYS_WITH_A_RUN = 18, 2 / 3  # which hides half of the hours


def _contents(names: pa.Array, times: Array, grid: Array, roles: Mapping[str, Array]) -> Contents:
    series, step = np.nonzero(np.isfinite(grid))
    seconds = times.astype("datetime64[s]").astype(np.float64)
    rows = Rows([names.take(to_arrow(series))], grid[series, step], seconds[step])
    return Contents(rows, {name: [it[series, step]] for name, it in roles.items()}, dates=True)


def read_transdim(
    path: Path, start: str, minutes: int, masks: Sequence[str], days_last: bool = False
) -> Contents:
    """Sensors by days by slots, where 0 is missing. The masks are drawn as its notebooks draw them.

    `days_last`: this data set's notebooks have the slots before the days when they hide cells.
    """
    tensor = read_mat(str(path), "tensor")
    sensors, days, slots = tensor.shape
    roles = {}
    for name in masks:
        kind, percent = name.split("-")
        draw = np.random.RandomState(_TRANSDIM_SEED).rand
        if kind == "cells":
            chance = draw(sensors, slots, days).mT if days_last else draw(sensors, days, slots)
        elif kind == "days":
            chance = draw(sensors, days).repeat(slots)
        else:  # blocks of time, lost at all sensors together
            chance = np.tile(draw(days * slots // _TRANSDIM_BLOCK).repeat(_TRANSDIM_BLOCK), sensors)
        roles[name] = np.where(chance.reshape(sensors, -1) <= int(percent) / 100, TEST, TRAIN)
    offsets = np.add.outer(np.arange(days) * 24 * 60, np.arange(slots) * minutes).ravel()
    grid = np.where(tensor == 0, np.nan, tensor).reshape(sensors, -1)
    names = to_arrow(np.arange(1, sensors + 1, dtype=np.int32))
    return _contents(names, np.datetime64(start, "m") + offsets, grid, roles)


def read_st_mvl(full: Path, masked: Path, months: Sequence[int]) -> Contents:
    """Two tables with a column per station. What the second lacks is scored in these months."""
    import pandas as pd

    truth, seen = (pd.read_csv(path, index_col=0, parse_dates=True) for path in (full, masked))
    hidden = np.where(truth.index.month.isin(months), TEST, UNUSED)
    roles = {"mask": np.where(seen.isna().T, hidden, TRAIN)}
    names = text_array(truth.columns)
    return _contents(names, truth.index.to_numpy(), truth.to_numpy(float).T, roles)


def read_air(files: Sequence[Path]) -> Contents:
    """The UCI files, a station each. TSI-Bench published no masks, so these are of its kinds."""
    names, stations = zip(*map(_air_station, files), strict=True)
    grid = np.vstack(stations)
    early = grid[:, _AIR_HOURS < _AIR_TRAINING_END]
    grid = (grid - np.nanmean(early, 1, keepdims=True)) / np.nanstd(early, 1, keepdims=True)
    kept = _AIR_HOURS >= _AIR_TEST_START
    grid = grid[:, kept]

    chance = np.random.RandomState(_AIR_SEED).rand(*grid.shape)
    random = np.random.RandomState(_AIR_SEED)
    first = random.randint(0, 24 - _AIR_RUN, (len(grid), grid.shape[1] // 24, 1))
    in_run = (np.arange(24) >= first) & (np.arange(24) < first + _AIR_RUN)
    runs = (random.rand(*first.shape) < _AIR_DAYS_WITH_A_RUN) & in_run
    masks = {"cells-10": chance < 0.1, "cells-50": chance < 0.5, "runs-50": runs}
    roles = {name: np.where(it, TEST, TRAIN).reshape(grid.shape) for name, it in masks.items()}
    series = text_array(f"{name} {quantity}" for name in names for quantity in _AIR_QUANTITIES)
    return _contents(series, _AIR_HOURS[kept], grid, roles)


def _air_station(path: Path) -> tuple[str, Array]:
    import pandas as pd

    try:
        table = pd.read_csv(path)
        hours = pd.to_datetime(table[["year", "month", "day", "hour"]])
        if not np.array_equal(hours, _AIR_HOURS):
            raise ValueError("it must have a row for each hour from 2013-03-01 to 2017-02-28")
        return table["station"][0], table[list(_AIR_QUANTITIES)].to_numpy(float).T
    except (ValueError, KeyError, OSError, EOFError) as error:
        raise CptoolError(f"{path} is not one of the UCI's air-quality files: {error}") from error
