"""The shortest season, as a CP model of series by cycle by phase, such as sensor, day and hour."""

import numpy as np

from cptool.entries import Array
from cptool.methods.time.series import tuning
from cptool.methods.time.series.draws import (
    Random,
    draw_prior,
    draw_vectors,
    links_of,
    persistence,
    squares,
    triangle,
)


class Season:
    """`phases` are a chain. A cycle is the `usual` one of its kind, such as Mondays, plus a
    deviation, of which the next cycle has the share `kept`. Deviations have Student's tails, so
    that a holiday does not change what is usual.
    """

    def __init__(
        self, rng: Random, series: int, columns: tuple[Array, Array], kinds: int, size: int
    ) -> None:
        cycles, phases = columns
        self._rng, self._gaps = rng, np.diff(phases, prepend=0)
        self.kind, self._follows = cycles % kinds, np.diff(cycles, prepend=-2) == 1
        shapes = (series, size), (len(phases), size), (len(cycles), size)
        self.loadings, self.phases, self.cycles = (
            tuning.FIRST_SEASON * rng.standard_normal(shape, np.float32) for shape in shapes
        )
        self.cycles += 1
        self.usual, self.kept = np.ones((kinds, size)), 0.0
        self.precision, self._trust = 10 * np.eye(size), np.ones(len(cycles))

    def _by_time(self, cycles: Array) -> Array:
        return (cycles[:, None] * self.phases).reshape(-1, cycles.shape[1]).astype(np.float32)

    def profiles(self) -> Array:
        """Series by kind by phase."""
        table = self.loadings @ self._by_time(self.usual).T
        return table.reshape(len(table), len(self.usual), -1)

    def parameters(self) -> dict[str, Array | float]:
        """`rest` is the covariance of a deviation that nothing is known of."""
        spread = np.median(1 / self._trust) / (1 - self.kept**2)
        found = {"profiles": self.profiles(), "seasonal": self.loadings, "phases": self.phases}
        return {**found, "cycle_kept": self.kept, "rest": spread * np.linalg.inv(self.precision)}

    def draw(self, weights: Array, weighted: Array, learning: bool) -> Array:
        """As `Shared.draw`. The priors stay as they start until it is `learning`."""
        rng, size, by_time = self._rng, self.usual.shape[1], self._by_time(self.cycles)
        mean, prior = draw_prior(rng, self.loadings) if learning else (np.zeros(size), np.eye(size))
        self.loadings = draw_vectors(
            rng, weights @ squares(by_time), weighted @ by_time + prior @ mean, prior
        )
        shape = len(self.cycles), len(self.phases), -1
        precisions = (weights.T @ squares(self.loadings)).reshape(shape)
        targets = (weighted.T @ self.loadings).reshape(shape)
        kept, variance = np.full(size, 0.5), np.ones(size)
        if learning:
            kept, variance = persistence(self.phases, self._gaps)
        self.phases = draw_vectors(
            rng,
            np.einsum("dpi,di->pi", precisions, squares(self.cycles).copy()),
            np.einsum("dpi,di->pi", targets, self.cycles),
            np.diag(1 / variance),
            links_of(kept, self._gaps),
        )
        if learning and len(self.cycles) > 1:
            self._draw_cycle_prior()
        self._draw_cycles(
            np.einsum("dpi,pi->di", precisions, squares(self.phases).copy()),
            np.einsum("dpi,pi->di", targets, self.phases),
        )
        part: Array = self.loadings @ self._by_time(self.cycles).T
        return part

    def _steps(self, rows: Array) -> Array:
        """What is new in each row, beyond the share of the one before that is kept."""
        steps: Array = rows - (self.kept * self._follows)[:, None] * np.roll(rows, 1, axis=0)
        return steps

    def _draw_cycle_prior(self) -> None:
        rng, (kinds, size) = self._rng, self.usual.shape
        deviations = self.cycles - self.usual[self.kind]
        before = np.roll(deviations, 1, axis=0) * self._follows[:, None]
        weighed = before @ self.precision * self._trust[:, None]
        kept = np.sum(weighed * deviations) / (np.sum(weighed * before) + 1)
        self.kept = float(np.clip(kept, 0, tuning.MOST_CYCLE_KEPT))
        steps = self._steps(deviations)
        self.precision = draw_prior(rng, steps * np.sqrt(self._trust)[:, None], centred=True)[1]
        distances, tails = np.sum(steps @ self.precision * steps, axis=1), tuning.CYCLE_TAILS
        self._trust = rng.chisquare(tails + size, len(steps)) / (tails + distances)

        # As wide as all the cycles are: a narrower prior would take weekends for holidays.
        mean, spread = np.median(self.cycles, axis=0), np.atleast_2d(np.cov(self.cycles.T, ddof=0))
        prior = np.linalg.inv(spread + np.diag(tuning.KIND_ROOM * spread.diagonal() + 1e-6))
        design = self._steps(np.eye(kinds)[self.kind])
        weighed = design.T * self._trust
        spreads, turn = np.linalg.eigh(weighed @ design)  # in which the kinds are apart
        targets = turn.T @ (weighed @ self._steps(self.cycles) @ self.precision + prior @ mean)
        precisions = np.outer(spreads.clip(0), self.precision[triangle(size)])
        self.usual = turn @ draw_vectors(rng, precisions, targets, prior)

    def _draw_cycles(self, precisions: Array, targets: Array) -> None:
        """Every other one at a time, given its neighbours."""
        size, usual = self.usual.shape[1], self.usual[self.kind]
        back = (self.kept * self._follows * self._trust)[:, None]
        on, blank = np.roll(back, -1, axis=0), np.zeros((size, size))
        weight = self._trust[:, None] + self.kept * on
        precisions = precisions + weight * self.precision[triangle(size)]
        for half in (slice(0, None, 2), slice(1, None, 2)):
            deviations = self.cycles - usual
            pull = back * np.roll(deviations, 1, axis=0) + on * np.roll(deviations, -1, axis=0)
            pull = targets + (pull + weight * usual) @ self.precision
            self.cycles[half] = draw_vectors(self._rng, precisions[half], pull[half], blank)


class SteadySeason:
    """A season that is too faint to show how one cycle differs from the next.

    Deviations would then take up all that moves, and break it off at the end of each cycle.
    So all cycles of a kind are summed, and drawn as one.
    """

    def __init__(
        self, rng: Random, series: int, columns: tuple[Array, Array], kinds: int, size: int
    ) -> None:
        self.kind = columns[0] % kinds
        self._of_kind = np.eye(kinds, dtype=np.float32)[:, self.kind]
        self._season = Season(rng, series, (2 * np.arange(kinds), columns[1]), 1, size)
        self._profiles = np.zeros((series, kinds, len(columns[1])), np.float32)

    def parameters(self) -> dict[str, Array | float]:
        return {"profiles": self._profiles}

    def draw(self, weights: Array, weighted: Array, learning: bool) -> Array:
        series, kinds, phases = self._profiles.shape
        weights, weighted = (
            (self._of_kind @ grid.reshape(series, -1, phases)).reshape(series, -1)
            for grid in (weights, weighted)
        )
        self._profiles = self._season.draw(weights, weighted, learning).reshape(series, kinds, -1)
        return self._profiles[:, self.kind].reshape(series, -1)
