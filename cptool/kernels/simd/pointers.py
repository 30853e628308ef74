"""Raw pointers for kernels: into arrays and onto the stack. `p[i]` and `p + i` work as in C."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, type_callable

from cptool.entries import Array
from cptool.kernels.compiler import helper

Pointer = Any
"""In annotations: a pointer, which exists only in compiled code."""

CACHE_LINE = 64


@intrinsic
def row(_: Any, array: Any, number: Any) -> Any:
    """A pointer to `array[number]`, for a C-contiguous array."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        fields = context.make_array(array)(context, builder, arguments[0])
        offset = context.cast(builder, arguments[1], number, types.intp)
        for length in cgutils.unpack_tuple(builder, fields.shape)[1:]:
            offset = builder.mul(offset, length)
        return builder.gep(fields.data, [offset])

    return types.CPointer(array.dtype)(array, number), generate


@intrinsic(prefer_literal=True)
def stack(_: Any, count: Any, like: Any) -> Any:
    """Unset room for a constant `count` of vectors, scalars or pointers of the type of `like`."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    element = like.dtype if hasattr(like, "width") else types.unliteral(like)
    length = count.literal_value * getattr(like, "width", 1)

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        llvm = context.get_data_type(element)
        with builder.goto_entry_block():
            room = builder.alloca(ir.ArrayType(llvm, length))
        room.align = CACHE_LINE
        return builder.bitcast(room, llvm.as_pointer())

    return types.CPointer(element)(count, like), generate


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """Start fetching the cache line at `pointer`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        int32 = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        address = builder.bitcast(arguments[0], cgutils.voidptr_t)
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(pointer), generate


@type_callable(operator.add)
def _type_offset(_: Any) -> Any:
    def typer(pointer: Any, count: Any) -> Any:
        if isinstance(pointer, types.CPointer) and isinstance(count, types.Integer):
            return pointer
        return None

    return typer


@lower_builtin(operator.add, types.CPointer, types.Integer)
def _offset(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    count = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(arguments[0], [count])


@helper
def node(table: Array, index: int) -> Pointer:
    """The row of a node that exists. Row 0 of a table stands for unseen ids."""
    return row(table, index + 1)


@helper
def node_or_unseen(table: Array, index: int) -> Pointer:
    return row(table, index + 1 if 0 <= index < len(table) - 1 else 0)
