"""Rising functions of the values, which a method models in their place."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cptool.entries import Array
from cptool.errors import CptoolError

Moments = Sequence[Any]
"""The means of a residual, its square and so on. It is in deviations."""

NORMAL_MOMENTS = (0, 1, 0, 3, 0, 15, 0, 105)


class Transform:
    """The identity."""

    name: str | None = None
    degree = 1
    averages = False
    """Whether a mean in the user's units depends on the deviation, and on `degree` moments."""

    def forward(self, value: Array) -> Array:
        """Refuses values that it cannot take."""
        return value

    def back(self, transformed: Array) -> Array:
        return transformed

    def mean(self, mean: Any, std: Any, moments: Moments) -> Any:
        """The mean of a value, if the transform `averages`. It takes arrays or single numbers."""
        raise NotImplementedError

    def std(self, mean: Array, std: Array) -> Array:
        """The deviation of a value whose transform has this mean and deviation."""
        return std

    def log_slope(self, value: Array) -> Array | float:
        return 0.0


class Logarithm(Transform):
    """A mean comes back as the median, which wide intervals do not inflate."""

    name = "log"

    def forward(self, value: Array) -> Array:
        if len(value) and value.min() <= 0:
            raise CptoolError(
                f"--log needs values above zero, and one is {value.min():g}; "
                "leave out --log, or mark that value as missing"
            )
        return np.log(value)

    @np.errstate(over="ignore")
    def back(self, transformed: Array) -> Array:
        return np.exp(transformed)

    @np.errstate(over="ignore")
    def std(self, mean: Array, std: Array) -> Array:
        return np.exp(mean + std**2 / 2) * np.sqrt(np.expm1(std**2))

    def log_slope(self, value: Array) -> Array:
        return -np.log(value)


class Root(Transform):
    """The `degree`-th root, which needs no shift for zeros and keeps a negative value's sign."""

    averages = True

    def __init__(self, degree: int) -> None:
        self.degree, self.name = degree, ROOTS[degree]

    def forward(self, value: Array) -> Array:
        return np.copysign(abs(value) ** (1 / self.degree), value)

    def back(self, transformed: Array) -> Array:
        return np.copysign(abs(transformed) ** self.degree, transformed)

    def mean(self, mean: Any, std: Any, moments: Moments) -> Any:
        power = math.prod([abs(mean)] * (self.degree - 1)) * mean
        return power + _gain(self.degree, mean * (mean > 0), std, moments)

    def std(self, mean: Array, std: Array) -> Array:
        size, once = abs(mean), self.degree
        gain, twice = (_gain(power, size, std, NORMAL_MOMENTS) for power in (once, 2 * once))
        return np.sqrt((twice - gain * (2 * size**once + gain)).clip(0))

    @np.errstate(divide="ignore")
    def log_slope(self, value: Array) -> Array:
        """Infinite at zero."""
        return (1 / self.degree - 1) * np.log(abs(value)) - math.log(self.degree)


ROOTS = {2: "square root", 3: "cube root", 4: "fourth root"}


def _gain(power: int, mean: Any, std: Any, moments: Moments) -> Any:
    """The mean of (mean + std * residual) ** power, less mean ** power."""
    gain, term = 0.0, 1.0
    for j in range(power):
        term = term * std
        gain = gain * mean + math.comb(power, j + 1) * term * moments[j]
    return gain
