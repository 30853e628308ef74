"""Cutting a stream of rows into chunks that do not depend on how it was read."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cptool.data.rows import Rows
from cptool.data.splits import held_out
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.model.model import Model
from cptool.model.training.bookmarks import MOST_BOOKMARKS, Bookmark, peek, skip_learned
from cptool.model.values.remarks import remarks_on_values

logger = logging.getLogger("cptool")


class Chunk(NamedTuple):
    """Consecutive rows, and which of them are held out, if any may be."""

    rows: Rows
    held: Array | None

    @property
    def training(self) -> Rows:
        return self.rows if self.held is None else self.rows[~self.held]


class Batcher:
    """A stream on its way into a model. `place` marks how much of it has been `taken`.

    `most` is the size of a chunk, to the next whole batch. It may be changed at any time.
    """

    def __init__(self, stream: Iterator[Rows], holdout: float | None, seed: int) -> None:
        self.holdout, self.seed = holdout, seed
        self.place = Bookmark()
        self.skipped = 0
        self.most = 1
        self._stream = stream
        self._cut_rows = 0
        self._only_value: float | None = None
        self._held(0)  # refuses a wrong share before anything is read

    def sample(self, count: int) -> Rows:
        """The training rows among the first `count`, which stay in the stream."""
        head, self._stream = peek(self._stream, count)
        rows = head and Chunk(head, self._held(len(head))).training
        if not rows:
            raise CptoolError("there are no entries to learn from")
        return rows

    def skip_learned(self, model: Model) -> None:
        self.place, self._stream = skip_learned(self._stream, model.bookmarks)
        self._cut_rows = self.place.rows

    def chunks(self, batch_size: int) -> Iterator[Chunk]:
        """Whole batches of training rows, short only at a pause and at the end."""
        waiting: list[Rows] = []
        for rows in self._stream:
            self.skipped += rows.skipped
            waiting += [rows] if len(rows) else []
            if waiting and (rows.paused or sum(map(len, waiting)) >= batch_size):
                joined, start = Rows.join(waiting), self._cut_rows
                yield from self._cut(joined, batch_size, rows.paused)
                rest = joined[self._cut_rows - start :]
                waiting = [rest] if len(rest) else []
        if waiting:
            yield from self._cut(Rows.join(waiting), batch_size, True)

    def _cut(self, rows: Rows, batch_size: int, close: bool) -> Iterator[Chunk]:
        held = self._held(len(rows))
        ends = range(1, len(rows) + 1) if held is None else np.flatnonzero(~held) + 1
        whole = len(ends) - len(ends) % batch_size
        start = counted = 0
        while counted < whole or (close and start < len(rows)):
            counted += -(-self.most // batch_size) * batch_size
            stop = (
                len(rows) if close and counted >= len(ends) else int(ends[min(counted, whole) - 1])
            )
            self._cut_rows += stop - start
            yield Chunk(rows[start:stop], None if held is None else held[start:stop])
            start = stop

    def _held(self, count: int) -> Array | None:
        if self.holdout is None:
            return None
        return held_out(self._cut_rows, count, self.holdout, self.seed)

    def taken(self, chunk: Chunk) -> None:
        value = chunk.rows.value
        if not self.place.rows:
            self._only_value = float(value[0])
        if self._only_value is not None and (value != self._only_value).any():
            self._only_value = None
        self.place.advance(chunk.rows)

    def leave_bookmark(self, model: Model) -> None:
        if self.place.rows:
            others = [mark for mark in model.bookmarks if mark.opening != self.place.opening]
            model.bookmarks = [*others, Bookmark(**vars(self.place))][-MOST_BOOKMARKS:]

    def remark_on_values(self, model: Model) -> None:
        for remark in remarks_on_values(model):
            logger.info(remark)
        if self._only_value is not None and 1 < model.entries <= self.place.rows:
            logger.info(
                f"All values are equal ({self._only_value:g}), so there is no pattern to learn. "
                "Absent cells count as unknown, not as 0; add rows for those that are 0."
            )
