"""BS-CP2's noise: a Gamma precision, integrated out with one quadrature node in each lane.

`noise` points to (shape A, rate B, the shape that the rule was made for). `rule` points to two
vectors: the standardised nodes (t - A) / sqrt(A), and their weights.
"""

import math

import numpy as np

from cptool.kernels.compiler import helper
from cptool.kernels.simd.pointers import Pointer
from cptool.kernels.simd.vector import Vec, fill, lane_numbers, load, store, total, where, width_of
from cptool.kernels.simd.vector_math import decay, largest, logarithm, root

_BISECTIONS = 8
_NEWTON_STEPS = 4
_SETTLED_SHAPE = 32
_COLLAPSED = 1e-12


@helper
def _laguerre(t: Vec, shape: float, degree: int) -> tuple[Vec, Vec, Vec, Vec]:
    """The monic polynomial, its slope, the polynomial one degree down, and its roots above t."""
    zero = fill(0, t)
    previous, current, previous_slope, slope, above = zero, fill(1, t), zero, zero, zero
    for i in range(degree):
        shifted, coupling = t - (2 * i + shape), i * (i - 1 + shape)
        previous_slope, slope = slope, shifted * slope + (current - coupling * previous_slope)
        previous, current = current, shifted * current - coupling * previous
        above += where(previous * current < 0, fill(1, t), 0)
    return current, slope, previous, above


@helper
def make_rule(rule: Pointer, shape: float, count: int, like: Vec) -> None:
    """The generalised Gauss-Laguerre rule for the weight t^(shape - 1) exp(-t). `like` is float64.

    Lane j closes in on root j by bisection, and Newton's method finishes the job.
    """
    used = lane_numbers(like) < count
    roots_after = count - 1 - where(used, lane_numbers(like), 0)
    step = math.pi * math.sqrt(count * (count + shape))  # irrational, so as never to hit a root
    t = fill(shape + step / 7, like)
    for _ in range(_BISECTIONS + count // 4):
        step /= 2
        t = where(_laguerre(t, shape, count)[3] > roots_after, t + step, t - step)
    for _ in range(_NEWTON_STEPS):
        value, slope = _laguerre(t, shape, count)[:2]
        t -= value / slope
    slope, previous = _laguerre(t, shape, count)[1:3]
    weights = where(used, 1 / (slope * previous), 0)
    store(rule, (t - shape) / math.sqrt(shape))
    store(rule + width_of(like), weights / total(weights))


@helper
def is_stale(noise: Pointer) -> bool:
    return noise[0] < _SETTLED_SHAPE or abs(noise[0] - noise[2]) > 0.01 * noise[2]


@helper
def integrate_noise(
    noise: Pointer, rule: Pointer, tabulated: bool, error: float, variance: float, like: Vec
) -> tuple[float, float]:
    """Update A and B, and return dlogZ/da and 2 dlogZ/db. `like` is float32.

    If the tabulated rule collapses, A becomes NaN.
    """
    shape, rate = noise[0], noise[1]
    centre = np.float32(noise[2] if tabulated else shape)
    nodes = centre + math.sqrt(centre) * load(rule, like)
    inverse = 1 / (nodes * variance + rate)
    precision, noise_share = nodes * inverse, inverse * rate
    surprise = precision * (error * error)
    exponent = -0.5 * surprise
    if tabulated:
        exponent += (shape - 1) * logarithm(nodes)
    weights = (
        load(rule + width_of(like), like) * root(precision) * decay(exponent - largest(exponent))
    )
    norm = np.float32(1) / total(weights)

    if tabulated:
        mean = total(weights * nodes) * norm
        spread = total(weights * (nodes - mean) * (nodes - mean)) * norm
        noise[0] = mean * mean / spread if spread > _COLLAPSED * mean * mean else np.nan
        noise[1] = rate * mean / spread
    else:
        # B dlogZ/dB and B^2 d2logZ/dB2 have no units, so float32 holds them at any A.
        slopes = (surprise - 1) * (0.5 * noise_share)
        bends = (0.5 - surprise) * (noise_share * noise_share) + slopes * slopes
        slope = total(weights * slopes) * norm
        mean, spread = shape - slope, shape + (total(weights * bends) * norm - slope * slope)
        if mean > 0 and spread > 0:
            ratio = mean / spread
            noise[0], noise[1] = mean * ratio, rate * ratio

    weights *= precision
    return total(weights) * norm * error, total(weights * (surprise - 1)) * norm
