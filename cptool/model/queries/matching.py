"""Noticing that most ids of a column match nothing, as when two files spell them differently."""

import logging
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from cptool.entries import Array
from cptool.model.encoder import Encoder

logger = logging.getLogger("cptool")

_WORTH_A_WARNING = 10
"""Fewer rows may well be those of one newcomer."""


class Matches:
    """Counts the ids of each index column that the model, as it is now, does not have."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._sizes = encoder.shape[: len(encoder.schema.index)]
        self._rows, self._new = [0] * len(self._sizes), [0] * len(self._sizes)
        self._examples: dict[int, str] = {}

    def count(self, ids: Sequence[pa.Array], index: Array) -> None:
        """`index` has the nodes of the `ids`, a column for each mode."""
        for mode in range(len(self._sizes)):
            self.count_mode(mode, ids[mode], index[:, mode])

    def count_mode(self, mode: int, ids: pa.Array, nodes: Array) -> None:
        if not self._sizes[mode]:
            return
        new = nodes.view(np.uint32) >= self._sizes[mode]  # UNSEEN is the largest of these
        self._rows[mode] += len(nodes)
        self._new[mode] += int(np.count_nonzero(new))
        if self._new[mode] and mode not in self._examples:
            self._examples[mode] = str(ids[int(new.argmax())].as_py())

    def failing(self) -> set[int]:
        return {mode for mode, rows in enumerate(self._rows) if 2 * self._new[mode] > rows}

    def remark(self, rows: str, but: Collection[int] = ()) -> None:
        """`rows` says what was counted, such as "queries"."""
        for mode in sorted(self.failing() - set(but)):
            own = self._encoder.vocabularies[mode].label(0)
            logger.log(
                logging.WARNING if self._rows[mode] >= _WORTH_A_WARNING else logging.INFO,
                f"Most ids of {self._encoder.modes[mode]} match nothing that the model has seen "
                f"({self._new[mode]:,} of {self._rows[mode]:,} {rows}). One is "
                f"{self._examples[mode][:60]!r}, and the model's are like {own[:60]!r}.",
            )
