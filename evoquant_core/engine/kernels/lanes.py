"""A SIMD number that holds sixteen assets' values, for compiled code.

Numba vectorises only a loop's innermost level, which keeps a rolling window's state in memory.
With `Lanes` the loop runs over time and the state stays in registers. LLVM splits them to fit any
processor, and reorders no operation.

Operators work lane by lane. A scalar takes the lanes' type, and of two types the wider wins.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ...arrays import LANES

Lanes: TypeAlias = Any


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, kind: Any) -> None:
        self.kind = kind
        super().__init__(f"lanes({kind})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, own: LanesType) -> None:
        super().__init__(
            manager, own, ir.VectorType(manager.lookup(own.kind).get_value_type(), LANES)
        )


_BY_WIDTH = [LanesType(k) for k in (types.boolean, types.int32, types.float32, types.float64)]
FLAGS, WHOLE, SINGLE, DOUBLE = _BY_WIDTH


def _widest(given: Sequence[Any]) -> Any:
    return max((one for one in given if one in _BY_WIDTH), key=_BY_WIDTH.index, default=None)


def converted(context: Any, builder: Any, value: Any, source: Any, target: LanesType) -> Any:
    vector = context.get_value_type(target)
    if source not in _BY_WIDTH:
        scalar = context.cast(builder, value, source, target.kind)
        first = builder.insert_element(vector(None), scalar, cgutils.int32_t(0))
        return _lanes_at(builder, first, [0] * LANES)
    if source == target:
        return value
    if source == FLAGS:
        return builder.zext(value, vector) if target == WHOLE else builder.uitofp(value, vector)
    if source == WHOLE:
        return builder.sitofp(value, vector)
    steps = {WHOLE: builder.fptosi, SINGLE: builder.fptrunc, DOUBLE: builder.fpext}
    return steps[target](value, vector)


def _lanes_at(builder: Any, value: Any, places: Sequence[int]) -> Any:
    chosen = ir.VectorType(cgutils.int32_t, len(places))(list(places))
    return builder.shuffle_vector(value, value, chosen)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        suffix = f"v{LANES}{vector.element.intrinsic_name}"
        shape = ir.FunctionType(vector, [vector] * len(values))
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}")
        return builder.call(function, values)

    return emit


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """`emit(builder, *values)`, with the values all of one type."""

    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        common, given = _widest(signature.args), zip(values, signature.args, strict=True)
        return emit(builder, *(converted(context, builder, *one, common) for one in given))

    return lower


def _binary(function: Any, real: str, whole: str, *sign: str) -> None:
    """By the names of LLVM's instructions. A comparison also has a sign."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        name = whole if isinstance(x.type.element, ir.IntType) else real
        return getattr(builder, name)(*sign, x, y)

    def typer(x: Any, y: Any) -> Any:
        return FLAGS if sign and _widest([x, y]) else _widest([x, y])

    type_callable(function)(lambda _: typer)
    for pair in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *pair)(_lowering(emit))


def _unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda x: _widest([x]))
    lower_builtin(function, LanesType)(_lowering(emit))


for _name, _real, _whole in [
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", ""),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("xor", "", "xor"),
    ("lshift", "", "shl"),
    ("rshift", "", "ashr"),
]:
    _binary(getattr(operator, f"__{_name}__"), _real, _whole)
    _binary(getattr(operator, f"__i{_name}__"), _real, _whole)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    # All are false for a missing value, `!=` too.
    _binary(getattr(operator, _name), "fcmp_ordered", "icmp_signed", _sign)
_unary(operator.neg, lambda builder, x: builder.fneg(x))
_unary(operator.invert, lambda builder, x: builder.not_(x))
_unary(abs, _llvm("fabs"))


def _conversion(target: LanesType) -> Callable[[Any], Lanes]:
    def convert(_: Any, x: Any) -> Any:
        return target(x), lambda context, builder, signature, values: converted(
            context, builder, values[0], signature.args[0], target
        )

    return intrinsic(convert)  # type: ignore[no-any-return]


whole, single, double = _conversion(WHOLE), _conversion(SINGLE), _conversion(DOUBLE)
"""From a scalar or from other lanes. A flag becomes 0 or 1, and `whole` drops a fraction."""


def _pick(_: Any, flags: Any, x: Any, y: Any) -> Any:
    common = _widest([x, y]) or SINGLE

    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        sides = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(converted(context, builder, *s, common) for s in sides))

    return common(FLAGS, x, y), lower


def _total(_: Any, x: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        while half := value.type.count // 2:
            value = builder.fadd(
                *(_lanes_at(builder, value, range(i, i + half)) for i in (0, half))
            )
        return builder.extract_element(value, cgutils.int32_t(0))

    return x.kind(x), _lowering(emit)


def _some(_: Any, flags: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        return builder.zext(
            builder.ctpop(builder.bitcast(value, ir.IntType(LANES))), cgutils.intp_t
        )

    return types.intp(FLAGS), _lowering(emit)


def _first(_: Any, flags: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        bits = builder.bitcast(value, ir.IntType(LANES))
        return builder.zext(builder.cttz(bits, cgutils.false_bit), cgutils.intp_t)

    return types.intp(FLAGS), _lowering(emit)


def _numbered(_: Any) -> Any:
    return WHOLE(), lambda context, *_: context.get_value_type(WHOLE)(list(range(LANES)))


def _recast(_: Any, x: Any) -> Any:
    target = {SINGLE: WHOLE, WHOLE: SINGLE, types.uint16: FLAGS}[x]
    return target(x), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(target)
    )


pick: Callable[[Lanes, Any, Any], Lanes] = intrinsic(_pick)
"""The first where the flag is set, and the second elsewhere."""
total: Callable[[Lanes], Any] = intrinsic(_total)
"""The sum of the lanes, by halves."""
some: Callable[[Lanes], int] = intrinsic(_some)
"""How many flags are set."""
first_set: Callable[[Lanes], int] = intrinsic(_first)
"""The first lane whose flag is set."""
numbered: Callable[[], Lanes] = intrinsic(_numbered)
"""Each lane's own number, from 0."""
recast: Callable[[Any], Lanes] = intrinsic(_recast)
"""The same bits: float32 as int32 and back, or a uint16 as flags."""
root: Callable[[Lanes], Lanes] = intrinsic(lambda _, x: (x(x), _lowering(_llvm("sqrt"))))
signed_as: Callable[[Lanes, Lanes], Lanes] = intrinsic(
    lambda _, x, y: (x(x, y), _lowering(_llvm("copysign")))
)
fused: Callable[[Lanes, Lanes, Lanes], Lanes] = intrinsic(
    lambda _, x, y, z: (_widest([x, y, z])(x, y, z), _lowering(_llvm("fma")))
)
"""x * y + z, rounded once."""
