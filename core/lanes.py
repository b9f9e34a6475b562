"""Vector instructions for kernels. LLVM does not find them itself for rows this short, and they are five times faster.

The LANES values from `column` on must lie side by side in memory, within the array.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16


def _lanes_at(context: Any, builder: Any, kind: Any, array: Any, row: Any, column: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, view, [row, column])
    return builder.bitcast(first, _vector(kind.dtype.bitwidth).as_pointer())


def _vector(bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), LANES)


def _add_lanes(_: Any, sums: Any, row: Any, table: Any, table_row: Any, column: Any) -> Any:
    """sums[row, column:column + LANES] += table[table_row, the same], for int16 sums and an int8 table."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        target = _lanes_at(context, builder, sums, values[0], values[1], values[4])
        source = _lanes_at(context, builder, table, values[2], values[3], values[4])
        added = builder.sext(builder.load(source, align=1, typ=_vector(8)), _vector(16))
        builder.store(builder.add(builder.load(target, align=1, typ=_vector(16)), added), target, align=1)

    return types.void(sums, types.intp, table, types.intp, types.intp), generate


def _rectified_dot(_: Any, sums: Any, row: Any, weights: Any, weight_row: Any, column: Any) -> Any:
    """The positive part of LANES int16 sums, times as many int32 weights."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        inputs = builder.load(
            _lanes_at(context, builder, sums, values[0], values[1], values[4]), align=1, typ=_vector(16)
        )
        factors = builder.load(_lanes_at(context, builder, weights, *values[2:]), align=1, typ=_vector(32))
        zeros = ir.Constant(_vector(16), None)
        positive = builder.sext(builder.select(builder.icmp_signed(">", inputs, zeros), inputs, zeros), _vector(32))
        signature = ir.FunctionType(ir.IntType(32), [_vector(32)])
        total = cgutils.get_or_insert_function(builder.module, signature, f"llvm.vector.reduce.add.v{LANES}i32")
        return builder.call(total, [builder.mul(positive, factors)])

    return types.int32(sums, types.intp, weights, types.intp, types.intp), generate


add_lanes, rectified_dot = intrinsic(_add_lanes), intrinsic(_rectified_dot)
