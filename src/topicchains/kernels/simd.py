"""A numba type for sixteen float32 values, so that kernels use SIMD registers through ordinary operators.

Only portable LLVM is emitted: one AVX-512 register, two of AVX2 or four of Arm's carry the same code.
No operation's result depends on the instruction set. Arrays are addressed by flat offset and must be
readable for a whole vector from there. Each intrinsic's docstring starts with its signature in a kernel.
"""

import operator
from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model

SIMD_WIDTH = 16
LANES = SIMD_WIDTH // 2
SEARCH_WIDTH = 32

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), SIMD_WIDTH), ir.VectorType(_I32, SIMD_WIDTH)
_ZEROS = ir.Constant(_FLOATS, None)


@register_jitable(forceinline=True, _nrt=False)
def round_up_to_simd_width(n: int) -> int:
    """Return the least multiple of SIMD_WIDTH that is at least `n`. Callable from kernels and from Python."""
    return (n + SIMD_WIDTH - 1) // SIMD_WIDTH * SIMD_WIDTH


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


Vector = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


class _Emitter:
    """An LLVM builder with one intrinsic call's arguments, which the methods take by `index`."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.types, self.values = context, builder, signature.args, values

    def cast_scalar(self, index: int, numba_type: Any) -> Any:
        return self.context.cast(self.builder, self.values[index], self.types[index], numba_type)

    def broadcast(self, value: Any, width: int = SIMD_WIDTH) -> Any:
        first = self.builder.insert_element(
            ir.Constant(ir.VectorType(value.type, width), None), value, _I32(0)
        )
        return self.builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_I32, width), None))

    def cast_vector(self, index: int) -> Any:
        if self.types[index] == Vector:
            return self.values[index]
        return self.broadcast(self.cast_scalar(index, types.float32))

    def get_data(self, index: int) -> Any:
        if isinstance(self.types[index], types.CPointer):
            return self.values[index]
        return self.context.make_array(self.types[index])(self.context, self.builder, self.values[index]).data

    def get_address(self, index: int, width: int = SIMD_WIDTH) -> Any:
        """Return a vector pointer for the argument pair (array, offset) that starts at `index`."""
        pointer = self.builder.gep(self.get_data(index), [self.cast_scalar(index + 1, types.intp)])
        return self.builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, width).as_pointer())

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        function_type = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, function_type, name), arguments
        )

    def pack_bits(self, flags: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(flags.type.count)), _I64)

    def transpose(self, rows: list[Any]) -> list[Any]:
        """Transpose a square matrix by swapping successively smaller blocks across its diagonal."""
        n = step = len(rows)
        while step := step // 2:
            left, right = (
                ir.Constant(
                    ir.VectorType(_I32, n),
                    [n + i - step + shift if i & step else i + shift for i in range(n)],
                )
                for shift in (0, step)
            )
            rows = [
                self.builder.shuffle_vector(rows[r & ~step], rows[r | step], right if r & step else left)
                for r in range(n)
            ]
        return rows

    def find_lowest_bit(self, mask: Any) -> Any:
        return self.builder.cttz(mask, cgutils.false_bit)


def _define_intrinsic(result: Any, n_arguments: int) -> Callable[[Callable[[_Emitter], Any]], Any]:
    """Turn a function that emits LLVM into one that kernels can call."""

    def define(emit: Callable[[_Emitter], Any]) -> Any:
        def get_signature(*arguments: Any) -> tuple[Any, Any]:
            result_type = result if isinstance(result, types.Type) else result(arguments[0].dtype)
            return result_type(*arguments), lambda *lowering: emit(_Emitter(*lowering))

        # numba counts an intrinsic's arguments from its Python signature.
        by_count: dict[int, Callable[..., Any]] = {
            1: lambda _, a: get_signature(a),
            2: lambda _, a, b: get_signature(a, b),
            3: lambda _, a, b, c: get_signature(a, b, c),
        }
        return intrinsic(by_count[n_arguments])

    return define


def _overload_arithmetic(symbol: Any, instruction: str) -> None:
    @_define_intrinsic(Vector, 2)
    def apply(e: _Emitter) -> Any:
        return getattr(e.builder, instruction)(e.cast_vector(0), e.cast_vector(1))

    @overload(symbol, jit_options={"forceinline": True})
    def _(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if Vector in (left, right) else None


_overload_arithmetic(operator.add, "fadd")
_overload_arithmetic(operator.sub, "fsub")
_overload_arithmetic(operator.mul, "fmul")
_overload_arithmetic(operator.truediv, "fdiv")


@_define_intrinsic(types.CPointer, 2)
def get_pointer(e: _Emitter) -> Any:
    """get_pointer(array, offset): a pointer to that flat offset, indexed with no negative-index check."""
    return e.builder.gep(e.get_data(0), [e.cast_scalar(1, types.intp)])


@_define_intrinsic(Vector, 1)
def splat(e: _Emitter) -> Any:
    """splat(x): a vector of sixteen copies of x."""
    return e.cast_vector(0)


@_define_intrinsic(Vector, 2)
def load(e: _Emitter) -> Any:
    """load(array, offset): sixteen values of any numeric type, as float32."""
    dtype, values = e.types[0].dtype, e.builder.load(e.get_address(0), align=1)
    if isinstance(dtype, types.Float):
        return e.builder.fptrunc(values, _FLOATS)
    return e.builder.sitofp(e.builder.zext(values, _INTS), _FLOATS)


@_define_intrinsic(types.none, 3)
def store(e: _Emitter) -> Any:
    """store(array, offset, vector): write sixteen values to a float32 or int32 array."""
    is_float = isinstance(e.types[0].dtype, types.Float)
    e.builder.store(
        e.cast_vector(2) if is_float else e.builder.fptosi(e.cast_vector(2), _INTS), e.get_address(0), align=1
    )
    return e.context.get_dummy_value()


@_define_intrinsic(types.none, 3)
def add_product_float64(e: _Emitter) -> Any:
    """add_product_float64(sums, vector, x): `sums[:16] += vector * x` with an exact float64 product."""
    doubles = ir.VectorType(ir.DoubleType(), SIMD_WIDTH)
    sums = e.builder.bitcast(e.get_data(0), doubles.as_pointer())
    product = e.builder.fmul(*(e.builder.fpext(e.cast_vector(index), doubles) for index in (1, 2)))
    e.builder.store(e.builder.fadd(e.builder.load(sums, align=1), product), sums, align=1)
    return e.context.get_dummy_value()


@_define_intrinsic(Vector, 3)
def gather(e: _Emitter) -> Any:
    """gather(values, indices, offset): `values[indices[offset:offset + 16]]`, for float32 values."""
    indices, data = e.builder.zext(e.builder.load(e.get_address(1), align=1), _INTS), e.get_data(0)
    pointers = e.builder.gep(data, [_I32(0)])
    # llvmlite's builder takes only scalar indices.
    pointers.indices, pointers.type = [indices], ir.VectorType(data.type, SIMD_WIDTH)
    mask = e.broadcast(cgutils.true_bit)
    return e.call("llvm.masked.gather.v16f32.v16p0", _FLOATS, pointers, _I32(4), mask, _ZEROS)


@_define_intrinsic(Vector, 2)
def zero_tail(e: _Emitter) -> Any:
    """zero_tail(vector, n): the vector with zeros from index n on."""
    indices = ir.Constant(_INTS, list(range(SIMD_WIDTH)))
    kept = e.builder.icmp_signed("<", indices, e.broadcast(e.cast_scalar(1, types.int32)))
    return e.builder.select(kept, e.cast_vector(0), _ZEROS)


@_define_intrinsic(Vector, 1)
def cumulative_sum(e: _Emitter) -> Any:
    """cumulative_sum(vector): the inclusive prefix sums."""
    sums = e.cast_vector(0)
    for distance in (1, 2, 4, 8):
        # Shifting zeros in becomes AVX-512's expand, which on AMD waits for its register's last use.
        sources = ir.Constant(_INTS, [(index - distance) % SIMD_WIDTH for index in range(SIMD_WIDTH)])
        kept = ir.Constant(_FLOATS, [float(index >= distance) for index in range(SIMD_WIDTH)])
        earlier = e.builder.fmul(e.builder.shuffle_vector(sums, sums, sources), kept, flags=["contract"])
        sums = e.builder.fadd(sums, earlier, flags=["contract"])
    return sums


@_define_intrinsic(types.float32, 2)
def extract_element(e: _Emitter) -> Any:
    """extract_element(vector, index): `vector[index]`."""
    return e.builder.extract_element(e.cast_vector(0), e.cast_scalar(1, types.intp))


@_define_intrinsic(types.intp, 3)
def select(e: _Emitter) -> Any:
    """select(flag, a, b): the integer `a if flag else b`, without a branch."""
    chosen = e.builder.select(
        e.cast_scalar(0, types.boolean), e.cast_scalar(1, types.intp), e.cast_scalar(2, types.intp)
    )
    chosen.set_metadata("unpredictable", e.builder.module.add_metadata([]))
    return chosen


@_define_intrinsic(types.intp, 3)
def find_first_above(e: _Emitter) -> Any:
    """find_first_above(sums, target, weights): the first index of positive weight with `sums > target`.

    If rounding leaves none, the result is the last index of positive weight.
    """
    positive = e.pack_bits(e.builder.fcmp_ordered(">", e.cast_vector(2), _ZEROS))
    above = e.pack_bits(e.builder.fcmp_ordered(">", e.cast_vector(0), e.cast_vector(1)))
    highest = e.builder.sub(_I64(63), e.builder.ctlz(e.builder.or_(positive, _I64(1)), cgutils.true_bit))
    return e.call("llvm.umin.i64", _I64, e.find_lowest_bit(e.builder.and_(above, positive)), highest)


@_define_intrinsic(types.none, 3)
def find_first_above_batch(e: _Emitter) -> Any:
    """find_first_above_batch(weights, targets, out): eight categorical draws from weights of shape (8, 16).

    `out[b]` is the first index whose cumulative weight exceeds `targets[b] * (sum(weights[b]) +
    targets[8 + b])`, or else 16. After a transpose the eight draws share each addition and comparison.
    Sequential sums do not increase at an index of zero weight, so such an index is never selected.
    """
    builder, lane_vector = e.builder, ir.VectorType(ir.FloatType(), LANES)

    def load_lanes(index: int, offset: int) -> Any:
        return builder.load(
            builder.bitcast(builder.gep(e.get_data(index), [_I32(offset)]), lane_vector.as_pointer()), align=1
        )

    first, second = (
        list(
            accumulate(
                e.transpose([load_lanes(0, row * SIMD_WIDTH + half) for row in range(LANES)]), builder.fadd
            )
        )
        for half in (0, LANES)
    )
    sums = first + [builder.fadd(first[-1], partial_sum) for partial_sum in second]
    targets = builder.fmul(load_lanes(1, 0), builder.fadd(sums[-1], load_lanes(1, LANES)))
    counts = ir.VectorType(_I32, LANES)
    passed = reduce(builder.add, (builder.zext(builder.fcmp_ordered("<=", s, targets), counts) for s in sums))
    passed = builder.zext(passed, ir.VectorType(_I64, LANES))
    builder.store(passed, builder.bitcast(e.get_data(2), passed.type.as_pointer()), align=1)
    return e.context.get_dummy_value()


@_define_intrinsic(types.intp, 3)
def find_equal(e: _Emitter) -> Any:
    """find_equal(array, offset, value): the index of `value` in `array[offset:offset + 32]`, or else 32."""
    values = e.builder.load(e.get_address(0, SEARCH_WIDTH), align=1)
    expected = e.broadcast(e.cast_scalar(2, e.types[0].dtype), SEARCH_WIDTH)
    found = e.pack_bits(e.builder.icmp_unsigned("==", values, expected))
    return e.find_lowest_bit(e.builder.or_(found, _I64(1 << SEARCH_WIDTH)))


@_define_intrinsic(Vector, 2)
def maximum(e: _Emitter) -> Any:
    """maximum(a, b): the elementwise maximum."""
    left, right = e.cast_vector(0), e.cast_vector(1)
    return e.builder.select(e.builder.fcmp_ordered(">", left, right), left, right)


@_define_intrinsic(types.float32, 1)
def reduce_max(e: _Emitter) -> Any:
    """reduce_max(vector): the largest element."""
    result = e.call("llvm.vector.reduce.fmax.v16f32", ir.FloatType(), e.cast_vector(0))
    result.fastmath.add("nnan")
    return result


@_define_intrinsic(Vector, 1)
def get_mantissa(e: _Emitter) -> Any:
    """get_mantissa(x): in [1, 2); a positive normal x is `get_mantissa(x) * exp2(get_exponent(x))`."""
    fraction = e.builder.and_(e.builder.bitcast(e.cast_vector(0), _INTS), e.broadcast(_I32(2**23 - 1)))
    return e.builder.bitcast(e.builder.or_(fraction, e.broadcast(_I32(127 << 23))), _FLOATS)


@_define_intrinsic(Vector, 1)
def get_exponent(e: _Emitter) -> Any:
    """get_exponent(x): the unbiased binary exponent of each element."""
    biased = e.builder.lshr(e.builder.bitcast(e.cast_vector(0), _INTS), e.broadcast(_I32(23)))
    return e.builder.sitofp(e.builder.sub(biased, e.broadcast(_I32(127))), _FLOATS)


@_define_intrinsic(Vector, 1)
def exp2(e: _Emitter) -> Any:
    """exp2(n): `2 ** n` for integer exponents up to 127; -127 gives zero."""
    biased = e.builder.add(e.builder.fptosi(e.cast_vector(0), _INTS), e.broadcast(_I32(127)))
    return e.builder.bitcast(e.builder.shl(biased, e.broadcast(_I32(23))), _FLOATS)


@_define_intrinsic(types.none, 2)
def prefetch(e: _Emitter) -> Any:
    """prefetch(array, offset): start fetching that cache line."""
    line = e.builder.bitcast(e.get_address(0), cgutils.voidptr_t)
    e.call("llvm.prefetch.p0", ir.VoidType(), line, _I32(0), _I32(3), _I32(1))
    return e.context.get_dummy_value()
