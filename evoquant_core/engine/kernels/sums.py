"""Rolling sums that never subtract a value on its way out of the window.

A running sum would remember the rounding error of a huge value long after it had left. Instead
time is cut into blocks of one window: each window is the tail of one block plus the head of the
next, and both are plain cumulative sums (van Herk's scheme for rolling maxima).
"""

from ...expr.operators.time_series import EMA_SPANS
from .compiler import inlined, kernel
from .lanes import double, pick, some, whole
from .pointers import Strip, doubles, foresee, scalars
from .values import DOUBLES, counted, divided, finite_if, needed, or_zero, present

_SUM, _MEAN, _RATIO = range(3)


@inlined
def _sums(bars: int, x: Strip, w: int, out: Strip, room: int, need: int, result: int) -> None:
    tails, count, n, share = doubles(room), whole(0), double(0), double(0)
    for k in range(min(w, bars)):
        tails[k] = 0
    for start in range(0, bars, w):
        head = tail = double(0)
        for k in range(w - 2 if start else -1, -1, -1):
            tails[k] = tail = tail + or_zero(x[start - w + k + 1])
        for t in range(start, min(start + w, bars)):
            foresee(x, t)
            foresee(out, t)
            before, count = count, counted(count, x, t, w)
            head += or_zero(x[t])
            value = head + tails[t - start]
            if result == _RATIO:
                value = (double(count) * x[t] - value) / abs(value)
            elif result == _MEAN:
                if some(count != before):
                    n, share = double(count), 1 / double(count)
                value = divided(value, n, share)
            out[t] = finite_if(count >= need, value)


@kernel
def ts_sum(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    _sums(bars, x, w, out, room, needed(w, lenient), _SUM)


@kernel
def ts_mean(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    _sums(bars, x, w, out, room, needed(w, lenient), _MEAN)


@kernel
def ts_ratio(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    _sums(bars, x, w, out, room, needed(w, lenient), _RATIO)


@kernel
def decay_linear(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    tails, need, count, weight = doubles(room), needed(w, lenient), whole(0), whole(0)
    n = share = double(0)
    for k in range(min(w, bars)):
        tails[k] = 0
    for start in range(0, bars, w):
        plain = tail = double(0)
        for k in range(w - 2 if start else -1, -1, -1):
            plain += or_zero(x[start - w + k + 1])
            tails[k] = tail = tail + plain
        plain = head = double(0)
        for t in range(start, min(start + w, bars)):
            foresee(x, t)
            foresee(out, t)
            # A bar later, every value's weight is 1 less.
            change = pick(present(x[t]), whole(w), 0) - count
            if some(change != 0):
                weight += change
                n, share = double(weight), 1 / double(weight)
            count, value = counted(count, x, t, w), or_zero(x[t])
            head += w * value - plain
            plain += value
            out[t] = finite_if(count >= need, divided(head + tails[t - start], n, share))


@inlined
def exponential(
    bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int, spans: int
) -> None:
    span, need, keep, count = spans * w, needed(w, lenient), (w - 1) / (w + 1), whole(0)
    size = min(span, bars)
    tails, tail_weights = doubles(room), doubles(room + size * DOUBLES)
    faded = scalars(room + 2 * size * DOUBLES)
    for k in range(size + 1):
        faded[k] = keep**k
    for k in range(size):
        tails[k] = tail_weights[k] = 0
    for start in range(0, bars, span):
        head = head_weight = tail = tail_weight = double(0)
        for k in range(span - 2 if start else -1, -1, -1):
            old, share = x[start - span + k + 1], double(faded[span - 2 - k])
            tails[k] = tail = tail + share * or_zero(old)
            tail_weights[k] = tail_weight = tail_weight + pick(present(old), share, 0)
        for t in range(start, min(start + span, bars)):
            foresee(x, t)
            foresee(out, t)
            i, count = t - start, counted(count, x, t, span if lenient else w)
            head = keep * head + or_zero(x[t])
            head_weight = keep * head_weight + pick(present(x[t]), double(1), 0)
            weight = head_weight + faded[i + 1] * tail_weights[i]
            out[t] = finite_if(count >= need, (head + faded[i + 1] * tails[i]) / weight)


@kernel
def ema(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    exponential(bars, x, w, out, room, lenient, EMA_SPANS)
