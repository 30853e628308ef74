"""What a likelihood offers. The rest of the package knows no noise model by name."""

from abc import ABC, abstractmethod
from math import inf
from typing import Any, ClassVar

from cptool.entries import Array, Prediction

Numbers = Any
"""A NumPy array or a torch tensor."""


class Likelihood(ABC):
    """The distribution of a reading, given the mean and variance of its `score`."""

    kernel: ClassVar[str]
    """The case of `kernels.likelihoods` that learns it. A method that lacks the case refuses."""
    link: ClassVar[str | None] = None
    """The name of the score's scale. With none, values are scaled and the mean is the score's."""
    fixed_noise: ClassVar[float | None] = None
    """The variance of the score's noise, unless it is learned."""
    reach: ClassVar[float] = inf
    """In finding the scale, no value counts as more deviations than this from the centre."""
    values: ClassVar[str] = "any value"
    """What it `takes`, in words."""
    conjugate: ClassVar[bool] = False
    """Whether the weight of `response` is the same for every mean, so that one step is exact."""

    def takes(self, value: Numbers) -> Numbers:
        """Whether it can give a value, or each of an array of them."""
        return True

    @abstractmethod
    def response(
        self, value: Numbers, f: tuple[Numbers, Numbers], noise: Numbers, new: bool, library: Any
    ) -> tuple[Numbers, Numbers, Numbers]:
        """`kernels.likelihoods` on arrays, from the mean and variance of f.

        As in a sweep, or as in a filter if the entries are `new`. `library` is scipy or torch.
        """

    def mean(self, score: Prediction) -> Array:
        return score.mean

    @abstractmethod
    def std(self, score: Prediction) -> Array:
        """NaN for a point estimate, as the ends of `interval` are."""

    @abstractmethod
    def interval(self, score: Prediction, level: float) -> tuple[Array, Array]: ...

    @abstractmethod
    def log_density(self, value: Array, score: Prediction) -> Array | None:
        """None for a point estimate."""

    def cdf(self, value: Array, score: Prediction) -> Array | None:
        """None for a point estimate, and for values too few for an interval to cover a share."""
        return None
