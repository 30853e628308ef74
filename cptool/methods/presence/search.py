"""Finding the weight of absent cells, and the ridge, by how well lists find cells set aside."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cptool.entries import Array
from cptool.kernels.top import Shelf, Struck
from cptool.methods.presence import tuning
from cptool.methods.presence.alternating import (
    Alternating,
    Setting,
    affordable_width,
    largest_two,
    products,
)
from cptool.methods.shared.grouping import distinct_rows
from cptool.metrics.ranking import ndcg

_MOVES = ((0, 1), (0, -1), (1, 0), (-1, 0))


class Found(NamedTuple):
    setting: Setting
    personal: bool
    """Whether the factors clearly beat popularity."""


class _Trial(NamedTuple):
    tables: list[Array]
    scores: Array


def cost_of(entries: int, order: int) -> int:
    return entries * (1 if order == 2 else tuning.HIGHER_ORDER_COST)


def search(index: Array, shape: Sequence[int], seed: int) -> Found:
    """Climbs from the usual setting. Each trial starts from the factors of the best so far."""
    rng, (people, items) = np.random.default_rng(seed), largest_two(shape)
    if (share := tuning.SEARCHED_ENTRIES / cost_of(len(index), len(shape))) < 1:
        index, shape = _compact(index[(rng.random(shape[people]) < share)[index[:, people]]], index)
    cells, cell = distinct_rows(index)
    aside = rng.random(len(cells)) < tuning.HELD
    if aside.all() or not aside.any():
        return Found(Setting(), False)
    kept = index[~aside[cell]]
    problem, lists = Alternating(kept, shape, seed), _Lists(kept, cells[aside], shape, items, rng)
    popular = lists.scores([side.present[:, None] + 1 for side in problem.sides])

    def tried(place: tuple[int, int], tables: list[Array], sweeps: int) -> _Trial:
        tables = problem.sweep(tables, _setting(place), sweeps)
        return _Trial(tables, lists.scores(tables))

    start = problem.start(affordable_width(len(kept), shape, tuning.SEARCH_WIDTH))
    place, visited = (0, 0), {(0, 0)}
    best = tried(place, start, 2 * tuning.WARM_SWEEPS)
    for _ in range(tuning.MOST_MOVES):
        centre, tables = place, best.tables
        for near in sorted({(centre[0] + a, centre[1] + b) for a, b in _MOVES} - visited):
            visited.add(near)
            trial = tried(near, problem.stirred(tables), tuning.WARM_SWEEPS)
            if trial.scores.mean() > (1 + tuning.WORTH_A_MOVE) * best.scores.mean():
                place, best = near, trial
        if place == centre or not _beats(best.scores, popular, -tuning.SIGNIFICANT):
            break
    return Found(_setting(place), _beats(best.scores, popular, tuning.SIGNIFICANT))


def _setting(place: tuple[int, int]) -> Setting:
    return Setting(tuning.ABSENT * 2.0 ** place[0], tuning.RIDGE * tuning.RIDGE_STEP ** place[1])


def _beats(scores: Array, other: Array, errors: float) -> bool:
    gains = scores - other
    return bool(gains.sum() > errors * math.sqrt(gains @ gains))


def _compact(sample: Array, whole: Array) -> tuple[Array, list[int]]:
    """With only the nodes that it has. If one person has most entries, it may have none."""
    columns = [distinct_rows(column[:, None]) for column in (sample if len(sample) else whole).T]
    return np.column_stack([it[1] for it in columns]), [len(it[0]) for it in columns]


class _Lists:
    """One for each of some combinations of the other modes, with the items that it should find."""

    def __init__(
        self, kept: Array, held: Array, shape: Sequence[int], items: int, rng: np.random.Generator
    ) -> None:
        both, self._items, self._size = np.vstack([kept, held]), items, shape[items]
        contexts, context = distinct_rows(np.delete(both, items, axis=1))
        asked = np.sort(rng.permutation(np.unique(context[len(kept) :]))[: tuning.LISTS])
        places = np.full(len(contexts), -1)
        places[asked] = np.arange(len(asked))
        self._contexts, self._firsts = contexts[asked], np.arange(len(asked)) * self._size
        known, wanted = np.split(places[context] * self._size + both[:, items], [len(kept)])
        self._struck = Struck.of(np.sort(known[known >= 0]), self._firsts, self._size)
        self._wanted = wanted[wanted >= 0]

    def scores(self, tables: Sequence[Array]) -> Array:
        others = [table for mode, table in enumerate(tables) if mode != self._items]
        shelf = Shelf(tables[self._items])
        top, _ = shelf.best(products(others, self._contexts), tuning.LIST_LENGTH, self._struck)
        hits = np.isin(top + self._firsts[:, None], self._wanted) & (top >= 0)
        return ndcg(hits, np.bincount(self._wanted // self._size))
