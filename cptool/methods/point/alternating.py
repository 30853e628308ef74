"""The ALS family: sweeps until the objective settles, with the ridge chosen on training entries."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from cptool.entries import Array, Entries
from cptool.kernels.point.least_squares import gram_kernel, moment_kernel, solve_kernel
from cptool.memory import require_memory
from cptool.methods.contract import State
from cptool.methods.point.base import PointMethod
from cptool.methods.shared.grouping import by_node, run_starts

Sweep = Callable[[float], float]
"""Takes the ridge, improves the model, and returns its sum of squared errors."""

DEFAULT_RIDGE = 1.0
_WORTH_GOING_ON = 0.99  # a step to another ridge must leave at most this share of the error
_FEWEST_HELD_OUT = 5


class Groups:
    """Entries sorted by `group`. Their regressors are the product of the rows in `index`."""

    def __init__(self, group: Array, size: int, index: Array, value: Array) -> None:
        members = by_node(group)
        self.size = size
        self._squares = float(value @ value)
        self._design = (index.take(members, axis=0), value.take(members), run_starts(group, size))

    @classmethod
    def of_modes(cls, shape: tuple[int, ...], index: Array, value: Array) -> list["Groups"]:
        """For each mode, the entries by its nodes, with all other columns as regressors."""
        return [
            cls(index[:, mode], size, np.delete(index, mode, axis=1), value)
            for mode, size in enumerate(shape)
        ]

    def solve(
        self,
        factors: tuple[Array, ...],
        target: Array,
        rank: int,
        ridge: float,
        non_negative: bool = False,
    ) -> float:
        """Solve each node of `target` from its group, and return the sum of squared errors."""
        kernel = solve_kernel(len(factors), target.shape[1])
        return self._squares + kernel((factors, *self._design), target, rank, ridge, non_negative)

    def normal_equations(self, factors: tuple[Array, ...], rank: int) -> tuple[Array, Array]:
        """Each group's sum of t t', (size, rank, width), and of y t, (size, width)."""
        width = factors[0].shape[1]
        require_memory(8 * self.size * rank * width, f"{self.size:,} groups of entries")
        grams, moments = np.empty((self.size, rank, width)), np.empty((self.size, width))
        gram_kernel(len(factors), width)((factors, *self._design), grams, moments)
        return grams, moments

    def moments(self, factors: tuple[Array, ...]) -> Array:
        moments = np.empty((self.size, factors[0].shape[1]))
        moment_kernel(len(factors), moments.shape[1])((factors, *self._design), moments)
        return moments


def without(factors: Sequence[Array], mode: int) -> tuple[Array, ...]:
    return (*factors[:mode], *factors[mode + 1 :])


class Attempt(NamedTuple):
    error: float
    ridge: float
    state: State


class Alternating(PointMethod):
    """Minimises J = squared error + ridge * squared parameters, one block at a time."""

    uses = frozenset({"rank", "seed", "ridge", "sweeps"})
    tolerance: ClassVar[float] = 1e-4
    larger_ridges: ClassVar[tuple[float, ...]] = (10.0, 100.0)
    smaller_ridges: ClassVar[tuple[float, ...]] = (0.1, 1e-3, 1e-6)

    def _initial_shared(self) -> State:
        return super()._initial_shared() | {"ridge": np.zeros(1)}

    @abstractmethod
    def _sweeper(self, entries: Entries, shape: tuple[int, ...]) -> Sweep:
        """Arrange the entries once, for all the sweeps over them."""

    def _squared_parameters(self) -> float:
        return sum(float(np.vdot(rows[1:], rows[1:])) for rows in self.rows)

    def _most_sweeps(self, count: int) -> int:
        return 50

    def _estimate(self, entries: Entries, shape: tuple[int, ...]) -> None:
        self._start(shape)
        ridge = DEFAULT_RIDGE if self.settings.ridge is None else self.settings.ridge
        sweep = self._sweeper(entries, shape)
        if self._has_choices() and len(entries) // 10 >= _FEWEST_HELD_OUT:
            held = np.random.default_rng(self.settings.seed).permutation(len(entries)) % 10 == 0
            _, ridge, state = self._search(entries[~held], entries[held], shape, ridge)
            self.restore(state)  # the winner needs only a few more sweeps on all the entries
        else:
            self._warm_up(sweep, entries, ridge)
        self._converge(sweep, entries, ridge)

    def _warm_up(self, sweep: Sweep, entries: Entries, ridge: float) -> None:
        """A method may improve on its random start here."""

    def _has_choices(self) -> bool:
        return self.settings.ridge is None

    def _search(
        self, kept: Entries, held: Entries, shape: tuple[int, ...], ridge: float
    ) -> Attempt:
        sweep = self._sweeper(kept, shape)

        def attempt(ridge: float) -> Attempt:
            self._start(shape)
            return self._trial(sweep, kept, held, ridge)

        return self._walk_ridges(attempt(ridge), attempt)

    def _walk_ridges(self, first: Attempt, attempt: Callable[[float], Attempt]) -> Attempt:
        """Go up from the default while that pays, or else down."""
        best = first
        for ridges in (self.larger_ridges, self.smaller_ridges):
            for ridge in ridges:
                previous, best = best, min(best, attempt(ridge), key=lambda trial: trial.error)
                if best.error > _WORTH_GOING_ON * previous.error:
                    break
            if best is not first:
                break
        return best

    def _trial(self, sweep: Sweep, kept: Entries, held: Entries, ridge: float) -> Attempt:
        self._warm_up(sweep, kept, ridge)
        self._converge(sweep, kept, ridge)
        return Attempt(self._fill_in_and_score(kept, held), ridge, self._snapshot())

    def _snapshot(self) -> State:
        return {name: array.copy() for name, array in self.state().items()}

    def _step(self, sweep: Sweep, ridge: float) -> float:
        """Sweep once, and return J."""
        return sweep(ridge) + ridge * self._squared_parameters()

    def _converge(self, sweep: Sweep, entries: Entries, ridge: float) -> None:
        previous = np.inf
        for _ in range(self.settings.sweeps or self._most_sweeps(len(entries))):
            objective = self._step(sweep, ridge)
            if not previous - objective > self.tolerance * abs(objective):
                break
            previous = objective
        self.shared["ridge"][0] = ridge
