"""A SIMD vector type for numba, over LLVM's portable vectors.

Vectors of any width support + - * / and comparisons, with each other and with scalars. A width is
fixed at compile time, so helpers learn it from a vector that they are given, called `like`.

A vector is held in pieces whose widths are powers of two. LLVM would take any other width apart
into scalars at every branch.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vec = Any
"""In annotations: a vector, which exists only in compiled code."""

_I32 = ir.IntType(32)
_FLAGS = ("contract",)
_widths: ContextVar[tuple[int, ...]] = ContextVar("widths", default=())


def padded(length: int) -> int:
    """The vector width that holds `length` numbers. A few widths serve every rank."""
    step = 4 if length <= 16 else 8
    return next((it for it in _widths.get() if it >= length), -(-length // step) * step)


@contextmanager
def only_widths(*widths: int) -> Iterator[None]:
    """Let this thread's new models share a few kernels. They must not outlive the block."""
    token = _widths.set(widths)
    try:
        yield
    finally:
        _widths.reset(token)


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")

    def spans(self) -> list[range]:
        """The lanes of each piece, widest first."""
        lengths = [1 << bit for bit in reversed(range(8)) if self.width >> bit & 1]
        return [range(sum(lengths[:i]), sum(lengths[: i + 1])) for i in range(len(lengths))]


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        pieces = [ir.VectorType(element, len(span)) for span in vector.spans()]
        super().__init__(manager, vector, ir.LiteralStructType(pieces))


def _pieces(builder: Any, vector: Any) -> list[Any]:
    return list(cgutils.unpack_tuple(builder, vector, len(vector.type.elements)))


def _join(builder: Any, pieces: Iterable[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, list(pieces))


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> list[Any]:
    """The pieces of a broadcast scalar, or of a vector in another precision."""
    shapes = context.get_value_type(target).elements
    if source == target:
        return _pieces(builder, value)
    if isinstance(source, Vector):
        cast = builder.fpext if target.dtype.bitwidth > source.dtype.bitwidth else builder.fptrunc
        return list(map(cast, _pieces(builder, value), shapes))
    scalar = context.cast(builder, value, source, target.dtype)
    first = builder.insert_element(shapes[0](ir.Undefined), scalar, _I32(0))
    return [_shuffle(builder, first, [0] * shape.count) for shape in shapes]


def _shuffle(builder: Any, piece: Any, lanes: Iterable[int]) -> Any:
    numbers = list(lanes)
    return builder.shuffle_vector(piece, piece, ir.VectorType(_I32, len(numbers))(numbers))


def call_llvm(builder: Any, name: str, *arguments: Any, **flags: Any) -> Any:
    """Call one of LLVM's functions of a piece. Its reductions give a scalar."""
    shape = arguments[-1].type
    returns = shape.element if "reduce" in name else shape
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    element = "i1" if shape.element == ir.IntType(1) else shape.element.intrinsic_name
    full_name = f"llvm.{name}.v{shape.count}{element}"
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, arguments, **flags)


def lane_by_lane(emit: Callable[[Any, Any], Any]) -> Any:
    """A function of a vector, from `emit(builder, piece)`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return _join(builder, (emit(builder, piece) for piece in _pieces(builder, arguments[0])))

    return intrinsic(lambda _, vector: (vector(vector), generate))


def reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """A function that folds a vector in halves, down to a scalar, by `combine(builder, a, b)`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        folded, *narrower = _pieces(builder, arguments[0])
        while (half := folded.type.count // 2) > 0:
            halves = (_shuffle(builder, folded, range(start, start + half)) for start in (0, half))
            folded = combine(builder, *halves)
            if narrower and narrower[0].type.count == half:
                folded = combine(builder, folded, narrower.pop(0))
        return builder.extract_element(folded, _I32(0))

    return intrinsic(lambda _, vector: (vector.dtype(vector), generate))


total = reduction(lambda builder, a, b: builder.fadd(a, b))
magnitude = lane_by_lane(lambda builder, piece: call_llvm(builder, "fabs", piece))


@intrinsic
def every(_: Any, mask: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        answer = cgutils.true_bit
        for piece in _pieces(builder, arguments[0]):
            answer = builder.and_(answer, call_llvm(builder, "vector.reduce.and", piece))
        return answer

    return types.boolean(mask), generate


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

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        shapes = zip(context.get_value_type(like).elements, like.spans(), strict=True)
        return _join(builder, (shape(list(map(float, span))) for shape, span in shapes))

    return like(like), generate


@intrinsic
def fill(_: Any, value: Any, like: Any) -> Any:
    """A scalar in every lane, or a vector in the precision of `like`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _join(builder, _convert(context, builder, arguments[0], value, like))

    return like(value, like), generate


def _addresses(context: Any, builder: Any, pointer: Any, stored: Vector) -> list[Any]:
    shapes = zip(context.get_value_type(stored).elements, stored.spans(), strict=True)
    return [
        builder.bitcast(builder.gep(pointer, [_I32(span.start)]), shape.as_pointer())
        for shape, span in shapes
    ]


@intrinsic
def load(_: Any, pointer: Any, like: Any) -> Any:
    """Read a vector, converting it to the precision of `like`."""
    stored = Vector(pointer.dtype, like.width)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, arguments[0], stored)
        value = _join(builder, (builder.load(address, align=4) for address in addresses))
        return _join(builder, _convert(context, builder, value, stored, like))

    return like(pointer, like), generate


@intrinsic
def store(_: Any, pointer: Any, vector: Any) -> Any:
    """Write a vector, converting it to the precision of the memory."""
    stored = Vector(pointer.dtype, vector.width)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pieces = _convert(context, builder, arguments[1], vector, stored)
        addresses = _addresses(context, builder, arguments[0], stored)
        for piece, address in zip(pieces, addresses, strict=True):
            builder.store(piece, address, align=4)

    return types.void(pointer, vector), generate


@intrinsic
def lane(_: Any, vector: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        wanted, found = context.cast(builder, arguments[1], number, types.int32), None
        for piece, span in zip(_pieces(builder, arguments[0]), vector.spans(), strict=True):
            own = builder.extract_element(piece, builder.and_(wanted, _I32(len(span) - 1)))
            reached = builder.icmp_signed(">=", wanted, _I32(span.start))
            found = own if found is None else builder.select(reached, own, found)
        return found

    return vector.dtype(vector, number), generate


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Choose lane by lane. One of the choices may be a scalar."""
    vector = yes if isinstance(yes, Vector) else no

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        first = _convert(context, builder, arguments[1], yes, vector)
        second = _convert(context, builder, arguments[2], no, vector)
        return _join(builder, map(builder.select, _pieces(builder, arguments[0]), first, second))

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
        left, right = (_convert(context, builder, *each, vector) for each in operands)
        return _join(builder, map(partial(emit, builder), left, right))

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
