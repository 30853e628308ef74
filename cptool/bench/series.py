"""Two baselines for data with time. They keep their training entries, so only `bench` has them."""

import numpy as np
import pandas as pd

from cptool.entries import Cells, Entries, Prediction
from cptool.errors import NotApplicable
from cptool.methods.contract import Method


class LastValue(Method):
    """The latest reading of the same series, which is the cells that share all their ids.

    Before a series starts it gives the first reading, and for a new series the mean of all.
    """

    uses = frozenset()
    timed = True

    def _fit(self, entries: Entries, shape: tuple[int, ...]) -> None:
        table = _table(entries)
        self.ids = list(table.columns.drop("time"))
        table["value"] = entries.value
        readings = table.groupby(["time", *self.ids], as_index=False).mean()
        self.readings = readings.assign(read_at=readings["time"])

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        queries = _table(cells).sort_values("time")
        before, after = (
            pd.merge_asof(queries, self.readings, on="time", by=self.ids, direction=way)
            for way in ("backward", "forward")
        )
        guess = self._between(before, after).fillna(before["value"]).fillna(after["value"])
        mean = np.empty(len(cells))
        mean[queries.index] = guess.fillna(self.readings["value"].mean())
        return Prediction(mean, None)

    def _between(self, before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
        return before["value"]


class Interpolation(LastValue):
    """The straight line between the readings of the same series on either side."""

    def _predict(self, cells: Cells, variance: bool) -> Prediction:
        if np.min(_table(cells)["time"]) >= self.readings["time"].max():
            raise NotApplicable("no training entry is later than a test entry; see last-value")
        return super()._predict(cells, variance)

    def _between(self, before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
        way = (before["time"] - before["read_at"]) / (after["read_at"] - before["read_at"])
        return before["value"] + way * (after["value"] - before["value"])


def _table(cells: Cells) -> pd.DataFrame:
    return pd.DataFrame(cells.index).add_prefix("mode").assign(time=cells.time)
