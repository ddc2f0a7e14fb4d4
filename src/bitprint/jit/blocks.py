"""Hamming distances to 32 descriptors at once.

A block holds them transposed, as a (32, 32) uint8 array whose row k is byte k of each. The rows are summed with
carry-save adders, so that only a few of them need their bits counted.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bitprint.jit.bits import WORD, address

BLOCK = 32
BYTE = ir.IntType(8)
BYTES = ir.VectorType(BYTE, BLOCK)


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    signature = ir.FunctionType(BYTES, [BYTES] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v32i8"), vectors)


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(BYTES, None), builder.trunc(number, BYTE), WORD(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), BLOCK), None))


def _count_ones(builder: Any, rows: Any) -> Any:
    """The ones in each lane of all the rows, at most 255. Three rows of a weight become one of it and one of twice."""
    waiting: list[list[Any]] = [[], [], [], []]
    for row in rows:
        waiting[0].append(row)
        for weight in range(len(waiting) - 1):
            if len(waiting[weight]) == 3:
                a, b, c = waiting[weight]
                odd = builder.xor(a, b)
                waiting[weight] = [builder.xor(odd, c)]
                waiting[weight + 1].append(builder.or_(builder.and_(a, b), builder.and_(odd, c)))
    count = ir.Constant(BYTES, None)
    for same_weight in reversed(waiting):
        count = builder.add(count, count)
        for row in same_weight:
            count = _call(builder, "uadd.sat", count, _call(builder, "ctpop", row))
    return count


@intrinsic
def block_distances(_: Any, blocks: Any, block: Any, query: Any, valid: Any, out: Any, row: Any) -> Any:
    """block_distances(blocks, b, query, valid, out, row): write to out[row], and lower out[0] to it lane by lane.

    `query` is a block of one descriptor 32 times over. Lanes from `valid`, which is at most 32, on are given 255.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def at(position: int, index: Any) -> Any:
            return address(context, builder, signature.args[position], arguments[position], index, BYTES)

        theirs, ours = at(0, builder.mul(arguments[1], WORD(BLOCK * BLOCK))), at(2, WORD(0))
        pairs = ([builder.load(builder.gep(side, [WORD(k)]), align=1) for side in (theirs, ours)] for k in range(BLOCK))
        count = _count_ones(builder, (builder.xor(*pair) for pair in pairs))
        real = builder.icmp_signed("<", BYTES(list(range(BLOCK))), _spread(builder, arguments[3]))
        count = builder.select(real, count, BYTES([-1] * BLOCK))
        builder.store(count, at(4, builder.mul(arguments[5], WORD(BLOCK))), align=1)
        builder.store(_call(builder, "umin", count, builder.load(at(4, WORD(0)), align=1)), at(4, WORD(0)), align=1)
        return context.get_dummy_value()

    return types.none(blocks, types.int64, query, types.int64, out, types.int64), emit


@intrinsic
def mask_within(_: Any, distances: Any, row: Any, limit: Any) -> Any:
    """mask_within(distances, row, limit): an integer whose bit k says whether distances[row, k] <= limit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = address(context, builder, distances, arguments[0], builder.mul(arguments[1], WORD(BLOCK)), BYTES)
        within = builder.icmp_unsigned("<=", builder.load(start, align=1), _spread(builder, arguments[2]))
        return builder.zext(builder.bitcast(within, ir.IntType(BLOCK)), WORD)

    return types.int64(distances, types.int64, types.int64), emit


@intrinsic
def fill_row(_: Any, array: Any, row: Any, byte: Any) -> Any:
    """fill_row(array, row, byte): set all 32 bytes of a row."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = address(context, builder, array, arguments[0], builder.mul(arguments[1], WORD(BLOCK)), BYTES)
        builder.store(_spread(builder, arguments[2]), start, align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, types.int64), emit
