"""Tucker by alternating least squares on the observed entries."""

from collections.abc import Callable

import numpy as np

from cptool.entries import Array, Cells, Entries
from cptool.methods.contract import State, require_finite
from cptool.methods.point.alternating import Alternating, Groups, Sweep
from cptool.methods.point.base import cp_means
from cptool.methods.point.fibres import Fibres
from cptool.methods.shared.core import starting_core, times_each_mode

Operator = Callable[[Array], Array]

_CORE_STEPS = 20
_CORE_TOLERANCE = 1e-6


class TuckerALS(Alternating):
    """Solves the nodes as CP-ALS does, and then the core, which has `rank` in every mode."""

    def _initial_shared(self) -> State:
        core = starting_core(self.order, self.rank, self.settings.seed)
        return super()._initial_shared() | {"core": core}

    def _squared_parameters(self) -> float:
        return super()._squared_parameters() + float(np.square(self.shared["core"]).sum())

    def _sweeper(self, entries: Entries, shape: tuple[int, ...]) -> Sweep:
        index, value = entries.index, entries.value
        fibres = [Fibres(index, shape, mode) for mode in range(self.order)]
        by_node = [
            Groups(index[:, each.mode], shape[each.mode], each.numbers[:, None], value)
            for each in fibres
        ]
        core_step = CoreStep(entries, shape, min(fibres, key=len))

        def sweep(ridge: float) -> float:
            core, factors = self.shared["core"], self.rows
            for each, groups, own in zip(fibres, by_node, factors, strict=True):
                groups.solve((each.contract(core, factors),), own, self.rank, ridge)
            return core_step.solve(core, factors, ridge)

        return sweep

    def _means(self, cells: Cells) -> Array:
        shape = [len(table) for table in self.tables]
        index = np.minimum(cells.index.view(np.uint32), shape).astype(np.int32)  # unseen goes last
        fibres = Fibres(index, shape, int(np.argmax(shape)))
        factors = (fibres.contract(self.shared["core"], self.rows), self.rows[fibres.mode])
        return cp_means(factors, np.column_stack([fibres.numbers, index[:, fibres.mode]]))


class CoreStep:
    """Ridge regression for the core. Its matrix is too large to form, so it is only applied."""

    def __init__(self, entries: Entries, shape: tuple[int, ...], fibres: Fibres) -> None:
        index, value = entries.index, entries.value
        self._fibres, self._count, self._squares = fibres, len(value), float(value @ value)
        self._groups = Groups(fibres.numbers, len(fibres), index[:, [fibres.mode]], value)
        self._shares = [
            np.bincount(column, minlength=size)[:, None] / len(value)
            for column, size in zip(index.T, shape, strict=True)
        ]

    def solve(self, core: Array, factors: tuple[Array, ...], ridge: float) -> float:
        """Improve the core in place, and return the sum of squared errors."""
        fibres, rank = self._fibres, len(core)
        grams, moments = self._groups.normal_equations((factors[fibres.mode],), rank)

        def matrix(x: Array) -> Array:
            vectors = fibres.contract(x, factors)[1:, None, :rank] @ grams
            return fibres.expand(vectors[:, 0], factors, rank) + ridge * x

        right = fibres.expand(moments, factors, rank)
        guess = self._approximate_inverse(factors, rank, ridge)
        residual = _conjugate_gradients(matrix, guess, right, core, self._squares)
        return self._squares - float(np.vdot(core, right + residual + ridge * core))

    def _approximate_inverse(self, factors: tuple[Array, ...], rank: int, ridge: float) -> Operator:
        """If the modes were sampled independently, the matrix would be a Kronecker product."""
        spectrum, bases = np.array(float(self._count)), []
        for rows, shares in zip(factors, self._shares, strict=True):
            moment = rows[1:, :rank].T @ (shares * rows[1:, :rank])
            require_finite(moment)
            values, vectors = np.linalg.eigh(moment)
            spectrum = np.multiply.outer(spectrum, values.clip(0))
            bases.append(vectors)
        spectrum += ridge + 1e-12 * spectrum.max() + 1e-100
        inverses = [basis.T for basis in bases]
        return lambda x: times_each_mode(times_each_mode(x, bases) / spectrum, inverses)


def _conjugate_gradients(
    matrix: Operator, guess: Operator, right: Array, x: Array, squares: float
) -> Array:
    """Move x towards the solution, never raising J, and return the residual."""
    residual = right - matrix(x)
    direction, previous = np.zeros_like(x), np.inf
    for _ in range(_CORE_STEPS):
        suggestion = guess(residual)
        size = np.vdot(residual, suggestion)
        direction = suggestion + direction * (size / previous)
        image = matrix(direction)
        if not (curvature := np.vdot(direction, image)) > 0:
            break
        step, previous = size / curvature, size
        x += step * direction
        residual -= step * image
        if step * size < _CORE_TOLERANCE * (squares - np.vdot(x, right + residual)):
            break
    return residual
