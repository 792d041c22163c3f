"""Two passes over an array that numba would take one value at a time, as LLVM vectors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from faircf._kernels.compiler import compiled
from faircf._kernels.simd import intrinsic
from faircf._util.arrays import Bools, Ints

WORD = 64  # flags
RUNS = 16

_STEP = ir.VectorType(ir.IntType(64), RUNS)


@compiled
def flagged(flags: Bools, places: Ints) -> Ints:
    """`np.flatnonzero(flags)`, for whole words of flags. It is written to `places`, which is one longer."""
    count = np.uintp(0)
    for start in range(0, len(flags), WORD):
        bits = _word(flags, start)
        while True:
            # Most words hold a few. Looking for four regardless is quicker than a mispredicted branch.
            for _ in range(4):
                places[count] = start + _lowest(bits)
                count += np.uintp(bits != 0)
                bits &= bits - 1
            if not bits:
                break
    return places[:count]


@compiled
def running_sums(counts: Ints, sums: Ints, remainder: Ints) -> None:
    """Write the cumulative sums of `counts` to `sums`, take them from `remainder`, and clear `counts`.

    All are int64, and hold their sequence as RUNS equal runs side by side: `sequence.reshape(RUNS, -1).T`.
    So one vector addition takes a step along every run, once each knows the sum of the runs before it.
    """
    _add_up(counts, sums)
    before = 0
    for run in range(RUNS):
        counts[run], before = counts[run] + before, before + sums[run]
    _drain(counts, sums, remainder)


@contextmanager
def _steps(context: Any, builder: Any, kind: Any, args: Any) -> Iterator[list[Any]]:
    """Emit a loop over the steps along the runs. Its body is given each array's address at the step."""
    arrays = [context.make_array(kind)(context, builder, each) for each in args]
    size = arrays[0].nitems
    with cgutils.for_range(builder, builder.udiv(size, size.type(RUNS))) as loop:
        yield [builder.gep(builder.bitcast(each.data, _STEP.as_pointer()), [loop.index]) for each in arrays]


@intrinsic
def _add_up(typing: Any, counts: Any, totals: Any) -> Any:
    """Write each run's total to the start of `totals`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total = cgutils.alloca_once_value(builder, _STEP(None))
        with _steps(context, builder, counts, args[:1]) as (count,):
            builder.store(builder.add(builder.load(total), builder.load(count, align=8)), total)
        start = context.make_array(totals)(context, builder, args[1]).data
        builder.store(builder.load(total), builder.bitcast(start, _STEP.as_pointer()), align=8)

    return types.void(counts, totals), emit


@intrinsic
def _drain(typing: Any, counts: Any, sums: Any, remainder: Any) -> Any:
    """`running_sums`, with each run on its own."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total = cgutils.alloca_once_value(builder, _STEP(None))
        with _steps(context, builder, counts, args) as (count, out, rest):
            running = builder.add(builder.load(total), builder.load(count, align=8))
            builder.store(running, total)
            builder.store(_STEP(None), count, align=8)
            builder.store(running, out, align=8)
            builder.store(builder.sub(builder.load(rest, align=8), running), rest, align=8)

    return types.void(counts, sums, remainder), emit


@intrinsic
def _word(typing: Any, flags: Any, start: Any) -> Any:
    """WORD flags from `start` on, as the bits of an integer. numba's processors are all little-endian."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(flags)(context, builder, args[0]).data, [args[1]])
        vector = ir.VectorType(ir.IntType(8), WORD)
        values = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", values, vector(None)), ir.IntType(WORD))

    return types.int64(flags, types.intp), emit


@intrinsic
def _lowest(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or WORD if none is."""
    return bits(bits), lambda context, builder, signature, args: builder.cttz(args[0], ir.IntType(1)(0))
