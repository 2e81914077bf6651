"""Rolling variance, skewness and regression, from running float64 sums around an anchor.

Running sums lose digits when a huge value leaves the window or the series drifts from the anchor.
Each asset keeps the peak of its sum of squares; when the variance falls far below that, its sums
are worked out afresh around a value inside the window. That also makes a constant window exact.
"""

import numpy as np

from ...arrays import Floats, Matrix
from .compiler import (
    Flags,
    compiled,
    finite_if,
    flags,
    kernel,
    needed,
    next_flagged,
    present,
    scratch,
)

_TRUSTED = 1e-6
"""The least share of the peak that leaves the variance some ten good digits."""

_STD, _ZSCORE, _SKEW = range(3)
_COV, _CORR, _BETA, _RESID, _RSQUARE = range(5)


@compiled
def _eroded(n: float, total: float, squares: float, peak: float) -> bool:
    return n * squares - total * total < _TRUSTED * n * peak


@compiled
def _restart_single(x: Matrix, first: int, t: int, j: int, state: Floats) -> None:
    anchored, anchor, s1, s2, s3 = False, 0.0, 0.0, 0.0, 0.0
    for s in range(t, first - 1, -1):
        if present(x[s, j]):
            if not anchored:
                anchored, anchor = True, np.float64(x[s, j])
            d = x[s, j] - anchor
            s1, s2, s3 = s1 + d, s2 + d * d, s3 + d * d * d
    for row, value in enumerate((anchor, s1, s2, s3, s2)):
        state[row + 1, j] = value


@compiled
def _finish_single(state: Floats, x: Matrix, need: int, result: int, out: Matrix) -> None:
    """A loop for each result: inside one loop, the processor would work out all of them."""
    counts, anchor, s1, s2, s3 = state[0], state[1], state[2], state[3], state[4]
    if result == _STD:
        for j in range(len(out)):
            n = counts[j]
            value = np.sqrt((n * s2[j] - s1[j] * s1[j]) / (n * (n - 1)))
            out[j] = finite_if(n >= need, value)
    elif result == _ZSCORE:
        for j in range(len(out)):
            n = counts[j]
            scatter = n * s2[j] - s1[j] * s1[j]
            value = (n * (x[j] - anchor[j]) - s1[j]) * np.sqrt((n - 1) / (n * scatter))
            out[j] = finite_if(n >= need, value)
    else:
        for j in range(len(out)):
            n, total = counts[j], s1[j]
            scatter = n * s2[j] - total * total
            third = n * (n * s3[j] - 3 * total * s2[j]) + 2 * total * total * total
            value = third * np.sqrt(n * (n - 1) * scatter) / (scatter * scatter * (n - 2))
            out[j] = finite_if(n >= need, value)


@compiled
def _run_single(
    x: Matrix, w: int, lenient: bool, result: int, state: Floats, eroded: Flags, out: Matrix
) -> None:
    bars, assets = x.shape
    need = max(int(needed(w, lenient)), 3 if result == _SKEW else 2)
    n, anchor, s1, s2, s3, peak = state[0], state[1], state[2], state[3], state[4], state[5]
    for t in range(bars):
        new, old, full = x[t], x[max(t - w, 0)], t >= w
        for j in range(assets):
            u, p = new[j] - anchor[j], old[j] - anchor[j]
            enters, leaves = present(u), present(p) & full
            u, p = u if enters else 0.0, p if leaves else 0.0
            n[j] = count = n[j] + (1.0 if enters else 0.0) - (1.0 if leaves else 0.0)
            s1[j] = total = s1[j] + (u - p)
            s2[j] = squares = s2[j] + (u * u - p * p)
            if result == _SKEW:
                s3[j] += u * u * u - p * p * p
            peak[j] = highest = max(peak[j], squares)
            eroded[j] = _eroded(count, total, squares, highest)
        j = next_flagged(eroded, 0)
        while j < assets:
            _restart_single(x, max(t - w + 1, 0), t, j, state)
            j = next_flagged(eroded, j + 1)
        _finish_single(state, new, need, result, out[t])


@compiled
def _restart_pair(x: Matrix, y: Matrix, first: int, t: int, j: int, state: Floats) -> None:
    anchored, ax, ay, sx, sy, sxx, syy, sxy = False, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for s in range(t, first - 1, -1):
        if present(x[s, j]) and present(y[s, j]):
            if not anchored:
                anchored, ax, ay = True, np.float64(x[s, j]), np.float64(y[s, j])
            u, v = x[s, j] - ax, y[s, j] - ay
            sx, sy, sxx, syy, sxy = sx + u, sy + v, sxx + u * u, syy + v * v, sxy + u * v
    for row, value in enumerate((ax, ay, sx, sy, sxx, syy, sxy, sxx, syy)):
        state[row + 1, j] = value


@compiled
def _scatter(state: Floats, j: int) -> tuple[float, float, float, float]:
    """The count n, and n times the centred sums of xx, yy and xy."""
    n, sx, sy = state[0, j], state[3, j], state[4, j]
    return n, n * state[5, j] - sx * sx, n * state[6, j] - sy * sy, n * state[7, j] - sx * sy


@compiled
def _finish_pair(state: Floats, x: Matrix, y: Matrix, need: int, result: int, out: Matrix) -> None:
    if result == _CORR:
        for j in range(len(out)):
            n, xx, yy, xy = _scatter(state, j)
            square = finite_if(n >= need, xy * abs(xy) / (xx * yy))
            out[j] = np.copysign(np.sqrt(abs(square)), square)  # a root is quicker in float32
    elif result == _RESID:
        for j in range(len(out)):
            n, xx, yy, xy = _scatter(state, j)
            u, v = n * (x[j] - state[1, j]) - state[3, j], n * (y[j] - state[2, j]) - state[4, j]
            out[j] = finite_if(n >= need, (v * xx - u * xy) / (n * xx))
    else:
        for j in range(len(out)):
            n, xx, yy, xy = _scatter(state, j)
            above = xy * xy if result == _RSQUARE else xy
            below = xx * yy if result == _RSQUARE else (xx if result == _BETA else n * (n - 1))
            out[j] = finite_if(n >= need, above / below)


@compiled
def _run_pair(
    x: Matrix,
    y: Matrix,
    w: int,
    lenient: bool,
    result: int,
    state: Floats,
    eroded: Flags,
    out: Matrix,
) -> None:
    bars, assets = x.shape
    need = max(int(needed(w, lenient)), 3 if result == _RESID and not lenient else 2)
    n, ax, ay, sx, sy = state[0], state[1], state[2], state[3], state[4]
    sxx, syy, sxy, peak_x, peak_y = state[5], state[6], state[7], state[8], state[9]
    for t in range(bars):
        new_x, new_y, old_x, old_y = x[t], y[t], x[max(t - w, 0)], y[max(t - w, 0)]
        full = t >= w
        for j in range(assets):
            u, v = new_x[j] - ax[j], new_y[j] - ay[j]
            p, q = old_x[j] - ax[j], old_y[j] - ay[j]
            enters, leaves = present(u + v), present(p + q) & full
            u, v = (u, v) if enters else (0.0, 0.0)
            p, q = (p, q) if leaves else (0.0, 0.0)
            n[j] = count = n[j] + (1.0 if enters else 0.0) - (1.0 if leaves else 0.0)
            sx[j] = total_x = sx[j] + (u - p)
            sy[j] = total_y = sy[j] + (v - q)
            sxx[j] = xx = sxx[j] + (u * u - p * p)
            syy[j] = yy = syy[j] + (v * v - q * q)
            sxy[j] += u * v - p * q
            peak_x[j] = top_x = max(peak_x[j], xx)
            peak_y[j] = top_y = max(peak_y[j], yy)
            eroded[j] = _eroded(count, total_x, xx, top_x) | _eroded(count, total_y, yy, top_y)
        j = next_flagged(eroded, 0)
        while j < assets:
            _restart_pair(x, y, max(t - w + 1, 0), t, j, state)
            j = next_flagged(eroded, j + 1)
        _finish_pair(state, new_x, new_y, need, result, out[t])


def _single(x: Matrix, w: int, result: int, out: Matrix, lenient: bool = False) -> None:
    _run_single(x, w, lenient, result, scratch(6, x.shape[1], np.float64), flags(x.shape[1]), out)


def _pair(x: Matrix, y: Matrix, w: int, result: int, out: Matrix, lenient: bool = False) -> None:
    _run_pair(x, y, w, lenient, result, scratch(10, x.shape[1], np.float64), flags(x.shape[1]), out)


def _clock(like: Matrix) -> Matrix:
    clock = np.empty_like(like)
    clock[:] = np.arange(len(like), dtype=np.float32)[:, None]
    clock.flags.writeable = False
    return clock


@kernel
def ts_std(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _single(x, w, _STD, out, lenient)


@kernel
def ts_zscore(x: Matrix, w: int, out: Matrix) -> None:
    _single(x, w, _ZSCORE, out)


@kernel
def ts_skew(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _single(x, w, _SKEW, out, lenient)


@kernel
def ts_cov(x: Matrix, y: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _pair(x, y, w, _COV, out, lenient)


@kernel
def ts_corr(x: Matrix, y: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _pair(x, y, w, _CORR, out, lenient)


@kernel
def ts_beta(y: Matrix, x: Matrix, w: int, out: Matrix) -> None:
    _pair(x, y, w, _BETA, out)


@kernel
def ts_slope(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _pair(_clock(x), x, w, _BETA, out, lenient)


@kernel
def ts_resid(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _pair(_clock(x), x, w, _RESID, out, lenient)


@kernel
def ts_rsquare(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _pair(_clock(x), x, w, _RSQUARE, out, lenient)
