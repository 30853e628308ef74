"""Non-negative CP on the observed entries."""

import numpy as np

from cptool.entries import Entries
from cptool.likelihoods.scaling import Units
from cptool.methods.contract import State
from cptool.methods.point.alternating import Sweep
from cptool.methods.point.cp_als import CPALS

_HALF_STEPS = 10
_SWEEPS_PER_START = 30
_MOST_STARTS = 8
_ENTRIES_FOR_ALL_STARTS = 16_000


class NNCP(CPALS):
    """CP-ALS whose row solves stay at zero or above.

    Non-negative components are nearly parallel, so ALS is slow and meets poor local minima. Small
    tensors, where it costs little, get more sweeps and the best of several starts.
    """

    units = Units.NON_NEGATIVE
    tolerance = 1e-5

    def _most_sweeps(self, count: int) -> int:
        return min(max(1_000_000 // count, 50), 1000)

    def _warm_up(self, sweep: Sweep, entries: Entries, ridge: float) -> None:
        starts = min(_ENTRIES_FOR_ALL_STARTS // len(entries), _MOST_STARTS)
        self._ease_in(sweep, entries, ridge)
        if starts < 2:
            return
        rng, best = np.random.default_rng(self.settings.seed), self._try_start(sweep, ridge)
        for _ in range(starts - 1):
            for rows in self.rows:
                rows[1:, : self.rank] = rng.random((len(rows) - 1, self.rank))
            self._ease_in(sweep, entries, ridge)
            best = min(best, self._try_start(sweep, ridge), key=lambda result: result[0])
        self.restore(best[1])

    def _ease_in(self, sweep: Sweep, entries: Entries, ridge: float) -> None:
        """Start on the data's scale, by half steps: a full one can zero a component for good."""
        ratio = np.linalg.norm(entries.value) / np.linalg.norm(self._means(entries))
        for rows in self.rows:
            rows *= ratio ** (1 / self.order)
        for _ in range(_HALF_STEPS):
            before = [rows.copy() for rows in self.rows]
            sweep(ridge)
            for rows, old in zip(self.rows, before, strict=True):
                rows[:] = (rows + old) / 2

    def _try_start(self, sweep: Sweep, ridge: float) -> tuple[float, State]:
        for _ in range(_SWEEPS_PER_START):
            objective = self._step(sweep, ridge)
        return objective, self._snapshot()
