"""The textbook CP-ALS, which reads every unobserved cell as 0. Earlier papers compare with it."""

from collections.abc import Callable

import numpy as np

from cptool.entries import Array, Entries
from cptool.methods.contract import require_finite
from cptool.methods.point.alternating import Groups, without
from cptool.methods.point.base import PointCP
from cptool.methods.shared.grouping import distinct_cells

_SWEEPS = 50
_TOLERANCE = 1e-4


def sweep_until_settled(sweep: Callable[[], float], value: Array, most: int | None) -> None:
    """The textbook rule. `sweep` returns how much of the values' sum of squares it explains."""
    squares, previous = float(value @ value), np.inf
    for _ in range(most or _SWEEPS):
        error = np.sqrt(max(squares - sweep(), 0))
        if previous - error <= _TOLERANCE * np.sqrt(squares):
            break
        previous = error


class CPALSZero(PointCP):
    """On sparse data it predicts almost zero. Use `cp-als` for anything but that comparison."""

    uses = frozenset({"rank", "seed", "sweeps"})

    def _estimate(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._start(shape)
        index, value, _ = distinct_cells(entries)
        modes = Groups.of_modes(shape, index, value)

        def sweep() -> float:
            for mode, groups in enumerate(modes):
                explained = self._solve(mode, groups)
            return explained

        sweep_until_settled(sweep, value, self.settings.sweeps)

    def _solve(self, mode: int, groups: Groups) -> float:
        """All nodes of a mode share one matrix. Returns the sum of squares that is explained."""
        others = without(self.rows, mode)
        gram = np.prod([rows[1:].T @ rows[1:] for rows in others], axis=0)
        require_finite(gram)
        moments, own = groups.moments(others), self.rows[mode][1:]
        own[:, : self.rank] = (moments @ np.linalg.pinv(gram, hermitian=True))[:, : self.rank]
        return float(np.vdot(own, moments))
