"""Sixteen rows of lanes, worked on in registers: transposing them, and sorting each lane.

A transposed square has a bar in each lane and an asset in each row. Sixteen bars are then sorted at
once by a network of comparisons that is the same for all, with no branch and no shuffle. It is the
bitonic network of Batcher, "Sorting networks and their applications".
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...arrays import LANES
from .compiler import AVX512, compiled
from .strips import LINE

SQUARE = LANES * LINE
"""Bytes in sixteen rows."""

_HALF = LANES // 2
_WIDTH = LANES if AVX512 else _HALF
"""Lanes that are worked on at once, so that sixteen rows of them fit the registers."""
_ROW = ir.VectorType(cgutils.int32_t, _WIDTH)
_Pairs = list[tuple[int, int]]


def _rows(builder: Any, start: Any, step: Any, rows: range, lane: int) -> list[Any]:
    """Pointers to those rows, from that lane on."""
    first = builder.add(start, start.type(4 * lane))
    addresses = (builder.add(first, builder.mul(step, step.type(row))) for row in rows)
    return [builder.inttoptr(address, _ROW.as_pointer()) for address in addresses]


def _transpose(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
    """Perfect shuffles of each block's rows."""
    half = _WIDTH // 2
    zips = [_ROW([low + i // 2 + i % 2 * _WIDTH for i in range(_WIDTH)]) for low in (0, half)]
    for top, left in product(range(0, LANES, _WIDTH), repeat=2):
        places = _rows(builder, values[0], values[1], range(top, top + _WIDTH), left)
        rows = [builder.load(place, align=4) for place in places]
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, lanes) for a, b in pairs for lanes in zips]
        targets = _rows(builder, values[2], values[3], range(left, left + _WIDTH), top)
        for row, target in zip(rows, targets, strict=True):
            builder.store(row, target, align=4)


transpose: Callable[[int, int, int, int], None] = intrinsic(
    lambda _, source, step, target, target_step: (types.none(*[types.intp] * 4), _transpose)
)
"""Each side is an address, and the bytes from one of its rows to the next. They must be apart."""


def _in_order(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    low = builder.select(less := builder.icmp_signed("<", a, b), a, b)
    # Under AVX-512, Intel's processors have one port for a maximum, and two for this.
    return low, builder.xor(builder.xor(a, b), low) if AVX512 else builder.select(less, b, a)


def _network(pairs: _Pairs) -> Callable[[int, int, int], None]:
    """Orders pairs of rows. It takes the address of each eight, and the bytes between rows."""

    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> None:
        for lane in range(0, LANES, _WIDTH):
            halves = (_rows(builder, one, values[2], range(_HALF), lane) for one in values[:2])
            places = [row for half in halves for row in half]
            rows = [builder.load(place, align=4) for place in places]
            for i, j in pairs:
                rows[i], rows[j] = _in_order(builder, rows[i], rows[j])
            for row, place in zip(rows, places, strict=True):
                builder.store(row, place, align=4)

    signature = types.none(*[types.intp] * 3)
    return intrinsic(lambda _, low, high, step: (signature, lower))  # type: ignore[no-any-return]


def _halving(size: int) -> _Pairs:
    """Sorts each bitonic run of so many rows."""
    gaps = [gap for gap in (8, 4, 2, 1) if gap < size]
    return [(i, i + gap) for gap in gaps for i in range(LANES) if not i & gap]


def _odd_even() -> _Pairs:
    """Batcher's other network, which sorts sixteen rows in 63 comparisons."""
    return [
        (i, i + gap)
        for run in (1, 2, 4, 8)
        for gap in (8, 4, 2, 1)
        for i in range(gap % run, LANES - gap)
        if gap <= run and not (i - gap % run) & gap and i // (2 * run) == (i + gap) // (2 * run)
    ]


_sort_16 = _network(_odd_even())
_fold = _network([(i, LANES - 1 - i) for i in range(_HALF)] + _halving(_HALF))
_halve_2, _halve_4, _halve_8, _halve_16 = (_network(_halving(size)) for size in (2, 4, 8, 16))


@compiled
def sort_lanes(start: int, rows: int) -> None:
    """Sorts int32 rows upwards. The largest int32 must follow them, up to a power of two from 16.

    Each pass over the rows makes four rounds of the network.
    """
    for square in range(start, start + rows * LINE, SQUARE):
        _sort_16(square, square + _HALF * LINE, LINE)
    run = LANES
    while run < rows:
        # A last run that has none to merge with is left as it is.
        end = start + min(rows, (rows + run - 1) // (2 * run) * 2 * run) * LINE
        size = run // _HALF
        for block in range(start, end, 2 * run * LINE):
            for i in range(size):
                _fold(block + i * LINE, block + (run + size - 1 - i) * LINE, size * LINE)
        while size >= LANES:
            step = size // LANES * LINE
            for block in range(start, end, size * LINE):
                for row in range(block, block + step, LINE):
                    _halve_16(row, row + _HALF * step, step)
            size //= LANES
        for square in range(start, end if size > 1 else start, SQUARE):
            if size == 2:
                _halve_2(square, square + _HALF * LINE, LINE)
            elif size == 4:
                _halve_4(square, square + _HALF * LINE, LINE)
            else:
                _halve_8(square, square + _HALF * LINE, LINE)
        run *= 2
