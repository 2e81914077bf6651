"""Rolling sums that never subtract a value on its way out of the window.

A running sum would remember the rounding error of a huge value long after it had left. Instead
time is cut into blocks of one window: each window is the tail of one block plus the head of the
next, and both are plain cumulative sums (van Herk's scheme for rolling maxima).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Codes, Floats, Matrix
from ...expr.operators.time_series import EMA_SPANS
from .compiler import compiled, finite_if, kernel, needed, or_zero, present, scratch

_SUM, _MEAN, _RATIO = range(3)


def blocks(x: Matrix, w: int, kind: type[np.generic]) -> tuple[Codes, NDArray[Any], NDArray[Any]]:
    """Room for two rows of counts, two of heads, and a tail for each bar of a block."""
    bars, assets = x.shape
    return (
        scratch(2, assets, np.int32),
        scratch(2, assets, kind),
        scratch(min(w, bars), assets, kind),
    )


@compiled
def count_window(x: Matrix, t: int, w: int, count: Codes) -> None:
    """Moves each asset's count of present values on to the window that ends at t."""
    if t < w:
        for j in range(x.shape[1]):
            count[j] += present(x[t, j])
    else:
        for j in range(x.shape[1]):
            count[j] += np.int32(present(x[t, j])) - np.int32(present(x[t - w, j]))


@compiled
def _sums(
    x: Matrix,
    w: int,
    lenient: bool,
    result: int,
    counts: Codes,
    heads: Floats,
    tails: Floats,
    out: Matrix,
) -> None:
    bars, assets = x.shape
    need = needed(w, lenient)
    count, head = counts[0], heads[0]
    for t in range(bars):
        i = t % w
        if i == 0 and t:
            head[:] = 0
            for k in range(w - 2, -1, -1):
                row, tail, later = x[t - w + k + 1], tails[k], tails[k + 1]
                for j in range(assets):
                    tail[j] = later[j] + or_zero(row[j])
        count_window(x, t, w, count)
        if result == _RATIO:
            for j in range(assets):
                head[j] += or_zero(x[t, j])
                total = head[j] + tails[i, j]
                ratio = (count[j] * np.float64(x[t, j]) - total) / abs(total)
                out[t, j] = finite_if(count[j] >= need, ratio)
        elif result == _MEAN:
            for j in range(assets):
                head[j] += or_zero(x[t, j])
                out[t, j] = finite_if(count[j] >= need, (head[j] + tails[i, j]) / count[j])
        else:
            for j in range(assets):
                head[j] += or_zero(x[t, j])
                out[t, j] = finite_if(count[j] >= need, head[j] + tails[i, j])


@kernel
def ts_sum(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _sums(x, w, lenient, _SUM, *blocks(x, w, np.float64), out)


@kernel
def ts_mean(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _sums(x, w, lenient, _MEAN, *blocks(x, w, np.float64), out)


@kernel
def ts_ratio(x: Matrix, w: int, out: Matrix) -> None:
    _sums(x, w, False, _RATIO, *blocks(x, w, np.float64), out)


@kernel
def decay_linear(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _linear(x, w, lenient, *blocks(x, w, np.float64), out)


@kernel
def ema(x: Matrix, w: int, out: Matrix, spans: int = EMA_SPANS, lenient: bool = False) -> None:
    counts, heads, tails = blocks(x, spans * w, np.float64)
    _exponential(x, w, spans * w, lenient, counts, heads, tails, np.zeros_like(tails), out)


@compiled
def _linear(
    x: Matrix, w: int, lenient: bool, counts: Codes, heads: Floats, tails: Floats, out: Matrix
) -> None:
    bars, assets = x.shape
    need = needed(w, lenient)
    count, weight, plain, head = counts[0], counts[1], heads[0], heads[1]
    for t in range(bars):
        i = t % w
        if i == 0 and t:
            plain[:] = 0
            for k in range(w - 2, -1, -1):
                row, tail, later = x[t - w + k + 1], tails[k], tails[k + 1]
                for j in range(assets):
                    plain[j] += or_zero(row[j])
                    tail[j] = later[j] + plain[j]
            plain[:] = 0
            head[:] = 0
        # A bar later, every value's weight is 1 less.
        for j in range(assets):
            weight[j] += (w if present(x[t, j]) else 0) - count[j]
        count_window(x, t, w, count)
        for j in range(assets):
            value = or_zero(x[t, j])
            head[j] += w * value - plain[j]
            plain[j] += value
            out[t, j] = finite_if(count[j] >= need, (head[j] + tails[i, j]) / weight[j])


@compiled
def _exponential(
    x: Matrix,
    w: int,
    span: int,
    lenient: bool,
    counts: Codes,
    heads: Floats,
    tails: Floats,
    tail_weights: Floats,
    out: Matrix,
) -> None:
    bars, assets = x.shape
    need, keep = needed(w, lenient), (w - 1) / (w + 1)
    count, head, head_weight = counts[0], heads[0], heads[1]
    for t in range(bars):
        i = t % span
        if i == 0 and t:
            head[:] = 0
            head_weight[:] = 0
            for k in range(span - 2, -1, -1):
                row, share = x[t - span + k + 1], keep ** (span - 2 - k)
                tail, later = tails[k], tails[k + 1]
                for j in range(assets):
                    tail[j] = later[j] + share * or_zero(row[j])
                tail, later = tail_weights[k], tail_weights[k + 1]
                for j in range(assets):
                    tail[j] = later[j] + (share if present(row[j]) else 0.0)
        count_window(x, t, span if lenient else w, count)
        faded = keep ** (i + 1)
        for j in range(assets):
            head[j] = keep * head[j] + or_zero(x[t, j])
            head_weight[j] = keep * head_weight[j] + (1.0 if present(x[t, j]) else 0.0)
            mean = (head[j] + faded * tails[i, j]) / (head_weight[j] + faded * tail_weights[i, j])
            out[t, j] = finite_if(count[j] >= need, mean)
