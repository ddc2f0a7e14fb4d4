"""A network in 8-bit arithmetic, for one whose hidden values lie between 0 and 1."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bitprint.jit.bits import WORD, address
from bitprint.jit.compiler import f32, frozen, kernel
from bitprint.jit.vectors import BYTE, FLOAT, INT, SHORT, call, call_named, has_feature, picked, spread
from bitprint.model.network import Layer, Network

ONE = 127  # stands for 1. With seven bits, the sum of two products fits the 16 bits in which AVX2 adds them
ROWS, COLUMNS = 4, 64  # of the outputs that are computed together
BATCH = 48  # rows that go through all the layers together, so that they stay in the nearest cache
LANES = 16  # of 32-bit sums in a vector
SUMS, FLOATS = ir.VectorType(INT, LANES), ir.VectorType(FLOAT, LANES)


class _Packed(NamedTuple):
    """outputs = (inputs @ weights) * scales + bias.

    Attributes:
        weights: (outputs / COLUMNS, inputs / 4, COLUMNS, 4) int8.
        scales, bias: (outputs,) float32.
    """

    weights: np.ndarray
    scales: np.ndarray
    bias: np.ndarray


def run(network: Network, inputs: np.ndarray, largest: float) -> np.ndarray:
    """(n, inputs) from 0 up, to (n, outputs) float32. Inputs are clipped at `largest`, and hidden values at 0 and 1.

    Every layer's outputs must be a multiple of COLUMNS, and its inputs of 4.
    """
    layers = _packed(network, largest)
    if inputs.shape[1] != len(network[0].weights):
        raise ValueError(f"the network takes {len(network[0].weights)} inputs, not {inputs.shape[1]}")
    outputs = np.empty((len(inputs), len(network[-1].bias)), np.float32)
    hidden = np.empty((2, BATCH * max(max(layer.weights.shape) for layer in network)), np.uint8)
    _run(layers, frozen(inputs, np.float32), ONE / largest, hidden, outputs)
    return outputs


@lru_cache(8)
def _packed(network: Network, largest: float) -> tuple[_Packed, ...]:
    def pack(layer: Layer) -> _Packed:
        step, unit = (largest if layer is network[0] else 1) / ONE, 1 if layer is network[-1] else ONE
        steps = abs(layer.weights).max(0) / 127 + 1e-20
        table = np.rint(layer.weights / steps).astype(np.int8).reshape(-1, 4, len(steps) // COLUMNS, COLUMNS)
        floats = (frozen(values, np.float32) for values in (steps * step * unit, layer.bias * unit))
        return _Packed(_aligned(table.transpose(2, 0, 3, 1)), *floats)

    return tuple(map(pack, network))


def _aligned(table: np.ndarray) -> np.ndarray:
    """A copy that starts a cache line, so that no vector is read from two."""
    room = np.empty(table.size + 64, table.dtype)
    copy = room[-room.ctypes.data % 64 :][: table.size].reshape(table.shape)
    copy[:] = table
    return frozen(copy)


@kernel
def _run(layers: tuple[_Packed, ...], inputs: np.ndarray, gain: float, hidden: np.ndarray, outputs: np.ndarray) -> None:
    for first in range(0, len(inputs), BATCH):
        count, batch = min(BATCH, len(inputs) - first), inputs[first : first + BATCH].ravel()
        for k in range(len(batch)):
            hidden[1, k] = min(np.int32(batch[k] * f32(gain) + f32(0.5)), np.int32(ONE))
        for depth in range(len(layers)):
            weights, scales, bias = layers[depth]
            source, target = hidden[~depth & 1], hidden[depth & 1]
            for slab in range(len(weights)):
                for row in range(0, count, ROWS):
                    rows = row, min(row + 1, count - 1), min(row + 2, count - 1), min(row + 3, count - 1)
                    if depth == len(layers) - 1:
                        _multiply(source, rows, weights, scales, bias, slab, outputs[first])
                    else:
                        _multiply(source, rows, weights, scales, bias, slab, target)


def _add_products(context: Any, builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """Each 32-bit lane of `inputs` and `weights` holds four bytes. Their four products are added to its sum."""
    if has_feature(context, "avx512vnni"):
        return call_named(builder, "llvm.x86.avx512.vpdpbusd.512", SUMS, sums, inputs, weights)
    sides = [builder.bitcast(side, ir.VectorType(BYTE, 4 * LANES)) for side in (inputs, weights)]
    if has_feature(context, "avx2"):
        pairs, halves = ir.VectorType(SHORT, LANES), []
        for start in (0, 2 * LANES):
            half = (picked(builder, side, range(start, start + 2 * LANES)) for side in sides)
            two = call_named(builder, "llvm.x86.avx2.pmadd.ub.sw", pairs, *half)
            four = call_named(
                builder, "llvm.x86.avx2.pmadd.wd", ir.VectorType(INT, LANES // 2), two, pairs([1] * LANES)
            )
            halves.append(four)
        return builder.add(sums, picked(builder, halves[0], range(LANES), halves[1]))
    products = builder.mul(*(builder.sext(side, ir.VectorType(SHORT, 4 * LANES)) for side in sides))
    two = builder.add(*(picked(builder, products, range(k, 4 * LANES, 2)) for k in (0, 1)))
    four = builder.add(*(builder.sext(picked(builder, two, range(k, 2 * LANES, 2)), SUMS) for k in (0, 1)))
    return builder.add(sums, four)


@intrinsic
def _multiply(_: Any, inputs: Any, rows: Any, weights: Any, scales: Any, bias: Any, slab: Any, outputs: Any) -> Any:
    """One slab of COLUMNS outputs for ROWS rows. Outputs of uint8 are rounded, and clipped to between 0 and ONE."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def at(position: int, index: Any, element: Any) -> Any:
            return address(context, builder, signature.args[position], arguments[position], index, element)

        def finish(sums: Any, row: Any, column: Any) -> None:
            scale, offset = (builder.load(at(position, column, FLOATS), align=4) for position in (3, 4))
            values = builder.fadd(builder.fmul(builder.sitofp(sums, FLOATS), scale), offset)
            if outputs.dtype == types.uint8:
                whole = builder.fptosi(builder.fadd(values, FLOATS([0.5] * LANES)), SUMS)
                clipped = call(builder, "smin", call(builder, "smax", whole, SUMS(None)), SUMS([ONE] * LANES))
                values = builder.trunc(clipped, ir.VectorType(BYTE, LANES))
            place = builder.add(builder.mul(row, builder.mul(slabs, WORD(COLUMNS))), column)
            builder.store(values, at(6, place, values.type), align=1)

        slabs, fours = cgutils.unpack_tuple(builder, context.make_array(weights)(context, builder, arguments[2]).shape)[
            :2
        ]
        chosen, vectors = cgutils.unpack_tuple(builder, arguments[1]), COLUMNS // LANES
        table = at(2, builder.mul(builder.mul(arguments[5], fours), WORD(4 * COLUMNS)), SUMS)
        starts = [at(0, builder.mul(builder.mul(row, fours), WORD(4)), INT) for row in chosen]
        # As many sums are kept at a time as the registers hold.
        together = vectors if has_feature(context, "avx512f") else 1
        for parts in (range(first, first + together) for first in range(0, vectors, together)):
            sums = [[cgutils.alloca_once_value(builder, SUMS(None)) for _ in parts] for _ in chosen]
            with cgutils.for_range(builder, fours) as k:
                line = builder.gep(table, [builder.mul(k.index, WORD(vectors))])
                columns = [builder.load(builder.gep(line, [WORD(part)]), align=64) for part in parts]
                for start, totals in zip(starts, sums, strict=True):
                    four = spread(builder, builder.load(builder.gep(start, [k.index]), align=1), LANES)
                    for total, column in zip(totals, columns, strict=True):
                        builder.store(_add_products(context, builder, builder.load(total), four, column), total)
            for row, totals in zip(chosen, sums, strict=True):
                for part, total in zip(parts, totals, strict=True):
                    column = builder.add(builder.mul(arguments[5], WORD(COLUMNS)), WORD(part * LANES))
                    finish(builder.load(total), row, column)
        return context.get_dummy_value()

    return types.none(inputs, rows, weights, scales, bias, types.int64, outputs), emit
