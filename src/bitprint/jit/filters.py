"""The step of a linear filter: a weighted sum of runs of an array."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bitprint.jit.bits import WORD, address
from bitprint.jit.vectors import FLOAT, spread

RUN = 32  # values that are summed together: two registers of AVX-512, four of AVX2, or eight of NEON
FLOATS = ir.VectorType(FLOAT, RUN)


@intrinsic
def weigh_runs(_: Any, source: Any, starts: Any, shift: Any, weights: Any, target: Any, at: Any) -> Any:
    """weigh_runs(source, starts, shift, weights, target, at): write RUN values of a float32 `target`.

    target[at + i] is the sum over k of weights[k] * source[starts[k] + shift + i]. All are float32.
    Indices are flat, and are not checked.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def pointer(position: int, index: Any, element: Any) -> Any:
            return address(context, builder, signature.args[position], arguments[position], index, element)

        total = cgutils.alloca_once_value(builder, FLOATS(None))
        with cgutils.for_range(builder, context.make_array(weights)(context, builder, arguments[3]).nitems) as tap:
            start = builder.add(builder.load(pointer(1, tap.index, WORD)), arguments[2])
            run = builder.load(pointer(0, start, FLOATS), align=4)
            weight = spread(builder, builder.load(pointer(3, tap.index, FLOAT)), RUN)
            term = builder.fmul(run, weight, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), pointer(4, arguments[5], FLOATS), align=4)
        return context.get_dummy_value()

    if source.dtype != types.float32:
        return None
    return types.none(source, starts, types.int64, weights, target, types.int64), emit
