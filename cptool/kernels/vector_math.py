"""Elementary functions of vectors."""

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from cptool.kernels.compiler import helper
from cptool.kernels.vector import Vec, _call, where

_LOG2_E = 1.4426950408889634


def _lane_by_lane(name: str) -> Any:
    @intrinsic
    def function(_: Any, vector: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
            return _call(builder, name, arguments[0].type, list(arguments))

        return vector(vector), generate

    return function


root = _lane_by_lane("sqrt")
logarithm = _lane_by_lane("log")
_nearest_whole = _lane_by_lane("rint")


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        element = arguments[0].type.element
        return _call(builder, "vector.reduce.fmax", element, list(arguments), fastmath=("nnan",))

    return vector.dtype(vector), generate


@intrinsic
def _power_of_two(_: Any, whole: Any) -> Any:
    """2 ** whole in float32, written straight into the exponent's bits."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        integers = ir.VectorType(ir.IntType(32), whole.width)
        biased = builder.add(builder.fptosi(arguments[0], integers), integers([127] * whole.width))
        return builder.bitcast(builder.shl(biased, integers([23] * whole.width)), arguments[0].type)

    return whole(whole), generate


@helper
def decay(exponent: Vec) -> Vec:
    """exp of float32 exponents of at most 0, to 6 digits. Below 2 ** -60 it gives 0."""
    power = exponent * _LOG2_E
    whole = _nearest_whole(power)
    x = power - whole
    square = x * x
    # 2 ** x on [-1/2, 1/2], in pairs of terms that do not wait for each other.
    high = (0.055508931 + x * 0.009671707) + square * 0.001321868
    series = (1 + x * 0.693146856) + square * (0.240222379 + x * high)
    return where(power > -60, series * _power_of_two(whole), 0)
