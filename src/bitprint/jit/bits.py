"""Bit counting and memory hints, as LLVM intrinsics that every CPU can lower."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORD = ir.IntType(64)


def address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, element: Any) -> Any:
    """A pointer to an `element` at a flat index of a contiguous array, with no test for negative indices."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), element.as_pointer())


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    """popcount(word): the number of ones in a 64-bit integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """lowest_bit(word): the position of the lowest one in a non-zero integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@intrinsic
def row256(_: Any, rows: Any, row: Any) -> Any:
    """row256(rows, i): the first four words of row i of a contiguous uint64 matrix, for `hamming256`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, words_a_row = cgutils.unpack_tuple(builder, context.make_array(rows)(context, builder, arguments[0]).shape)
        start = address(context, builder, rows, arguments[0], builder.mul(arguments[1], words_a_row), WORD)
        words = [builder.load(builder.gep(start, [WORD(k)]), align=1) for k in range(4)]
        return context.make_tuple(builder, signature.return_type, words)

    return types.UniTuple(types.uint64, 4)(rows, types.int64), emit


@intrinsic
def hamming256(_: Any, first: Any, second: Any) -> Any:
    """hamming256(a, b): the number of bits in which two `row256` values differ."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = WORD(0)
        for a, b in zip(*(cgutils.unpack_tuple(builder, row) for row in arguments), strict=True):
            total = builder.add(total, builder.ctpop(builder.xor(a, b)))
        return total

    return types.int64(first, second), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """prefetch(array, flat index): start bringing that element into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, array, arguments[0], arguments[1], ir.IntType(8))
        flag = ir.IntType(32)
        hint = ir.FunctionType(ir.VoidType(), [pointer.type, flag, flag, flag])
        call = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        builder.call(call, [pointer, flag(0), flag(3), flag(1)])  # for reading, into every level, as data
        return context.get_dummy_value()

    return types.none(array, types.int64), emit
