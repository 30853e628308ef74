"""Telling the new rows of an input from those that a history has."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cptool.data.rows import Rows
from cptool.data.spill import Spill
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.kernels.tags import KEY, RUN
from cptool.model.history.history import History
from cptool.model.history.marks import Match
from cptool.model.history.sketch import Paired, Sketch
from cptool.model.history.tags import positions
from cptool.model.history.timeline import Buckets, Timeline

logger = logging.getLogger("cptool")

# An overlap of 5% of the input and 1% of the history must be refused. A sample only estimates it,
# so the limits are half of those.
_OF_INPUT, _OF_HISTORY = 0.025, 0.005


class Sieve:
    """Holds rows back on disk, and drops those that were learned before."""

    def __init__(self, name: str) -> None:
        self.name, self.size, self.dropped = name, 0, 0
        self.paused = False
        """Whether a pipe paused after these rows."""
        self._blocks, self._tags_and_times = Spill[Rows](), Spill[tuple[Array, Array | None]]()
        self._kept: list[Array] = []  # by block, as packed bits
        self._values = np.empty(0)
        self._varied_from = 0  # the position of the first value unlike the very first, if any

    def add(self, rows: Rows) -> None:
        self._blocks.append(replace(rows, tags=None))
        self._tags_and_times.append((rows.tagged, rows.time))
        self._kept.append(np.packbits(np.ones(len(rows), bool)))
        self.size += len(rows)
        if len(self._values) < 2**11:
            self._values = np.append(self._values, rows.value[:: len(rows) // 2**12 + 1])
        if len(rows) and not self._varied_from and (unlike := rows.value != self._values[0]).any():
            self._varied_from = int(positions(rows.tagged)[unlike.argmax()])

    def _left(self) -> Iterator[tuple[int, Array, Array, Array | None]]:
        """For each block with rows left: its number, and their places, tags and times."""
        for number in range(len(self._blocks)):
            if len(rows := np.flatnonzero(np.unpackbits(self._kept[number]))):
                tags, time = self._tags_and_times[number]
                if len(rows) < tags.shape[1]:
                    tags, time = tags.take(rows, axis=1), None if time is None else time[rows]
                yield number, rows, tags, time

    def _drop(self, number: int, rows: Array, dropped: Array) -> None:
        kept = np.zeros(rows[-1] + 1, bool)
        kept[rows] = ~dropped
        self._kept[number] = np.packbits(kept)
        self.dropped += int(np.count_nonzero(dropped))

    def drop_matches(self, matches: Sequence[Match], seed: int) -> None:
        plain = [it for it in matches if not it.mark.held and it.mark.drawn is None]
        longest = max((it for it in plain if not it.start), key=lambda it: it.stop, default=None)
        needed = [it for it in matches if not longest or it is longest or it.stop > longest.stop]
        for number, rows, tags, _ in self._left() if needed else ():
            self._drop(number, rows, np.any([it.learned(tags, seed) for it in needed], axis=0))

    def drop_recent(self, timeline: Timeline) -> int:
        """Drop the rows that are among the timeline's latest, and count them."""
        times, keys = timeline.recent()
        if not len(keys):
            return 0
        start, latest, found = np.inf, times.max(), []
        for _, _, tags, time in self._left():
            assert time is not None
            start = time.min(initial=start)
            found.append(tags[KEY][(time > timeline.horizon) & (time <= latest)])
        sides = (keys[times >= start], np.concatenate([keys[:0], *found]))
        paired = Paired.of(*(np.unique(side, return_counts=True) for side in sides))
        later = Paired.of(np.unique(keys[times > start], return_counts=True), paired[::2])
        # Rows may repeat by nature at the very time where one file ends and the next begins.
        natural = 2 * np.mean(keys[1:] == keys[:-1]) * paired.old.sum() if len(keys) > 1 else 0
        if (
            paired.excess() <= natural + 5 * np.sqrt(natural)
            and not 0 < later.shared == later.old.sum()
        ):
            return 0
        shared = paired.shared
        for number, rows, tags, _ in self._left():
            self._drop(number, rows, _use_up(paired.keys, paired.old, tags[KEY]))
        return shared

    def past(self, timeline: Timeline) -> Iterator[tuple[Array, Array]]:
        """The times and keys of the rows that are left from before the timeline's horizon."""
        for _, _, tags, time in self._left():
            assert time is not None
            if (past := time <= timeline.horizon).any():
                yield time[past], tags[KEY][past]

    def drop_past(self, timeline: Timeline) -> None:
        for number, rows, _, time in self._left():
            self._drop(number, rows, np.asarray(time) <= timeline.horizon)

    def refuse_overlap(self, history: History, whose: str) -> None:
        left = Sketch()
        for _, _, tags, _ in self._left():
            # Among varied values, the equal ones that an input opens with may recur by themselves.
            tags[RUN, positions(tags) < self._varied_from] = 0
            left.add(tags)
        if not left.rows or not (shared := history.sketch.overlap(left, self._values)):
            return
        cause = f"{self.name}: about {float(f'{shared:.2g}'):,.0f} of {left.rows:,} entries"
        if shared / left.rows >= _OF_INPUT and (
            shared / history.sketch.rows >= _OF_HISTORY or shared / left.rows > 0.5
        ):
            timed = len(history.timeline.recent()[0]) or len(history.timeline.buckets.counts)
            cure = "" if timed else " (a model made with --time can tell them apart)"
            raise CptoolError(
                f"{cause} are among those {whose}, and it cannot be told which; give only the new "
                f"rows{cure}, or pass --again to learn all of them as further readings"
            )
        logger.warning(f"{cause} equal some {whose}, and count twice.")

    def record(self, history: History) -> None:
        for _, _, tags, time in self._left():
            history.record(tags, time)

    def __iter__(self) -> Iterator[Rows]:
        """The rows that are left."""
        for number, rows, tags, _ in self._left():
            block = self._blocks[number]
            left = block if len(rows) == len(block) else block[rows]
            yield replace(left, tags=tags, skipped=block.skipped, paused=False)
        if self.paused:
            yield replace(
                self._blocks[-1][:0], tags=self._tags_and_times[-1][0][:, :0], paused=True
            )


def _use_up(keys: Array, counts: Array, found: Array) -> Array:
    """Which of `found` are among `keys`, each of which serves as often as `counts` still allows."""
    at = np.searchsorted(keys, found).clip(max=len(keys) - 1)
    rows = np.flatnonzero((keys[at] == found) & (counts[at] > 0))
    rows = rows[np.argsort(at[rows], kind="stable")]
    turn = np.arange(len(rows)) - np.searchsorted(at[rows], at[rows])
    used = np.zeros(len(found), bool)
    used[rows] = turn < counts[at[rows]]
    np.subtract.at(counts, at[used], 1)
    return used


def drop_windows(sieves: Sequence[Sieve], history: History) -> None:
    """Drop the part of windows in time that the history has, if checksums show which."""
    timeline = history.timeline
    recent = [sieve.drop_recent(timeline) for sieve in sieves]
    # Files that divide a window between them, such as by station, add up only together.
    groups = [range(len(sieves)), *([n] for n in range(len(sieves)) if len(sieves) > 1)]
    for group in groups if len(timeline.buckets.counts) else ():
        window, spans = Buckets.none(timeline.buckets.width), []
        for number in group:
            ends = []
            for time, keys in sieves[number].past(timeline):
                window = window.plus(time, keys)
                ends += [time.min(), time.max()]
            spans += [(min(ends), np.inf if recent[number] else max(ends))] if ends else []
        if spans and timeline.buckets.holds(window, spans):
            for number in group:
                sieves[number].drop_past(timeline)
