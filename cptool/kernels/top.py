"""The best few scores of each row."""

from functools import cache

import numpy as np
from numba import types

from cptool.entries import Array
from cptool.kernels.compiler import Kernel, build

_MOST_BY_INSERTION = 64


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
