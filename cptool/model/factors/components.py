"""Biases and components in the form that people read, and the model as a tensorly tensor."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cptool.entries import UNSEEN, Array
from cptool.model.factors.view import FactorView
from cptool.model.model import Model

_MOST_TIMES, _MOST_STATES = 500, 50_000
_NEGLIGIBLE = 1e-3  # of the noise variance
_JITTER = 1e-10  # keeps a rotation invertible where components are dead


class Components:
    """A node x of mode k reads as `(x - origins[k]) @ maps[k]`: its loadings, and then its bias.

    Loadings have length 1 in every mode, and a positive sum in all but the last. `weights` descend.
    A bias is the id's whole main effect, of mean 0. The components' products hold a part of that
    too, their `overlaps`, which must count only once. Weights and biases include the scale.

    `nodes` has the means of each mode's nodes, which may be repeated at several times.
    """

    def __init__(self, view: FactorView, nodes: Sequence[Array]) -> None:
        self.view, self.biased = view, view.posterior.has_biases
        self.centre, scale = view.units()
        averages = np.array([rows.mean(axis=0) for rows in nodes])
        self.origins = np.zeros_like(averages)
        self.maps = np.array([np.eye(averages.shape[1])] * len(nodes))
        # Any rotation of a matrix's factors fits as well, but it would undo non-negative ones.
        self.gaussian = view.nodes(0, np.array([UNSEEN])).covariance is not None
        rotated = self.gaussian and len(nodes) == 2
        self.overlapping = self.biased and not rotated and averages.shape[1] > 1
        if self.biased:
            self._move_main_effects_to_biases(averages, scale, centred=rotated)
        if rotated:
            self.maps[:, :-1, :-1] = _singular_directions(self._moments(nodes)[1][:, :-1, :-1])
        self.weights = self._normalise(nodes, scale, centred=rotated and self.biased)
        self._means, self._squares = self._moments(nodes)
        self.names = [f"component_{number + 1}" for number in range(len(self.weights))]

    def _move_main_effects_to_biases(self, averages: Array, scale: float, centred: bool) -> None:
        """A node's main effect is its bias, plus its factors times the other modes' averages."""
        others = _of_others(averages[:, :-1])
        constant = averages[0, :-1] @ others[0]
        self.centre += scale * (constant + averages[:, -1].sum())
        self.maps[:, :-1, -1] = others
        self.origins[:, -1] = averages[:, -1] + constant
        if centred:
            self.origins = averages

    def _normalise(self, nodes: Sequence[Array], scale: float, centred: bool) -> Array:
        """Set the loadings' lengths, signs and order, and return their weights."""
        means, squares = self._moments(nodes)
        sizes = np.array([len(self.view.learned(mode).index) for mode in range(len(nodes))])
        lengths = np.sqrt(sizes[:, None] * squares.diagonal(0, 1, 2)[:, :-1])
        signs = np.where(means[:, :-1] < 0, -1.0, 1.0)
        if centred:  # such loadings sum to 0, so their longer tail is made positive
            signs[0] = np.where((self.read(0, nodes[0])[:, :-1] ** 3).sum(axis=0) < 0, -1, 1)
        signs[-1] = signs[:-1].prod(axis=0)
        weights = scale * lengths.prod(axis=0)
        order = np.argsort(-weights, kind="stable")
        self.maps[:, :, :-1] *= (signs / np.where(lengths > 0, lengths, 1))[:, None]
        self.maps[:, :, -1] *= scale
        self.maps = self.maps[:, :, np.append(order, -1)]
        return weights[order]

    @classmethod
    def of(cls, view: FactorView) -> "Components":
        return cls(view, [_typical_nodes(view, mode) for mode in range(len(view.modes))])

    def read(self, mode: int, nodes: Array) -> Array:
        terms: Array = (nodes - self.origins[mode]) @ self.maps[mode]
        return terms

    def _moments(self, nodes: Sequence[Array]) -> tuple[Array, Array]:
        """Each mode's mean and mean square of what `read` gives with the present maps."""
        terms = [self.read(mode, rows) for mode, rows in enumerate(nodes)]
        means = np.array([rows.mean(axis=0) for rows in terms])
        return means, np.array([rows.T @ rows / len(rows) for rows in terms])

    def overlaps(self, mode: int, loadings: Array) -> Array:
        """What each component repeats of these nodes' biases, and of the centre in equal shares."""
        means = self._means[:, :-1]
        slope = self.overlapping * self.weights * _of_others(means)[mode]
        overlaps: Array = slope * (loadings - means[mode] * (1 - 1 / len(means)))
        return overlaps

    @cached_property
    def _covariance(self) -> Array:
        """Of the components' parts, without their overlaps, over all combinations of ids."""
        means, squares = self._means[:, :-1], self._squares[:, :-1, :-1]
        covariance = squares.prod(axis=0) - np.outer(*[means.prod(axis=0)] * 2)
        if self.overlapping:
            for mean, square, slope in zip(means, squares, _of_others(means), strict=True):
                covariance -= (square - np.outer(mean, mean)) * np.outer(slope, slope)
        return np.asarray(covariance * np.outer(self.weights, self.weights))

    @property
    def shares(self) -> dict[str, float]:
        """Each part's covariance with the prediction, over the prediction's variance."""
        parts = dict(zip(self.names, self._covariance.sum(axis=1), strict=True))
        if self.biased:
            biases = zip(self.view.modes, self._squares[:, -1, -1], strict=True)
            parts = {f"bias of {mode}": variance for mode, variance in biases} | parts
        whole = sum(parts.values()) or 1
        return {name: float(part / whole) for name, part in parts.items()}

    @property
    def live(self) -> Array:
        """Whether each component adds to the biases more than a trace of the noise."""
        constants = (not self.biased) * self.weights * self._means[:, :-1].prod(axis=0)
        noise = self.view.noise(None) * self.view.units()[1] ** 2
        return np.asarray(self._covariance.diagonal() + constants**2 > _NEGLIGIBLE * noise)


def _of_others(rows: Array) -> Array:
    """For each row, the product of all the others."""
    return np.array([np.delete(rows, own, axis=0).prod(axis=0) for own in range(len(rows))])


def _singular_directions(squares: Array) -> Array:
    """The maps from two modes' factors, of these mean squares, to their product's SVD."""
    jitter = _JITTER * (squares.trace(0, 1, 2) + _JITTER)[:, None, None] * np.eye(squares.shape[1])
    first, second = np.linalg.cholesky(squares + jitter)
    left, values, right = np.linalg.svd(first.T @ second)
    return np.asarray([second @ right.T, first @ left] / np.sqrt(values))


def _typical_nodes(view: FactorView, mode: int) -> Array:
    """The means of a mode's nodes; if they move, at times throughout the span."""
    index, time = view.learned(mode).index, None
    if span := view.posterior.span:
        count = max(1, min(_MOST_TIMES, _MOST_STATES // len(index)))
        index, time = np.tile(index, count), np.linspace(*span, count).repeat(len(index))
    return view.nodes(mode, index, False, time).mean


class Findings(NamedTuple):
    """What `fit` and `info` report of the components; None where the model does not know."""

    variance_explained: float | None = None
    live_components: int | None = None

    @classmethod
    def of(cls, model: Model) -> "Findings":
        share, live = model.record.explained if model.record else np.nan, None
        if model.method.posterior and model.rank and model.entries:
            live = int(Components.of(FactorView.of(model, "info")).live.sum())
        return cls(None if np.isnan(share) else share, live)


def to_tensorly(model: Model) -> Any:
    """A CPTensor of every node: the components in their order, then what they leave to biases."""
    from tensorly.cp_tensor import CPTensor

    view, encoder = FactorView.of(model, "to_tensorly", still=True), model.encoder
    components = Components.of(view)
    terms = [
        components.read(mode, view.nodes(mode, np.arange(n), False).mean)
        for mode, n in enumerate(encoder.shape)
    ]
    factors, centre = [rows[:, :-1] for rows in terms], components.centre
    if components.biased:
        for mode, rows in enumerate(terms):
            rest = rows[:, -1] - components.overlaps(mode, rows[:, :-1]).sum(axis=1)
            factors, centre = _with_term(factors, mode, rest - rest.mean()), centre + rest.mean()
    if centre:
        factors = _with_term(factors, 0, np.full(encoder.shape[0], centre))
    if variables := model.scaling.variables:
        mode = variables.mode
        centres, scales = variables.of(np.arange(encoder.shape[mode]))
        factors[mode] = factors[mode] * scales[:, None]
        if centres.any():
            factors = _with_term(factors, mode, centres)
    weights = np.ones(factors[0].shape[1])
    weights[: len(components.weights)] = components.weights
    tensor = CPTensor((weights, factors))
    tensor.scale = model.scaling.name
    return tensor


def _with_term(factors: list[Array], mode: int, term: Array) -> list[Array]:
    """The factors with one more component, which depends on the node of one mode alone."""
    return [
        np.column_stack([factor, term if other == mode else np.ones(len(factor))])
        for other, factor in enumerate(factors)
    ]
