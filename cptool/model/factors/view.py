"""The CP nodes of a model, whether they stand still or move."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cptool.data.arrays import text_array
from cptool.entries import Array
from cptool.errors import NotApplicable
from cptool.methods.posterior import Gaussians, Posterior
from cptool.model.model import Model
from cptool.model.queries.naming import Named, learned_nodes

CLOCK = "clock"
"""The mode with one node that a moving model adds, for what all entries share at a time."""


@dataclass
class FactorView:
    """Static nodes, or moving ones as they are at `time`: by default, the last that was seen."""

    model: Model
    posterior: Posterior
    time: float | None

    @classmethod
    def of(
        cls, model: Model, purpose: str, time: float | None = None, still: bool = False
    ) -> "FactorView":
        if model.events:
            raise NotApplicable(
                f"{purpose} needs a model of values, and this one is of a log of events; "
                "it answers recommend, similar and predict"
            )
        if not (posterior := model.method.posterior) or (still and posterior.span):
            raise NotApplicable(
                f"{purpose} needs CP factors{' that stand still' * still}, which {model.name} "
                "does not have; use a method such as bscp-fit"
            )
        return cls(model, posterior, posterior.span[1] if posterior.span and time is None else time)

    @property
    def modes(self) -> tuple[str, ...]:
        modes = self.model.encoder.modes
        return (*modes, CLOCK) if self.posterior.span else modes

    def units(self, variable: Array | None = None) -> tuple[Any, Any]:
        """The centre and scale of the nodes' sum; with no `variable`, those that all share."""
        centre, scale = self.model.scaling.units(variable)
        return centre + scale * self.posterior.offset, scale

    def learned(self, mode: int) -> Named:
        if mode == self.model.encoder.order:
            return Named(text_array([CLOCK]), np.zeros(1, np.int64))
        return learned_nodes(self.model.encoder, mode)

    def nodes(
        self, mode: int, index: Array, covariance: bool = True, time: Array | None = None
    ) -> Gaussians:
        """`time` gives each of these nodes a time of its own."""
        if time is None and self.time is not None:
            time = np.full(len(index), self.time)
        return self.posterior.nodes(mode, index, covariance, time)

    def noise(self, variable: Array | None, stretched: bool = False) -> Array:
        """The noise variance of each of these variables, or of an average one."""
        noise = self.posterior.noise_variances() * (self.posterior.stretches() if stretched else 1)
        if variable is None:
            return np.array(noise.mean())
        return np.append(noise, noise.mean())[np.minimum(variable, len(noise))]
