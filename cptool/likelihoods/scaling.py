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
from cptool.likelihoods.choices import Choices
from cptool.likelihoods.forecast import Forecast
from cptool.likelihoods.ranges import Ranges
from cptool.likelihoods.residuals import Residuals
from cptool.likelihoods.scales import PowerOfTwo, RunningMoments, Scale, VariableScales
from cptool.likelihoods.transforms import Logarithm, Root, Transform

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
    """A model that chooses has `ranges`, which may make it `limited`, and `residuals`."""

    def __init__(
        self,
        likelihood: Likelihood,
        units: Units,
        variable_mode: int | None,
        log: bool,
        choices: Choices = Choices(),  # noqa: B008 (a tuple)
    ) -> None:
        if log and likelihood.link:
            raise CptoolError(f"values with a {likelihood.link} link have no log; leave out --log")
        if choices.root > 1 and (log or likelihood.link):
            raise CptoolError("--root goes with neither --log nor binary noise; leave one out")
        self.likelihood, self.choices = likelihood, choices
        self.transform = (
            Logarithm() if log else Root(choices.root) if choices.root > 1 else Transform()
        )
        self.ranges: Ranges | None = None
        self.residuals: Residuals | None = None
        self.limited = False
        self.variables: VariableScales | None = None
        self.overall = Scale()
        if not likelihood.link:
            if variable_mode is not None:
                self.variables = VariableScales(
                    variable_mode, units != Units.NON_NEGATIVE, pooled=choices.series is not None
                )
            if units == Units.STANDARDISED:
                self.overall = RunningMoments(likelihood.reach)
            elif not self.variables:
                self.overall = PowerOfTwo()

    def transformed(self, value: Array) -> Array:
        """Refuses values that cannot be learned from."""
        value = self.transform.forward(value)
        if not -LARGEST_VALUE < value.min(initial=0) <= value.max(initial=0) < LARGEST_VALUE:
            raise CptoolError("values must be finite and within 1e150; rescale larger ones")
        if not self.choices.yes_no:  # that choice gives way to other values
            self.refuse_untaken(value)
        return value

    def keeps(self, value: Array) -> Array:
        """Whether each value leaves a choice of yes/no standing."""
        return self.likelihood.takes(value) if self.choices.yes_no else np.ones(len(value), bool)

    def refuse_untaken(self, value: Array) -> None:
        if (taken := self.likelihood.takes(value)) is not True and not taken.all():
            other = value[np.argmin(taken)]
            raise CptoolError(f"this noise takes {self.likelihood.values}, not {other:g}")

    @property
    def name(self) -> str:
        """Of the scale on which the score adds up."""
        return self.likelihood.link or self.transform.name or "value"

    @property
    def outliers(self) -> int:
        """How many values were left out."""
        return self.ranges.outliers if self.ranges else 0

    @property
    def variable_mode(self) -> int | None:
        """The mode whose nodes have units of their own."""
        return self.variables.mode if self.variables else None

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
        self.refuse_untaken(entries.value)
        return self.scaled(self.in_variables(entries))

    def forecast(self, score: Prediction, variable: Array | None = None) -> Forecast:
        """Of scores in the transformed values' units. Without a `variable`, of any variable."""
        limits = self.ranges.limits(variable) if self.ranges and self.limited else None
        if self.choices.series is not None and self.variables and variable is not None:
            score = self.variables.doubting_unread(score, variable)
        parts = score, self.likelihood, self.transform, limits
        if not self.variables:
            return Forecast(*parts, self.residuals)
        if variable is None or self.residuals is None:
            return Forecast(*parts)
        return Forecast(*parts, self.residuals, self.variables.of(variable))

    def take_over(self, earlier: "Scaling", mean: float, deviation: float, variables: int) -> None:
        """Go on from values that were not scaled, and that had this mean and deviation."""
        assert isinstance(self.overall, RunningMoments)
        self.overall.start_from(mean, deviation)
        self.ranges = self.ranges and earlier.ranges
        if self.variables:
            self.variables.fix(variables, 0, 1)

    def part_series(self, shared: "Scaling", count: int) -> None:
        """Go on from one scale for all values, which the first `count` series keep as their own."""
        assert isinstance(self.overall, RunningMoments)
        assert self.variables
        self.overall.start_from(0, 1)
        self.variables.fix(count, shared.overall.centre, shared.overall.scale)
        if self.ranges and shared.ranges:
            self.ranges.take_over(shared.ranges, count)

    def forget(self, mode: int, index: Array) -> None:
        if self.variables and self.variables.mode == mode:
            for variable in index[index < len(self.variables.state)]:
                self.variables.forget(variable)
        if self.ranges:
            self.ranges.forget(mode, index)

    def state(self) -> dict[str, Array]:
        state = {"overall": self.overall.state}
        state |= {"variables": self.variables.state} if self.variables else {}
        state |= {"choices": self.choices.saved()} if self.choices != Choices() else {}
        for part in (self.ranges, self.residuals):
            state |= {} if part is None else part.state()
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        self.overall.restore(state["overall"])
        if self.variables:
            self.variables.state = np.array(state["variables"], np.float64, order="C")
        for part in (self.ranges, self.residuals):
            if part is not None:
                part.restore(state)
