"""Cutting a stream of rows into chunks that do not depend on how it was read."""

import logging
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from cptool.data.rows import Rows, peek
from cptool.entries import Array
from cptool.errors import CptoolError
from cptool.model.history.inputs import Inputs
from cptool.model.history.tags import held_out
from cptool.model.model import Model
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
    """The `stream` of rows from `inputs`, on its way into a model.

    `most` is the size of a chunk, to the next whole batch. It may be changed at any time.
    """

    def __init__(self, inputs: Inputs, stream: Iterator[Rows], holdout: float | None) -> None:
        if holdout is not None and not 0 < holdout < 1:
            raise CptoolError(f"the share to test on must be between 0 and 1, not {holdout:g}")
        self.inputs, self.holdout, self.seed = inputs, holdout, inputs.seed
        self.skipped = self._taken = 0
        self.most = 1
        self._stream = stream
        self._only_value: float | None = None

    def sample(self, count: int) -> Rows:
        """The training rows among the first `count`, which stay in the stream."""
        head, self._stream = peek(self._stream, count)
        rows = head and Chunk(head, self._held(head)).training
        if not rows:
            raise CptoolError("there are no entries to learn from")
        return rows

    def chunks(self, batch_size: int) -> Iterator[Chunk]:
        """Whole batches of training rows, short only at a pause and at the end."""
        waiting: list[Rows] = []
        for rows in self._stream:
            self.skipped += rows.skipped
            waiting += [rows] if len(rows) else []
            if waiting and (rows.paused or sum(map(len, waiting)) >= batch_size):
                rest = yield from self._cut(Rows.join(waiting), batch_size, rows.paused)
                waiting = [rest] if len(rest) else []
        if waiting:
            yield from self._cut(Rows.join(waiting), batch_size, True)

    def _cut(self, rows: Rows, batch_size: int, close: bool) -> Generator[Chunk, None, Rows]:
        """Returns the rows that are left over."""
        held = self._held(rows)
        ends = range(1, len(rows) + 1) if held is None else np.flatnonzero(~held) + 1
        whole = len(ends) - len(ends) % batch_size
        start = counted = 0
        while counted < whole or (close and start < len(rows)):
            counted += -(-self.most // batch_size) * batch_size
            stop = (
                len(rows) if close and counted >= len(ends) else int(ends[min(counted, whole) - 1])
            )
            yield Chunk(rows[start:stop], None if held is None else held[start:stop])
            start = stop
        return rows[start:]

    def _held(self, rows: Rows) -> Array | None:
        return None if self.holdout is None else held_out(rows.tagged, self.holdout, self.seed)

    def taken(self, chunk: Chunk) -> None:
        value = chunk.rows.value
        if not self._taken:
            self._only_value = float(value[0])
        if self._only_value is not None and (value != self._only_value).any():
            self._only_value = None
        self._taken += len(value)
        self.inputs.taken(*chunk)

    def remark_on_values(self, model: Model) -> None:
        for remark in remarks_on_values(model):
            logger.info(remark)
        if self._only_value is not None and not model.events and 1 < model.entries <= self._taken:
            logger.info(
                f"All values are equal ({self._only_value:g}), so there is no pattern to learn. "
                "Absent cells count as unknown, not as 0; add rows for those that are 0, "
                "or give --events."
            )
