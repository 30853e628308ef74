"""The normal distribution function, for yes/no values."""

import math
from functools import cache

from cptool.entries import Array
from cptool.kernels.compiler import NUMBERS, Kernel, build, helper


@helper
def normal_cdf(q: float) -> float:
    return 0.5 * math.erfc(-q / math.sqrt(2.0))


@helper
def inverse_mills(q: float) -> float:
    """pdf(q) / cdf(q)."""
    if q < -25.0:  # both underflow further out, where the asymptotic series is exact enough
        return -q / (1.0 - 1.0 / q**2 + 3.0 / q**4)
    return math.exp(-0.5 * q * q) / (math.sqrt(2.0 * math.pi) * normal_cdf(q))


@cache
def normal_cdf_kernel() -> Kernel:
    def apply_normal_cdf(numbers: Array) -> None:
        for n in range(len(numbers)):
            numbers[n] = normal_cdf(numbers[n])

    return build(apply_normal_cdf, NUMBERS)
