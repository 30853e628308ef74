"""Predictions for every candidate of one mode in each of some contexts."""

import itertools
import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cptool.entries import Array, Cells, Prediction
from cptool.likelihoods.forecast import Forecast
from cptool.methods.posterior import Gaussians
from cptool.model.factors.moments import design, drawn_from, multiply, pair_moments
from cptool.model.factors.view import FactorView
from cptool.model.model import Model
from cptool.model.queries.naming import learned_nodes

logger = logging.getLogger("cptool")

Contexts = dict[int, Array]
"""For each mode that is given, its node in every context."""

_MOST_SAMPLES = 256


@dataclass
class Candidates:
    """The nodes `index` of `mode`. Modes that are neither this nor `given` are averaged over."""

    model: Model
    mode: int
    index: Array
    given: list[int]
    time: float | None

    def __post_init__(self) -> None:
        modes = range(self.model.encoder.order)
        self.averaged = [mode for mode in modes if mode not in (self.mode, *self.given)]
        self.view = None
        if self.model.method.posterior and not self.model.events:
            self.view = FactorView.of(self.model, "recommend", self.time)
            self.time = self.view.time

    @property
    def ranks_by_product(self) -> bool:
        """Whether `vectors` order the means: a probability or a variable's units would not."""
        same_units = self.mode != self.model.scaling.variable_mode
        linked = self.model.scaling.likelihood.link or self.model.scaling.transform.averages
        return bool(self.view) and same_units and not self.averaged and not linked

    @property
    def is_linear(self) -> bool:
        """Whether `vectors` give every score, in units that all share."""
        return bool(self.view) and self.time is None and self.model.scaling.variable_mode is None

    def vectors(self) -> Array:
        """Each candidate's score, in the method's units, is its row times a context's."""
        assert self.view
        means = self.view.nodes(self.mode, self.index, False).mean
        columns = [means, np.ones(len(means))]
        if (posterior := self.view.posterior).sampled:
            columns.insert(0, posterior.points(self.mode, self.index)[0].reshape(len(means), -1))
        return np.column_stack(columns)

    def context_vectors(self, contexts: Contexts) -> Array:
        assert self.view
        means = self._contexts(contexts, False).mean
        if not self.view.posterior.sampled:
            return np.concatenate([design(means), means[:, -1:]], axis=1)
        points, weights = self._context_points(self.view, contexts)
        factors = (design(points) * weights[:, None]).reshape(len(points), -1)
        return np.column_stack([factors, design(means), means[:, -1] + points[..., -1] @ weights])

    def _context_points(self, view: FactorView, contexts: Contexts) -> tuple[Array, Array]:
        """As `Posterior.points`, with each context as one node."""
        points = view.posterior.points
        nodes = [points(mode, index)[0] for mode, index in contexts.items()]
        for mode in self.averaged:
            index, weights = self._averaged_over(view, mode)
            nodes.append(np.average(points(mode, index)[0], 0, weights, keepdims=True))
        product = multiply(Gaussians(it, None) for it in nodes).mean
        return product, points(self.mode, self.index[:0])[1]

    def forecast(self, contexts: Contexts, chosen: Array | None = None) -> Forecast:
        """With a row per context and a column per candidate, or `chosen` one."""
        variable = self._variable(contexts, self.index if chosen is None else self.index[chosen])
        if self.view and self.averaged:
            score, between = self._by_moments(self.view, contexts, chosen)
            return replace(self.model.scaling.forecast(score, variable), between=between)
        return self.model.scaling.forecast(self._scores(contexts, chosen), variable)

    def _variable(self, contexts: Contexts, index: Array) -> Array | None:
        if (mode := self.model.scaling.variable_mode) is None or mode in self.averaged:
            return None
        return index if mode == self.mode else contexts[mode][:, None]

    def _scores(self, contexts: Contexts, chosen: Array | None) -> Prediction:
        index = self.index[None] if chosen is None else self.index[chosen]
        answers = [self._by_method(contexts | sample, index) for sample in self._samples]
        if len(answers) == 1:
            return answers[0]
        means = np.array([answer.mean for answer in answers])
        variances = [answer.variance for answer in answers if answer.variance is not None]
        spread = np.mean(variances, axis=0) + means.var(axis=0) if variances else None
        return Prediction(means.mean(axis=0), spread)

    def _by_method(self, contexts: Contexts, index: Array) -> Prediction:
        columns = {mode: nodes[:, None] for mode, nodes in contexts.items()} | {self.mode: index}
        grid = np.stack(np.broadcast_arrays(*(columns[mode] for mode in sorted(columns))), axis=-1)
        flat = grid.reshape(-1, len(columns))
        time = None if self.time is None else np.full(len(flat), self.time)
        mean, variance = self.model.forecast(Cells(index=flat, time=time)).score
        shape = grid.shape[:2]
        return Prediction(
            mean.reshape(shape), None if variance is None else variance.reshape(shape)
        )

    @cached_property
    def _samples(self) -> list[Contexts]:
        """Combinations of the averaged modes' nodes, for a method that can only be asked."""
        nodes = [learned_nodes(self.model.encoder, mode).index for mode in self.averaged]
        if math.prod(map(len, nodes)) <= _MOST_SAMPLES:
            picks = list(itertools.product(*nodes))
        else:
            logger.info(
                f"The average is over {_MOST_SAMPLES} random combinations of the other modes."
            )
            rng = np.random.default_rng(self.model.method.settings.seed)
            picks = list(zip(*(rng.choice(index, _MOST_SAMPLES) for index in nodes), strict=True))
        return [dict(zip(self.averaged, np.array(pick)[:, None], strict=True)) for pick in picks]

    def _by_moments(
        self, view: FactorView, contexts: Contexts, chosen: Array | None
    ) -> tuple[Prediction, Array | None]:
        """The scores, and the share of their variance that is not noise."""
        given, index = self._contexts(contexts, True), self.index
        if chosen is None:
            mean, variance = pair_moments(given, self._nodes)
        else:
            index = index[chosen]
            own = [view.nodes(self.mode, column) for column in index.T]
            mean, variance = _stacked([multiply([given, nodes]) for nodes in own])
        if view.posterior.sampled:
            points, weights = self._context_points(view, contexts)
            drawn = view.posterior.points(self.mode, np.atleast_2d(index))[0]
            drawn = np.einsum("ipr,ijpr->ijp", design(points), drawn) + points[:, None, :, -1]
            mean, variance = mean + drawn @ weights, variance + drawn.var(axis=-1)
        mode, variable = self.model.scaling.variable_mode, self._variable(contexts, index)
        (centre, scale), apart = view.units(variable), 0.0
        if mode in self.averaged:
            centres, scales = view.units(view.learned(mode).index)
            centre, scale, apart = np.mean(centres), np.mean(scales), float(np.var(centres))
        mean = centre + scale * mean
        if variance is None:
            return Prediction(mean, None), None
        between = scale**2 * variance + apart
        whole = between + scale**2 * view.noise(variable, stretched=True)
        return Prediction(mean, whole), between / whole

    @cached_property
    def _nodes(self) -> Gaussians:
        assert self.view
        return self.view.nodes(self.mode, self.index)

    def _contexts(self, contexts: Contexts, covariance: bool) -> Gaussians:
        assert self.view
        given = [self.view.nodes(mode, index, covariance) for mode, index in contexts.items()]
        return multiply([*given, *self._averages])

    @cached_property
    def _averages(self) -> list[Gaussians]:
        assert self.view
        view = self.view
        averages, encoder = [], self.model.encoder
        for mode in [*self.averaged, *range(encoder.order, len(view.modes))]:
            index, weights = self._averaged_over(view, mode)
            averages.append(drawn_from(view.nodes(mode, index), weights))
        return averages

    def _averaged_over(self, view: FactorView, mode: int) -> tuple[Array, Array | None]:
        """Variables are weighted, so that the average is in the user's units."""
        index = view.learned(mode).index
        if mode != self.model.scaling.variable_mode:
            return index, None
        scale = np.ones(len(index)) * view.units(index)[1]
        return index, scale / scale.sum()


def _stacked(products: list[Gaussians]) -> tuple[Array, Array | None]:
    """The mean and variance of the sum of each product's terms, as a column for each."""
    variances = [it.covariance.sum(axis=(1, 2)) for it in products if it.covariance is not None]
    means = np.column_stack([it.mean.sum(axis=1) for it in products])
    return means, np.column_stack(variances) if variances else None
