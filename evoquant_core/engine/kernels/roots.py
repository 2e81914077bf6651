"""Square roots from the processor's estimate, where it has one.

Under AVX-512 a root takes twenty cycles in float32 and sixty in float64, which is longer than all
the rest of most kernels. Its estimate of 1 / sqrt(x) takes two, and has 14 good bits, to which a
short series adds the others.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from ...arrays import LANES
from .compiler import AVX512, inlined
from .lanes import DOUBLE, Lanes, fused, root


def _lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    if not AVX512:
        return values[0]  # never reached, but it must compile
    x, (kind, width) = (
        values[0],
        ("pd", LANES // 2) if signature.args[0] == DOUBLE else ("ps", LANES),
    )
    register, every = ir.VectorType(x.type.element, width), ir.IntType(width)(-1)
    shape = ir.FunctionType(register, [register, register, every.type])
    name = f"llvm.x86.avx512.rsqrt14.{kind}.512"
    function = cgutils.get_or_insert_function(builder.module, shape, name)

    def lanes(low: Any, high: Any, first: int, count: int) -> Any:
        chosen = ir.VectorType(cgutils.int32_t, count)(list(range(first, first + count)))
        return builder.shuffle_vector(low, high, chosen)

    parts = [lanes(x, x, first, width) for first in range(0, LANES, width)]
    parts = [builder.call(function, [part, part, every]) for part in parts]
    return lanes(parts[0], parts[-1], 0, LANES)


_estimate: Callable[[Lanes], Lanes] = intrinsic(lambda _, x: (x(x), _lower))


@inlined
def over_root(x: Lanes, y: Lanes) -> Lanes:
    """x / sqrt(y) in float64, to its last digit or two. It is not finite unless y is above 0."""
    if not AVX512:
        return x / root(y)
    rough = _estimate(y)
    error, first = fused(-(y * rough), rough, 1), x * rough
    return fused(first * error, fused(fused(error, 5 / 16, 3 / 8), error, 1 / 2), first)


@inlined
def twice_root(x: Lanes) -> Lanes:
    """2 sqrt(x) in float32, to its last digit or two. It is too small below 1e-30."""
    if not AVX512:
        return 2 * root(x)
    rough = _estimate(x + 1e-37)
    first = x * rough
    return first * fused(-first, rough, 3)
