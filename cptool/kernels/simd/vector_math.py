"""Elementary functions of vectors."""

from typing import Any

from llvmlite import ir

from cptool.kernels.compiler import helper
from cptool.kernels.simd.vector import Vec, call_llvm, lane_by_lane, reduction, where

_LOG2_E = 1.4426950408889634

root = lane_by_lane(lambda builder, piece: call_llvm(builder, "sqrt", piece))
logarithm = lane_by_lane(lambda builder, piece: call_llvm(builder, "log", piece))
largest = reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_nearest_whole = lane_by_lane(lambda builder, piece: call_llvm(builder, "rint", piece))


@lane_by_lane
def _power_of_two(builder: Any, whole: Any) -> Any:
    """2 ** whole in float32, written straight into the exponent's bits."""
    count = whole.type.count
    integers = ir.VectorType(ir.IntType(32), count)
    biased = builder.add(builder.fptosi(whole, integers), integers([127] * count))
    return builder.bitcast(builder.shl(biased, integers([23] * count)), whole.type)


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
