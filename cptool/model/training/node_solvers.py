"""Solving for nodes when all the others are held fixed: a regression for each node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from cptool.entries import Array
from cptool.likelihoods.base import Likelihood
from cptool.methods.posterior import Gaussians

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


def bayes(problem: Regression, prior: Gaussians, likelihood: Likelihood) -> Gaussians:
    """The posterior; or a Gaussian at its mode, by Newton's steps, if that is not Gaussian."""
    posterior, noise = prior, problem.noise_variance
    for _ in range(1 if likelihood.conjugate else _REWEIGHTINGS):
        fitted = problem.fitted(posterior.mean)
        pull, weight, _ = likelihood.response(problem.value, (fitted, 0), noise, True, scipy)
        pull += weight * (fitted - problem.fitted(prior.mean))
        posterior = _posterior(problem, prior, pull, weight)
    return posterior


def _posterior(problem: Regression, prior: Gaussians, pull: Array, weight: Array) -> Gaussians:
    """`pull` is each entry's at the prior mean."""
    assert prior.covariance is not None

    def by_node(column: Array) -> Array:
        return np.add.reduceat(problem.design * column[:, None], problem.starts)

    precision = np.stack([by_node(weight * column) for column in problem.design.T], axis=1)
    # (I + P H)^-1 P needs no inverse of P, which is singular for a component that is switched off.
    system = np.eye(precision.shape[1]) + prior.covariance @ precision
    covariance = np.linalg.solve(system, prior.covariance)
    covariance = (covariance + covariance.transpose(0, 2, 1)) / 2
    return Gaussians(prior.mean + np.einsum("nij,nj->ni", covariance, by_node(pull)), covariance)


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
