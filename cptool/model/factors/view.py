"""The CP nodes of a model, whether they stand still or move."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from cptool.data.arrays import text_array
from cptool.entries import Array
from cptool.errors import NotApplicable
from cptool.methods.posterior import Factored, Gaussians, Scaling
from cptool.model.model import Model
from cptool.model.queries.naming import Named, learned_nodes

CLOCK = "clock"
"""The mode with one node that a moving model adds, for what all entries share at a time."""


@runtime_checkable
class Moving(Protocol):
    """A method whose nodes move. Its mode `order` is the clock; `span` is the time it knows."""

    def nodes_at(self, mode: int, index: Array, time: Array) -> Gaussians: ...
    def scaling(self) -> Scaling: ...
    def span(self) -> tuple[float, float]: ...


def has_factors(model: Model) -> bool:
    return isinstance(model.method, Factored | Moving)


@dataclass
class FactorView:
    """Static nodes, or moving ones as they are at `time`: by default, the last that was seen."""

    model: Model
    method: Factored | Moving
    time: float | None

    @classmethod
    def of(cls, model: Model, purpose: str, time: float | None = None) -> "FactorView":
        if not isinstance(method := model.method, Factored | Moving):
            raise NotApplicable(
                f"{purpose} needs CP factors, which {model.name} does not have; "
                "use a method such as bscp-fit"
            )
        if isinstance(method, Moving) and time is None:
            time = method.span()[1]
        return cls(model, method, time)

    @property
    def modes(self) -> tuple[str, ...]:
        modes = self.model.encoder.modes
        return (*modes, CLOCK) if isinstance(self.method, Moving) else modes

    @property
    def has_biases(self) -> bool:
        return isinstance(self.method, Moving) or self.method.has_biases

    def scaling(self) -> Scaling:
        """In the user's units, but for a logarithm and the units of a wide table's variables."""
        centre, scale, noise = self.method.scaling()
        divisor = self.model.encoder.units.divisor.value
        return Scaling(centre * divisor, scale * divisor, noise)

    def learned(self, mode: int) -> Named:
        if mode == self.model.encoder.order:
            return Named(text_array([CLOCK]), np.zeros(1, np.int64))
        return learned_nodes(self.model.encoder, mode)

    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        """`time` gives each of these nodes a time of its own."""
        if isinstance(self.method, Moving):
            time = np.full(len(index), self.time) if time is None else time
            nodes = self.method.nodes_at(mode, index, time)
            return nodes if covariance else Gaussians(nodes.mean, None)
        return self.method.nodes(mode, index, covariance)

    def noise(self, variable: Array | None) -> Array:
        """The noise variance of each of these variables, or of an average one."""
        noise = self.scaling().noise_variance
        if variable is None:
            return np.array(noise.mean())
        return np.append(noise, noise.mean())[np.minimum(variable, len(noise))]
