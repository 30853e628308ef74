"""BS-CP2's noise: a Gamma precision, integrated out with one quadrature node in each lane.

`noise` points to (shape A, rate B, the shape that the rule was made for). `rule` points to two
vectors: the standardised nodes (t - A) / sqrt(A), and the logarithms of their weights.
"""

import math

import numpy as np

from cptool.kernels.compiler import helper
from cptool.kernels.memory import Pointer
from cptool.kernels.vector import Vec, fill, lane_numbers, load, store, total, where, width_of
from cptool.kernels.vector_math import decay, largest, logarithm, root

_BISECTIONS = 48
_SETTLED_SHAPE = 32
_COLLAPSED = 1e-12


@helper
def make_rule(rule: Pointer, shape: float, count: int, like: Vec) -> None:
    """The generalised Gauss-Laguerre rule for the weight t^(shape - 1) exp(-t). `like` is float64.

    Lane j bisects for eigenvalue j of the Jacobi matrix, by counting its negative pivots.
    """
    used = lane_numbers(like) < count
    wanted = where(used, lane_numbers(like), 0)
    reach = 2 * math.sqrt(count * (count + shape))
    step = reach + count
    offset = fill(count, like)  # t - shape
    for _ in range(_BISECTIONS):
        pivot, below = fill(1, like), fill(0, like)
        for i in range(count):
            pivot = (2 * i - offset) - i * (i + shape - 1) / pivot
            below = where(pivot < 0, below + 1, below)
        step /= 2
        offset = where(below > wanted, offset - step, offset + step)

    # A weight is 1 over the sum of the squared orthonormal polynomials at its node.
    previous, current, squares = fill(0, like), fill(1, like), fill(1, like)
    coupling = 0.0
    for i in range(1, count):
        following = (offset - 2 * (i - 1)) * current - coupling * previous
        coupling = math.sqrt(i * (i + shape - 1))
        previous, current = current, following / coupling
        squares += current * current
    store(rule, offset / math.sqrt(shape))
    store(rule + width_of(like), where(used, 0 - logarithm(squares), -1e30))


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
    exponent = load(rule + width_of(like), like)
    if tabulated:
        exponent += (shape - 1) * logarithm(nodes)

    inverse = 1 / (nodes * variance + rate)
    precision, noise_share = nodes * inverse, inverse * rate
    surprise = precision * (error * error)
    exponent -= 0.5 * surprise
    weights = decay(exponent - largest(exponent)) * root(precision)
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
