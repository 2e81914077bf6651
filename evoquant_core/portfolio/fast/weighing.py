"""One bar's scores as weights, and their IC. Each function makes one pass over the live strips.

The sums are in float32, which is twice as quick. That is safe because the scores are first centred
on their exact mean and scaled to at most 1.
"""

import numpy as np

from ...arrays import Codes, Matrix
from ...engine.correlation import Sums, pearson
from ...engine.kernels.compiler import inlined
from ...engine.kernels.lanes import Lanes, double, fused, pick, recast, single, some, total, whole
from ...engine.kernels.pointers import Strip, prefetch, singles
from ...engine.kernels.strips import AHEAD, LINE, Bits, Place, at, expect, load, of_members
from ...engine.kernels.values import or_zero, present
from .holding import Live, is_open

FLAT = 1e-6
"""Averaged weights whose absolute sum is below this have cancelled out; the rest is rounding."""
_HEDGED_AWAY = 1e-4
"""If a hedge leaves less than this share of the weights, they were the exposure itself."""
_WELL_CENTRED = 0.02
"""The least share of a sum of squares that must be variance, for float32 to keep its digits."""
_EXPONENT = 0x7F800000
"""Its bits in a float32."""


@inlined
def take_scores(
    scores: Place,
    members: Bits,
    t: int,
    last_held: Codes,
    held_for: int,
    state: Strip,
    xs: Strip,
    order: Live,
) -> tuple[int, int, float, Lanes]:
    """Leaves the live strips in `order`, and their members' scores in `xs`.

    Gives the counts of strips and of scores, the mean, and a power of two that scales them down.
    """
    count, n, sums, most = np.uint64(0), 0, double(0), single(0)
    for s in range(len(last_held)):
        if members[t, s]:
            last_held[s] = t + held_for
        elif last_held[s] < t:
            if last_held[s] < t - 1 or not is_open(state, s):
                continue
            last_held[s] = t
        xs[count] = x = of_members(scores, members, s, t)
        n, sums, most = n + some(present(x)), sums + or_zero(x), pick(abs(x) > most, abs(x), most)
        order[count] = s
        count += np.uint64(1)
    # A power of two rounds nothing, so the order of the assets cannot change a digit.
    size = single(min(max(total(most / 16), 1e-37), 1e37))
    return int(count), n, total(sums) / n, recast(0x7E800000 - (recast(size) & _EXPONENT))


@inlined
def centre(
    xs: Strip,
    mean: float,
    scale: Lanes,
    live: Live,
    t: int,
    inputs: tuple[Place, Place, bool],
    out: Strip,
) -> tuple[float, float]:
    """Leaves the scaled distances from the mean, or 0. Gives the sum of their sizes, and the IC.

    `inputs` holds the scores, whose later bars are fetched meanwhile, and the labels, with whether
    theirs are too.
    """
    scores, labels, fetched = inputs
    ys, later = singles(at(labels, 0, t)), at(labels, 0, t + AHEAD if fetched else t)
    # In two parts, so that the mean keeps its digits.
    offset = double(scale) * mean
    leading = single(offset)
    rest, n = single(offset - leading), 0
    sizes = su = sy = uu = yy = uy = single(0)
    for k in range(len(live)):
        expect(scores, live[k], t)
        prefetch(later + live[k] * LINE)
        distance, y = fused(xs[k], scale, -leading) - rest, ys[live[k]]
        out[k] = centred = pick(present(distance), distance, 0)
        complete = present(distance) & present(y)
        u, y = pick(complete, distance, 0), pick(complete, y, 0)
        n, sizes, su, sy = n + some(complete), sizes + abs(centred), su + u, sy + y
        uu, yy, uy = fused(u, u, uu), fused(y, y, yy), fused(u, y, uy)
    a, b = np.float64(total(su)), np.float64(total(sy))
    aa, bb, ab = np.float64(total(uu)), np.float64(total(yy)), np.float64(total(uy))
    varied = n * aa - a * a > _WELL_CENTRED * n * aa and n * bb - b * b > _WELL_CENTRED * n * bb
    size = float(total(sizes))
    if varied and min(aa, bb) > 1e-30:
        return size, pearson((float(n), a, b, aa, bb, ab))
    return size, _exact_ic(xs, labels, live, t) if size and n >= 3 else np.nan


@inlined
def take_ranks(ranked: Matrix, members: Bits, t: int, live: Live, out: Strip) -> float:
    """From a row of centred ranks, as `rank_members` leaves it. Gives the sum of their sizes."""
    row, taken, sizes = singles(ranked.ctypes.data), 0, single(0)
    for k in range(len(live)):
        rank = single(0)
        if members[t, live[k]]:
            rank = pick(present(row[taken]), row[taken], 0)
            taken += 1
        out[k], sizes = rank, sizes + abs(rank)
    return float(total(sizes))


@inlined
def exact_size(wanted: Strip, count: int) -> float:
    """The sum of sizes in float64, which does not depend on the order of the assets."""
    sizes = double(0)
    for k in range(count):
        sizes += abs(wanted[k])
    return float(total(sizes))


@inlined
def _exact_ic(xs: Strip, labels: Place, live: Live, t: int) -> float:
    rough = _sums(xs, labels, live, t, 0.0, 0.0)
    return pearson(_sums(xs, labels, live, t, rough[1] / rough[0], rough[2] / rough[0]))


@inlined
def _sums(xs: Strip, labels: Place, live: Live, t: int, about_x: float, about_y: float) -> Sums:
    n, sx, sy, xx, yy, xy = 0, double(0), double(0), double(0), double(0), double(0)
    for k in range(len(live)):
        y = load(labels, live[k], t)
        complete = present(xs[k]) & present(y)
        u = pick(complete, double(xs[k]) - about_x, 0)
        v = pick(complete, double(y) - about_y, 0)
        n += some(complete)
        sx, sy, xx, yy, xy = sx + u, sy + v, fused(u, u, xx), fused(v, v, yy), fused(u, v, xy)
    return float(n), total(sx), total(sy), total(xx), total(yy), total(xy)


@inlined
def hedge(
    xs: Strip, exposures: Place, live: Live, t: int, n: int, zs: Strip, wanted: Strip, size: float
) -> float:
    """Leaves the residuals of the centred `wanted` on the exposures, among the n that have an x."""
    count = len(live)
    sz = zz = wz = sizes = single(0)
    for k in range(count):
        expect(exposures, live[k], t)
        z = load(exposures, live[k], t)
        zs[k] = z = pick(present(xs[k]) & present(z), z, 0)
        sz, zz, wz = sz + z, fused(z, z, zz), fused(wanted[k], z, wz)
    mean = total(sz) / n
    spread = total(zz) - mean * total(sz)
    if spread <= FLAT * total(zz):
        return size
    slope = total(wz) / spread
    for k in range(count):
        wanted[k] = rest = pick(present(xs[k]), wanted[k] - (zs[k] - mean) * slope, 0)
        sizes += abs(rest)
    return float(total(sizes)) if total(sizes) > _HEDGED_AWAY * size else 0.0


@inlined
def average_in(wanted: Strip, scale: float, live: Live, oldest: Strip, window: Strip) -> float:
    """Swaps the oldest weights in the window's sum for the newest, and makes that sum `wanted`.

    They are kept as whole numbers, so that the sum is exact and comes back to just 0.
    """
    sizes = single(0)
    for k in range(len(live)):
        s, weight = live[k], whole(wanted[k] * scale)
        window[s] = summed = window[s] - oldest[s] + weight
        oldest[s], wanted[k] = weight, single(summed)
        sizes += abs(single(summed))
    return float(total(sizes))
