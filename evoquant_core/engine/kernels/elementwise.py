"""Kernels that read one cell, or one cell and its past self."""

import numpy as np

from ...arrays import LANES
from .compiler import inlined, kernel
from .lanes import Lanes, double, pick, recast, root, signed_as, single, whole
from .pointers import Cells, Doubles, Strip, foresee
from .values import INFINITY, MISSING, finite, present

_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))


@inlined
def _truth(holds: Lanes, x: Lanes, y: Lanes) -> Lanes:
    return pick(present(x) & present(y), pick(holds, 1, 0), MISSING)


def constant(bars: int, value: Doubles, out: Strip) -> None:
    for t in range(bars):
        out[t] = value[0]


@kernel
def add(bars: int, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = finite(x[t] + y[t])


@kernel
def sub(bars: int, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = finite(x[t] - y[t])


@kernel
def mul(bars: int, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = finite(x[t] * y[t])


@kernel
def div(bars: int, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = finite(x[t] / y[t])


@kernel
def neg(bars: int, x: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = -x[t]


@kernel
def abs_(bars: int, x: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = abs(x[t])


@kernel
def sign(bars: int, x: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = pick(x[t] > 0, 1, pick(x[t] < 0, -1, abs(x[t])))


@kernel
def log(bars: int, x: Strip, out: Strip) -> None:
    """The C library's logarithm does not vectorise.

    With x = m * 2**e and m within a factor sqrt(2) of 1, ln(m) = 2 * atanh((m - 1) / (m + 1)).
    """
    for t in range(bars):
        value = abs(x[t])
        tiny = value < 2.0**-100  # may be subnormal, with no exponent to read
        bits = recast(pick(tiny, value * 2.0**64, value))
        e = (bits - _ROOT_HALF) >> 23
        m = recast(bits - (e << 23))
        s = (m - 1) / (m + 1)
        z = s * s
        series = s * (2 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9)))))
        exponent = single(pick(tiny, e - 64, e))
        out[t] = pick(value > 0, exponent * 0.6931471805599453 + series, MISSING)


@inlined
def _finite_cell(value: float) -> np.float32:
    return np.float32(value) if abs(np.float32(value)) < INFINITY else MISSING


@inlined
def _raised(base: np.float32, exponent: np.float32) -> np.float32:
    """The C library gives 1 for a missing base to the power 0, and for 1 to a missing power."""
    if np.isnan(base) or np.isnan(exponent):
        return MISSING
    return _finite_cell(np.float64(base) ** np.float64(exponent))


@kernel
def ln(bars: int, x: Cells, out: Cells) -> None:
    for i in range(bars * LANES):
        out[i] = _finite_cell(np.log(np.float64(x[i])))


@kernel
def power(bars: int, x: Cells, y: Cells, out: Cells) -> None:
    for i in range(bars * LANES):
        out[i] = _raised(x[i], y[i])


@kernel
def signed_power(bars: int, x: Cells, y: Cells, out: Cells) -> None:
    for i in range(bars * LANES):
        out[i] = np.sign(x[i]) * _raised(abs(x[i]), y[i])


@kernel
def guard(bars: int, x: Strip, e: Doubles, out: Strip) -> None:
    for t in range(bars):
        out[t] = double(x[t]) + e[0]


@kernel
def sqrt(bars: int, x: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = signed_as(root(abs(x[t])), x[t])


@kernel
def minimum(bars: int, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = pick((x[t] < y[t]) | ~present(x[t]), x[t], y[t])


@kernel
def maximum(bars: int, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = pick((x[t] > y[t]) | ~present(x[t]), x[t], y[t])


@kernel
def gt(bars: int, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = _truth(x[t] > y[t], x[t], y[t])


@kernel
def ge(bars: int, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = _truth(x[t] >= y[t], x[t], y[t])


@kernel
def eq(bars: int, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = _truth(x[t] == y[t], x[t], y[t])


@kernel
def and_(bars: int, a: Strip, b: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = _truth((a[t] != 0) & (b[t] != 0), a[t], b[t])


@kernel
def or_(bars: int, a: Strip, b: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = _truth((a[t] != 0) | (b[t] != 0), a[t], b[t])


@kernel
def not_(bars: int, a: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = _truth(a[t] == 0, a[t], a[t])


@kernel
def where(bars: int, a: Strip, x: Strip, y: Strip, out: Strip) -> None:
    for t in range(bars):
        out[t] = pick(present(a[t]), pick(a[t] != 0, x[t], y[t]), MISSING)


@inlined
def _past(x: Strip, t: int, w: int) -> Lanes:
    return x[t - w] if t >= w else single(MISSING)


@kernel
def delay(bars: int, x: Strip, w: int, out: Strip) -> None:
    for t in range(bars):
        out[t] = _past(x, t, w)


@kernel
def delta(bars: int, x: Strip, w: int, out: Strip) -> None:
    for t in range(bars):
        out[t] = finite(x[t] - _past(x, t, w))


@kernel
def pct_change(bars: int, x: Strip, w: int, out: Strip) -> None:
    for t in range(bars):
        foresee(x, t)
        foresee(out, t)
        base = double(_past(x, t, w))
        out[t] = finite((x[t] - base) / abs(base))


@kernel
def ts_last(bars: int, x: Strip, w: int, out: Strip) -> None:
    last, age = single(MISSING), whole(0)
    for t in range(bars):
        last, age = pick(present(x[t]), x[t], last), pick(present(x[t]), 0, age + 1)
        out[t] = pick(age < w, last, MISSING)
