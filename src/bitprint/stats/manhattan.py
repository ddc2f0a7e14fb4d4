"""Manhattan distance from one vector to many: the whole cost of comparing a query with a reference."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bitprint.jit import frozen, inlined, kernel
from bitprint.jit.bits import WORD, address
from bitprint.stats.inputs import check_widths

LANES = 32  # bytes that `byte_gap` takes at once


def manhattan(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """(m,) sum |row - vector| for each of the (m, d) rows, in single precision."""
    check_widths(rows.shape[1], len(vector))
    distances = np.empty(len(rows))
    _scan(frozen(rows, np.float32), frozen(vector, np.float32), distances)
    return distances


@inlined
def row_gap(rows: np.ndarray, row: int, vector: np.ndarray) -> float:
    """sum |rows[row] - vector|."""
    total = np.float32(0)
    for column in range(len(vector)):
        total += abs(rows[row, column] - vector[column])
    return float(total)


@intrinsic
def byte_gap(_: Any, first: Any, first_at: Any, second: Any, second_at: Any) -> Any:
    """byte_gap(a, i, b, j): sum |a[i + k] - b[j + k]| over LANES bytes, by flat index. One instruction on x86."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), LANES) for bits in (8, 32))
        a, b = (
            builder.zext(builder.load(address(context, builder, kind, array, at, narrow), align=1), wide)
            for kind, array, at in ((first, *arguments[:2]), (second, *arguments[2:]))
        )

        def call(name: str, result: Any, *operands: Any) -> Any:
            kind = ir.FunctionType(result, [operand.type for operand in operands])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{LANES}i32"), operands)

        gaps = call("llvm.abs", wide, builder.sub(a, b), cgutils.true_bit)
        return builder.zext(call("llvm.vector.reduce.add", wide.element, gaps), WORD)

    return types.int64(first, types.int64, second, types.int64), emit


@kernel
def _scan(rows: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(rows)):
        out[row] = row_gap(rows, row, vector)
