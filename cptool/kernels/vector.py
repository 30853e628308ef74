"""A SIMD vector type for numba, over LLVM's portable vectors.

Vectors of any width support + - * / and comparisons, with each other and with scalars. A width is
fixed at compile time, so helpers learn it from a vector that they are given, called `like`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vec = Any
"""In annotations: a vector, which exists only in compiled code."""

_I32 = ir.IntType(32)
_FLAGS = ("contract",)


def padded(length: int) -> int:
    """The vector width that holds `length` numbers. A few widths serve every rank."""
    step = 4 if length <= 16 else 8
    return -(-length // step) * step


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    """Broadcast a scalar, or change a vector's precision."""
    llvm = context.get_value_type(target)
    if source == target:
        return value
    if isinstance(source, Vector):
        widens = target.dtype.bitwidth > source.dtype.bitwidth
        return (builder.fpext if widens else builder.fptrunc)(value, llvm)
    scalar = context.cast(builder, value, source, target.dtype)
    first = builder.insert_element(llvm(ir.Undefined), scalar, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, target.width)(None))


def _call(builder: Any, name: str, returns: Any, arguments: list[Any], **flags: Any) -> Any:
    vector = arguments[-1].type
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, arguments, **flags)


def _zeros_of(dtype: Any) -> Any:
    @intrinsic(prefer_literal=True)
    def zeros(_: Any, width: Any) -> Any:
        if not isinstance(width, types.IntegerLiteral):
            return None
        vector = Vector(dtype, width.literal_value)
        return vector(width), lambda context, *_: context.get_value_type(vector)(None)

    return zeros


zeros32 = _zeros_of(types.float32)
zeros64 = _zeros_of(types.float64)


@intrinsic
def width_of(_: Any, like: Any) -> Any:
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, like.width)


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    """(0, 1, 2, ...), from which comparisons make masks."""
    numbers = [float(lane) for lane in range(like.width)]
    return like(like), lambda context, *_: context.get_value_type(like)(numbers)


@intrinsic
def fill(_: Any, value: Any, like: Any) -> Any:
    """A scalar in every lane, or a vector in the precision of `like`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _convert(context, builder, arguments[0], value, like)

    return like(value, like), generate


@intrinsic
def load(_: Any, pointer: Any, like: Any) -> Any:
    """Read a vector, converting it to the precision of `like`."""
    stored = Vector(pointer.dtype, like.width)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        address = builder.bitcast(arguments[0], context.get_value_type(stored).as_pointer())
        return _convert(context, builder, builder.load(address, align=4), stored, like)

    return like(pointer, like), generate


@intrinsic
def store(_: Any, pointer: Any, vector: Any) -> Any:
    """Write a vector, converting it to the precision of the memory."""
    stored = Vector(pointer.dtype, vector.width)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        value = _convert(context, builder, arguments[1], vector, stored)
        builder.store(value, builder.bitcast(arguments[0], value.type.as_pointer()), align=4)

    return types.void(pointer, vector), generate


@intrinsic
def lane(_: Any, vector: Any, number: Any) -> Any:
    return vector.dtype(vector, number), lambda _, builder, __, pair: builder.extract_element(*pair)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        element = arguments[0].type.element
        operands = [element(-0.0), arguments[0]]
        return _call(builder, "vector.reduce.fadd", element, operands, fastmath=("reassoc",))

    return vector.dtype(vector), generate


@intrinsic
def every(_: Any, mask: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.and", ir.IntType(1), list(arguments))

    return types.boolean(mask), generate


@intrinsic
def magnitude(_: Any, vector: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _call(builder, "fabs", arguments[0].type, list(arguments))

    return vector(vector), generate


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Choose lane by lane. One of the choices may be a scalar."""
    vector = yes if isinstance(yes, Vector) else no

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = _convert(context, builder, arguments[1], yes, vector)
        second = _convert(context, builder, arguments[2], no, vector)
        return builder.select(arguments[0], first, second)

    return vector(mask, yes, no), generate


def _define(operations: list[Any], emit: Callable[..., Any], compares: bool = False) -> None:
    """Teach numba an operator. Typed and lowered directly, it adds no function to compile."""

    def vector_among(left: Any, right: Any) -> Any:
        return left if isinstance(left, Vector) else right

    def typer(left: Any, right: Any) -> Any:
        vector = vector_among(left, right)
        if not isinstance(vector, Vector):
            return None
        return Vector(types.boolean, vector.width) if compares else vector

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = vector_among(*signature.args)
        operands = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_convert(context, builder, *each, vector) for each in operands))

    for operation in operations:
        type_callable(operation)(lambda _: typer)
        for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(operation, *pair)(generate)


_define([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
_define([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_define([operator.mul, operator.imul], lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
_define([operator.truediv, operator.itruediv], lambda builder, a, b: builder.fdiv(a, b))
_define([operator.and_], lambda builder, a, b: builder.and_(a, b))
_define([operator.lt], lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
_define([operator.gt], lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)
_define([operator.eq], lambda builder, a, b: builder.fcmp_ordered("==", a, b), compares=True)
