"""Linear interpolation between a few knots, several times as fast as `np.interp`."""

from functools import cache

import numpy as np

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, NUMBERS, Kernel, build
from cptool.kernels.simd.pointers import row
from cptool.kernels.simd.vector import fill, load, total, where, zeros64

MOST_KNOTS = 20


class Curves:
    """Each row of `table` has a value for each rising knot. It is constant beyond the ends."""

    def __init__(self, knots: Array, table: Array) -> None:
        self._knots = np.append(knots, np.full(MOST_KNOTS + 1 - len(knots), np.nan))
        self._table, self._slopes = np.array(table, float, order="C"), np.zeros(table.shape)
        gaps = np.diff(knots)
        np.divide(np.diff(table), gaps, out=self._slopes[:, :-1], where=gaps > 0)

    def at(self, points: Array, rows: slice = slice(None)) -> Array:
        table, flat = self._table[rows], np.ascontiguousarray(points, float).reshape(-1)
        found = np.empty((len(table), len(flat)))
        _interpolation_kernel()(self._knots, table, self._slopes[rows], flat, found)
        return found.reshape(len(table), *points.shape)


@cache
def _interpolation_kernel() -> Kernel:
    def interpolate(knots: Array, table: Array, slopes: Array, points: Array, found: Array) -> None:
        like = zeros64(MOST_KNOTS)
        later, one = load(row(knots, 1), like), fill(1, like)
        for n in range(len(points)):
            point = row(points, n)[0]
            below = np.int64(total(where(later < point, one, like)))
            past = point - row(knots, below)[0]
            past = past if 0 < past < np.inf else 0.0
            for k in range(len(table)):
                row(found, k)[n] = row(table, k)[below] + row(slopes, k)[below] * past

    return build(interpolate, NUMBERS, MATRIX, MATRIX, NUMBERS, MATRIX)
