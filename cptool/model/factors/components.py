"""Components in a fixed order, sign and scale, and the model as a tensorly tensor."""

from typing import Any, NamedTuple

import numpy as np

from cptool.entries import Array
from cptool.model.factors.view import FactorView
from cptool.model.model import Model

_MOST_TIMES, _MOST_STATES = 500, 50_000


class Components(NamedTuple):
    """Component `c` is column `order[c]` of each mode's factors, times `multipliers[mode, c]`.

    That gives it length 1 in every mode and a positive sum in all but the last. `weights`, which
    include the method's scale, descend.
    """

    order: Array
    multipliers: Array
    weights: Array

    @property
    def names(self) -> list[str]:
        return [f"component_{number + 1}" for number in range(len(self.order))]

    @classmethod
    def of(cls, view: FactorView) -> "Components":
        lengths, sums = np.stack([_measure(view, mode) for mode in range(len(view.modes))], axis=1)
        signs = np.where(sums < 0, -1.0, 1.0)
        signs[-1] = signs[:-1].prod(axis=0)
        weights = view.units()[1] * lengths.prod(axis=0)
        order = np.argsort(-weights, kind="stable")
        multipliers = signs / np.where(lengths > 0, lengths, 1)
        return cls(order, multipliers[:, order], weights[order])


def _measure(view: FactorView, mode: int) -> tuple[Array, Array]:
    """Each component's length and sum in one mode; if it moves, those typical of the whole span."""
    index, time, count = view.learned(mode).index, None, 1
    if span := view.posterior.span:
        count = max(1, min(_MOST_TIMES, _MOST_STATES // len(index)))
        index, time = (
            np.tile(index, count),
            np.linspace(*span, count).repeat(len(index)),
        )
    factors = view.nodes(mode, index, False, time).mean[:, :-1]
    return np.linalg.norm(factors, axis=0) / np.sqrt(count), factors.sum(axis=0)


def to_tensorly(model: Model) -> Any:
    """A CPTensor of every node: the components in their order, then the biases and the centre."""
    from tensorly.cp_tensor import CPTensor

    view, encoder = FactorView.of(model, "to_tensorly", still=True), model.encoder
    components, (centre, scale) = Components.of(view), view.units()
    nodes = [view.nodes(mode, np.arange(n), False).mean for mode, n in enumerate(encoder.shape)]
    factors = [
        rows[:, components.order] * multipliers
        for rows, multipliers in zip(nodes, components.multipliers, strict=True)
    ]
    if view.posterior.has_biases:
        for mode, rows in enumerate(nodes):
            factors = _with_term(factors, mode, scale * rows[:, -1])
    if centre:
        factors = _with_term(factors, 0, np.full(encoder.shape[0], centre))
    if variables := model.scaling.variables:
        mode = variables.mode
        centres, scales = variables.of(np.arange(encoder.shape[mode]))
        factors[mode] = factors[mode] * scales[:, None]
        factors = _with_term(factors, mode, centres)
    weights = np.ones(factors[0].shape[1])
    weights[: len(components.weights)] = components.weights
    return CPTensor((weights, factors))


def _with_term(factors: list[Array], mode: int, term: Array) -> list[Array]:
    """The factors with one more component, which depends on the node of one mode alone."""
    return [
        np.column_stack([factor, term if other == mode else np.ones(len(factor))])
        for other, factor in enumerate(factors)
    ]
