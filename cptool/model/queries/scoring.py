"""Scoring lists of the second mode's nodes, the items, for the first mode's users."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cptool.entries import Array, Cells
from cptool.kernels.top import top_columns
from cptool.methods.contract import require_finite
from cptool.methods.shared.grouping import distinct_rows
from cptool.metrics.registry import RANKING_METRICS, Scores
from cptool.model.model import Model
from cptool.model.queries.candidates import Candidates
from cptool.model.queries.choosers import Chooser

USERS, ITEMS = 0, 1
_SCORES_AT_ONCE = 2**20
_MOST_KEPT, _MOST_USERS, _MOST_SCORES = 2**22, 10_000, 2**29

Preferences = Callable[[Cells], Array]
"""A row for each query, which ranks all the items in its place."""


def best_of(model: Model) -> Preferences:
    """As `recommend` ranks by default."""
    items, given = np.arange(model.encoder.shape[ITEMS]), {*range(model.encoder.order)} - {ITEMS}
    chooser = Chooser(Candidates(model, ITEMS, items, sorted(given), None), "best", 0.9)
    return lambda cells: chooser.scores({mode: cells.index[:, mode] for mode in given})[0]


def list_scores(
    preferences: Preferences, train: Array, wanted: Cells, items: int, seed: int
) -> Scores:
    """Means over the lists, or None if no `wanted` cell is new to its user.

    There is a list for each user, and for each context and time at which they want something.
    It ranks all the items but those that the user has in `train`.
    """
    users = max(train[:, USERS].max(initial=0), wanted.index[:, USERS].max(initial=0)) + 1
    known = _pairs(train[:, USERS], train[:, ITEMS], (users, items))
    if not len(wanted) or not len(wanted := wanted[~known[*wanted.index[:, [USERS, ITEMS]].T]]):
        return dict.fromkeys(RANKING_METRICS)
    queries, list_of = _queries(wanted)
    to_find = _pairs(list_of, wanted.index[:, ITEMS], (len(queries), items))

    # Nodes are numbered as they arrive, which follows popularity, so ties must not go by number.
    shuffled = np.random.default_rng(seed).permutation(items)
    length = min(items, max(metric.length for metric in RANKING_METRICS.values()))
    hits, step = [], max(1, _SCORES_AT_ONCE // items)
    for start in range(0, len(queries), step):
        some = queries[start : start + step]
        scores = np.array(preferences(some), float)
        require_finite(scores)
        scores[known[some.index[:, USERS]].nonzero()] = -np.inf
        top = shuffled[top_columns(scores.take(shuffled, axis=1), length)]
        hits.append(np.take_along_axis(to_find[start : start + step].toarray(), top, axis=1))
    found, counts = np.concatenate(hits), to_find.sum(axis=1)
    return {name: metric.of(found, counts) for name, metric in RANKING_METRICS.items()}


def _pairs(rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array  # late, to keep start-up short

    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


def _queries(test: Cells) -> tuple[Cells, Array]:
    """The distinct cells once the item is left out, and the number of each entry's among them."""
    keys = np.delete(test.index, ITEMS, axis=1)
    if test.time is not None:
        keys = np.column_stack([keys, np.unique(test.time, return_inverse=True)[1]])
    numbers = distinct_rows(keys)[1]
    first = test[np.unique(numbers, return_index=True)[1]]
    return Cells(index=first.index, time=first.time), numbers


class HeldOutEvents:
    """The learned and the test cells of every so many users, as few as bounded memory needs."""

    def __init__(self) -> None:
        self._every, self._kept = 1, 0
        self._parts: tuple[list[Array], list[Array]] = [], []

    def add(self, index: Array, tested: bool = False) -> None:
        if tested:  # no list can find an id that was never seen
            index = index[(index >= 0).all(axis=1)]
        self._parts[tested].append(part := self._sampled(index))
        self._kept += len(part) + 20  # many small arrays weigh too
        if self._kept > _MOST_KEPT:
            self._thin(2 * self._every)

    def _sampled(self, index: Array) -> Array:
        return index if self._every == 1 else index[index[:, USERS] & (self._every - 1) == 0]

    def _thin(self, every: int) -> None:
        self._every = min(every, 2**30)
        for parts in self._parts:
            parts[:] = [self._sampled(np.concatenate(parts))] if parts else []
        self._kept = sum(len(part) for parts in self._parts for part in parts)

    def scores(self, model: Model) -> Scores:
        """The model's, and those of listing the most popular items for everyone."""
        if not all(self._parts):
            return {}
        users, items, *_ = model.encoder.shape
        most = min(_MOST_USERS, _MOST_SCORES // items + 100)
        self._thin(max(self._every, 1 << (users // most).bit_length()))
        (train,), (test,) = self._parts
        counts, seed = model.encoder.counts(ITEMS), model.method.settings.seed
        ours, popular = (
            list_scores(preferences, train, Cells(index=test), len(counts), seed)
            for preferences in (best_of(model), lambda cells: np.tile(counts, (len(cells), 1)))
        )
        return ours | {f"popular_{name}": score for name, score in popular.items()}
