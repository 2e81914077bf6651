"""One bar of the backtest, for a book and its negation in one pass over the live strips."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...engine.kernels.compiler import inlined
from ...engine.kernels.lanes import Lanes, fused, pick, recast, single, some, total
from ...engine.kernels.pointers import Strip, prefetch, singles
from ...engine.kernels.roots import twice_root
from ...engine.kernels.strips import AHEAD, LINE, Place, at
from ...engine.kernels.values import MISSING, present
from ..costs import REVISED

Live = NDArray[np.uint32]
"""The strips that have a member or a position on a bar."""

FIGURES = 6
"""Of each side: its gross return, and its `Activity`."""
STATE = 4
"""Rows for each strip: each side's last positions with what they earned, then its open orders."""

_Flags = Any
"""The address of a bar's flags, which are four words to a strip."""
_NO_BUYING, _NO_SELLING, _WRITTEN_OFF, _ANY = range(4)
_Sums = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]
"""Earnings, trades' sizes, signed trades, shorts, spreads crossed, and twice the impact."""


@inlined
def hold(
    t: int,
    wanted: Strip,
    scale: float,
    live: Live,
    market: tuple[Place, Place, Place],
    flags: _Flags,
    scheduled: bool,
    due: bool,
    state: Strip,
    out: Floats,
) -> None:
    """`market` holds the returns, half spreads and rates of impact, and `out` one or two sides."""
    both, quoted, pushing = len(out) > FIGURES, market[1][0] != 0, market[2][0] != 0
    bar = t, wanted, scale, live, market, flags, due, state, out
    # A search spends its time here, so the usual cases have loops with no choices left in them.
    if scheduled or quoted:
        _hold(bar, both, scheduled, quoted, pushing)
    elif both and pushing:
        _hold(bar, True, False, False, True)
    elif pushing:
        _hold(bar, False, False, False, True)
    else:
        _hold(bar, both, False, False, False)


@inlined
def _hold(bar: Any, both: bool, scheduled: bool, quoted: bool, pushing: bool) -> None:
    t, wanted, scale, live, (returns, spreads, impact), flags, due, state, out = bar
    gains, later = singles(at(returns, 0, t)), at(returns, 0, t + AHEAD)
    crossing, pushes = singles(at(spreads, 0, t)), singles(at(impact, 0, t // REVISED))
    shrink, other_shrink, zero = _shrink(out, t), _shrink(out[-FIGURES:], t), single(0)
    ours = theirs = (zero, zero, zero, zero, zero, zero)
    for k in range(len(live)):
        s, after = live[k], wanted[k] * scale
        # Later bars are fetched here, where there is arithmetic to do while they come.
        prefetch(later + s * LINE)
        i, other_after = STATE * s, -after
        before, other_before = state[i] * shrink, state[i + 1] * other_shrink
        if scheduled or flags[4 * s + _ANY]:
            before, after = _fill(before, after, flags, s, state, i + 2, scheduled, due)
            if both:
                other_before, other_after = _fill(
                    other_before, other_after, flags, s, state, i + 3, scheduled, due
                )
        gain = pick(present(gains[s]), gains[s], 0)
        rates = gain, crossing[s] if quoted else zero, pushes[s] if pushing else zero
        ours = _added(ours, before, after, rates, quoted, pushing)
        state[i] = fused(after, gain, after)
        if both:
            theirs = _added(theirs, other_before, other_after, rates, quoted, pushing)
            state[i + 1] = fused(other_after, gain, other_after)
    _record(ours, t, out)
    if both:
        _record(theirs, t, out[FIGURES:])


@inlined
def _fill(
    before: Lanes,
    target: Lanes,
    flags: _Flags,
    s: int,
    state: Strip,
    orders: int,
    scheduled: bool,
    due: bool,
) -> tuple[Lanes, Lanes]:
    """The positions before and after what may be traded.

    Under a schedule, the row of `orders` keeps the blocked targets, and is missing elsewhere.
    """
    before = pick(recast(flags[4 * s + _WRITTEN_OFF]), 0, before)
    if scheduled and not due:
        target = state[orders]
    no_buying, no_selling = recast(flags[4 * s + _NO_BUYING]), recast(flags[4 * s + _NO_SELLING])
    stuck = (no_buying & (target > before)) | (no_selling & (target < before))
    if scheduled:
        stuck |= (no_selling & (target == before)) | ~present(target)
        state[orders] = pick(stuck, target, MISSING)
    return before, pick(stuck, before, target)


@inlined
def _added(
    sums: _Sums, before: Lanes, after: Lanes, rates: tuple[Lanes, ...], quoted: bool, pushing: bool
) -> _Sums:
    earned, traded, signed, short, crossed, pushed = sums
    (gain, spread, impact), trade = rates, after - before
    size = abs(trade)
    if quoted:
        crossed = fused(size, spread, crossed)
    if pushing:
        pushed = fused(size * impact, twice_root(size), pushed)
    earned, short = fused(after, gain, earned), short - pick(after < 0, after, 0)
    return earned, traded + size, signed + trade, short, crossed, pushed


@inlined
def _shrink(out: Floats, t: int) -> Lanes:
    value = 1 + out[0, t - 1] if t else 1.0
    return single(1 / value if value > 0 else 0.0)


@inlined
def _record(sums: _Sums, t: int, out: Floats) -> None:
    earned, traded, signed, short, crossed, pushed = sums
    out[0, t], out[1, t] = total(earned), total(traded + signed) / 2
    out[2, t], out[3, t] = total(traded - signed) / 2, total(short)
    out[4, t], out[5, t] = total(crossed), total(pushed) / 2


@inlined
def is_open(state: Strip, s: int) -> bool:
    """Whether either side has a position or an order in a strip."""
    i = STATE * s
    held = (state[i] != 0) | (state[i + 1] != 0)
    return some(held | (state[i + 2] != 0) | (state[i + 3] != 0)) > 0
