"""Rolling variance, skewness and regression, from running float64 sums around an anchor.

Running sums lose digits when a huge value leaves the window or the series drifts from the anchor.
Each asset keeps the peak of its sum of squares; when the variance falls far below that, its sums
are worked out afresh around a value inside the window. That also makes a constant window exact.
"""

from .compiler import inlined, kernel
from .lanes import Lanes, double, fused, pick, root, single, some, whole
from .pointers import Strip, foresee
from .roots import over_root
from .values import MISSING, finite_if, needed, present

_TRUSTED = 1e-6
"""The least share of the peak that leaves the variance some ten good digits."""

STD, _ZSCORE, _SKEW = range(3)
_COV, CORR, _BETA, _SLOPE, _RESID, RSQUARE = range(6)
"""From `_SLOPE` on, y is regressed on time."""


@inlined
def _scatter(n: Lanes, total: Lanes, squares: Lanes) -> Lanes:
    """n times the sum of squares about the mean."""
    return fused(n, squares, -(total * total))


@inlined
def _moved(total: Lanes, u: Lanes, v: Lanes, p: Lanes, q: Lanes) -> Lanes:
    """A sum of products, with u v entering it and p q leaving."""
    return fused(u, v, fused(-p, q, total))


@inlined
def _about(anchor: Lanes, x: Lanes, wanted: Lanes) -> Lanes:
    return pick(wanted, x - anchor, 0)


@inlined
def single_moments(bars: int, x: Strip, w: int, out: Strip, lenient: int, result: int) -> None:
    need, count = max(needed(w, lenient), 3 if result == _SKEW else 2), whole(0)
    n = floor = share = anchor = s1 = s2 = s3 = peak = double(0)
    for t in range(bars):
        foresee(x, t)
        foresee(out, t)
        new, old = x[t], x[t - w] if t >= w else single(MISSING)
        enters, leaves = present(new), present(old)
        if some(enters ^ leaves):
            count += whole(enters) - whole(leaves)
            n = double(count)
            floor = _TRUSTED * n
            if result == _SKEW:
                share = root(n * (n - 1)) / (n - 2)
            else:
                share = 1 / (n * (n - 1)) if result == STD else n / (n - 1)
        u, p = _about(anchor, new, enters), _about(anchor, old, leaves)
        s1, s2, s3 = s1 + (u - p), _moved(s2, u, u, p, p), _moved(s3, u * u, u, p * p, p)
        peak = pick(s2 > peak, s2, peak)
        scatter = _scatter(n, s1, s2)
        stale = scatter < floor * peak
        if some(stale):
            anchor, unset = pick(stale, 0, anchor), stale
            s1, s2, s3 = pick(stale, 0, s1), pick(stale, 0, s2), pick(stale, 0, s3)
            for s in range(t, max(t - w, -1), -1):
                seen = stale & present(x[s])
                anchor, unset = pick(seen & unset, x[s], anchor), unset & ~seen
                d = _about(anchor, x[s], seen)
                s1, s2, s3 = s1 + d, s2 + d * d, s3 + d * d * d
            peak, scatter = pick(stale, s2, peak), _scatter(n, s1, s2)
        if result == STD:
            value = root(scatter * share)
        elif result == _ZSCORE:
            value = over_root(n * (new - anchor) - s1, scatter * share)
        else:
            third = n * (n * s3 - 3 * s1 * s2) + 2 * s1 * s1 * s1
            inverse = over_root(double(1), scatter)
            value = third * share * inverse * (inverse * inverse)
        out[t] = finite_if(count >= need, value)


@inlined
def _pair_at(x: Strip, y: Strip, t: int, result: int) -> tuple[Lanes, Lanes, Lanes]:
    """Both values, and whether they make a complete pair."""
    u, v = single(t) if result >= _SLOPE else x[t], y[t]
    return u, v, present(u) & present(v)


@inlined
def pair_moments(
    bars: int, x: Strip, y: Strip, w: int, out: Strip, lenient: int, result: int
) -> None:
    need, count = max(needed(w, lenient), 3 if result == _RESID and not lenient else 2), whole(0)
    n = floor = ax = ay = sx = sy = sxx = syy = sxy = peak_x = peak_y = double(0)
    for t in range(bars):
        foresee(x, t)
        foresee(y, t)
        foresee(out, t)
        new_x, new_y, enters = _pair_at(x, y, t, result)
        old_x, old_y, leaves = _pair_at(x, y, max(t - w, 0), result)
        if t < w:
            leaves ^= leaves
        if some(enters ^ leaves):
            count += whole(enters) - whole(leaves)
            n = double(count)
            floor = _TRUSTED * n
        u, v = _about(ax, new_x, enters), _about(ay, new_y, enters)
        p, q = _about(ax, old_x, leaves), _about(ay, old_y, leaves)
        sx, sy, sxy = sx + (u - p), sy + (v - q), _moved(sxy, u, v, p, q)
        sxx, syy = _moved(sxx, u, u, p, p), _moved(syy, v, v, q, q)
        peak_x, peak_y = pick(sxx > peak_x, sxx, peak_x), pick(syy > peak_y, syy, peak_y)
        xx, yy = _scatter(n, sx, sxx), _scatter(n, sy, syy)
        stale = (xx < floor * peak_x) | (yy < floor * peak_y)
        if some(stale):
            ax, ay, unset = pick(stale, 0, ax), pick(stale, 0, ay), stale
            sx, sy, sxy = pick(stale, 0, sx), pick(stale, 0, sy), pick(stale, 0, sxy)
            sxx, syy = pick(stale, 0, sxx), pick(stale, 0, syy)
            for s in range(t, max(t - w, -1), -1):
                old_x, old_y, seen = _pair_at(x, y, s, result)
                seen &= stale
                ax, ay = pick(seen & unset, old_x, ax), pick(seen & unset, old_y, ay)
                u, v, unset = _about(ax, old_x, seen), _about(ay, old_y, seen), unset & ~seen
                sx, sy, sxx, syy, sxy = sx + u, sy + v, sxx + u * u, syy + v * v, sxy + u * v
            peak_x, peak_y = pick(stale, sxx, peak_x), pick(stale, syy, peak_y)
            xx, yy = _scatter(n, sx, sxx), _scatter(n, sy, syy)
        xy = n * sxy - sx * sy  # equal products round alike, and leave just 0
        if result == CORR:
            value = over_root(xy, xx * yy)
        elif result == RSQUARE:
            value = xy * xy / (xx * yy)
        elif result == _RESID:
            value = ((n * (new_y - ay) - sy) * xx - (n * (new_x - ax) - sx) * xy) / (n * xx)
        else:
            value = xy / (n * (n - 1) if result == _COV else xx)
        out[t] = finite_if(count >= need, value)


@kernel
def ts_std(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    single_moments(bars, x, w, out, lenient, STD)


@kernel
def ts_zscore(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    single_moments(bars, x, w, out, lenient, _ZSCORE)


@kernel
def ts_skew(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    single_moments(bars, x, w, out, lenient, _SKEW)


@kernel
def ts_cov(bars: int, x: Strip, y: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    pair_moments(bars, x, y, w, out, lenient, _COV)


@kernel
def ts_corr(bars: int, x: Strip, y: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    pair_moments(bars, x, y, w, out, lenient, CORR)


@kernel
def ts_beta(bars: int, y: Strip, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    pair_moments(bars, x, y, w, out, lenient, _BETA)


@kernel
def ts_slope(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    pair_moments(bars, x, x, w, out, lenient, _SLOPE)


@kernel
def ts_resid(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    pair_moments(bars, x, x, w, out, lenient, _RESID)


@kernel
def ts_rsquare(bars: int, x: Strip, w: int, out: Strip, room: int, lenient: int) -> None:
    pair_moments(bars, x, x, w, out, lenient, RSQUARE)
