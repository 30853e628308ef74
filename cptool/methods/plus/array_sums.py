"""Adding up a sweep's statistics by matrix products, for entries that nearly fill their tensor.

Each mode's bias counts as one more component, which is 1 in the other modes. Over all cells, the
sums then need only each mode's Gram matrix and the array's product with the other modes' means.
What that adds for the missing cells is found entry by entry, and taken off again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.plus.sweep import Totals
from cptool.methods.plus import tuning
from cptool.methods.plus.sums import LocalSums, Request, ThreadPool
from cptool.methods.shared.grouping import node_counts


@dataclass
class FilledArray:
    """`values` is 0 in the `missing` cells. By mode, each node has `counts` and `squares`."""

    values: Array
    missing: Entries
    counts: Sequence[Array]
    squares: list[Array]

    @classmethod
    def of(cls, parts: Sequence[Entries], counts: Sequence[Array]) -> Self | None:
        """None if too many cells are missing, or if any has two entries."""
        shape, entries = tuple(map(len, counts)), int(counts[0].sum())
        cells = math.prod(shape)
        fewest = max(tuning.FEWEST_ARRAY_CELLS, tuning.CELLS_PER_ARRAY_NODE * sum(shape))
        if not (
            fewest <= cells <= tuning.MOST_ARRAY_CELLS
            and 0 <= cells - entries <= min(tuning.MOST_MISSING * cells, tuning.MOST_MISSING_CELLS)
            and all(it.min() * len(it) >= tuning.LEAST_FILLED * cells for it in counts)
        ):
            return None
        flat = np.full(cells, np.nan, np.float32)
        for part in parts:
            flat[np.ravel_multi_index(tuple(part.index.T), shape)] = part.value
        if len(gaps := np.flatnonzero(np.isnan(flat))) > cells - entries:
            return None
        flat[gaps], index = 0, np.column_stack(np.unravel_index(gaps, shape))
        values, axes = flat.reshape(shape), list(range(len(shape)))
        terms: list[Any] = [values, axes] * 2
        squares = [np.einsum(*terms, [mode], dtype=float) for mode in axes]
        return cls(values, Entries(index=index, value=np.zeros(len(gaps))), counts, squares)


class ArraySums:
    """Under Gaussian noise only, and not for draws."""

    def __init__(self, array: FilledArray, pool: ThreadPool) -> None:
        self._array, self._missing, shape = array, None, array.values.shape
        if len(gaps := array.missing):
            self._missing = LocalSums([gaps], node_counts(gaps.index, shape), pool)
        # The array is read as a matrix, as nearly square as its modes allow.
        sides = {cut: math.prod(shape[:cut]) for cut in range(1, len(shape))}
        self._cut = min(sides, key=lambda cut: sides[cut] + array.values.size // sides[cut])
        self._matrix = array.values.reshape(sides[self._cut], -1)
        self._last: tuple[Array, Array] = np.empty(0), np.empty(0)

    def add_up(self, request: Request) -> Totals:
        mode, size, shape = request.mode, request.size, self._array.values.shape
        nodes = [_moments(request, k) for k in range(len(shape))]
        weight, (mean, second) = 1 / request.noises[1:], nodes[mode]
        others = {
            k: (means, weight if k == request.noise_mode else np.ones(len(means)), seconds)
            for k, (means, seconds) in enumerate(nodes)
            if k != mode
        }
        gram = np.prod([np.tensordot(w, seconds, 1) for _, w, seconds in others.values()], axis=0)
        target = self._product(mode, {k: it * w[:, None] for k, (it, w, _) in others.items()})

        statistics, own = request.empty_statistics(), _lanes(size, mode)
        blocks = statistics.reshape(len(statistics), size + 1, -1)[:, :, :size]
        blocks[:, 0], blocks[:, 1:] = (target - mean @ gram)[:, own], gram[np.ix_(own, own)]
        misfits = np.zeros((2 * request.wants_misfits, len(request.noises)))
        if mode == request.noise_mode:
            statistics *= weight.astype(np.float32)[:, None]
        if request.wants_misfits:
            fitted = np.tensordot(second, gram) - 2 * np.sum(mean * target, axis=1)
            misfits[0, 1:] = self._array.values.size // shape[mode]
            misfits[1, 1:] = self._array.squares[mode] + fitted
        if self._missing:
            extra = self._missing.add_up(request)
            statistics -= extra.statistics
            misfits -= extra.misfits
        return Totals(statistics, misfits.clip(0))

    def _product(self, mode: int, others: dict[int, Array]) -> Array:
        """For each node and component, the sum of its values times the other modes' factors."""
        shape, late = self._array.values.shape, mode >= self._cut
        near = range(self._cut, len(shape)) if late else range(self._cut)
        far = reduce(
            _khatri_rao, (it.astype(np.float32) for k, it in others.items() if k not in near)
        )
        if not np.array_equal(far, self._last[0]):  # the modes of one side share this product
            self._last = far, far.T @ (self._matrix if late else self._matrix.T)
        component = len(shape)
        terms: list[Any] = [
            self._last[1].reshape(-1, *(shape[k] for k in near)),
            [component, *near],
        ]
        for k in others.keys() & near:
            terms += [others[k], [k, component]]
        product: Array = np.einsum(*terms, [mode, component], dtype=float)
        return product


def _khatri_rao(first: Array, second: Array) -> Array:
    return (first[:, None] * second).reshape(-1, first.shape[1])


def _lanes(size: int, mode: int) -> Array:
    """The components that a node's factors and bias are in."""
    return np.append(np.arange(size - 1), size - 1 + mode)


def _moments(request: Request, mode: int) -> tuple[Array, Array]:
    """Each node's mean and second moment, with the other modes' bias components at 1."""
    rows, size, own = request.modes[mode], request.size, _lanes(request.size, mode)
    blocks = rows.reshape(len(rows), size + 1, -1)[:, :, :size]
    blocks = np.where(blocks[1:, 1:2, :1] != 0, blocks[1:], blocks[0])  # unless not yet started
    mean = np.ones((len(blocks), size - 1 + len(request.modes)))
    mean[:, own] = blocks[:, 0]
    second = mean[:, :, None] * mean[:, None]
    second[:, own[:, None], own] += blocks[:, 1:]
    return mean, second
