"""Merging streams that are each in time order, with one block of each in memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from cptool import strays
from cptool.data.rows import Rows
from cptool.entries import Array


class _Queue:
    """A stream's waiting rows. A late or stray row is `due` with the one before it."""

    def __init__(self, stream: Iterator[Rows]) -> None:
        self._stream = stream
        self._latest, self._recent = -np.inf, strays.STREAM_START
        self.due = np.empty(0)
        self.skipped = 0

    def fill(self) -> bool:
        while not len(self.due) and (rows := next(self._stream, None)) is not None:
            assert rows.time is not None
            self.skipped += rows.skipped
            self._rows = rows
            recent, time, _ = strays.sift(self._recent, rows.time)
            self._recent = strays.remembered(recent, time)
            if strays.ends_far_ahead(self._recent):
                time = np.where(time == self._recent[-1], self._recent[-2], time)
            self.due = np.maximum.accumulate(np.maximum(time, self._latest))
            self._latest = self.due.max(initial=self._latest)
        return bool(len(self.due))

    def take(self, until: float) -> tuple[Rows, Array]:
        count = int(np.searchsorted(self.due, until, "right"))
        taken = self._rows[:count], self.due[:count]
        self._rows, self.due = self._rows[count:], self.due[count:]
        return taken


def merged_by_time(streams: Sequence[Iterator[Rows]]) -> Iterator[Rows]:
    queues = [_Queue(stream) for stream in streams]
    counted, rows = 0, None
    while waiting := [queue for queue in queues if queue.fill()]:
        until = min(queue.due[-1] for queue in waiting)
        parts, due = zip(*(queue.take(until) for queue in waiting), strict=True)
        rows = Rows.join(parts)[np.argsort(np.concatenate(due), kind="stable")]
        rows.skipped = sum(queue.skipped for queue in queues) - counted
        counted += rows.skipped
        yield rows
    if rows is not None and (uncounted := sum(queue.skipped for queue in queues) - counted):
        rows = rows[:0]
        rows.skipped = uncounted
        yield rows
