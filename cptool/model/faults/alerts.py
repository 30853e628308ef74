"""The entries of a stream that fall far outside what was predicted for them."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from cptool.data.arrays import decoded
from cptool.data.rows import Rows
from cptool.data.times import format_times, time_column
from cptool.entries import Array, Entries
from cptool.errors import CptoolError, NotApplicable
from cptool.likelihoods.forecast import Forecast
from cptool.model.faults.cross_fitting import LEVEL, surprise
from cptool.model.model import Model
from cptool.model.queries.answers import table_of

SCORE = 5.0
_SETTLING = 30  # entries of each variable, before which even the scale of values is a guess
_MOST_KEPT = 5000


class Alerts:
    """Hands a table to `write` for each chunk that has any. Dates are text unless `typed`."""

    def __init__(
        self,
        model: Model,
        write: Callable[[pa.RecordBatch], None],
        least: float = SCORE,
        typed: bool = False,
    ) -> None:
        if not least > 0:
            raise CptoolError(f"an alert's score must be above 0, not {least:g}")
        self.model, self.least, self._write, self._typed = model, least, write, typed
        self.dates = model.schema.dates and model.encoder.timed
        self.count, self.span = 0, np.zeros(1)
        self._read = 0
        self._kept = np.zeros((0, model.encoder.order + 2))

    def check(self, rows: Rows, entries: Entries, forecast: Forecast) -> None:
        """Of `rows` that the model has just learned as `entries`, with its forecast from before."""
        if forecast.score.variance is None:
            raise NotApplicable(f"{self.model.name} gives no intervals, so it cannot raise alerts")
        score, model = surprise(forecast, entries.value), self.model
        settled = _SETTLING * len(model.schema.value) - (model.entries - len(entries))
        far = abs(score) >= self.least
        far[: max(settled, 0)] = False
        far[model.learner.skipped] = True
        places = np.flatnonzero(far)
        self._note(entries, places, score)
        self._write(self._table(rows[places], forecast[places], abs(score[places])))

    def _table(self, rows: Rows, forecast: Forecast, score: Array) -> pa.RecordBatch:
        encoder, schema = self.model.encoder, self.model.schema
        ids = dict(
            zip(schema.modes, (decoded(it).cast(pa.string()) for it in rows.ids), strict=True)
        )
        keys = {name: ids[name] for name in schema.index}
        if rows.time is not None:
            spell = time_column if self._typed else format_times
            keys[encoder.time_name] = spell(rows.time, schema.dates)
        lower, upper = forecast.bounds(LEVEL)
        numbers = {"reading": rows.value, "expected": forecast.mean, "lower": lower, "upper": upper}
        return table_of(keys | ids, numbers | {"score": score.round(2)})

    def _note(self, entries: Entries, places: Array, score: Array) -> None:
        """For the figure: the strongest alerts, and how far the stream reaches."""
        time = self._read + np.arange(len(entries)) if entries.time is None else entries.time
        if len(time):
            self.span = np.array([self.span[0] if self._read else time[0], time[-1]])
        self.count, self._read = self.count + len(places), self._read + len(entries)
        new = np.column_stack([entries.index[places], time[places], score[places]])
        kept = np.vstack([self._kept, new])
        self._kept = kept[np.argsort(-abs(kept[:, -1]), kind="stable")[:_MOST_KEPT]]

    def strongest(self) -> tuple[Array, Array, Array]:
        """Their nodes, times and scores. Without a time, it is the count of entries read."""
        return self._kept[:, :-2].astype(np.int32), self._kept[:, -2], self._kept[:, -1]
