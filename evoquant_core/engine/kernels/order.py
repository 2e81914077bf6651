"""Rolling extremes, ranks and quantiles. Extremes use the blocks that `sums` describes."""

import numpy as np

from ...arrays import LANES
from .compiler import AVX512, inlined, kernel
from .lanes import Lanes, pick, single, whole
from .pointers import Cells, Doubles, Strip, foresee, scalars, singles, wholes
from .values import DOUBLES, INFINITY, MISSING, counted, needed, present


@inlined
def beats(x: Lanes, y: Lanes, highest: bool) -> Lanes:
    return x > y if highest else x < y


@inlined
def _extreme(bars: int, x: Strip, w: int, out: Strip, room: int, need: int, highest: bool) -> None:
    tails, count, worst = singles(room), whole(0), single(-INFINITY if highest else INFINITY)
    for k in range(min(w, bars)):
        tails[k] = worst
    for start in range(0, bars, w):
        head = tail = worst
        for k in range(w - 2 if start else -1, -1, -1):
            old = x[start - w + k + 1]
            tails[k] = tail = pick(beats(old, tail, highest), old, tail)
        for t in range(start, min(start + w, bars)):
            foresee(x, t)
            foresee(out, t)
            count, tail = counted(count, x, t, w), tails[t - start]
            head = pick(beats(x[t], head, highest), x[t], head)
            out[t] = pick(count >= need, pick(beats(tail, head, highest), tail, head), MISSING)


@inlined
def _age_of_extreme(bars: int, x: Strip, w: int, out: Strip, room: int, highest: bool) -> None:
    tails, tail_bars = singles(room), wholes(room + min(w, bars) * DOUBLES)
    need, count, worst = needed(w, 0), whole(0), single(-INFINITY if highest else INFINITY)
    for k in range(min(w, bars)):
        tails[k], tail_bars[k] = worst, 0
    for start in range(0, bars, w):
        head, tail, head_bar, tail_bar = worst, worst, whole(0), whole(0)
        for k in range(w - 2 if start else -1, -1, -1):
            bar = start - w + k + 1
            leads = beats(x[bar], tail, highest)
            tails[k] = tail = pick(leads, x[bar], tail)
            tail_bars[k] = tail_bar = pick(leads, bar, tail_bar)
        for t in range(start, min(start + w, bars)):
            foresee(x, t)
            foresee(out, t)
            count, leads = counted(count, x, t, w), x[t] >= head if highest else x[t] <= head
            head, head_bar = pick(leads, x[t], head), pick(leads, t, head_bar)
            best_bar = pick(beats(tails[t - start], head, highest), tail_bars[t - start], head_bar)
            out[t] = pick(count >= need, single(t - best_bar), MISSING)


@kernel
def ts_max(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    _extreme(bars, x, w, out, room, needed(w, lenient), True)


@kernel
def ts_min(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    _extreme(bars, x, w, out, room, needed(w, lenient), False)


@kernel
def ts_argmax(bars: int, x: Strip, w: int, out: Strip, room: int) -> None:
    _age_of_extreme(bars, x, w, out, room, True)


@kernel
def ts_argmin(bars: int, x: Strip, w: int, out: Strip, room: int) -> None:
    _age_of_extreme(bars, x, w, out, room, False)


@inlined
def _tally(count: Lanes, flags: Lanes, one: int) -> Lanes:
    """Either way is one instruction on its own processor."""
    return pick(flags, count + one, count) if AVX512 else count + whole(flags)


@kernel
def ts_rank(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    """Counting vectorises, so it beats a sorted window at the lengths in use."""
    need, count = needed(w, lenient), whole(0)
    one = min(w, 1)  # a literal 1 compiles to two instructions, where this takes one
    for t in range(bars):
        foresee(x, t)
        foresee(out, t)
        count, now, below, above = counted(count, x, t, w), x[t], whole(0), whole(0)
        for s in range(max(t - w + 1, 0), t):
            below, above = _tally(below, x[s] < now, one), _tally(above, x[s] > now, one)
        # Dividing gives equal fractions equal values; a reciprocal would break ties.
        rank = single(below - above + count + 1) / single(count + count)
        out[t] = pick((count >= need) & present(now), rank, MISSING)


@kernel
def ts_quantile(
    bars: int, x: Cells, w: int, q: Doubles, out: Cells, room: int, lenient: int
) -> None:
    ordered = scalars(room)
    for j in range(LANES):
        n = 0
        for t in range(bars):
            new, old = x[t * LANES + j], x[(t - w) * LANES + j] if t >= w else MISSING
            if not np.isnan(old):
                n -= 1
                i = n
                carried = ordered[i]
                while carried != old:
                    i -= 1
                    carried, ordered[i] = ordered[i], carried
            if not np.isnan(new):
                i = n
                while i and ordered[i - 1] > new:
                    ordered[i] = ordered[i - 1]
                    i -= 1
                ordered[i] = new
                n += 1
            out[t * LANES + j] = MISSING
            if n >= needed(w, lenient):
                i = int(q[0] * (n - 1))
                low, high = ordered[i], ordered[min(i + 1, n - 1)]
                out[t * LANES + j] = low + (high - low) * (q[0] * (n - 1) - i)
