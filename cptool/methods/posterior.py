"""The view that CP methods give of their nodes, for fold-in, recommending and explaining.

    y = centre + scale * (sum_k bias_k + sum_r prod_k u_k[r] + noise)

A node is the vector (u, bias), of length rank + 1. A method without biases reports zeros for them.
Under binary noise the centre is 0, the scale and the noise are 1, and y says if the sum is over 0.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from cptool.entries import Array


class Gaussians(NamedTuple):
    """Beliefs about n nodes: means (n, rank + 1), and covariances unless they are points."""

    mean: Array
    covariance: Array | None


class Scaling(NamedTuple):
    centre: float
    scale: float
    noise_variance: Array
    """In units of `scale` squared: one number, or one for each node of the variable mode."""


class Factored(ABC):
    """A method whose nodes are static CP factors."""

    has_biases: ClassVar[bool] = False
    non_negative: ClassVar[bool] = False

    @abstractmethod
    def nodes(self, mode: int, index: Array, covariance: bool = True) -> Gaussians:
        """Copies of these nodes, in float64. An unseen index gives the mode's prior."""

    @abstractmethod
    def set_nodes(self, mode: int, index: Array, nodes: Gaussians, counts: Array) -> None:
        """Create or replace these nodes, learned from `counts` entries each, and no others."""

    @abstractmethod
    def scaling(self) -> Scaling: ...
