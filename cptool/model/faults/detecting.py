"""Listing what went wrong in data at rest, most surprising first."""

import logging
import math
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cptool.data.arrays import text_array, to_arrow
from cptool.data.columns import Schema
from cptool.data.rows import Rows
from cptool.data.times import format_times, time_column
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.model.faults.cross_fitting import CrossFit, folds_at_random, folds_of_runs
from cptool.model.faults.events import KINDS, Panel, rows_in, strongest_in
from cptool.model.faults.searching import LEAST_SCORE, Search, single_entries
from cptool.model.faults.stuck import stuck_runs
from cptool.model.queries.answers import beside, with_blanks
from cptool.model.series.seen import series_keys
from cptool.model.spec import Spec
from cptool.model.training.fitting import method_at_rest

logger = logging.getLogger("cptool")

_FEWEST_READINGS = 12  # in all, and in a typical series for it to be judged along its time
_FALSE_ALARMS = 0.01  # in a table of pure Gaussian noise
_SUSPECT = 4.0  # the score from which an event is kept out of the second round of fits


class Detection:
    """Finds the `events`: the `top` ones, or else all that chance would hardly give.

    `entries`, `panel` and `expected` are in order of series and time. The events are as `LISTED`.
    """

    def __init__(self, rows: Rows, schema: Schema, spec: Spec, top: int | None = None) -> None:
        if top is not None and top < 1:
            raise CptoolError(f"--top must be 1 or more, not {top}")
        if schema.events:
            raise CptoolError(
                "a log of events has no readings to judge; name a column with --value"
            )
        if len(rows) < _FEWEST_READINGS:
            raise CptoolError(f"{len(rows)} readings are too few to tell what is unusual")
        spec = replace(spec, method=method_at_rest(spec, schema, lambda count: rows[:count]))
        self.encoder = spec.encoder(schema)
        self._arrange(rows)
        fits = CrossFit(spec, self.encoder, self.entries)
        self._clear = math.sqrt(2 * math.log(len(rows) / _FALSE_ALARMS))
        least = LEAST_SCORE * self.in_time if top else self._clear
        if self.in_time:
            events = self._along_series(fits, least)
        else:
            self.expected = fits.expected(folds_at_random(len(rows), spec.settings().seed))
            events = single_entries(self.panel, self.expected, least)
        self.events = events[np.argsort(-abs(events["score"]), kind="stable")[:top]]
        count = len(self.events)
        lowest = abs(self.events["score"][-1]) if count == top else least
        self.summary = f"{count:,} event{'s' * (count != 1)} with a score of {lowest:.1f} or more"
        for remark in [*fits.remarks, f"Found {self.summary} among {len(rows):,} readings."]:
            logger.info(remark)

    def _arrange(self, rows: Rows) -> None:
        entries = self.encoder.encode(rows)
        self.encoder.count(entries.index)
        keys = series_keys(entries.index[:, : len(self.encoder.schema.modes)])
        series = np.unique(keys, return_inverse=True)[1]
        time = np.zeros(len(rows)) if rows.time is None else rows.time
        order = np.lexsort((time, series))
        self.entries, self.panel = entries[order], Panel(series[order], time[order])
        long = np.median(self.panel.lengths[series]) >= _FEWEST_READINGS
        self.in_time = rows.time is not None and bool(long)

    def _along_series(self, fits: CrossFit, least: float) -> Array:
        """Faults mislead the fits that see them, so those that a first round finds are hidden.

        The second round cuts elsewhere, for the faults that lay across a cut and were half seen.
        """
        panel = self.panel
        stuck = stuck_runs(panel, self.entries.value)
        stuck = stuck[stuck["score"] >= LEAST_SCORE]
        hidden = strongest_in(stuck, len(panel)) >= _SUSPECT
        self.expected = fits.expected(folds_of_runs(panel), hidden)
        search = Search(panel, self.expected, stuck)
        suspects = search.of_single_series(_SUSPECT)
        if (abs(suspects["score"]) >= self._clear).any():
            hidden = strongest_in(suspects, len(panel)) > 0
            self.expected = fits.expected(folds_of_runs(panel, shift=0.5), hidden)
            search = Search(panel, self.expected, stuck)
        return search.listed(least)

    def table(self, typed: bool = False) -> pa.RecordBatch:
        """The ids, start, end, kind and score; then the mean reading, and what was expected."""
        events, encoder = self.events, self.encoder
        own, modes = ~events["common"], encoder.schema.modes
        first, last = events["first"] * own, events["last"] * own
        index = self.entries.index[first]
        columns = [
            encoder.labels(mode).take(
                with_blanks(np.where(own, index[:, mode], np.nan)).cast("int64")
            )
            for mode in range(len(modes))
        ]
        times = np.append(events["start"], events["end"])
        ends = (time_column if typed else format_times)(times, encoder.schema.dates)
        ends = ends if encoder.schema.time else pa.nulls(len(times), pa.string())
        columns += [ends[: len(events)], ends[len(events) :]]
        columns += [
            text_array(KINDS).take(to_arrow(events["kind"])),
            to_arrow(abs(events["score"]).round(2)),
        ]
        rows, event = rows_in(first, last)
        for numbers in (self.entries.value, self.expected.mean):
            means = np.bincount(event, numbers[rows]) / (last - first + 1)
            columns.append(with_blanks(np.where(own, means, np.nan)))
        ours = beside(modes, ["start", "end", "kind", "score", "reading", "expected"])
        return pa.RecordBatch.from_arrays(columns, [*modes, *ours])
