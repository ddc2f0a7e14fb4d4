"""Building blocks for intrinsics: LLVM's vector instructions, at any length and type."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

BYTE, SHORT, INT, FLOAT = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.FloatType()


def picked(builder: Any, vector: Any, lanes: Iterable[int], second: Any = None) -> Any:
    """A vector of the given lanes. Those past its own length are the second vector's."""
    order = list(lanes)
    return builder.shuffle_vector(vector, vector if second is None else second, ir.VectorType(INT, len(order))(order))


def spread(builder: Any, value: Any, length: int) -> Any:
    """A vector with one value in every lane."""
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, INT(0))
    return picked(builder, first, [0] * length)


def call(builder: Any, name: str, *vectors: Any) -> Any:
    """One of LLVM's portable functions whose arguments and result have one type."""
    kind = vectors[0].type
    return call_named(builder, f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", kind, *vectors)


def call_named(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Any of LLVM's functions, by its full name."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def has_feature(context: Any, feature: str) -> bool:
    """Whether the CPU that is being compiled for has an instruction set, such as "avx2"."""
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")
