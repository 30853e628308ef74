"""Scoring a method's lists of the second mode's nodes, the items, for the first mode's users."""

import numpy as np
from scipy.sparse import csr_array

from cptool.entries import Array, Cells, Entries
from cptool.errors import NotApplicable
from cptool.methods.contract import Method, require_finite
from cptool.methods.shared.grouping import distinct_rows
from cptool.metrics.registry import RANKING_METRICS

USERS, ITEMS = 0, 1
_SCORES_AT_ONCE = 2**20


def ranking_scores(
    method: Method, train: Entries, test: Entries, liked: float, seed: int
) -> dict[str, float]:
    """Means over the lists. Test entries from `liked` up are the ones to find.

    There is a list for each user, and for each context and time at which they liked something.
    It ranks all the items but those that the user has in training.
    """
    users, items = np.vstack([train.index, test.index]).max(axis=0)[[USERS, ITEMS]] + 1
    known = _pairs(train.index[:, USERS], train.index[:, ITEMS], (users, items))
    test = test[(test.value >= liked) & ~known[test.index[:, USERS], test.index[:, ITEMS]]]
    if not len(test):
        raise NotApplicable("no test entry is both liked and new to its user")
    queries, list_of = _queries(test)
    wanted = _pairs(list_of, test.index[:, ITEMS], (len(queries), items))

    # Nodes are numbered as they arrive, which follows popularity, so ties must not go by number.
    shuffled = np.random.default_rng(seed).permutation(items)
    length = min(items, max(metric.length for metric in RANKING_METRICS.values()))
    hits, step = [], max(1, _SCORES_AT_ONCE // items)
    for start in range(0, len(queries), step):
        some = queries[start : start + step]
        scores = np.array(method.preferences(some, ITEMS, items), float)
        require_finite(scores)
        scores[known[some.index[:, USERS]].nonzero()] = -np.inf
        top = shuffled[_best(scores[:, shuffled], length)]
        hits.append(np.take_along_axis(wanted[start : start + step].toarray(), top, axis=1))
    found, counts = np.concatenate(hits), wanted.sum(axis=1)
    return {name: metric.of(found, counts) for name, metric in RANKING_METRICS.items()}


def _pairs(rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


def _queries(test: Entries) -> tuple[Cells, Array]:
    """The distinct cells once the item is left out, and the number of each entry's among them."""
    keys = np.delete(test.index, ITEMS, axis=1)
    if test.time is not None:
        keys = np.column_stack([keys, np.unique(test.time, return_inverse=True)[1]])
    numbers = distinct_rows(keys)[1]
    first = test[np.unique(numbers, return_index=True)[1]]
    return Cells(index=first.index, time=first.time), numbers


def _best(scores: Array, length: int) -> Array:
    """The columns of each row's highest scores, in order."""
    top = np.argpartition(-scores, length - 1, axis=1)[:, :length]
    order = np.argsort(-np.take_along_axis(scores, top, axis=1), axis=1)
    return np.take_along_axis(top, order, axis=1)
