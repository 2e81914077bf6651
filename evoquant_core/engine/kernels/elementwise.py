"""Kernels that read one cell, or one cell and its past self."""

import numpy as np
from numpy import float32 as f32

from ...arrays import Codes, Matrix
from .compiler import MISSING, compiled, finite, finite_if, kernel, present

_TRUE, _FALSE = np.float32(1), np.float32(0)
_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))


@compiled
def _truth(holds: bool, x: np.float32, y: np.float32) -> np.float32:
    return (_TRUE if holds else _FALSE) if present(x) & present(y) else MISSING


@kernel
@compiled
def add(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = finite(x.flat[i] + y.flat[i])


@kernel
@compiled
def sub(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = finite(x.flat[i] - y.flat[i])


@kernel
@compiled
def mul(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = finite(x.flat[i] * y.flat[i])


@kernel
@compiled
def div(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = finite(x.flat[i] / y.flat[i])


@kernel
@compiled
def neg(x: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = -x.flat[i]


@kernel
@compiled
def abs_(x: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = abs(x.flat[i])


@kernel
@compiled
def sign(x: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        value = x.flat[i]
        out.flat[i] = _TRUE if value > 0 else (-_TRUE if value < 0 else abs(value))


@kernel
@compiled
def log(x: Matrix, out: Matrix) -> None:
    """The C library's logarithm does not vectorise; this one is ten times faster.

    With x = m * 2**e and m within a factor sqrt(2) of 1, ln(m) = 2 * atanh((m - 1) / (m + 1)).
    """
    for i in range(out.size):
        value = abs(x.flat[i])
        tiny = value < f32(2.0**-100)  # may be subnormal, with no exponent to read
        bits = f32(value * f32(2.0**64) if tiny else value).view(np.int32)
        e = np.int32(np.int32(bits - _ROOT_HALF) >> 23)
        m = np.int32(bits - (e << 23)).view(np.float32)
        s = (m - f32(1)) / (m + f32(1))
        z = s * s
        series = s * (
            f32(2) + z * (f32(2 / 3) + z * (f32(2 / 5) + z * (f32(2 / 7) + z * f32(2 / 9))))
        )
        power = f32(e) - f32(64) if tiny else f32(e)
        out.flat[i] = power * f32(0.6931471805599453) + series if value > 0 else MISSING


@kernel
@compiled
def ln(x: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = finite(np.log(np.float64(x.flat[i])))


@compiled
def _raised(base: np.float32, exponent: np.float32) -> np.float32:
    """The C library gives 1 for a missing base to the power 0, and for 1 to a missing power."""
    return finite_if(present(base) & present(exponent), np.float64(base) ** np.float64(exponent))


@kernel
@compiled
def power(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = _raised(x.flat[i], y.flat[i])


@kernel
@compiled
def signed_power(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = np.sign(x.flat[i]) * _raised(abs(x.flat[i]), y.flat[i])


@kernel
@compiled
def guard(x: Matrix, e: float, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = x.flat[i] + e


@kernel
@compiled
def sqrt(x: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = np.copysign(np.sqrt(abs(x.flat[i])), x.flat[i])


@kernel
@compiled
def minimum(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        u, v = x.flat[i], y.flat[i]
        out.flat[i] = u if (u < v) | np.isnan(u) else v


@kernel
@compiled
def maximum(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        u, v = x.flat[i], y.flat[i]
        out.flat[i] = u if (u > v) | np.isnan(u) else v


@kernel
@compiled
def gt(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = _truth(bool(x.flat[i] > y.flat[i]), x.flat[i], y.flat[i])


@kernel
@compiled
def ge(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = _truth(bool(x.flat[i] >= y.flat[i]), x.flat[i], y.flat[i])


@kernel
@compiled
def eq(x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = _truth(bool(x.flat[i] == y.flat[i]), x.flat[i], y.flat[i])


@kernel
@compiled
def and_(a: Matrix, b: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = _truth((a.flat[i] != 0) & (b.flat[i] != 0), a.flat[i], b.flat[i])


@kernel
@compiled
def or_(a: Matrix, b: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = _truth((a.flat[i] != 0) | (b.flat[i] != 0), a.flat[i], b.flat[i])


@kernel
@compiled
def not_(a: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = _truth(a.flat[i] == 0, a.flat[i], a.flat[i])


@kernel
@compiled
def where(a: Matrix, x: Matrix, y: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        condition, u, v = a.flat[i], x.flat[i], y.flat[i]
        out.flat[i] = (u if condition != 0 else v) if present(condition) else MISSING


def _after_warm_up(x: Matrix, w: int, out: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Blanks the first w bars, and returns the rest of x, its past and the rest of out."""
    out[:w] = MISSING
    return x[w:], x[:-w], out[w:]


@kernel
def delay(x: Matrix, w: int, out: Matrix) -> None:
    _copy(*_after_warm_up(x, w, out)[1:])


@kernel
def delta(x: Matrix, w: int, out: Matrix) -> None:
    sub(*_after_warm_up(x, w, out))


@kernel
def pct_change(x: Matrix, w: int, out: Matrix) -> None:
    _growth(*_after_warm_up(x, w, out))


@kernel
def ts_last(x: Matrix, w: int, out: Matrix) -> None:
    _carry_forward(x, w, np.zeros(x.shape[1], np.int32), out)


@compiled
def _copy(x: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        out.flat[i] = x.flat[i]


@compiled
def _growth(now: Matrix, past: Matrix, out: Matrix) -> None:
    for i in range(out.size):
        base = np.float64(past.flat[i])
        out.flat[i] = finite((now.flat[i] - base) / abs(base))


@compiled
def _carry_forward(x: Matrix, w: int, age: Codes, out: Matrix) -> None:
    for t in range(len(x)):
        for j in range(len(age)):
            age[j] = 0 if present(x[t, j]) or t == 0 else age[j] + 1
            out[t, j] = x[t - age[j], j] if age[j] < w else MISSING
