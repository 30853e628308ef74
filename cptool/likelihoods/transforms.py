"""Rising functions of the values, which a method models in their place."""

import numpy as np

from cptool.entries import Array
from cptool.errors import CptoolError


class Transform:
    """The identity."""

    name: str | None = None

    def forward(self, value: Array) -> Array:
        """Refuses values that it cannot take."""
        return value

    def back(self, transformed: Array) -> Array:
        return transformed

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
