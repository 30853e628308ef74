"""The one owner of the transform and the scale of values.

transformed value = the variable's centre + its scale * (centre + scale * the method's value)
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from cptool.entries import Array, Entries, Prediction
from cptool.errors import CptoolError
from cptool.likelihoods.base import Likelihood
from cptool.likelihoods.forecast import Forecast
from cptool.likelihoods.scales import PowerOfTwo, RunningMoments, Scale, VariableScales
from cptool.likelihoods.transforms import Logarithm, Transform

LARGEST_VALUE = 1e150
_LEAST_RATIO = 1e-6  # float32 nodes would lose a smaller one


class Units(Enum):
    """The values that a method needs."""

    NEAR_ONE = auto()
    """Of order 1, and otherwise as given."""
    NON_NEGATIVE = auto()
    """The same, and not centred even in a wide table."""
    STANDARDISED = auto()
    """Of mean 0 and deviation 1. The method follows a change of scale by `rescale`."""


class Segment(NamedTuple):
    """Whole batches from `start` on that share a centre and a scale, in the method's units.

    `change` is the ratio and the shift that bring earlier values to these units, if they are new.
    """

    start: int
    value: Array
    centre: float
    scale: float
    change: tuple[float, float] | None


class Scaling:
    def __init__(
        self, likelihood: Likelihood, units: Units, variable_mode: int | None, log: bool
    ) -> None:
        if log and likelihood.link:
            raise CptoolError(f"values with a {likelihood.link} link have no log; leave out --log")
        self.likelihood, self.transform = likelihood, Logarithm() if log else Transform()
        self.variables: VariableScales | None = None
        self.overall = Scale()
        if not likelihood.link:
            if variable_mode is not None:
                self.variables = VariableScales(variable_mode, units != Units.NON_NEGATIVE)
            if units == Units.STANDARDISED:
                self.overall = RunningMoments(likelihood.reach)
            elif not self.variables:
                self.overall = PowerOfTwo()

    def transformed(self, value: Array) -> Array:
        """Refuses values that cannot be learned from."""
        value = self.transform.forward(value)
        if not -LARGEST_VALUE < value.min(initial=0) <= value.max(initial=0) < LARGEST_VALUE:
            raise CptoolError("values must be finite and within 1e150; rescale larger ones")
        if not np.all(taken := self.likelihood.takes(value)):
            other = value[np.argmin(taken)]
            raise CptoolError(f"this noise takes {self.likelihood.values}, not {other:g}")
        return value

    def learn_variables(self, entries: Entries, batch_size: int) -> Array:
        """The values in their variables' units, which each batch refines until they are fixed."""
        value = self.transformed(entries.value)
        return self.variables.learn(entries.index, value, batch_size) if self.variables else value

    def segments(self, value: Array, batch_size: int) -> list[Segment]:
        """Values from `learn_variables`, cut wherever a batch made the overall scale change."""
        overall, found = self.overall, []
        start, surveyed, change = 0, 0, None
        while True:
            rest = value[surveyed:]
            stop = min(surveyed, len(value)) + (len(rest) and overall.survey(rest, batch_size))
            if stop > start or not len(value):
                scaled = self.scaled(value[start:stop])
                found.append(Segment(start, scaled, overall.centre, overall.scale, change))
            if stop == len(value):
                return found
            start, surveyed = stop, stop + batch_size
            change = self.revise(value[start:surveyed])

    def revise(self, batch: Array) -> tuple[float, float]:
        overall = self.overall
        was_flat, centre, scale = overall.flat, overall.centre, overall.scale
        overall.revise(batch)
        ratio = 1.0 if was_flat else max(scale / overall.scale, _LEAST_RATIO)
        return ratio, (centre - overall.centre) / overall.scale

    def scaled(self, value: Array) -> Array:
        """From the variables' units to the method's."""
        centre, scale = self.overall.centre, self.overall.scale
        return value if (centre, scale) == (0, 1) else (value - centre) * (1 / scale)

    def units(self, variable: Array | None) -> tuple[Array | float, Array | float]:
        """The centre and scale of these variables: transformed = centre + scale * the method's."""
        centre, scale = self.overall.centre, self.overall.scale
        if self.variables is None or variable is None:
            return centre, scale
        own_centre, own_scale = self.variables.of(variable)
        return own_centre + own_scale * centre, own_scale * scale

    def variable_of(self, index: Array) -> Array | None:
        return index[:, self.variables.mode] if self.variables else None

    def in_variables(self, entries: Entries) -> Array:
        """The values in their variables' units, which stay as they are."""
        value = self.transformed(entries.value)
        if not self.variables:
            return value
        centre, scale = self.variables.of(entries.index[:, self.variables.mode])
        return (value - centre) / scale

    def forward(self, entries: Entries) -> Array:
        return self.scaled(self.in_variables(entries))

    def forecast(self, score: Prediction) -> Forecast:
        return Forecast(score, self.likelihood, self.transform)

    def state(self) -> dict[str, Array]:
        variables = {"variables": self.variables.state} if self.variables else {}
        return {"overall": self.overall.state, **variables}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.overall.restore(state["overall"])
        if self.variables:
            self.variables.state = np.array(state["variables"], np.float64, order="C")
