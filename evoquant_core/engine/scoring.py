"""From scores to the book's figures for each bar, in one pass over the bars."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import LANES, Codes, Floats, aligned
from .correlation import Sums, is_off_centre, pearson
from .kernels.compiler import compiled, inlined
from .kernels.lanes import Lanes, double, fused, pick, recast, some, total
from .kernels.pointers import Strip, doubles, singles
from .kernels.strips import Bits, Place, Strips, expect, load, of_members, store
from .kernels.values import DOUBLES, or_zero, present

_FLAT = 1e-6
"""Averaged weights whose absolute sum is below this have cancelled out; the rest is rounding."""
_HEDGED_AWAY = 1e-4
"""If a hedge leaves less than this share of the weights, they were the exposure itself."""
_GRID = 1536.0
"""Adding it rounds a weight to 2**-42. A window's sum is then exact, and comes back to just 0."""
_ROWS = 6
"""Of float64 in `_trade`, before the window's."""
_Live = NDArray[np.uint32]
_NOWHERE = (0, 0, 0)


def trade(
    scores: Strips,
    sizing: Strips,
    labels: Strips,
    members: Bits,
    blocked: tuple[Bits, Bits],
    smoothing: int,
    positions: Strips | None = None,
    exposures: Strips | None = None,
) -> Floats:
    """Rows of IC, assets scored, gross return and turnover; then the last two for the negation.

    The IC is that of `scores`; weights follow `sizing`. `blocked` is for buying and for selling:
    where they are one object, the negation holds just the negated positions. `positions` receives
    the weights held, but for zeros. Each bar's new weights are made neutral to `exposures`.
    """
    (bars, strips), either_way = members.shape, blocked[0] is not blocked[1]
    if scores.room.size < members.size * LANES:
        raise ValueError("the scores are of another panel")
    room = aligned((2 * (_ROWS + min(smoothing, bars)), strips * LANES))
    room.fill(0)
    out = np.empty((6, bars))
    _trade(
        (scores.place, sizing.place, labels.place),
        positions.place if positions else _NOWHERE,
        exposures.place if exposures else _NOWHERE,
        members,
        blocked,
        either_way,
        smoothing,
        room.ctypes.data,
        np.empty(strips, np.uint32),
        np.zeros(strips, np.int32),
        out,
    )
    return out


@inlined
def _sums(
    xs: Strip, ys: Strip, count: int, about_x: float, about_y: float
) -> tuple[Sums, int, float]:
    """Of the complete pairs; then the count and the sum of the xs that have no y."""
    n = alone = 0
    sx = sy = xx = yy = xy = rest = double(0)
    for k in range(count):
        x, y = xs[k], ys[k]
        complete, lone = present(x) & present(y), present(x) & ~present(y)
        u, v = pick(complete, double(x) - about_x, 0), pick(complete, double(y) - about_y, 0)
        n += some(complete)
        sx, sy, xx, yy, xy = sx + u, sy + v, fused(u, u, xx), fused(v, v, yy), fused(u, v, xy)
        if some(lone):
            alone, rest = alone + some(lone), rest + pick(lone, x, 0)
    return (float(n), total(sx), total(sy), total(xx), total(yy), total(xy)), alone, total(rest)


@inlined
def _mean(xs: Strip, count: int) -> float:
    n, sums = 0, double(0)
    for k in range(count):
        n, sums = n + some(present(xs[k])), sums + or_zero(xs[k])
    return float(total(sums) / n)


@inlined
def _centre(xs: Strip, count: int, mean: float, out: Strip) -> float:
    sizes = double(0)
    for k in range(count):
        out[k] = distance = pick(present(xs[k]), double(xs[k]) - mean, 0)
        sizes += abs(distance)
    return float(total(sizes))


@inlined
def _hedge(xs: Strip, zs: Strip, count: int, wanted: Strip, size: float) -> float:
    """Leaves the residuals of the centred `wanted` on the zs, among the assets that have an x."""
    n = 0
    sz = zz = wz = sizes = double(0)
    for k in range(count):
        z = pick(present(xs[k]), or_zero(zs[k]), 0)
        n, sz, zz, wz = n + some(present(xs[k])), sz + z, fused(z, z, zz), fused(wanted[k], z, wz)
    mean = total(sz) / n
    spread = total(zz) - mean * total(sz)
    if spread < _FLAT**2:
        return size
    slope = total(wz) / spread
    for k in range(count):
        wanted[k] = rest = pick(present(xs[k]), wanted[k] - (or_zero(zs[k]) - mean) * slope, 0)
        sizes += abs(rest)
    return float(total(sizes)) if total(sizes) > _HEDGED_AWAY * size else 0.0


@inlined
def _average_in(wanted: Strip, scale: float, live: _Live, oldest: Strip, window: Strip) -> float:
    """Swaps the oldest weights in the window's sum for the newest, and makes that sum `wanted`."""
    sizes = double(0)
    for k in range(len(live)):
        s, weight = live[k], wanted[k] * scale + _GRID - _GRID
        wanted[k] = window[s] = summed = window[s] + (weight - oldest[s])
        oldest[s] = weight
        sizes += abs(summed)
    return float(total(sizes))


@inlined
def _reached(before: Lanes, target: Lanes, no_buying: int, no_selling: int) -> Lanes:
    buying = target > before
    return pick((buying & recast(no_buying)) | (~buying & recast(no_selling)), before, target)


@compiled
def _trade(
    places: tuple[Place, Place, Place],
    positions: Place,
    exposures: Place,
    members: Bits,
    blocked: tuple[Bits, Bits],
    either_way: bool,
    smoothing: int,
    room: int,
    order: _Live,
    last_held: Codes,
    out: Floats,
) -> None:
    """The mirror is the negation's book, negated: it is this one with the blocks changed over.

    A bar's live strips are those with a member or a position. Rows of state go by strip, and the
    others by place among the live.
    """
    (scores, sizing, labels), (no_buying, no_selling) = places, blocked
    (bars, strips), row = members.shape, members.shape[1] * DOUBLES
    xs, ys = singles(room), singles(room + row // 2)
    sizes, zs = singles(room + row), singles(room + row + row // 2)
    wanted, window = doubles(room + 2 * row), doubles(room + 3 * row)
    held, mirror = doubles(room + 4 * row), doubles(room + 5 * row)
    apart = sizing[0] != scores[0]
    for t in range(bars):
        count = 0
        for s in range(strips):
            if members[t, s]:
                last_held[s] = t + smoothing
            if last_held[s] >= t:
                expect(scores, s, t)
                expect(labels, s, t)
                xs[count], ys[count] = of_members(scores, members, s, t), load(labels, s, t)
                if apart:
                    sizes[count] = of_members(sizing, members, s, t)
                if exposures[0]:
                    zs[count] = load(exposures, s, t)
                order[np.uint32(count)] = s
                count += 1
        sums, alone, rest = _sums(xs, ys, count, 0.0, 0.0)
        scored = sums[0] + alone
        mean = _mean(sizes, count) if apart else (sums[1] + rest) / scored
        if is_off_centre(sums):
            sums = _sums(xs, ys, count, sums[1] / sums[0], sums[2] / sums[0])[0]
        size = _centre(sizes if apart else xs, count, mean, wanted)
        if exposures[0] and size:
            size = _hedge(xs, zs, count, wanted, size)
        out[0, t], out[1, t] = pearson(sums), scored if size else 0
        scale = 1 / size if size else 0.0
        if smoothing > 1:
            oldest = doubles(room + (_ROWS + t % smoothing) * row)
            size = _average_in(wanted, scale, order[:count], oldest, window)
            scale = 1 / size if size > _FLAT else 0.0

        earned = traded = mirror_earned = mirror_traded = double(0)
        for k in range(count):
            s, label = order[k], or_zero(ys[k])
            ours = theirs = wanted[k] * scale
            buying, selling = no_buying[t, s], no_selling[t, s]
            if buying | selling:
                ours = _reached(held[s], ours, buying, selling)
                theirs = _reached(mirror[s], theirs, selling, buying)
                if some((ours != 0) | (theirs != 0)):
                    last_held[s] = max(last_held[s], t + 1)
            earned, traded = fused(ours, label, earned), traded + abs(ours - held[s])
            held[s] = ours
            if either_way:
                mirror_earned = fused(theirs, label, mirror_earned)
                mirror_traded += abs(theirs - mirror[s])
                mirror[s] = theirs
            if positions[0]:
                store(positions, s, t, ours)
        out[2, t], out[3, t] = total(earned), total(traded)
        out[4, t] = -total(mirror_earned) if either_way else -out[2, t]
        out[5, t] = total(mirror_traded) if either_way else out[3, t]
