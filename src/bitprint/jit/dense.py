"""Layers of a network: matrix products and convolutions, with an optional ReLU.

BLAS is not used, since it starts threads of its own and its sums depend on the size of the batch.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bitprint.jit.bits import WORD, address
from bitprint.jit.compiler import f32, inlined, kernel, shared
from bitprint.jit.vectors import FLOAT, has_feature, spread
from bitprint.model.network import SLAB, Network

ROWS = 6  # of the input, computed together
VECTOR = ir.VectorType(FLOAT, SLAB)


def run(network: Network, inputs: np.ndarray) -> np.ndarray:
    """(n, inputs) to (n, outputs) float32, with a ReLU after each layer but the last."""
    outputs = np.asarray(inputs, np.float32, "C")
    for layer in network:
        outputs = apply(layer.slabs, outputs, layer is not network[-1])
    return outputs[:, : len(network[-1].bias)]


@shared
def apply(slabs: np.ndarray, inputs: np.ndarray, rectified: bool) -> np.ndarray:
    """One layer, given its `slabs`: (n, inputs) float32 to (n, outputs rounded up to whole slabs)."""
    return convolve(slabs, inputs, rectified, np.arange(len(inputs)), np.zeros(1, np.int64))


@shared
def convolve(slabs: np.ndarray, inputs: np.ndarray, rectified: bool, rows: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """The same where the rows of `inputs` are the cells of a padded grid.

    Only `rows` are computed, and the others are left unset. Row i reads rows i + taps, which must all exist.
    """
    outputs = np.empty((len(inputs), len(slabs) * SLAB), np.float32)
    _apply(inputs, rows, taps, slabs, 0.0 if rectified else -np.inf, outputs)
    return outputs


@inlined
def _three(rows: np.ndarray, first: int) -> tuple[int, int, int]:
    """The last row stands in for those past it."""
    last = len(rows) - 1
    return rows[min(first, last)], rows[min(first + 1, last)], rows[min(first + 2, last)]


@kernel
def _apply(
    inputs: np.ndarray, rows: np.ndarray, taps: np.ndarray, slabs: np.ndarray, floor: float, outputs: np.ndarray
) -> None:
    if 1 + inputs.shape[1] * len(taps) != slabs.shape[1]:
        raise ValueError("the layer takes another number of inputs")
    for slab in range(len(slabs)):
        for i in range(0, len(rows), ROWS):
            chosen = _three(rows, i) + _three(rows, i + 3)
            _multiply(inputs, chosen, taps, slabs, slab, f32(floor), outputs)


@intrinsic
def _multiply(_: Any, inputs: Any, rows: Any, taps: Any, slabs: Any, slab: Any, floor: Any, outputs: Any) -> Any:
    """outputs[row, slab] = max(floor, bias + sum over taps and k of inputs[row + tap, k] * weights), for ROWS rows."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def length(position: int, axis: int) -> Any:
            array = context.make_array(signature.args[position])(context, builder, arguments[position])
            return builder.extract_value(array.shape, axis)

        def at(position: int, index: Any, element: Any) -> Any:
            return address(context, builder, signature.args[position], arguments[position], index, element)

        def multiply(chosen: list[Any]) -> None:
            sums = [cgutils.alloca_once_value(builder, builder.load(bias, align=4)) for _ in chosen]
            with cgutils.for_range(builder, length(2, 0)) as tap:
                offset = builder.load(at(2, tap.index, WORD))
                starts = [at(0, builder.mul(builder.add(row, offset), width), FLOAT) for row in chosen]
                first = builder.gep(bias, [builder.add(builder.mul(tap.index, width), WORD(1))])
                with cgutils.for_range(builder, width) as k:
                    weights = builder.load(builder.gep(first, [k.index]), align=4)
                    for start, total in zip(starts, sums, strict=True):
                        value = spread(builder, builder.load(builder.gep(start, [k.index])), SLAB)
                        term = builder.fmul(value, weights, flags=["contract"])
                        builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
            for row, total in zip(chosen, sums, strict=True):
                place = builder.add(builder.mul(row, length(6, 1)), builder.mul(arguments[4], WORD(SLAB)))
                value = builder.load(total)
                value = builder.select(builder.fcmp_ordered(">", value, least), value, least)
                builder.store(value, at(6, place, VECTOR), align=4)

        width, least = length(0, 1), spread(builder, arguments[5], SLAB)
        bias = at(3, builder.mul(builder.mul(arguments[4], length(3, 1)), WORD(SLAB)), VECTOR)
        together = ROWS if has_feature(context, "avx512f") else ROWS // 2  # as many sums as the registers hold
        for first in range(0, ROWS, together):
            multiply(cgutils.unpack_tuple(builder, arguments[1])[first : first + together])
        return context.get_dummy_value()

    return types.none(inputs, rows, taps, slabs, types.int64, types.float32, outputs), emit
