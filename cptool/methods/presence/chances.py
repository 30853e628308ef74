"""How many entries each cell is expected to have, from factors or from counts alone."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cptool.entries import Array
from cptool.methods.presence.presence import Presence

_CELLS_AT_ONCE = 2**14


class Chances:
    """Least squares, so an unlikely cell may get a little under 0. All add up to the entries.

    Each table's last row is its average node, which stands in for one that was never seen.
    """

    def __init__(
        self,
        counts: Sequence[Array],
        presence: Presence | None = None,
        complete: Callable[[int, Array], None] = lambda mode, nodes: None,
    ) -> None:
        """`complete` may fill in the factors of a mode's nodes that have no entries."""
        self.personal, self.order = bool(presence and presence.personal), len(counts)
        if presence and self.personal:
            nodes = [
                it.take(np.arange(len(n))) for it, n in zip(presence.tables, counts, strict=True)
            ]
            for mode, table in enumerate(nodes):
                complete(mode, table)
        else:
            nodes = [_popularity(count)[:, None] for count in counts]
        means = [table.mean(axis=0, dtype=float) for table in nodes]
        self.tables = [np.vstack(pair, dtype=np.float32) for pair in zip(nodes, means, strict=True)]
        total = np.sum(math.prod(means)) * math.prod(map(len, nodes))
        self._scale = float(counts[0].sum() / total) if total > 0 else 1.0

    def given(self, mode: int, index: Array) -> Array:
        rows = self.tables[mode].take(index.clip(-1, len(self.tables[mode]) - 1), axis=0)
        if self.personal and not (placed := rows.any(axis=1)).all():
            rows[~placed] = self.tables[mode][-1]
        return rows

    def queries(self, mode: int, contexts: Mapping[int, Array]) -> Array:
        """What multiplies the nodes of `mode` in each context. Other modes are averaged over."""
        count = max(map(len, contexts.values()), default=1)
        rows = np.full((count, self.tables[0].shape[1]), self._scale, np.float32)
        for other, table in enumerate(self.tables):
            if other != mode:
                rows *= self.given(other, contexts[other]) if other in contexts else table[-1]
        return rows

    def of(self, index: Array) -> Array:
        found = np.empty(len(index))
        for start in range(0, len(index), _CELLS_AT_ONCE):
            some = index[start : start + _CELLS_AT_ONCE]
            rows = self.queries(0, dict(enumerate(some.T))) * self.given(0, some[:, 0])
            found[start : start + _CELLS_AT_ONCE] = rows.sum(axis=1)
        return found


def _popularity(counts: Array) -> Array:
    """Counts, drawn to their mean by as much of their variance as chance alone would give."""
    seen = counts[counts > 0] if counts.any() else np.ones(1)
    mean, variance = seen.mean(), seen.var()
    return 1 + (counts / mean - 1) * (1 - mean / max(variance, mean))
