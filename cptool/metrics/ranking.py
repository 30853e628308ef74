"""Metrics of ranked lists. `hits` has a row per list, which is true at each item that is wanted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cptool.entries import Array
from cptool.metrics.pointwise import Measure


@dataclass
class ListMetric(Measure):
    """The mean of a score for each list, on its first `length` places."""

    score: Callable[[Array, Array], Array]
    length: int

    def of(self, hits: Array, wanted: Array) -> float:
        """`wanted` counts the items that each list should have found."""
        return float(self.score(hits[:, : self.length], wanted).mean())


def ndcg(hits: Array, wanted: Array) -> Array:
    worth = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    return hits @ worth / worth.cumsum()[np.minimum(wanted, len(worth)) - 1]


def recall(hits: Array, wanted: Array) -> Array:
    return hits.sum(axis=1) / wanted
