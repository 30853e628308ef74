"""Cubic B-splines on equal intervals of [0, 1], with each end knot repeated four times."""

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import solveh_banded
from scipy.sparse import csr_array

from cptool.entries import Array
from cptool.memory import require_memory
from cptool.methods.contract import require_finite

DEGREE = 3


def basis(x: Array, intervals: int) -> csr_array:
    """(len(x), intervals + 3), with four stored numbers in each row."""
    knots = np.pad(np.linspace(0, 1, intervals + 1), DEGREE, "edge")
    return BSpline.design_matrix(x, knots, DEGREE)


class SplineRegression:
    """Ridge regression for curves c(x) = A' B(x), given normal equations for c at each x."""

    def __init__(self, x: Array, intervals: int) -> None:
        self.basis = basis(x, intervals)
        size = self.basis.shape[1]
        self._overlaps = [
            self.basis[:, : size - lag].multiply(self.basis[:, lag:]).T.tocsr()
            for lag in range(DEGREE + 1)
        ]

    def solve(self, grams: Array, moments: Array, ridge: float) -> Array:
        """A, (splines, rank), from grams (len(x), rank, rank) and moments (len(x), rank)."""
        size, rank = self.basis.shape[1], moments.shape[1]
        band = (DEGREE + 1) * rank
        require_memory(24 * size * rank * band, f"{size:,} splines")
        # Each line of the matrix from its diagonal block on. Lines are one longer in `sheared`,
        # so that there each starts at the diagonal itself, as LAPACK wants.
        sheared = np.zeros((size, rank, band + rank + 1))
        lines = sheared.reshape(size, -1)[:, :-rank].reshape(size, rank, DEGREE + 2, rank)
        flat = grams.reshape(len(grams), -1)
        for lag, overlap in enumerate(self._overlaps):
            lines[: size - lag, :, lag] = (overlap @ flat).reshape(-1, rank, rank)
        banded = sheared[..., :band].reshape(-1, band).T
        require_finite(banded[0])
        banded[0] += ridge + 1e-12 * banded[0].max() + 1e-100
        right = (self.basis.T @ moments).ravel()
        return solveh_banded(banded, right, True, lower=True, check_finite=False).reshape(-1, rank)
