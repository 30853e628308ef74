"""Solving for nodes when all the others are held fixed: a regression for each node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cptool.entries import Array
from cptool.methods.posterior import Gaussians

_STUDENT_DEGREES = 4
_REWEIGHTINGS = 20


@dataclass
class Regression:
    """`value = offset + design @ x[node] + noise`. Entries are sorted by node, from 0."""

    node: Array
    design: Array
    offset: Array
    value: Array
    noise_variance: Array

    @cached_property
    def starts(self) -> Array:
        return np.flatnonzero(np.diff(self.node, prepend=-1))

    def fitted(self, x: Array) -> Array:
        fitted: Array = self.offset + np.einsum("ij,ij->i", self.design, x[self.node])
        return fitted


def bayes(problem: Regression, prior: Gaussians, noise: str) -> Gaussians:
    """The posterior; under robust or binary noise, a Gaussian at its mode."""
    posterior = _posterior(problem, prior, 1 / problem.noise_variance, problem.value)
    if noise != "gaussian":
        reweigh, posterior = _student_weights if noise == "robust" else _probit_weights, prior
        for _ in range(_REWEIGHTINGS):
            posterior = _posterior(
                problem, prior, *reweigh(problem, problem.fitted(posterior.mean))
            )
    return posterior


def _student_weights(problem: Regression, fitted: Array) -> tuple[Array, Array]:
    spread = _STUDENT_DEGREES * problem.noise_variance + (problem.value - fitted) ** 2
    return (_STUDENT_DEGREES + 1) / spread, problem.value


def _probit_weights(problem: Regression, fitted: Array) -> tuple[Array, Array]:
    """The weights and targets that make a weighted regression take Newton's step."""
    from scipy.special import erfcx

    sign = 2 * problem.value - 1
    margin = sign * fitted
    ratio = np.sqrt(2 / np.pi) / erfcx(-margin / np.sqrt(2))  # pdf over cdf
    return ratio * (margin + ratio), fitted + sign / (margin + ratio)


def _posterior(problem: Regression, prior: Gaussians, weight: Array, target: Array) -> Gaussians:
    assert prior.covariance is not None
    weighted = problem.design * weight[:, None]

    def by_node(column: Array) -> Array:
        return np.add.reduceat(weighted * column[:, None], problem.starts)

    precision = np.stack([by_node(column) for column in problem.design.T], axis=1)
    pull = by_node(target - problem.fitted(prior.mean))
    # (I + P H)^-1 P needs no inverse of P, which is singular for a component that is switched off.
    system = np.eye(precision.shape[1]) + prior.covariance @ precision
    covariance = np.linalg.solve(system, prior.covariance)
    covariance = (covariance + covariance.transpose(0, 2, 1)) / 2
    return Gaussians(prior.mean + np.einsum("nij,nj->ni", covariance, pull), covariance)


def least_squares(problem: Regression, biased: bool, non_negative: bool) -> Array:
    """Each node's best fit to its entries. A bias, if there is one, may always be negative."""
    designs = np.split(problem.design if biased else problem.design[:, :-1], problem.starts[1:])
    targets = np.split(problem.value - problem.offset, problem.starts[1:])
    nodes = np.zeros((len(designs), problem.design.shape[1]))
    for node, design, target in zip(nodes, designs, targets, strict=True):
        if non_negative:
            node[: design.shape[1]] = _non_negative(design, target, biased)
        else:
            node[: design.shape[1]] = np.linalg.lstsq(design, target)[0]
    return nodes


def _non_negative(design: Array, target: Array, biased: bool) -> Array:
    from scipy.optimize import nnls

    if not biased:
        solution: Array = nnls(design, target)[0]
        return solution
    *factors, rise, fall = nnls(np.column_stack([design, -design[:, -1]]), target)[0]
    return np.array([*factors, rise - fall])
