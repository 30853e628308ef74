"""What the paper's methods and the baselines share: a table of nodes for each mode."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import DTypeLike

from cptool.entries import Array, Entries
from cptool.errors import Breakdown
from cptool.kernels.seeding import uniform_starts
from cptool.kernels.simd.vector import padded
from cptool.methods.contract import Method, State, require_finite
from cptool.methods.posterior import Gaussians
from cptool.methods.settings import Settings
from cptool.methods.shared.node_table import NodeTable

START_MEAN, START_VARIANCE = 1 / 2, 1 / 12
"""The moments of a Uniform(0, 1) start."""

_SETTLING = 2000
_DWARFS = 100


class TableMethod(Method):
    """A node's row starts with its factors, padded to `width`. `shared` holds all other state."""

    dtype: DTypeLike = np.float64

    def __init__(self, order: int, settings: Settings, variable_mode: int | None = None) -> None:
        super().__init__(order, settings, variable_mode)
        self.rank = settings.rank if "rank" in self.uses else 1
        self.width = padded(self.rank)
        self._reset()

    def _reset(self) -> None:
        """Forget all that was learned."""
        self._new_row = self._row(np.zeros(self.rank), 1)
        self.tables = [NodeTable(len(self._new_row), self.dtype) for _ in range(self.order)]
        for table in self.tables:
            table.rows[0] = self._row(np.full(self.rank, START_MEAN), 1 + START_VARIANCE)
        self.shared = self._initial_shared()

    def _initial_shared(self) -> State:
        return {}

    def _row(self, mean: Array, variance: float) -> Array:
        """The row of a node whose coordinates are independent."""
        return self._pad(mean)

    def _pad(self, numbers: Array) -> Array:
        wide = np.zeros((*numbers.shape[:-1], self.width))
        wide[..., : self.rank] = numbers
        return wide

    @property
    def rows(self) -> tuple[Array, ...]:
        return tuple(table.rows for table in self.tables)

    def _grow(self, shape: Sequence[int]) -> None:
        for mode, size in enumerate(shape):
            if size >= len(self.tables[mode].rows):
                self._grow_mode(mode, size)

    def _grow_mode(self, mode: int, size: int) -> None:
        if new := self.tables[mode].grow(size):
            rows = self.tables[mode].rows[new.start + 1 :]
            rows[:] = self._new_row
            rows[:, : self.rank] = uniform_starts(self.settings.seed, mode, new, self.rank)

    def _put(self, mode: int, index: Array, rows: Array) -> None:
        self._grow_mode(mode, int(index.max(initial=-1)) + 1)
        self.tables[mode].rows[index + 1] = rows

    def _require_tracking(self, learned: Entries, means: Array) -> None:
        """Refuse a filter that, well past its start, predicts numbers that dwarf all the values."""
        require_finite(means)
        if len(learned) >= _SETTLING:
            wildest = np.abs(self.predict(learned[-_SETTLING:], variance=False).mean).max()
            if wildest > _DWARFS and wildest > _DWARFS * np.abs(learned.value).max():
                raise Breakdown

    def forget(self, mode: int, index: Array) -> None:
        self.tables[mode].forget(index)

    def undo_point(self, entries: Entries) -> Callable[[], None]:
        shared = {name: array.copy() for name, array in self.shared.items()}
        undos = list(map(NodeTable.undo_point, self.tables, entries.index.T))

        def undo() -> None:
            self.shared = shared
            for undo_table in undos:
                undo_table()

        return undo

    def state(self) -> State:
        return {f"mode{mode}": rows for mode, rows in enumerate(self.rows)} | self.shared

    def restore(self, state: Mapping[str, Array]) -> None:
        for mode, table in enumerate(self.tables):
            table.restore(state[f"mode{mode}"])
        for name, array in self.shared.items():
            array[...] = np.reshape(state[name], array.shape)


def without_bias(mean: Array, covariance: Array | None = None) -> Gaussians:
    """Factors as `Posterior` gives them, with a bias that is exactly zero."""
    if covariance is not None:
        covariance = np.pad(covariance.astype(float), ((0, 0), (0, 1), (0, 1)))
    return Gaussians(np.pad(mean.astype(float), ((0, 0), (0, 1))), covariance)


def factor_covariance(nodes: Gaussians, counts: Array) -> Array:
    """The covariances without the bias. A point counts each of its entries as one unit prior."""
    if nodes.covariance is not None:
        return nodes.covariance[:, :-1, :-1]
    return np.eye(nodes.mean.shape[1] - 1) / (1 + counts[:, None, None])
