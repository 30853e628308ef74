"""The compiled cases of the likelihoods. Each turns a reading into three numbers.

`pull` is the slope of the log likelihood in f, and `weight` is minus its curvature. `misfit` is the
entry's part in the noise variance. `mean` and `variance` are those of f.
"""

import math
from functools import cache

import numpy as np

from cptool.entries import Array
from cptool.kernels.compiler import NUMBERS, Kernel, build, helper

CASES = ("gaussian", "robust", "binary")
GAUSSIAN, ROBUST, BINARY = range(len(CASES))

DEGREES_OF_FREEDOM = 5.0
# A misfit is gross from ten noise deviations on, or from about three of the values' own.
GROSS_IN_NOISE, GROSS_IN_SCALE = 100.0, 6.0


@helper
def _cdf(q: float) -> float:
    return 0.5 * math.erfc(-q / math.sqrt(2.0))


@helper
def inverse_mills(q: float) -> float:
    """pdf(q) / cdf(q)."""
    if q < -25.0:  # both underflow further out, where the asymptotic series is exact enough
        return -q / (1.0 - 1.0 / q**2 + 3.0 / q**4)
    return math.exp(-0.5 * q * q) / (math.sqrt(2.0 * math.pi) * _cdf(q))


def normal_cdf(numbers: Array) -> Array:
    """Without SciPy, which takes longer to import than most commands take to answer."""
    result = np.array(numbers, np.float64, order="C")
    _cdf_kernel()(result.reshape(-1))
    return result


@cache
def _cdf_kernel() -> Kernel:
    def apply_normal_cdf(numbers: Array) -> None:
        for n in range(len(numbers)):
            numbers[n] = _cdf(numbers[n])

    return build(apply_normal_cdf, NUMBERS)


@helper
def _probit(value: float, mean: float, variance: float) -> tuple[float, float, float]:
    spread = (2 * value - 1) * math.sqrt(1 + variance)
    margin = mean / spread
    ratio = inverse_mills(margin)
    return ratio / spread, ratio * (margin + ratio) / (1 + variance), 0.0


def trust(misfit: float, noise: float) -> float:
    """The share of a Gaussian entry's weight that Student's t gives to this squared error."""
    return (DEGREES_OF_FREEDOM + 1) * noise / (DEGREES_OF_FREEDOM * noise + misfit)


_trust = helper(trust)


@helper
def filter_response(
    case: int, value: float, mean: float, variance: float, noise: float
) -> tuple[float, float, float]:
    """Pull, weight and misfit of a new entry."""
    if case == BINARY:
        return _probit(value, mean, variance)
    error, share, own_noise = value - mean, 1.0, noise
    if case == ROBUST:
        # Starting from the whole error keeps an outlier from being explained by an unsure node.
        share = min(1.0, _trust(error * error, noise + variance))
        for _ in range(2):
            kept = noise / (share * variance + noise)
            share = _trust((error * kept) ** 2 + variance * kept, noise)
        own_noise = noise / share
    weight = 1 / (variance + own_noise)
    kept = own_noise * weight
    return error * weight, weight, share * ((error * kept) ** 2 + variance * kept)


@helper
def sweep_response(
    case: int, value: float, mean: float, noise: float
) -> tuple[float, float, float]:
    """Pull, weight and misfit of an entry that the nodes have already learned from.

    The misfit leaves out the variance of f, which a sweep adds for many entries at once.
    """
    if case == BINARY:
        return _probit(value, mean, 0.0)
    error = value - mean
    misfit = error * error
    # Repeated sweeps under Student's t would shrink the noise to that of the quietest cells, and
    # give up on the rest. So they are Gaussian up to a gross misfit, and then fall off steeply.
    gross = min(GROSS_IN_NOISE * noise, GROSS_IN_SCALE * (1 + noise))
    share = 1 / (1 + (misfit / gross) ** 3) if case == ROBUST else 1.0
    weight = share / noise
    return weight * error, weight, share * misfit
