"""Models as a user gets them from the library, and a row of the table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from cptool.entries import Entries
from cptool.library.classes import class_for
from cptool.library.estimator import Estimator
from cptool.library.frames import answers_for
from cptool.likelihoods.forecast import Forecast
from cptool.metrics.pointwise import rmse

SEEDS = range(5)
STREAM, FIT, TIME_STREAM, TIME_FIT = "bscp-plus", "bscp-fit", "bscp-time", "bscp-time-fit"
COVERS = ("90%", "highest tenth", "99%")


def table_of(entries: Entries) -> pd.DataFrame:
    table = pd.DataFrame(entries.index).add_prefix("mode")
    return table if entries.time is None else table.assign(time=entries.time)


def learned(method: str, train: Entries, **parameters: Any) -> Estimator:
    """`bscp-plus` takes the entries in their order."""
    model = class_for(method)(**parameters)
    return (model.partial_fit if method == STREAM else model.fit)(table_of(train), train.value)


def forecast_of(model: Estimator, test: Entries) -> Forecast:
    return answers_for(model.model_, table_of(test), lambda forecast: [forecast])[0]


def error_of(model: Estimator, test: Entries) -> float:
    return rmse(test.value, model.predict(table_of(test)))


def measures(forecast: Forecast, value: np.ndarray) -> list[float]:
    """The RMSE, and the shares that are named in `COVERS`."""
    mean, usual, wide = forecast.mean, *(forecast.covers(value, it) for it in (0.9, 0.99))
    if usual is None:  # yes/no values have a probability
        return [rmse(value, mean), np.nan, np.nan, np.nan]
    highest = np.argsort(mean)[-len(mean) // 10 :]
    return [rmse(value, mean), usual.mean(), usual[highest].mean(), wide.mean()]


def compared(
    method: str,
    error: float,
    beside: str,
    theirs: float,
    most: float | None,
    more: Mapping[str, Any] | None = None,
    misses: Mapping[str, bool] | None = None,
) -> Row:
    """Met if the ratio of the errors is at `most` this, and none of the `misses` is true."""
    misses = {"error": most is not None and not error <= most * theirs, **(misses or {})}
    missed = ", ".join(what for what in misses if misses[what])
    return {
        "method": method,
        "error": float(error),
        "beside": beside,
        "ratio": float(error / theirs),
        "at most": most,
        **(more or {}),
        "met": f"NO: {missed}" if missed else "yes",
    }
