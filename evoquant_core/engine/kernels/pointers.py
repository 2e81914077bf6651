"""How compiled code reaches memory and other kernels by address. Nothing here checks bounds."""

import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ...arrays import LANES
from .lanes import DOUBLE, FLAGS, SINGLE, WHOLE, Lanes, LanesType, converted

MOST_WORDS = 8
"""A kernel's parameters."""
_FORESEEN = 4096
"""Bytes."""


class _Run(types.Type):  # type: ignore[misc]
    """The address of lanes that follow one another."""

    def __init__(self, lanes: LanesType) -> None:
        self.lanes = lanes
        super().__init__(f"run({lanes})")


@register_model(_Run)
class _PointerModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, own: _Run) -> None:
        super().__init__(manager, own, cgutils.intp_t)


Strip = Annotated[Any, _Run(SINGLE)]
"""Sixteen assets' history: `x[t]` is their lanes on bar t."""
Cells = Annotated[Any, types.CPointer(types.float32)]
"""The same memory a value at a time: `x[t * LANES + j]`."""
Doubles = Annotated[Any, types.CPointer(types.float64)]


def _element(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    vector = context.get_value_type(signature.args[0].lanes)
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.inttoptr(values[0], vector.as_pointer()), [index])


def _load(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
    return builder.load(_element(context, builder, signature, values), align=4)


def _store(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
    value = converted(context, builder, values[2], signature.args[2], signature.args[0].lanes)
    builder.store(value, _element(context, builder, signature, values), align=4)


type_callable(operator.getitem)(lambda _: lambda x, i: x.lanes if isinstance(x, _Run) else None)
type_callable(operator.setitem)(
    lambda _: lambda x, i, value: types.none if isinstance(x, _Run) else None
)
lower_builtin(operator.getitem, _Run, types.Integer)(_load)
lower_builtin(operator.setitem, _Run, types.Integer, types.Any)(_store)


def _pointer(target: Any) -> Callable[[int], Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        if isinstance(target, _Run):
            return values[0]
        return builder.inttoptr(values[0], context.get_value_type(target))

    return intrinsic(lambda _, address: (target(types.intp), lower))  # type: ignore[no-any-return]


wholes, singles, doubles = (_pointer(_Run(lanes)) for lanes in (WHOLE, SINGLE, DOUBLE))
cells, scalars = (_pointer(types.CPointer(kind)) for kind in (types.float32, types.float64))
integers, lane_flags = (_pointer(types.CPointer(kind)) for kind in (types.int32, types.uint16))


def _scattered(builder: Any, name: str, start: Any, places: Any, *rest: Any) -> Any:
    """One of LLVM's masked accesses, to the float32 values at some `places` after `start`."""
    offsets = builder.sext(places, wide := ir.VectorType(cgutils.intp_t, LANES))
    starts = builder.insert_element(wide(None), start, cgutils.int32_t(0))
    starts = builder.shuffle_vector(starts, starts, places.type([0] * LANES))
    addresses = builder.add(starts, builder.shl(offsets, wide([2] * LANES)))
    pointers = builder.inttoptr(addresses, ir.VectorType(cgutils.voidptr_t, LANES))
    values, access = ir.VectorType(ir.FloatType(), LANES), [pointers, cgutils.int32_t(4), rest[0]]
    reads = name == "gather"
    given = [*access, values(None)] if reads else [rest[1], *access]
    shape = ir.FunctionType(values if reads else ir.VoidType(), [one.type for one in given])
    name = f"llvm.masked.{name}.v{LANES}f32.v{LANES}p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), given)


def _read_at(_: Any, start: Any, places: Any, wanted: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        return _scattered(builder, "gather", *values)

    return SINGLE(types.intp, WHOLE, FLAGS), lower


def _write_at(_: Any, start: Any, places: Any, wanted: Any, x: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
        _scattered(builder, "scatter", *values)

    return types.none(types.intp, WHOLE, FLAGS, SINGLE), lower


read_at: Callable[[int, Lanes, Lanes], Lanes] = intrinsic(_read_at)
"""Each wanted lane's own value, so many places after an address. The other lanes are 0."""
write_at: Callable[[int, Lanes, Lanes, Lanes], None] = intrinsic(_write_at)
"""Its converse."""


def _prefetch(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
    to_read, keep_near, as_data = map(cgutils.int32_t, (0, 2, 1))
    address = builder.inttoptr(values[0], cgutils.voidptr_t)
    builder.call(function, [address, to_read, keep_near, as_data])


def _foresee(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
    address = builder.ptrtoint(_element(context, builder, signature, values), cgutils.intp_t)
    _prefetch(context, builder, signature, [builder.add(address, cgutils.intp_t(_FORESEEN))])


def _call(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
    address, count, start = values
    words, done = builder.inttoptr(start, cgutils.intp_t.as_pointer()), builder.append_basic_block()
    by_count = builder.switch(count, done)
    for size in range(1, MOST_WORDS + 1):
        builder.position_at_end(builder.append_basic_block())
        by_count.add_case(size, builder.block)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.intp_t] * size)
        given = [builder.load(builder.gep(words, [cgutils.intp_t(i)])) for i in range(size)]
        builder.call(builder.inttoptr(address, shape.as_pointer()), given)
        builder.branch(done)
    builder.position_at_end(done)


prefetch: Callable[[int], None] = intrinsic(lambda _, address: (types.none(types.intp), _prefetch))
"""Only a hint, so any address will do."""
foresee: Callable[[Strip, int], None] = intrinsic(lambda _, x, t: (types.none(x, t), _foresee))
"""Fetches a strip's lanes well after bar t. The processor alone stops at the end of each page."""
call: Callable[[int, int, int], None] = intrinsic(
    lambda _, function, count, words: (types.none(*[types.intp] * 3), _call)
)
"""Calls a kernel with the first `count` of the words at an address."""
