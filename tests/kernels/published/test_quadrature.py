import numpy as np
import pytest
from numba import types

from cptool.kernels.compiler import NUMBERS, build
from cptool.kernels.published.quadrature import make_rule
from cptool.kernels.simd.pointers import row
from cptool.kernels.simd.vector import load, store, zeros32, zeros64
from cptool.kernels.simd.vector_math import decay
from tests.twins.bscp import laguerre_rule


@pytest.fixture(scope="module")
def rule_kernel():
    def write_rule(rule, shape, count):
        make_rule(row(rule, 0), shape, count, zeros64(16))

    return build(write_rule, NUMBERS, types.float64, types.int64)


@pytest.mark.parametrize("count", range(1, 17))
def test_rule_equals_the_eigendecomposition(rule_kernel, count):
    rule = np.empty((2, 16))
    for shape in (*np.geomspace(1e-4, 1e12, 200), *range(1, 33)):
        rule_kernel(rule.ravel(), shape, count)
        nodes, weights = laguerre_rule(shape, count)
        np.testing.assert_allclose(shape + np.sqrt(shape) * rule[0, :count], nodes, rtol=1e-8)
        np.testing.assert_allclose(rule[1], np.pad(weights, (0, 16 - count)), atol=1e-8)


def test_decay_is_the_exponential():
    def apply_decay(numbers):
        for n in range(0, len(numbers), 8):
            store(row(numbers, n), decay(load(row(numbers, n), zeros32(8))))

    exponents = np.append(np.linspace(-40, 0, 798), [-100, -np.inf])
    found = exponents.copy()
    build(apply_decay, NUMBERS)(found)
    np.testing.assert_allclose(found, np.exp(exponents), rtol=1e-5, atol=1e-30)
