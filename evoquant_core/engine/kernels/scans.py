"""Kernels that read each window afresh. The search uses none of them."""

import numpy as np

from ...arrays import Codes, Floats, Matrix
from .compiler import (
    INFINITY,
    MISSING,
    compiled,
    finite_if,
    kernel,
    needed,
    or_zero,
    present,
    scratch,
)
from .sums import count_window


def _room(x: Matrix) -> tuple[Codes, Floats]:
    return scratch(1, x.shape[1], np.int32)[0], scratch(3, x.shape[1], np.float64)


@kernel
def ts_product(x: Matrix, w: int, out: Matrix) -> None:
    _products(x, w, *_room(x), out)


@kernel
def qlib_mad(x: Matrix, w: int, out: Matrix) -> None:
    _deviations(x, w, False, *_room(x), out)


@kernel
def qlib_kurt(x: Matrix, w: int, out: Matrix) -> None:
    _deviations(x, w, True, *_room(x), out)


@kernel
def qlib_idxmax(x: Matrix, w: int, out: Matrix) -> None:
    _places(x, w, np.float32(1), _room(x)[0], np.empty_like(out[0]), out)


@kernel
def qlib_idxmin(x: Matrix, w: int, out: Matrix) -> None:
    _places(x, w, np.float32(-1), _room(x)[0], np.empty_like(out[0]), out)


@compiled
def _products(x: Matrix, w: int, count: Codes, room: Floats, out: Matrix) -> None:
    bars, assets = x.shape
    product = room[0]
    for t in range(bars):
        count_window(x, t, w, count)
        product[:] = 1
        for s in range(max(t - w + 1, 0), t + 1):
            for j in range(assets):
                product[j] *= x[s, j] if present(x[s, j]) else 1.0
        for j in range(assets):
            out[t, j] = finite_if(count[j] >= needed(w, False), product[j])


@compiled
def _deviations(x: Matrix, w: int, kurtosis: bool, count: Codes, room: Floats, out: Matrix) -> None:
    bars, assets = x.shape
    mean, low, fourth = room[0], room[1], room[2]
    for t in range(bars):
        count_window(x, t, w, count)
        for j in range(assets):
            mean[j] = low[j] = fourth[j] = 0.0
        for s in range(max(t - w + 1, 0), t + 1):
            for j in range(assets):
                mean[j] += or_zero(x[s, j])
        for j in range(assets):
            mean[j] /= count[j]
        for s in range(max(t - w + 1, 0), t + 1):
            for j in range(assets):
                d = or_zero(x[s, j] - mean[j])
                low[j] += d * d if kurtosis else abs(d)
                fourth[j] += d * d * d * d
        for j in range(assets):
            n = np.float64(count[j])
            if kurtosis:
                excess = n * fourth[j] / (low[j] * low[j]) - 3
                value = ((n + 1) * excess + 6) * (n - 1) / ((n - 2) * (n - 3))
                out[t, j] = finite_if(count[j] >= 4, value)
            else:
                out[t, j] = low[j] / n


@compiled
def _places(
    x: Matrix, w: int, direction: np.float32, length: Codes, best: Matrix, out: Matrix
) -> None:
    bars, assets = x.shape
    for t in range(bars):
        place = out[t]
        for j in range(assets):
            length[j] = min(length[j] + 1, w) if length[j] or present(x[t, j]) else 0
            best[j], place[j] = -INFINITY, MISSING
        for s in range(max(t - w + 1, 0), t + 1):
            age = np.float32(t - s)
            for j in range(assets):
                value, leader, held = direction * x[s, j], best[j], place[j]
                best[j] = value if value > leader else leader
                place[j] = np.float32(length[j]) - age if value > leader else held
