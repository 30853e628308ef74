"""Linear interpolation between a few knots, several times as fast as `np.interp`."""

from functools import cache

from cptool.entries import Array
from cptool.kernels.compiler import MATRIX, NUMBERS, Kernel, build
from cptool.kernels.simd.pointers import row


@cache
def interpolation_kernel() -> Kernel:
    def interpolate_rows(knots: Array, table: Array, points: Array, found: Array) -> None:
        """Each row of `table` has a value for each rising knot. It is constant beyond the ends."""
        knot, last = row(knots, 0), len(knots) - 1
        for n in range(len(points)):
            point, below = row(points, n)[0], 0
            for step in (16, 8, 4, 2, 1):  # a search without branches, among up to 32 knots
                below += step * (knot[min(below + step, last)] <= point)
            below = min(below, last)
            above = min(below + 1, last)
            share = (point - knot[below]) / (knot[above] - knot[below])
            share = share if knot[below] < point < knot[above] else 0.0
            for k in range(len(table)):
                values = row(table, k)
                row(found, k)[n] = values[below] + share * (values[above] - values[below])

    return build(interpolate_rows, NUMBERS, MATRIX, NUMBERS, MATRIX)
