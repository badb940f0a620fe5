"""Sixteen doubles, one for each of sixteen rows, as a single SIMD vector that kernels add and multiply.

The compiler splits it into whatever vector registers the processor has. Left to vectorise such short loops by
itself, it spends as long on checking that arrays do not overlap as on the arithmetic.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
DOUBLES, WORDS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)


class SimdVectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("SimdVector")


VECTOR = SimdVectorType()
register_model(SimdVectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, DOUBLES))


def simd_array(*shape: int) -> np.ndarray:
    """Zeros of this shape by WIDTH, aligned as vector instructions need."""
    size = math.prod(shape) * WIDTH
    buffer = np.zeros(size + WIDTH)
    start = -(buffer.ctypes.data // buffer.itemsize) % WIDTH
    return buffer[start : start + size].reshape(*shape, WIDTH)


def _spread(builder: Any, value: Any) -> Any:
    """A vector with this scalar in every element. A vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None))


def _vectors_at(_context: Any, array: Any, prefix: Any) -> Any:
    """A pointer to the vectors that start at array[*prefix, 0, ...]. The array must come from `simd_array`."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, arguments[1]), prefix, strict=True)
        indices = [context.cast(builder, index, kind, types.intp) for index, kind in given]
        indices += [cgutils.intp_t(0)] * (array.ndim - len(indices))
        fields = context.make_array(array)(context, builder, arguments[0])
        return builder.bitcast(cgutils.get_item_pointer(context, builder, array, fields, indices), DOUBLES.as_pointer())

    return types.CPointer(VECTOR)(array, prefix), build


def _broadcast(_context: Any, _value: Any) -> Any:
    """A vector with one number in every element."""
    return VECTOR(types.float64), lambda _context, builder, _signature, arguments: _spread(builder, arguments[0])


def _where_above(_context: Any, _encoded: Any, _bound: Any, _value: Any) -> Any:
    """The value where the encoded value exceeds a bound, and 0 elsewhere."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        is_above = builder.icmp_unsigned(">", builder.bitcast(arguments[0], WORDS), _spread(builder, arguments[1]))
        return builder.select(is_above, arguments[2], ir.Constant(DOUBLES, None))

    return VECTOR(VECTOR, types.uint64, VECTOR), build


def _where_among(_context: Any, _encoded: Any, _word: Any, _value: Any) -> Any:
    """The value where the encoded value is the number of a bit that is set in a word, and 0 elsewhere."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        encoded, none = builder.bitcast(arguments[0], WORDS), ir.Constant(WORDS, None)
        fits = builder.icmp_unsigned("<", encoded, ir.Constant(WORDS, 64))
        bits = builder.select(fits, builder.shl(ir.Constant(WORDS, 1), encoded), none)
        is_among = builder.icmp_unsigned("!=", builder.and_(bits, _spread(builder, arguments[1])), none)
        return builder.select(is_among, arguments[2], ir.Constant(DOUBLES, None))

    return VECTOR(VECTOR, types.uint64, VECTOR), build


def _define(operators: list[Any], instruction: str) -> None:
    """Arithmetic between two vectors, or a vector and a double. A product and a sum may be fused."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*(_spread(builder, each) for each in arguments), flags=["contract"])

    apply: Any = intrinsic(lambda _context, left, right: (VECTOR(left, right), build))

    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if {left, right} - {types.float64} == {VECTOR} else None

    for each in operators:
        overload(each, strict=False)(choose)


_define([operator.add, operator.iadd], "fadd")
_define([operator.sub, operator.isub], "fsub")
_define([operator.mul, operator.imul], "fmul")

vectors_at: Any = intrinsic(_vectors_at)
broadcast: Any = intrinsic(_broadcast)
where_above: Any = intrinsic(_where_above)
where_among: Any = intrinsic(_where_among)
