"""The view that CP methods give of their nodes, for fold-in, recommending and explaining.

    score = offset + sum_k bias_k + sum_r prod_k u_k[r] + noise

A node is the vector (u, bias), of length rank + 1. A method without biases reports zeros for them.
A model of long series adds each one's `seasons` and `levels` to the score.
A sampled fit adds a weighted sum of the score at several `points` of each node.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from cptool.entries import Array, Cells


class Gaussians(NamedTuple):
    """Beliefs about n nodes: means (n, rank + 1), and covariances unless they are points."""

    mean: Array
    covariance: Array | None


class Posterior(ABC):
    """One Gaussian for each node, in the method's units. Nodes may stand still or move."""

    has_biases: bool = False

    @property
    def offset(self) -> float:
        return 0.0

    @property
    def span(self) -> tuple[float, float] | None:
        """If nodes move, the times that need no forecast. The clock is then one more mode."""
        return None

    @property
    def step(self) -> float | None:
        """The time between a series' readings, if the model has found one."""
        return None

    @property
    def periods(self) -> tuple[float, ...]:
        """The lengths of its seasons, in the unit of time, rising."""
        return ()

    def seasons(self, cells: Cells) -> Array:
        """A column for each period: what it adds to the shorter ones in these cells."""
        return np.zeros((len(cells), 0))

    def levels(self, cells: Cells) -> Array:
        """What each cell's series adds to the nodes and the seasons: its own level and trend."""
        return np.zeros(len(cells))

    @property
    def sampled(self) -> bool:
        return False

    def points(self, mode: int, index: Array) -> tuple[Array, Array]:
        """Of a `sampled` model: (nodes, points, rank + 1), and each point's weight."""
        raise NotImplementedError

    @abstractmethod
    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        """Copies of these nodes, in float64. An unseen index gives the mode's prior."""

    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        """Create or replace nodes that stand still, learned from `counts` entries each."""
        raise NotImplementedError

    @abstractmethod
    def noise_variances(self) -> Array:
        """One number, or one for each node of the variable mode."""

    def stretches(self) -> Array:
        """The factors on the noise variances with which the method's intervals cover."""
        return np.ones(1)
