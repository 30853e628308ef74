"""Factors of which cells occur, as a fit or a stream leaves them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from cptool.entries import Array
from cptool.kernels.indices import shape_of
from cptool.kernels.plus.batches import shuffled_batches
from cptool.kernels.presence.online import Online, online_kernel
from cptool.kernels.presence.tuning import SURVEYED
from cptool.kernels.seeding import uniform_starts
from cptool.methods.contract import State
from cptool.methods.presence import tuning
from cptool.methods.presence.alternating import Side, Weights, factors_of
from cptool.methods.presence.search import cost_of, search
from cptool.methods.shared.node_table import NodeTable

_NO_TIME = np.empty(0)
_FOLDING_STEPS = 16


def is_sparse(entries: int, shape: Sequence[int]) -> bool:
    """Otherwise so many cells occur that it says next to nothing which do."""
    return 2 * entries < math.prod(shape)


class Presence:
    """A cell's chance is a sum of products of its nodes. A stream learns `width` factors."""

    def __init__(self, order: int, seed: int, width: int) -> None:
        self.order, self.seed, self.width = order, seed, width
        self.tables = [NodeTable(width) for _ in range(order)]
        self._arrays: State = {
            "gains": np.tile(np.eye(width, dtype=np.float32), (order, 1, 1)),
            "grams": np.zeros((order, width, width), np.float32),
            "steps": np.ones(order),
            "last": np.zeros((2, width), np.float32),
            "agreement": np.zeros(2),
            "schedule": np.array([0, tuning.FIRST_REVIEW]),
        }
        self._weights = np.zeros(2)

    @classmethod
    def blank(cls, order: int, seed: int, alone: bool) -> Self:
        """`alone`, with no model of values beside it, a stream has time for more factors."""
        return cls(order, seed, tuning.WIDTH_ALONE if alone else tuning.WIDTH_BESIDE_VALUES)

    @property
    def fitted(self) -> bool:
        return bool(self._weights.any())

    @property
    def personal(self) -> bool:
        """Whether the factors know more than the nodes' counts do."""
        total, squares = self._arrays["agreement"]
        return self.fitted or bool(total > tuning.AGREEING * math.sqrt(squares))

    def fit(self, parts: Iterable[Array], entries: int, shape: Sequence[int], events: bool) -> None:
        """By least squares; or in one pass, if the entries are too many to hold and sort.

        Beside values, factors are kept only if they clearly beat popularity.
        """
        from threadpoolctl import threadpool_limits

        if cost_of(entries, self.order) > tuning.MOST_ENTRIES:
            for part in parts:
                self.learn(part, len(part))
            return
        index = np.concatenate([*parts])
        with threadpool_limits(1):  # so that the bytes do not depend on the number of cores
            found = search(index, shape, self.seed)
            if found.personal or events:
                self._adopt(*factors_of(index, shape, self.seed, tuning.WIDEST, found.setting))
                self._survey(index)

    def _adopt(self, tables: Sequence[Array], weights: Weights) -> None:
        self.tables = [NodeTable(max(tables[0].shape[1], self.width)) for _ in tables]
        for own, table in zip(self.tables, tables, strict=True):
            own.grow(len(table))
            own.rows[1:, : table.shape[1]] = table
        self._weights[:] = weights

    def _survey(self, index: Array) -> None:
        """Get ready for a stream, whose entries should move a node as far as the fit's did."""
        lengths = [np.linalg.norm(it.rows[:, : self.width], axis=1).sum() for it in self.tables]
        self._arrays["steps"][:] = np.maximum(lengths, 1e-6) / len(index) / tuning.CAUTION
        self._arrays["schedule"][:] = len(index) - SURVEYED, len(index)
        self._visit(
            index, np.random.default_rng(self.seed).integers(0, len(index), SURVEYED), False
        )

    def learn(self, index: Array, batch_size: int) -> None:
        """Calls with whole batches add up to one long call."""
        seen = self._arrays["schedule"][0]
        self._start(shape_of(index))
        self._visit(index, shuffled_batches(len(index), batch_size, self.seed, seen, _NO_TIME))

    def _start(self, shape: Sequence[int]) -> None:
        """The first factor is popularity. Modes past the second start as no more than a weight."""
        for mode, (table, size) in enumerate(zip(self.tables, shape, strict=True)):
            if size > len(table):
                new = table.grow(size)
                draws = 2 * uniform_starts(self.seed, mode, new, self.width) - 1
                start = 1 + draws / 8
                if mode < 2:
                    start[:, 1:] = draws[:, 1:] * math.sqrt(3 / self.width)
                table.rows[new.start + 1 :, : self.width] = start * self._arrays["steps"][mode]

    def _visit(self, index: Array, visits: Array, moving: Array | bool = True) -> None:
        rows, moving = tuple(it.rows for it in self.tables), np.full(self.order, moving, np.float32)
        state = Online(rows, **self._arrays, moving=moving)
        online_kernel(self.order, self.width)(state, index, np.asarray(visits, np.int32))

    def fold_in(self, index: Array, mode: int) -> None:
        """Add these cells to the nodes of one mode, and leave all others as they are."""
        if not self.fitted:
            self._start(shape_of(index))
            self._visit(index, np.arange(len(index)), np.arange(self.order) == mode)
            return
        for table, size in zip(self.tables, shape_of(index), strict=True):
            table.grow(size)
        tables = [table.rows[1:] for table in self.tables]
        nodes, index = np.unique(index[:, mode]), index.copy()
        index[:, mode] = np.searchsorted(nodes, index[:, mode])
        shape = [len(nodes if k == mode else table) for k, table in enumerate(tables)]
        blank, weights = np.zeros_like(tables[mode][nodes]), Weights(*self._weights)
        solved, _, basis = Side(index, shape, mode).solve(blank, tables, weights, _FOLDING_STEPS)
        tables[mode][nodes] += solved @ basis.T

    def forget(self, mode: int, index: Array) -> None:
        self.tables[mode].forget(index)
        self._arrays["last"][:] = 0  # it may be one of their directions

    def state(self) -> State:
        rows = {f"nodes{mode}": table.rows for mode, table in enumerate(self.tables)}
        return rows | self._arrays | {"weights": self._weights}

    @classmethod
    def restored(cls, state: Mapping[str, Array], seed: int) -> Self:
        order, width, _ = state["gains"].shape
        presence = cls(order, seed, width)
        for name, array in presence._arrays.items():
            array[:] = state[name]
        presence.tables = [NodeTable(max(state["nodes0"].shape[-1], width)) for _ in range(order)]
        for mode, table in enumerate(presence.tables):
            table.restore(state[f"nodes{mode}"])
        presence._weights[:] = state["weights"]
        return presence
