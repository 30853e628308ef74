"""Rising functions of the values, which a method models in their place."""

import math
from collections.abc import Callable

import numpy as np

from cptool.entries import Array
from cptool.errors import CptoolError

Moments = Callable[[int], Array | float]
"""The mean of each power of a residual, which is in deviations."""


def normal_moments(power: int) -> float:
    return 0 if power % 2 else math.prod(range(1, power, 2))


class Transform:
    """The identity."""

    name: str | None = None
    averages = False
    """Whether a mean in the user's units depends on the deviation too."""

    def forward(self, value: Array) -> Array:
        """Refuses values that it cannot take."""
        return value

    def back(self, transformed: Array) -> Array:
        return transformed

    def mean(self, mean: Array, std: Array, moments: Moments) -> Array:
        """The mean of a value, if the transform `averages`."""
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

    def mean(self, mean: Array, std: Array, moments: Moments) -> Array:
        return self.back(mean) + _gain(self.degree, mean.clip(0), std, moments)

    def std(self, mean: Array, std: Array) -> Array:
        size, once = abs(mean), self.degree
        gain, twice = (_gain(power, size, std, normal_moments) for power in (once, 2 * once))
        return np.sqrt((twice - gain * (2 * size**once + gain)).clip(0))

    @np.errstate(divide="ignore")
    def log_slope(self, value: Array) -> Array:
        """Infinite at zero."""
        return (1 / self.degree - 1) * np.log(abs(value)) - math.log(self.degree)


ROOTS = {2: "square root", 3: "cube root", 4: "fourth root"}


def _gain(power: int, mean: Array, std: Array, moments: Moments) -> Array:
    """The mean of (mean + std * residual) ** power, less mean ** power."""
    gain, term = np.zeros(np.shape(mean)), np.ones(np.shape(mean))
    for j in range(1, power + 1):
        term = term * std
        gain = gain * mean + math.comb(power, j) * term * moments(j)
    return gain
