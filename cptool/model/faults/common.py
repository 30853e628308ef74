"""Events that hit most series at once, and those that only echo another fault."""

import numpy as np

from cptool.entries import Array
from cptool.model.faults.events import (
    EVENT,
    PART,
    SHIFT,
    SPIKE,
    STUCK,
    Panel,
    quantiles,
    rows_in,
    strongest_in,
)

_STRONGER = 2.0


class Timeline:
    """The distinct `times` of a panel. Readings less than half a step apart count as together."""

    def __init__(self, panel: Panel) -> None:
        self._panel, self.times = panel, np.unique(panel.time)
        gaps = panel.gaps[panel.gaps > 0]
        self._near = 0.49 * np.quantile(gaps, 0.25) if len(gaps) else 0

    def spans(self, first: Array, last: Array) -> tuple[Array, Array]:
        """The places among `times` at which these runs of rows start and end."""
        start, end = self._panel.time[first] - self._near, self._panel.time[last] + self._near
        return self.times.searchsorted(start), self.times.searchsorted(end, "right") - 1

    def _cover(self, first: Array, last: Array) -> Array:
        """How many of these runs each time is in."""
        (start, end), count = self.spans(first, last), len(self.times) + 1
        steps = np.bincount(start, minlength=count) - np.bincount(end + 1, minlength=count)
        return np.cumsum(steps)[:-1]

    def common(self, events: Array) -> Array:
        """Runs of `times` at which most series are in one of these events.

        The score is the one that half of all the series reach, raised since times are fewer than
        readings, and so give chance fewer tries.
        """
        panel = self._panel
        rows = np.flatnonzero(strongest_in(events, len(panel)))
        ends = np.flatnonzero(np.diff(panel.stretches, append=-1))
        present = self._cover(np.append(0, ends[:-1] + 1), ends)
        joined = (np.diff(rows) == 1) & (np.diff(panel.series[rows]) == 0)
        hit = self._cover(
            rows[np.append(True, ~joined)[: len(rows)]], rows[np.append(~joined, True)[: len(rows)]]
        )
        most = (2 * hit > present.clip(len(panel.lengths) / 2)) & (hit > 1)
        edges = np.flatnonzero(np.diff(most, prepend=False, append=False))
        start, end = self.spans(events["first"], events["last"])
        found, raised = [], np.sqrt(np.log(len(panel)) / np.log(panel.lengths.max()))
        for first, last in zip(edges[::2], edges[1::2] - 1, strict=True):
            during = events[(start <= last) & (end >= first)]
            scores = np.zeros(len(panel.lengths))
            np.maximum.at(scores, panel.series[during["first"]], abs(during["score"]))
            score = np.sort(scores)[::-1][max(present[first : last + 1].min() // 2, 1)]
            kind = STUCK if np.mean(during["kind"] == STUCK) > 0.5 else SHIFT
            brief = self.times[last] - self.times[first] <= 2 * self._near
            score *= raised * (np.sign(during["score"].sum()) or 1)
            found.append((first, last, SPIKE if brief else kind, score))
        return np.array(found, EVENT)

    def part_of(self, events: Array, common: Array) -> Array:
        """Whether each event lies mostly in a `common` one, and is not far beyond it."""
        places, event = rows_in(*self.spans(events["first"], events["last"]))
        wider = common.copy()  # the jump back lies just after a shift
        wider["last"] = (common["last"] + 2 * (common["kind"] != SPIKE)).clip(
            max=len(self.times) - 1
        )
        around = quantiles(event, strongest_in(wider, len(self.times))[places], 0.5)
        inside = around > 0
        if not inside.any():
            return inside
        _, which = np.unique(around[inside], return_inverse=True)
        sizes = abs(events["score"][inside])
        usual = np.maximum(around[inside], quantiles(which, sizes, 0.75, but=1)[which])
        inside[inside] = sizes <= _STRONGER * usual
        return inside

    def echoes(self, events: Array, residual: Array, own: Array) -> Array:
        """Whether each event comes of another, and hardly shows in its series' `own` course.

        A fault misleads what the model expects of other series then, and of its own just beside it.
        """
        rows, event = rows_in(events["first"], events["last"])
        series = self._panel.series
        left, seen = (
            np.bincount(event, (it - quantiles(series, it, 0.5)[series])[rows])
            for it in (residual, own)
        )
        suspect = (seen * left < PART * left**2) & (events["kind"] == SHIFT)
        sizes, (start, end) = abs(events["score"]), self.spans(events["first"], events["last"])
        by_time, by_row = np.argsort(start), np.argsort(events["first"])
        starts, place = start[by_time], np.argsort(by_row)
        for at in np.flatnonzero(suspect):
            first, last, _, score = events[at]
            length = end[at] - start[at] + 1
            others = by_time[slice(*starts.searchsorted([start[at] - length, end[at] + 1]))]
            shared = np.minimum(end[others], end[at]) - np.maximum(start[others], start[at]) + 1
            others = others[2 * shared > np.maximum(end[others] - start[others] + 1, length)]
            beside = events[by_row[max(place[at] - 1, 0) : place[at] + 2]]
            near = np.maximum(beside["first"] - last, first - beside["last"]) <= last - first + 2
            near &= self._panel.series[beside["first"]] == self._panel.series[first]
            suspect[at] = (sizes[others] > sizes[at]).any() or (
                beside["score"][near] * score < 0
            ).any()
        return suspect
