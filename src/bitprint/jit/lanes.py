"""Eight float32 values that a kernel treats as one, or sixteen where it has long rows to work along.

The operations are LLVM's portable vector instructions: eight lanes are one AVX register, or two of SSE or NEON, and
sixteen are one of AVX-512. Only `taken` names x86 instructions, where there are any. `+ - * /` work between lanes of
one width and numbers. Indices are flat, into contiguous arrays, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from bitprint.jit.bits import WORD, address
from bitprint.jit.compiler import inlined
from bitprint.jit.vectors import BYTE, FLOAT, INT, call, call_named, has_feature, picked, spread

WIDTH, WIDE = 8, 16
FLOATS, INTS = ir.VectorType(FLOAT, WIDTH), ir.VectorType(INT, WIDTH)
FUSE = ("contract",)


class Lanes(types.Type):
    """Numba's type for so many float32 values."""

    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes{width}")
        self.width, self.vector = width, ir.VectorType(FLOAT, width)


lanes, wide_lanes = Lanes(WIDTH), Lanes(WIDE)
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _common(*kinds: Any) -> Lanes:
    """The type of the lanes among some operands."""
    return wide_lanes if wide_lanes in kinds else lanes


def _operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    common = _common(*signature.args)
    return [
        value if kind == common else spread(builder, context.cast(builder, value, kind, types.float32), common.width)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    """Code that applies `build(builder, *vectors)`, with any plain number spread over the lanes first."""
    return lambda context, builder, *rest: build(builder, *_operands(context, builder, *rest))


def _pick(builder: Any, test: str, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(test, a, b), a, b)


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _common(a, b) if _common(a, b) in (a, b) else None)
    emit = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=FUSE))
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *kinds)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """splat(x): x in each of eight lanes."""
    return lanes(number), _lanewise(lambda builder, vector: vector)


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """larger(a, b): the maximum, lane by lane; b where a is NaN."""
    return _common(a, b)(a, b), _lanewise(lambda builder, a, b: _pick(builder, ">", a, b))


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    """smaller(a, b): the minimum, lane by lane; b where a is NaN."""
    return _common(a, b)(a, b), _lanewise(lambda builder, a, b: _pick(builder, "<", a, b))


@intrinsic
def root(_: Any, a: Any) -> Any:
    """root(a): the square root, lane by lane."""
    return _common(a)(a), _lanewise(lambda builder, a: call(builder, "sqrt", a))


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    """magnitude(a): the absolute value, lane by lane."""
    return _common(a)(a), _lanewise(lambda builder, a: call(builder, "fabs", a))


@intrinsic
def where_above(_: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """where_above(a, b, yes, no): `yes` in the lanes where a > b, and `no` in the others."""
    emit = _lanewise(lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered(">", a, b), yes, no))
    return _common(a, b, yes, no)(a, b, yes, no), emit


@intrinsic
def mask_above(_: Any, a: Any, b: Any) -> Any:
    """mask_above(a, b): an integer whose bit k says whether a > b in lane k."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(a.type.count)), WORD)

    return types.int64(a, b), _lanewise(build)


@intrinsic
def total(_: Any, a: Any) -> Any:
    """total(a): the sum of eight lanes."""

    def build(builder: Any, vector: Any) -> Any:
        for step in (4, 2, 1):
            swapped = builder.shuffle_vector(vector, vector, INTS([k ^ step for k in range(WIDTH)]))
            vector = builder.fadd(vector, swapped)
        return builder.extract_element(vector, INT(0))

    return types.float32(a), _lanewise(build)


@intrinsic
def shifted(_: Any, a: Any, b: Any) -> Any:
    """shifted(a, b): the last lane of a, and then the first seven of b."""
    order = INTS(list(range(WIDTH - 1, 2 * WIDTH - 1)))
    return lanes(a, b), _lanewise(lambda builder, a, b: builder.shuffle_vector(a, b, order))


def _loading(kind: Lanes, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = kind.vector if array.dtype == types.float32 else ir.VectorType(BYTE, kind.width)
        values = builder.load(address(context, builder, array, arguments[0], arguments[1], stored), align=1)
        return values if stored == kind.vector else builder.uitofp(values, kind.vector)

    return (kind(array, types.int64), emit) if array.dtype in (types.float32, types.uint8) else None


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """load(array, i): elements i to i + 7 of a float32 or uint8 array."""
    return _loading(lanes, array)


@intrinsic
def load_wide(_: Any, array: Any, index: Any) -> Any:
    """load_wide(array, i): the same for elements i to i + 15."""
    return _loading(wide_lanes, array)


@inlined
def load_at(table: Any, row: int, column: int) -> Any:
    """Eight elements of a row of a contiguous float32 matrix."""
    return load(table, row * table.shape[1] + column)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """store(array, i, a): write a float32 array from element i on; or an int32 or uint8 one, cut towards zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[2]
        if array.dtype != types.float32:
            vector = builder.fptosi(vector, ir.VectorType(INT, value.width))
        if array.dtype == types.uint8:
            vector = builder.trunc(vector, ir.VectorType(BYTE, value.width))
        builder.store(vector, address(context, builder, array, arguments[0], arguments[1], vector.type), align=1)
        return context.get_dummy_value()

    known = array.dtype in (types.float32, types.int32, types.uint8)
    return (types.none(array, types.int64, value), emit) if known else None


@intrinsic
def taken(_: Any, values: Any, places: Any) -> Any:
    """taken(values, places): for each of eight places, cut towards zero, that one of 16 values."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = builder.fptosi(arguments[1], INTS)
        if has_feature(context, "avx512f"):  # LLVM has no portable shuffle whose order is a variable
            twice = picked(builder, numbers, range(WIDE))
            found = call_named(builder, "llvm.x86.avx512.permvar.sf.512", wide_lanes.vector, arguments[0], twice)
            return picked(builder, found, range(WIDTH))
        if has_feature(context, "avx2"):
            halves = (picked(builder, arguments[0], range(k, k + WIDTH)) for k in (0, WIDTH))
            low, high = (call_named(builder, "llvm.x86.avx2.permps", FLOATS, half, numbers) for half in halves)
            return builder.select(builder.icmp_signed("<", numbers, INTS([WIDTH] * WIDTH)), low, high)
        found = FLOATS(None)
        for k in range(WIDTH):
            value = builder.extract_element(arguments[0], builder.extract_element(numbers, INT(k)))
            found = builder.insert_element(found, value, INT(k))
        return found

    return lanes(wide_lanes, lanes), emit


@intrinsic
def bilinear(_: Any, image: Any, xs: Any, ys: Any) -> Any:
    """bilinear(image, xs, ys): a float32 image of at least 2 x 2, between its pixels; past its edge, the edge."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pixels = context.make_array(image)(context, builder, arguments[0])
        height, width = cgutils.unpack_tuple(builder, pixels.shape)

        def split(position: Any, length: Any) -> tuple[Any, Any]:
            edge = spread(builder, builder.sitofp(length, FLOAT), WIDTH)
            edge = builder.fmul(builder.fsub(edge, FLOATS([1.0] * WIDTH)), FLOATS([1 - 2**-20] * WIDTH))
            inside = _pick(builder, "<", _pick(builder, ">", position, ir.Constant(FLOATS, None)), edge)
            whole = builder.fptosi(inside, INTS)
            return whole, builder.fsub(inside, builder.sitofp(whole, FLOATS))

        def blend(a: Any, b: Any, share: Any) -> Any:
            return builder.fadd(a, builder.fmul(builder.fsub(b, a), share, flags=FUSE), flags=FUSE)

        (column, across), (row, down) = split(arguments[1], width), split(arguments[2], height)
        flat = builder.add(builder.mul(row, spread(builder, builder.trunc(width, INT), WIDTH)), column)
        offsets = [builder.zext(builder.extract_element(flat, INT(k)), WORD) for k in range(WIDTH)]
        rows = []
        for start in (pixels.data, builder.gep(pixels.data, [width])):
            pairs = ir.Constant(ir.VectorType(ir.DoubleType(), WIDTH), None)  # a pixel and the next, in one load
            for k, offset in enumerate(offsets):
                pointer = builder.bitcast(builder.gep(start, [offset]), ir.DoubleType().as_pointer())
                pairs = builder.insert_element(pairs, builder.load(pointer, align=4), INT(k))
            both = builder.bitcast(pairs, ir.VectorType(FLOAT, 2 * WIDTH))
            left, right = (builder.shuffle_vector(both, both, INTS(list(range(k, 2 * WIDTH, 2)))) for k in (0, 1))
            rows.append(blend(left, right, across))
        return blend(rows[0], rows[1], down)

    return (lanes(image, lanes, lanes), emit) if image.dtype == types.float32 else None


@inlined
def turns_of(dx: Any, dy: Any) -> Any:
    """atan2(dy, dx) as a share of a whole turn, 0 to 1, to within a quarter of a degree."""
    ax, ay = magnitude(dx), magnitude(dy)
    slope = smaller(ax, ay) / (larger(ax, ay) + 1e-12)
    turns = slope * (0.125 + 0.0435 * (1 - slope))
    turns = where_above(ay, ax, 0.25 - turns, turns)
    turns = where_above(0, dx, 0.5 - turns, turns)
    return where_above(0, dy, 1 - turns, turns)
