"""The best few scores of each row."""

from functools import cache
from typing import Annotated, NamedTuple, Self

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import TABLE, Kernel, build, helper, type_of
from cptool.kernels.simd.pointers import row
from cptool.kernels.simd.vector import every, load, zeros32

_MOST_BY_INSERTION = 64
_FIRST_TILE, _SCORES_IN_CACHE = 512, 2**18
_LANES = 32
_ROUNDING = 1.0001  # a float32 product may pass the product of the lengths by a little

Whole = Annotated[Array, types.int64[::1]]


def top_columns(scores: Array, count: int) -> Array:
    """The columns of each row's highest scores, best first. Of equals, the first column wins."""
    if count > _MOST_BY_INSERTION:
        return np.argsort(-scores, axis=1, kind="stable")[:, :count]
    columns = np.empty((len(scores), min(count, scores.shape[1])), np.int64)
    _top_kernel()(scores, np.empty(columns.shape[1]), columns)
    return columns


@cache
def _top_kernel() -> Kernel:
    def keep_top(scores: Array, best: Array, columns: Array) -> None:
        # Once the list is full, nearly every score fails its one comparison with the last place.
        last = len(best) - 1
        for i in range(len(scores)):
            bar = -np.inf
            for j in range(scores.shape[1]):
                score = scores[i, j]
                if score > bar or j <= last:
                    place = min(j, last)
                    while place > 0 and best[place - 1] < score:
                        best[place], columns[i, place] = best[place - 1], columns[i, place - 1]
                        place -= 1
                    best[place], columns[i, place] = score, j
                    bar = best[last]

    return build(keep_top, types.float64[:, ::1], types.float64[::1], types.int64[:, ::1])


class Struck(NamedTuple):
    """Query q leaves out item i if `firsts[q] + i` is in `pairs[starts[q]:stops[q]]`."""

    pairs: Whole
    firsts: Whole
    starts: Whole
    stops: Whole

    @classmethod
    def of(cls, pairs: Array, firsts: Array, size: int) -> Self:
        """`pairs` are sorted, and items lie below `size`."""
        return cls(pairs, firsts, pairs.searchsorted(firsts), pairs.searchsorted(firsts + size))

    @classmethod
    def nothing(cls, queries: int) -> Self:
        return cls(*[np.zeros(queries, np.int64)] * 4)

    def strike_out(self, scores: Array) -> None:
        for query in np.flatnonzero(self.starts < self.stops):
            pairs = self.pairs[self.starts[query] : self.stops[query]]
            scores[query, pairs - self.firsts[query]] = -np.inf


def liking(odds: Array) -> Array:
    """The root of the chance with these log odds. The whole chance would favour rare items."""
    return 1 / np.sqrt(1 + np.exp(np.minimum(-odds, 60)))


_liking = helper(liking)


class _Lists(NamedTuple):
    """Each row of `scores` is a heap with its least on top, and `chosen` has its items."""

    scores: Annotated[Array, TABLE]
    chosen: Annotated[Array, types.int64[:, ::1]]
    tastes: Annotated[Array, TABLE]


class Shelf:
    """Items by falling length, so that a search can stop where no product could enter its list.

    With `appeals`, a product above zero is multiplied by the `liking` of appeal times taste.
    """

    def __init__(self, vectors: Array, appeals: Array | None = None) -> None:
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        order = np.argsort(-lengths, kind="stable")
        appeals = vectors[:, :0] if appeals is None else appeals
        self._vectors, self._appeals = (_singles(it[order]) for it in (vectors, appeals))
        self._items, self._lengths = order, lengths[order] * _ROUNDING

    def best(
        self, queries: Array, count: int, struck: Struck, tastes: Array | None = None
    ) -> tuple[Array, Array]:
        """Each query's best items, in order, and their scores. Places left over have item -1."""
        queries, shape = _singles(queries), (len(queries), min(count, len(self._items)))
        tastes = _singles(queries[:, :0] if tastes is None else tastes)
        lists = _Lists(np.full(shape, -np.inf, np.float32), np.full(shape, -1), tastes)
        lengths, active = np.sqrt(np.einsum("ij,ij->i", queries, queries)), np.arange(shape[0])
        start = 0
        while len(active) and start < len(self._items):
            tile = slice(
                start, start + max(_FIRST_TILE, min(start, _SCORES_IN_CACHE // len(active)))
            )
            scores = queries[active] @ self._vectors[tile].T
            _tile_kernel()(scores, active, self._items[tile], self._appeals[tile], struck, lists)
            if (start := tile.stop) < len(self._items):
                active = active[lengths[active] * self._lengths[start] >= lists.scores[active, 0]]
        order = np.arange(shape[0])[:, None], np.lexsort((lists.chosen, -lists.scores))
        return lists.chosen[order], lists.scores[order]


def _singles(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float32)


@helper
def _is_struck(struck: Struck, query: int, item: int) -> bool:
    low, high, pair = struck.starts[query], struck.stops[query], struck.firsts[query] + item
    while low < high:
        middle = (low + high) // 2
        if struck.pairs[middle] < pair:
            low = middle + 1
        else:
            high = middle
    return bool(low < struck.stops[query] and struck.pairs[low] == pair)


@helper
def _replace_least(lists: _Lists, query: int, score: float, item: int) -> None:
    scores, chosen, size = row(lists.scores, query), row(lists.chosen, query), lists.scores.shape[1]
    place = 0
    while 2 * place + 1 < size:
        left = 2 * place + 1
        child = left + 1 if left + 1 < size and scores[left + 1] < scores[left] else left
        if scores[child] >= score:
            break
        scores[place], chosen[place], place = scores[child], chosen[child], child
    scores[place], chosen[place] = score, item


@cache
def _tile_kernel() -> Kernel:
    def enter_tile(
        scores: Array, queries: Array, items: Array, appeals: Array, struck: Struck, lists: _Lists
    ) -> None:
        like, size = zeros32(_LANES), len(items)
        for i in range(len(queries)):
            query, line = queries[i], row(scores, i)
            for block in range(0, size, _LANES):
                bar = lists.scores[query, 0]
                if block + _LANES <= size and every(load(line + block, like) < bar):
                    continue
                for j in range(block, min(block + _LANES, size)):
                    score = line[j]
                    if score > bar and score > 0 and appeals.shape[1]:
                        odds = np.float32(0)
                        for r in range(appeals.shape[1]):
                            odds += lists.tastes[query, r] * appeals[j, r]
                        score *= np.float32(_liking(odds))
                    if score > bar and not _is_struck(struck, query, items[j]):
                        _replace_least(lists, query, score, items[j])
                        bar = lists.scores[query, 0]

    whole = types.int64[::1]
    return build(enter_tile, TABLE, whole, whole, TABLE, type_of(Struck), type_of(_Lists))
