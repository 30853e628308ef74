"""CP by least squares over all cells: a present one is a 1, and every one is also a weak 0.

The zeros' sum is a product of the modes' Gram matrices, so a sweep visits only the present cells.
"""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from cptool.entries import Array
from cptool.kernels.presence.least_squares import LANES, WORK_ROWS, Penalty, Present, solve_kernel
from cptool.methods.presence import tuning
from cptool.methods.shared.grouping import distinct_rows


class Setting(NamedTuple):
    """In units that carry over between data sets; see `tuning`."""

    absent: float = tuning.ABSENT
    ridge: float = tuning.RIDGE


class Weights(NamedTuple):
    """That of each cell as a zero; and a node's ridge, for each unit of all its cells' weight."""

    absent: float
    ridge: float


class Side:
    """The distinct present cells, by their node of one mode. Repeats count by their logarithm."""

    def __init__(self, index: Array, shape: Sequence[int], mode: int) -> None:
        from scipy.sparse import csr_array  # late, to keep start-up short

        self.mode, self.others = mode, [k for k in range(len(shape)) if k != mode]
        self.combinations: Array | None = None
        partners, count = index[:, self.others[0]], shape[self.others[0]]
        if len(self.others) > 1:
            self.combinations, partners = distinct_rows(index[:, self.others])
            count = len(self.combinations)
        ones = np.ones(len(index), np.float32)
        self.matrix = csr_array((ones, (index[:, mode], partners)), (shape[mode], count))
        self.matrix.data = 1 + np.log(self.matrix.data)
        starts, partners = self.matrix.indptr.astype(np.int64), self.matrix.indices
        self.cells = Present(starts, partners.astype(np.int32, copy=False), self.matrix.data)
        self.present = self.matrix.sum(axis=1)
        self.shares = self.matrix.sum(axis=0) / self.present.sum()

    def partners(self, tables: Sequence[Array]) -> Array:
        """The product of the other modes' nodes, for each of their combinations that occurs."""
        if self.combinations is None:
            return tables[self.others[0]]
        return products([tables[mode] for mode in self.others], self.combinations)

    def solve(
        self, nodes: Array, tables: Sequence[Array], weights: Weights, steps: int
    ) -> tuple[Array, Array, Array]:
        """Better nodes, and their partners, both in the basis that is returned last."""
        others = [tables[mode] for mode in self.others]
        spectrum, basis = np.linalg.eigh(math.prod(table.T @ table for table in others))
        nodes, z = nodes @ basis, self.partners(tables) @ basis
        spectrum = (weights.absent * spectrum).clip(0).astype(np.float32)
        squares = np.einsum("i,ij,ij->j", self.shares, z, z)
        penalty = Penalty(self.ridges(others, weights), self.present, spectrum, squares)
        work = np.empty((WORK_ROWS, z.shape[1]), np.float32)
        solve_kernel()(nodes, z, self.cells, penalty, steps, work)
        return nodes, z, basis

    def ridges(self, others: Iterable[Array], weights: Weights) -> Array:
        absent = weights.absent * math.prod(map(len, others))
        return (weights.ridge * (self.present + absent)).astype(np.float32)


def products(tables: Sequence[Array], index: Array) -> Array:
    rows = (table.take(column, axis=0) for table, column in zip(tables, index.T, strict=True))
    return reduce(lambda product, more: np.multiply(product, more, out=product), rows)


def largest_two(shape: Sequence[int]) -> list[int]:
    """The modes that are taken for people and for what they choose. The rest are contexts."""
    return sorted(np.argsort(np.negative(shape), kind="stable")[:2].tolist())


def affordable_width(entries: int, shape: Sequence[int], most: int) -> int:
    rows = sum(shape) if len(shape) == 2 else max(entries, sum(shape))
    useful = math.prod(shape) // max(shape) + LANES - 1
    return max(min(most, useful, tuning.MOST_NUMBERS // rows) // LANES, 1) * LANES


class Alternating:
    def __init__(self, index: Array, shape: Sequence[int], seed: int) -> None:
        self.shape, self.main = tuple(shape), largest_two(shape)
        self.sides = [Side(index, shape, mode) for mode in range(len(shape))]
        self._rng = np.random.default_rng(seed)

    def weights(self, setting: Setting) -> Weights:
        present = float(self.sides[0].present.sum())
        first, second = (math.sqrt(present / self.shape[mode]) for mode in self.main)
        ridge = setting.ridge * (first + second) / (first * second * (1 + setting.absent))
        return Weights(setting.absent * present / math.prod(self.shape), ridge)

    def start(self, width: int) -> list[Array]:
        """Contexts start near 1, since a product of three small factors has no slope."""
        tables = [self._rng.standard_normal((size, width), np.float32) for size in self.shape]
        for mode, table in enumerate(tables):
            table *= 0.1 / math.sqrt(width) if mode in self.main else 0.3
            table += mode not in self.main
        return tables

    def stirred(self, tables: Sequence[Array]) -> list[Array]:
        """Copies in which components that have died may grow again."""
        pairs = enumerate(zip(tables, self.start(tables[0].shape[1]), strict=True))
        return [table + fresh * (mode in self.main) for mode, (table, fresh) in pairs]

    def sweep(self, tables: list[Array], setting: Setting, sweeps: int) -> list[Array]:
        weights = self.weights(setting)
        for _ in range(sweeps):
            for mode in sorted(range(len(tables)), key=lambda mode: mode not in self.main):
                self._update(tables, mode, weights)
            self._balance(tables, weights)
        return tables

    def _update(self, tables: list[Array], mode: int, weights: Weights) -> None:
        side = self.sides[mode]
        if mode not in self.main:  # its scale is fixed below, so it needs next to no ridge
            weights = weights._replace(ridge=weights.ridge * 1e-4)
        nodes, partners, basis = side.solve(tables[mode], tables, weights, tuning.STEPS)
        if len(tables) == 2:  # a matrix is the same in any basis
            tables[mode], tables[1 - mode] = nodes, partners
            return
        tables[mode] = nodes = nodes @ basis.T
        if mode not in self.main:
            total = side.present.sum()
            nodes += nodes.sum(axis=0) * (tuning.CONTEXT_ENTRIES / total)
            size = np.sqrt(side.present @ np.square(nodes) / total).clip(1e-9)
            nodes /= size
            tables[self.main[0]] *= size

    def _balance(self, tables: list[Array], weights: Weights) -> None:
        """Share each component's scale so that its ridge is least, which sweeps are slow to do."""
        first, second = (
            np.einsum("i,ij,ij->j", self._ridges(mode, tables, weights), tables[mode], tables[mode])
            for mode in self.main
        )
        ratio = ((second + 1e-12) / (first + 1e-12)) ** 0.25
        tables[self.main[0]] *= ratio
        tables[self.main[1]] /= ratio

    def _ridges(self, mode: int, tables: Sequence[Array], weights: Weights) -> Array:
        return self.sides[mode].ridges((tables[k] for k in self.sides[mode].others), weights)


def strongest_first(tables: Sequence[Array], least: int = LANES) -> list[Array]:
    """Without the components that have died, as far as whole vectors of lanes allow."""
    weight = math.prod(np.linalg.norm(table, axis=0) for table in tables)
    live = np.count_nonzero(weight > tuning.DEAD * np.max(weight))
    order = np.argsort(np.negative(weight), kind="stable")[: max(live + -live % LANES, least)]
    return [table.take(order, axis=1) for table in tables]


def factors_of(
    index: Array, shape: Sequence[int], seed: int, width: int, setting: Setting | None = None
) -> tuple[list[Array], Weights]:
    """Each mode's factors, strongest first: at most `width`, and fewer if nodes are very many."""
    problem, setting = Alternating(index, shape, seed), setting or Setting()
    start = problem.start(affordable_width(len(index), shape, width))
    return strongest_first(problem.sweep(start, setting, tuning.SWEEPS)), problem.weights(setting)
