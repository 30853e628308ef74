"""Between the user's values and those that a method sees."""

from dataclasses import dataclass

import numpy as np

from cptool.entries import Array, Prediction
from cptool.errors import CptoolError
from cptool.kernels.encoding import CENTRE, SCALE, UNIT_COLUMNS, standardise_kernel
from cptool.metrics import half_width
from cptool.model.divisor import Divisor


class Units:
    """An optional logarithm, then a centre and a scale for each variable of a wide table.

    `variable_mode` is None where values need no standardising. `centred` is false for methods that
    must see non-negative values as non-negative. A single column may be `divided` instead.
    """

    def __init__(
        self, log: bool, variable_mode: int | None, centred: bool = True, divided: bool = False
    ) -> None:
        self.log = log
        self.variable_mode = variable_mode
        self.divisor = Divisor(needed=divided and variable_mode is None)
        self.centred = centred and not self.divisor.needed
        self.table = np.zeros((0, UNIT_COLUMNS))

    @property
    def rescales(self) -> bool:
        return self.variable_mode is not None or self.divisor.value != 1

    def learn(self, index: Array, value: Array, batch_size: int, counted: Array) -> Array:
        """`forward`, after each batch's `counted` values have refined any unsettled units."""
        value = np.require(self.link(value), np.float64, ["C", "W"])
        if self.variable_mode is None or not len(value):
            return self.divisor.learn(value, batch_size or 1, counted)
        if (new := index[:, self.variable_mode].max() + 1 - len(self.table)) > 0:
            self.table = np.vstack([self.table, _blank_rows(new)])
        result, scratch = np.empty(len(value)), np.empty_like(self.table)
        readings = index, self.variable_mode, value, counted
        standardise_kernel()(*readings, batch_size, self.centred, self.table, scratch, result)
        return result

    def link(self, value: Array) -> Array:
        return logarithm(value) if self.log else value

    def centre_and_scale(self, index: Array) -> tuple[Array | float, Array | float]:
        """For each cell, so that linked value = centre + scale * the method's value."""
        if self.variable_mode is None:
            return 0.0, self.divisor.value
        return self.of_variables(index[:, self.variable_mode])

    def of_variables(self, variable: Array) -> tuple[Array, Array]:
        """The centre and scale of each; 0 and 1 for a variable that has none."""
        table = np.vstack([self.table, _blank_rows(1)])
        variable = np.minimum(variable, len(self.table))
        return table[:, CENTRE][variable], table[:, SCALE][variable]

    def forward(self, index: Array, value: Array) -> Array:
        centre, scale = self.centre_and_scale(index)
        standard: Array = (self.link(value) - centre) / scale
        return standard

    def back(self, index: Array, prediction: Prediction, binary: bool = False) -> "Forecast":
        if self.rescales:
            centre, scale = self.centre_and_scale(index)
            mean, variance = prediction
            variance = None if variance is None else variance * scale**2
            prediction = Prediction(centre + scale * mean, variance)
        return Forecast(prediction, self.log, binary)


def logarithm(value: Array) -> Array:
    if len(value) and value.min() <= 0:
        raise CptoolError(
            f"--log needs values above zero, and one is {value.min():g}; "
            "leave out --log, or name that value with --missing"
        )
    return np.log(value)


def _blank_rows(count: int) -> Array:
    rows = np.zeros((count, UNIT_COLUMNS))
    rows[:, SCALE] = 1
    return rows


@dataclass
class Forecast:
    """Predictions in the user's units. `linked` is Gaussian, on the log scale if `log` is set."""

    linked: Prediction
    log: bool = False
    binary: bool = False

    @property
    def mean(self) -> Array:
        """On the log scale this is the median, which wide intervals do not inflate."""
        return self._unlink(self.linked.mean)

    @property
    def std(self) -> Array:
        """NaN for a method that gives point estimates."""
        variance = self._variance()
        if not self.log:
            return np.sqrt(variance)
        with np.errstate(over="ignore"):
            return self._unlink(self.linked.mean + variance / 2) * np.sqrt(np.expm1(variance))

    def bounds(self, level: float) -> tuple[Array, Array]:
        """The central interval that holds a new reading with probability `level`."""
        reach = half_width(check_level(level)) * np.sqrt(self._variance())
        lower, upper = self.linked.mean - reach, self.linked.mean + reach
        if self.binary:
            return lower.clip(0, 1), upper.clip(0, 1)
        return self._unlink(lower), self._unlink(upper)

    def columns(self, level: float) -> dict[str, Array]:
        lower, upper = self.bounds(level)
        return {"mean": self.mean, "std": self.std, "lower": lower, "upper": upper}

    def _variance(self) -> Array:
        mean, variance = self.linked
        return np.full(mean.shape, np.nan) if variance is None else variance

    def _unlink(self, linked: Array) -> Array:
        if not self.log:
            return linked
        with np.errstate(over="ignore"):
            return np.exp(linked)


def check_level(level: float) -> float:
    if not 0 < level < 1:
        raise CptoolError(f"the level must lie between 0 and 1, such as 0.9, not {level:g}")
    return level
