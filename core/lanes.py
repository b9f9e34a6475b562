"""Vector and prefetch instructions for kernels. LLVM does not find them itself for rows this short.

Lanes are a few numbers in registers. They add, multiply and divide with other lanes or with one number, and
integers wrap. The values that are loaded or stored must lie side by side in memory, within the array.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models, register_default
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic

QUAD, FLOATS, INTEGERS = 4, 16, 32
"""The lanes of `quad`, of `floats`, and of `shorts`."""

_INT32 = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count, self.is_float = dtype, count, isinstance(dtype, types.Float)
        super().__init__(f"lanes({dtype}, {count})")


@register_default(_Lanes)
class _InRegisters(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _converted(context: Any, builder: Any, value: Any, source: Any, target: _Lanes) -> Any:
    """From other lanes, or from one number for all."""
    vector = context.get_value_type(target)
    if not isinstance(source, _Lanes):
        first = builder.insert_element(vector(None), context.cast(builder, value, source, target.dtype), _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, target.count)(None))
    if source == target:
        return value
    if target.is_float and not source.is_float:
        return builder.sitofp(value, vector)
    widen, narrow = (builder.fpext, builder.fptrunc) if target.is_float else (builder.sext, builder.trunc)
    return (widen if target.dtype.bitwidth > source.dtype.bitwidth else narrow)(value, vector)


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any, column: Any) -> Any:
    view, zero = context.make_array(kind)(context, builder, array), context.get_constant(types.intp, 0)
    return cgutils.get_item_pointer(context, builder, kind, view, [row, column or zero][: kind.ndim])


def _loader(lanes: _Lanes) -> Any:
    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            stored = _Lanes(array.dtype, lanes.count)
            vector = context.get_value_type(stored)
            address = builder.bitcast(_address(context, builder, array, *values), vector.as_pointer())
            return _converted(context, builder, builder.load(address, align=1, typ=vector), stored, lanes)

        return lanes(array, types.intp, types.intp), generate

    return intrinsic(load)


quad = _loader(_Lanes(types.float64, QUAD))
floats = _loader(_Lanes(types.float32, FLOATS))
shorts = _loader(_Lanes(types.int16, INTEGERS))
ints = _loader(_Lanes(types.int32, INTEGERS))


def _store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        value = _converted(context, builder, values[3], lanes, _Lanes(array.dtype, lanes.count))
        address = _address(context, builder, array, *values[:3])
        builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)

    return types.void(array, types.intp, types.intp, lanes), generate


def _prefetch(_: Any, array: Any, row: Any) -> Any:
    """Start to fetch a row that is needed soon. A row outside the array does no harm."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, values[0], values[1], None), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))

    return types.void(array, types.intp), generate


def _at_least(_: Any, lanes: Any, least: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        floor = _converted(context, builder, values[1], least, lanes)
        compare = builder.fcmp_ordered if lanes.is_float else builder.icmp_signed
        return builder.select(compare(">", values[0], floor), values[0], floor)

    return lanes(lanes, least), generate


def _rounded_down(_: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _call(builder, f"llvm.floor.v{lanes.count}f{lanes.dtype.bitwidth}", values[0].type, values[0])

    return lanes(lanes), generate


def _total(_: Any, lanes: Any) -> Any:
    """Of integer lanes."""

    def generate(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.add.v{lanes.count}i{lanes.dtype.bitwidth}"
        return _call(builder, name, values[0].type.element, values[0])

    return lanes.dtype(lanes), generate


def _greatest(_: Any, lanes: Any) -> Any:
    """Of float lanes, none of which is NaN."""

    def generate(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fmax.v{lanes.count}f{lanes.dtype.bitwidth}"
        call = _call(builder, name, values[0].type.element, values[0])
        call.fastmath.add("nnan")
        return call

    return lanes.dtype(lanes), generate


def _reaching(_: Any, lanes: Any, least: Any) -> Any:
    """A bit for each of the float lanes, from the lowest: whether it is at least some number."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        reaches = builder.fcmp_ordered(">=", values[0], _converted(context, builder, values[1], least, lanes))
        return builder.zext(builder.bitcast(reaches, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes, least), generate


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


store, prefetch, at_least, rounded_down, total = map(intrinsic, (_store, _prefetch, _at_least, _rounded_down, _total))
greatest, reaching = map(intrinsic, (_greatest, _reaching))


def _define(function: Any, on_integers: str, on_floats: str) -> None:
    """An operator whose result is of the kind of the lanes on its left."""

    @infer_global(function)
    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, arguments: Any, _: Any) -> Any:
            return arguments[0](*arguments) if isinstance(arguments[0], _Lanes) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, other = signature.args
        instruction = getattr(builder, on_floats if lanes.is_float else on_integers)
        return instruction(values[0], _converted(context, builder, values[1], other, lanes))

    for other in (_Lanes, types.Number):
        lower_builtin(function, _Lanes, other)(generate)


_define(operator.add, "add", "fadd")
_define(operator.iadd, "add", "fadd")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
