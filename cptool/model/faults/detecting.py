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
from cptool.model.faults.common import Timeline
from cptool.model.faults.cross_fitting import cross_fit, folds_at_random, folds_of_runs
from cptool.model.faults.events import (
    EVENT,
    KINDS,
    SPIKE,
    Panel,
    events_of,
    quantiles,
    rows_in,
    strongest_in,
)
from cptool.model.faults.scanning import Scanner
from cptool.model.faults.stuck import stuck_runs
from cptool.model.queries.answers import beside, with_blanks
from cptool.model.series.seen import series_keys
from cptool.model.spec import Spec
from cptool.model.training.fitting import method_at_rest
from cptool.model.training.parts import Parts
from cptool.model.training.rank import RANK_SAMPLE

logger = logging.getLogger("cptool")

LEAST_SCORE = 3.0
_FEWEST_READINGS = 12  # in all, and in a typical series for it to be judged along its time
_FALSE_ALARMS = 0.01  # in a table of pure Gaussian noise
_LISTED = np.dtype([*EVENT.descr, ("common", bool), ("start", float), ("end", float)])


class Detection:
    """Finds the `events`: the `top` ones, or else all that chance would hardly give.

    `entries`, `panel` and `expected` are in order of series and time. An event's `first` and `last`
    are rows of them, unless it is `common` to most series.
    """

    def __init__(self, rows: Rows, schema: Schema, spec: Spec, top: int | None = None) -> None:
        if top is not None and top < 1:
            raise CptoolError(f"--top must be 1 or more, not {top}")
        if len(rows) < _FEWEST_READINGS:
            raise CptoolError(f"{len(rows)} readings are too few to tell what is unusual")
        spec = replace(spec, method=method_at_rest(spec, schema, lambda count: rows[:count]))
        seed = spec.settings().seed
        self.encoder = spec.encoder(schema)
        entries = self.encoder.encode(rows)
        self.encoder.count(entries.index)
        keys = series_keys(entries.index[:, : len(schema.modes)])
        series = np.unique(keys, return_inverse=True)[1]
        time = np.zeros(len(rows)) if rows.time is None else rows.time
        order = np.lexsort((time, series))
        self.entries, self.panel = entries[order], Panel(series[order], time[order])
        self.in_time = (
            bool(schema.time) and np.median(self.panel.lengths[series]) >= _FEWEST_READINGS
        )

        rank = spec.start(
            self.encoder, lambda: Parts(entries).sample(RANK_SAMPLE, seed), False
        ).rank
        folds = folds_of_runs(self.panel) if self.in_time else folds_at_random(len(rows), seed)
        self.expected = cross_fit(
            self.entries, folds, lambda: spec.learner(self.encoder, rank=rank or 1)
        )
        self.find(top)

    def find(self, top: int | None) -> None:
        self.least = (
            LEAST_SCORE if top else math.sqrt(2 * math.log(len(self.panel) / _FALSE_ALARMS))
        )
        events = self._along_series() if self.in_time else self._one_by_one()
        events = events[abs(events["score"]) >= self.least]
        self.events = events[np.argsort(-abs(events["score"]), kind="stable")[:top]]
        count = len(self.events)
        lowest = abs(self.events["score"][-1]) if count == top else self.least
        self.summary = f"{count:,} event{'s' * (count != 1)} with a score of {lowest:.1f} or more"
        logger.info(f"Found {self.summary} among {len(self.panel):,} readings.")

    def _one_by_one(self) -> Array:
        score, residual = self.expected.surprise, self.expected.residual
        if np.isnan(score).any():
            score = residual / (np.quantile(abs(residual), 0.95) / 2 or 1)
        rows = np.flatnonzero(abs(score) >= self.least)
        return _listed(events_of(rows, rows, SPIKE, score[rows]), self.panel.time)

    def _along_series(self) -> Array:
        panel, expected = self.panel, self.expected
        stuck = stuck_runs(panel, self.entries.value)
        stuck = stuck[stuck["score"] >= LEAST_SCORE]
        moving = np.flatnonzero(strongest_in(stuck, len(panel)) == 0)
        unit = quantiles(panel.series, np.nan_to_num(expected.deviation), 0.5)
        unit = np.where(unit > 0, unit, 1)[panel.series[moving]]
        scanner = Scanner(
            panel[moving], expected.mean[moving], expected.own[moving] / unit, LEAST_SCORE
        )

        def scanned(residual: Array) -> Array:
            events = scanner.events(residual[moving] / unit)
            events["first"], events["last"] = moving[events["first"]], moving[events["last"]]
            return np.append(events, stuck)

        events, own, timeline = scanned(expected.residual), scanned(expected.own), Timeline(panel)
        events = events[abs(events["score"]) >= self.least]
        # What hits most series the model takes as shared, so it shows only against their seasons.
        common = timeline.common(own)
        common = common[abs(common["score"]) >= self.least]
        events = events[~(timeline.echoes(events, own) | timeline.part_of(events, common))]
        return np.append(_listed(events, panel.time), _listed(common, timeline.times, common=True))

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


def _listed(events: Array, time: Array, common: bool = False) -> Array:
    listed = np.empty(len(events), _LISTED)
    listed[list(EVENT.names or ())] = events
    listed["common"], listed["start"], listed["end"] = (
        common,
        time[events["first"]],
        time[events["last"]],
    )
    return listed
