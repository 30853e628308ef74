"""Noticing that most ids of a column match nothing, as when two files spell them differently."""

import logging
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from cptool.entries import Array
from cptool.model.encoder import Encoder

logger = logging.getLogger("cptool")

_SAMPLE = 4096  # rows of a block
_WORTH_A_WARNING = 10
"""Fewer rows may well be those of one newcomer."""


class Matches:
    """Counts the ids of each index column that the model, as it is now, does not have."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._limits, modes = encoder.shape, len(encoder.schema.index)
        self._rows, self._new = [0] * modes, [0.0] * modes
        self._examples: dict[int, str] = {}

    def count(self, ids: Sequence[pa.Array], index: Array) -> None:
        """`index` has the nodes of the `ids`, a column for each mode."""
        for mode in range(len(self._rows)):
            self.count_mode(mode, ids[mode], index[:, mode])

    def count_mode(self, mode: int, ids: pa.Array, nodes: Array) -> None:
        stride = len(nodes) // _SAMPLE | 1
        new = nodes[::stride].view(np.uint32) >= self._limits[mode]  # UNSEEN is the largest
        self._rows[mode] += len(nodes)
        if self._limits[mode] and (count := np.count_nonzero(new)):
            self._new[mode] += len(nodes) * count / len(new)
            self._examples.setdefault(mode, str(ids[int(new.argmax()) * stride].as_py()))

    def failing(self) -> list[int]:
        return [mode for mode in sorted(self._examples) if 2 * self._new[mode] > self._rows[mode]]

    def remark(self, rows: str, but: Collection[int] = ()) -> None:
        """`rows` says what was counted, such as "queries"."""
        for mode in (mode for mode in self.failing() if mode not in but):
            own = self._encoder.vocabularies[mode].label(0)
            logger.log(
                logging.WARNING if self._rows[mode] >= _WORTH_A_WARNING else logging.INFO,
                f"Most ids of {self._encoder.modes[mode]} match nothing that the model has seen "
                f"({self._new[mode] / self._rows[mode]:.0%} of {self._rows[mode]:,} {rows}). "
                f"One is {self._examples[mode][:60]!r}, and the model's are like {own[:60]!r}.",
            )
