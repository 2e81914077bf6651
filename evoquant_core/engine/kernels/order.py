"""Rolling extremes, ranks and quantiles. Extremes use the blocks that `sums` describes."""

import numpy as np

from ...arrays import Codes, Floats, Matrix
from .compiler import INFINITY, MISSING, compiled, kernel, needed, present, scratch
from .sums import blocks, count_window

_UP, _DOWN = np.float32(1), np.float32(-1)


@compiled
def _extreme(
    x: Matrix,
    w: int,
    lenient: bool,
    direction: np.float32,
    counts: Codes,
    heads: Matrix,
    tails: Matrix,
    out: Matrix,
) -> None:
    bars, assets = x.shape
    need = needed(w, lenient)
    count, head = counts[0], heads[0]
    head[:] = -INFINITY
    for k in range(len(tails)):
        tails[k][:] = -INFINITY
    for t in range(bars):
        i = t % w
        if i == 0 and t:
            head[:] = -INFINITY
            for k in range(w - 2, -1, -1):
                row, tail, later = x[t - w + k + 1], tails[k], tails[k + 1]
                for j in range(assets):
                    value, best = direction * row[j], later[j]
                    tail[j] = value if value > best else best
        count_window(x, t, w, count)
        for j in range(assets):
            value, best, older = direction * x[t, j], head[j], tails[i, j]
            head[j] = best = value if value > best else best
            out[t, j] = (
                direction * (older if older > best else best) if count[j] >= need else MISSING
            )


@compiled
def _age_of_extreme(
    x: Matrix,
    w: int,
    direction: np.float32,
    tail_bars: Codes,
    counts: Codes,
    heads: Matrix,
    tails: Matrix,
    out: Matrix,
) -> None:
    bars, assets = x.shape
    need = needed(w, False)
    count, head_bar, head = counts[0], counts[1], heads[0]
    head[:] = -INFINITY
    for k in range(len(tails)):
        tails[k][:] = -INFINITY
    for t in range(bars):
        i = t % w
        if i == 0 and t:
            head[:] = -INFINITY
            for k in range(w - 2, -1, -1):
                bar = np.int32(t - w + k + 1)
                row, tail, later = x[bar], tails[k], tails[k + 1]
                tail_bar, later_bar = tail_bars[k], tail_bars[k + 1]
                for j in range(assets):
                    value, best, best_bar = direction * row[j], later[j], later_bar[j]
                    tail[j] = value if value > best else best
                    tail_bar[j] = bar if value > best else best_bar
        count_window(x, t, w, count)
        now = np.int32(t)
        for j in range(assets):
            value, best, best_bar = direction * x[t, j], head[j], head_bar[j]
            head_bar[j] = best_bar = now if value >= best else best_bar
            head[j] = best = value if value >= best else best
            older_bar = tail_bars[i, j]
            age = np.int32(now - (older_bar if tails[i, j] > best else best_bar))
            out[t, j] = np.float32(age) if count[j] >= need else MISSING


@kernel
def ts_max(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _extreme(x, w, lenient, _UP, *blocks(x, w, np.float32), out)


@kernel
def ts_min(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    _extreme(x, w, lenient, _DOWN, *blocks(x, w, np.float32), out)


@kernel
def ts_argmax(x: Matrix, w: int, out: Matrix) -> None:
    _age_of_extreme(x, w, _UP, blocks(x, w, np.int32)[2], *blocks(x, w, np.float32), out)


@kernel
def ts_argmin(x: Matrix, w: int, out: Matrix) -> None:
    _age_of_extreme(x, w, _DOWN, blocks(x, w, np.int32)[2], *blocks(x, w, np.float32), out)


@kernel
def ts_rank(x: Matrix, w: int, out: Matrix, lenient: bool = False) -> None:
    count, lead = scratch(2, x.shape[1], np.int32)
    _count_ranks(x, w, lenient, count, lead, out)


@kernel
def ts_quantile(x: Matrix, w: int, q: float, out: Matrix, lenient: bool = False) -> None:
    _quantiles(x, w, lenient, q, np.empty(w), out)


@compiled
def _tally(lead: np.int32, value: np.float32, other: np.float32) -> np.int32:
    """Adds 1 if the value is above the other and takes 1 if below; missing is neither."""
    return np.int32(np.int32(lead + np.int32(value > other)) - np.int32(value < other))


@compiled
def _count_ranks(x: Matrix, w: int, lenient: bool, count: Codes, lead: Codes, out: Matrix) -> None:
    """Counting vectorises, so it beats a sorted window at the lengths in use."""
    bars, assets = x.shape
    need = needed(w, lenient)
    for t in range(bars):
        count_window(x, t, w, count)
        lead[:] = 0
        now = x[t]
        for s in range(max(t - w + 1, 0), t, 4):
            # Four bars a pass; one that overshoots compares the current bar with itself.
            a, b, c, d = x[s], x[min(s + 1, t)], x[min(s + 2, t)], x[min(s + 3, t)]
            for j in range(assets):
                v = now[j]
                midway = _tally(_tally(lead[j], v, a[j]), v, b[j])
                lead[j] = _tally(_tally(midway, v, c[j]), v, d[j])
        for j in range(assets):
            # Dividing gives equal fractions equal values; a reciprocal would break ties.
            n = np.float32(count[j])
            rank = (np.float32(lead[j]) + n + _UP) / (n + n)
            out[t, j] = rank if (count[j] >= need) & present(now[j]) else MISSING


@compiled
def _quantiles(x: Matrix, w: int, lenient: bool, q: float, ordered: Floats, out: Matrix) -> None:
    bars, assets = x.shape
    for j in range(assets):
        n = 0
        for t in range(bars):
            if t >= w and present(x[t - w, j]):
                n -= 1
                i = n
                carried = ordered[i]
                while carried != x[t - w, j]:
                    i -= 1
                    carried, ordered[i] = ordered[i], carried
            if present(x[t, j]):
                i = n
                while i and ordered[i - 1] > x[t, j]:
                    ordered[i] = ordered[i - 1]
                    i -= 1
                ordered[i] = x[t, j]
                n += 1
            out[t, j] = MISSING
            if n >= needed(w, lenient):
                i = int(q * (n - 1))
                low, high = ordered[i], ordered[min(i + 1, n - 1)]
                out[t, j] = low + (high - low) * (q * (n - 1) - i)
