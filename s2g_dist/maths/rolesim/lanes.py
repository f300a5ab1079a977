"""Vectors of sixteen uint16 for kernels that score sixteen pairs at once.

The optimiser does not vectorise a matching by itself. These are plain LLVM vector operations, so they
compile to whatever the CPU has: AVX2, SSE or NEON. Masks are all ones for true and zero for false.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_SHORT, _INT = ir.IntType(16), ir.IntType(32)
_VECTOR = ir.VectorType(_SHORT, LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("s2g.Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any = _VECTOR) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """array[at : at + LANES], counting through the whole of a contiguous uint16 array."""
    return _lanes(array, types.intp), lambda *call: call[1].load(_address(*call), align=2)


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=2)

    return types.none(array, types.intp, _lanes), emit


@intrinsic
def accumulate(typing: Any, totals: Any, at: Any, vector: Any) -> Any:
    """totals[at : at + LANES] += vector, for int32 totals."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        wide = ir.VectorType(_INT, LANES)
        address = _address(context, builder, signature, arguments, wide)
        total = builder.add(builder.load(address, align=4), builder.zext(arguments[2], wide))
        builder.store(total, address, align=4)

    return types.none(totals, types.intp, _lanes), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)([0] * LANES))

    return _lanes(types.uint16), emit


@intrinsic
def any_set(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_SHORT, [_VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.or.v{LANES}i16")
        return builder.icmp_unsigned("!=", builder.call(reduce, arguments), _SHORT(0))

    return types.boolean(_lanes), emit


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(typing: Any, left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda context, builder, signature, arguments: emit(builder, *arguments)

    return intrinsic(typed)


def _interleave(first: int) -> Any:
    picks = [first + lane // 2 + LANES * (lane % 2) for lane in range(LANES)]
    return _binary(lambda builder, a, b: builder.shuffle_vector(a, b, ir.VectorType(_INT, LANES)(picks)))


maximum = _binary(lambda builder, a, b: builder.select(builder.icmp_unsigned(">", a, b), a, b))
equal = _binary(lambda builder, a, b: builder.sext(builder.icmp_unsigned("==", a, b), _VECTOR))
less = _binary(lambda builder, a, b: builder.sext(builder.icmp_unsigned("<", a, b), _VECTOR))
without = _binary(lambda builder, a, b: builder.and_(a, builder.not_(b)))
zip_low, zip_high = _interleave(0), _interleave(LANES // 2)


def _operator(function: Callable[..., Any], instruction: str) -> None:
    operation = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(function, strict=False)
    def _on_lanes(a: Any, b: Any) -> Any:
        return (lambda a, b: operation(a, b)) if a == b == _lanes else None


_operator(operator.and_, "and_")
_operator(operator.or_, "or_")
_operator(operator.add, "add")
