"""The view that CP methods give of their nodes, for fold-in, recommending and explaining.

    score = offset + sum_k bias_k + sum_r prod_k u_k[r] + noise

A node is the vector (u, bias), of length rank + 1. A method without biases reports zeros for them.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

from cptool.entries import Array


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
