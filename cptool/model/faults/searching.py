"""From what was expected of each reading to events."""

import numpy as np

from cptool.entries import Array
from cptool.model.faults.common import Timeline
from cptool.model.faults.cross_fitting import Expected
from cptool.model.faults.events import EVENT, SPIKE, Panel, events_of, quantiles, strongest_in
from cptool.model.faults.scanning import Scanner
from cptool.model.faults.shifts import lasting

LEAST_SCORE = 3.0
LISTED = np.dtype([*EVENT.descr, ("common", bool), ("start", float), ("end", float)])
"""The `first` and `last` of an event that is `common` to most series count distinct times."""


def single_entries(panel: Panel, expected: Expected, least: float) -> Array:
    score, residual = expected.surprise, expected.residual
    if np.isnan(score).any():  # a point estimate
        score = residual / (np.quantile(abs(residual), 0.95) / 2 or 1)
    rows = np.flatnonzero(abs(score) >= least)
    return _listed(events_of(rows, rows, SPIKE, score[rows]), panel.time)


class Search:
    """Along each series, but for the runs that are `stuck`."""

    def __init__(self, panel: Panel, expected: Expected, stuck: Array) -> None:
        self._panel, self._expected, self._stuck = panel, expected, stuck
        self._rows = rows = np.flatnonzero(strongest_in(stuck, len(panel)) == 0)
        unit = quantiles(panel.series, np.nan_to_num(expected.deviation), 0.5)
        self._unit = np.where(unit > 0, unit, 1)[panel.series[rows]]
        own = expected.own[rows] / self._unit
        self._scanner = Scanner(panel[rows], expected.mean[rows], own, LEAST_SCORE)
        self._timeline = Timeline(panel)

    def _scanned(self, residual: Array) -> Array:
        events = self._scanner.events(residual[self._rows] / self._unit)
        events["first"], events["last"] = self._rows[events["first"]], self._rows[events["last"]]
        return np.append(events, self._stuck)

    def of_single_series(self, least: float) -> Array:
        residual, own = self._expected.residual, self._expected.own
        events = self._scanned(residual)
        events = events[abs(events["score"]) >= least]
        return events[~self._timeline.echoes(events, residual, own)]

    def listed(self, least: float) -> Array:
        events = lasting(self._panel, self.of_single_series(least), self._expected.own)
        timeline = self._timeline
        if len(self._panel.lengths) == 1:
            return _listed(events, self._panel.time)
        # What hits most series the model takes as shared, so it shows only against their seasons.
        common = timeline.common(self._scanned(self._expected.own))
        common = common[abs(common["score"]) >= least]
        events = _listed(events[~timeline.part_of(events, common)], self._panel.time)
        return np.append(events, _listed(common, timeline.times, common=True))


def _listed(events: Array, time: Array, common: bool = False) -> Array:
    listed = np.empty(len(events), LISTED)
    listed[list(EVENT.names or ())] = events
    listed["common"] = common
    listed["start"], listed["end"] = time[events["first"]], time[events["last"]]
    return listed
