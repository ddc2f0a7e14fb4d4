"""Hamming distances to 16 rows at once, and vector operations on the bytes that hold them. Indices are not checked."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bitprint.jit.bits import WORD, address
from bitprint.jit.vectors import BYTE, SHORT, call, picked, spread

ROWS = 16  # measured at a time
LANES = 64  # distances compared at a time
FARTHEST, VACANT = 254, 255  # the largest distance that is written, and the byte that stands for no row
BYTES = ir.VectorType(BYTE, LANES)


def _tiled(builder: Any, words: list[Any]) -> Any:
    """The words, once for each of the rows."""
    vector = ir.Constant(ir.VectorType(WORD, len(words)), None)
    for k, word in enumerate(words):
        vector = builder.insert_element(vector, word, WORD(k))
    return picked(builder, vector, list(range(len(words))) * ROWS)


def _row_sums(builder: Any, counts: Any) -> Any:
    """Each row's sum, as 16 bits. Four rows share a word's four fields first, so that few shuffles are needed."""
    length = counts.type.count // 4
    packed = ir.Constant(ir.VectorType(WORD, length), None)
    for field in range(4):
        quarter = picked(builder, counts, range(field * length, (field + 1) * length))
        packed = builder.or_(packed, builder.shl(quarter, spread(builder, WORD(16 * field), length)))
    while (length := packed.type.count) > ROWS // 4:
        packed = builder.add(*(picked(builder, packed, range(k, length, 2)) for k in (0, 1)))
    sums = builder.bitcast(packed, ir.VectorType(SHORT, ROWS))
    return picked(builder, sums, [row % 4 * 4 + row // 4 for row in range(ROWS)])


@intrinsic
def measure_rows(_: Any, words: Any, first: Any, query: Any, distances: Any, at: Any) -> Any:
    """measure_rows(words, first, query, distances, at): write the distances of the 16 rows from words[first] on.

    A query of four words is compared with rows of four. A query of six is weighted, and its rows have two: it holds
    two words of bits, then the low bit and the high bit of the weight, 0 to 3, with which each counts. `distances` is
    uint16, or uint8 and then at most FARTHEST.
    """
    width = 4 if query.count == 4 else 2

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts, kind = cgutils.unpack_tuple(builder, arguments[2]), ir.VectorType(WORD, ROWS * width)
        bits, *weights = (_tiled(builder, parts[k : k + width]) for k in range(0, len(parts), width))
        rows = builder.load(address(context, builder, words, arguments[0], arguments[1], kind), align=8)
        differing = builder.xor(rows, bits)
        if weights:
            low, high = (call(builder, "ctpop", builder.and_(differing, weight)) for weight in weights)
            counts = builder.add(low, builder.add(high, high))
        else:
            counts = call(builder, "ctpop", differing)
        found = _row_sums(builder, counts)
        if distances.dtype == types.uint8:
            found = call(builder, "umin", found, spread(builder, SHORT(FARTHEST), ROWS))
            found = builder.trunc(found, ir.VectorType(BYTE, ROWS))
        builder.store(found, address(context, builder, distances, arguments[3], arguments[4], found.type), align=1)
        return context.get_dummy_value()

    return types.none(words, types.int64, query, distances, types.int64), emit


@intrinsic
def vacate(_: Any, distances: Any, at: Any) -> Any:
    """vacate(distances, i): set the 64 bytes from i on to VACANT."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = address(context, builder, distances, arguments[0], arguments[1], BYTES)
        builder.store(BYTES([-1] * LANES), target, align=1)
        return context.get_dummy_value()

    return types.none(distances, types.int64), emit


@intrinsic
def keep_least(_: Any, least: Any, distances: Any, at: Any) -> Any:
    """keep_least(least, distances, i): lower each of the 64 bytes of `least` to its counterpart from i on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = address(context, builder, least, arguments[0], WORD(0), BYTES)
        source = address(context, builder, distances, arguments[1], arguments[2], BYTES)
        builder.store(call(builder, "umin", builder.load(target, align=1), builder.load(source, align=1)), target, 1)
        return context.get_dummy_value()

    return types.none(least, distances, types.int64), emit


@intrinsic
def mask_within(_: Any, distances: Any, at: Any, limit: Any) -> Any:
    """mask_within(distances, i, limit): an integer whose bit k says whether distances[i + k] <= limit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(address(context, builder, distances, arguments[0], arguments[1], BYTES), align=1)
        limits = spread(builder, builder.trunc(arguments[2], BYTE), LANES)
        return builder.bitcast(builder.icmp_unsigned("<=", values, limits), WORD)

    return types.int64(distances, types.int64, types.int64), emit
