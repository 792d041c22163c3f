"""A row of floats as one LLVM vector, so that a kernel's running sum stays in registers.

numba's own loops keep such a sum in memory. LLVM splits the vector to suit whatever processor it runs on.
A width has to be known at compile time, so it is passed as a type: a tuple with an entry for each lane.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

LANE = 8  # floats
Lanes = tuple[int, ...]

# Callers leave out an intrinsic's first argument, which its declared type does not allow for.
intrinsic: Any = extending.intrinsic

_LINE = 64  # bytes
_FLOAT = ir.FloatType()
_INT = ir.IntType(32)
_FUSED = ("contract",)


def padded_width(columns: int) -> int:
    """Round up to a power of two. For a width such as 24 or 48, LLVM's code can be several times slower."""
    return max(LANE, 1 << (columns - 1).bit_length())


def lanes_of(width: int) -> Lanes:
    return (0,) * (width // LANE)


def aligned(size: int, dtype: type[np.generic]) -> Any:
    """An empty array that starts on a cache line, so that no vector in it straddles two."""
    memory = np.empty(size + _LINE, dtype)
    skipped = -memory.ctypes.data % _LINE // memory.itemsize
    return memory[skipped : skipped + size]


class _Row(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Row{width}")
        self.width = width

    @property
    def vector(self) -> Any:
        return ir.VectorType(_FLOAT, self.width)


@register_model(_Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Row) -> None:
        super().__init__(manager, kind, kind.vector)


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: _Row) -> Any:
    """The start of a row, where rows are as wide as the vector, or else of a (row, column)."""
    table, place = signature.args[:2]
    array = context.make_array(table)(context, builder, args[0])
    if isinstance(place, types.BaseTuple):
        indices = cgutils.unpack_tuple(builder, args[1])
        start = cgutils.get_item_pointer(context, builder, table, array, indices)
    else:
        row = context.cast(builder, args[1], place, types.intp)
        start = builder.gep(array.data, [builder.mul(row, row.type(kind.width))])
    return builder.bitcast(start, ir.VectorType(context.get_data_type(table.dtype), kind.width).as_pointer())


@intrinsic
def zeros(typing: Any, lanes: Any) -> Any:
    kind = _Row(LANE * len(lanes))
    return kind(lanes), lambda *_: ir.Constant(kind.vector, None)


@intrinsic
def load(typing: Any, table: Any, row: Any, lanes: Any) -> Any:
    """`table[row]` of a contiguous (rows, width) array of float32, or of uint16, which is converted."""
    kind = _Row(LANE * len(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = builder.load(
            _address(context, builder, signature, args, kind), align=table.dtype.bitwidth // 8
        )
        return builder.uitofp(stored, kind.vector) if table.dtype == types.uint16 else stored

    return kind(table, row, lanes), emit


@intrinsic
def store(typing: Any, table: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=4)

    return types.void(table, row, vector), emit


@intrinsic
def prefetch(typing: Any, table: Any, row: Any, lanes: Any) -> Any:
    """Start bringing `table[row]` into the cache."""
    kind = _Row(LANE * len(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.bitcast(_address(context, builder, signature, args, kind), cgutils.voidptr_t)
        declared = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        fetch = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        for line in range(0, 4 * kind.width, 64):
            builder.call(fetch, [builder.gep(start, [_INT(line)]), _INT(0), _INT(3), _INT(1)])

    return types.void(table, row, lanes), emit


@intrinsic
def add_scaled(typing: Any, total: Any, scale: Any, vector: Any) -> Any:
    """`total + scale * vector`, where `scale` is one float or a vector too."""
    is_vector = isinstance(scale, _Row)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        spread = args[1]
        if not is_vector:
            first = builder.insert_element(ir.Constant(total.vector, None), args[1], _INT(0))
            spread = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, total.width), None))
        return builder.fadd(args[0], builder.fmul(spread, args[2], flags=_FUSED), flags=_FUSED)

    return total(total, scale if is_vector else types.float32, vector), emit


@intrinsic
def where_positive(typing: Any, gate: Any, vector: Any) -> Any:
    """`vector` where `gate` is above 0, and 0 elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = ir.Constant(gate.vector, None)
        return builder.select(builder.fcmp_ordered(">", args[0], zero), args[1], zero)

    return gate(gate, vector), emit


def _sum(builder: Any, vector: Any) -> Any:
    declared = ir.FunctionType(_FLOAT, [_FLOAT, vector.type])
    name = f"llvm.vector.reduce.fadd.v{vector.type.count}f32"
    reduce = cgutils.get_or_insert_function(builder.module, declared, name)
    return builder.call(reduce, [_FLOAT(-0.0), vector], fastmath=("reassoc", *_FUSED))


@intrinsic
def summed(typing: Any, vector: Any) -> Any:
    return types.float32(vector), lambda context, builder, signature, args: _sum(builder, args[0])


@intrinsic
def dot(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _sum(builder, builder.fmul(*args, flags=_FUSED))

    return types.float32(left, right), emit
