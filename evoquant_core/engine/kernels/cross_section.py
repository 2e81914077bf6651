"""Kernels across the universe of each bar.

Means are float64 sums, divided: the mean of a constant bar is then exactly that constant, and
demeaning it invents nothing.
"""

import numpy as np

from ...arrays import LANES, Codes, aligned
from ...errors import FormulaError
from .compiler import compiled, kernel
from .lanes import double, pick, some, total, whole
from .pointers import doubles, prefetch, singles, wholes
from .squares import SQUARE, transpose
from .strips import LINE, Bits, Cut, Place, Strips, at, expect, of_members, store
from .values import DOUBLES, MISSING, finite, or_zero, present

_ZSCORE, _DEMEAN, _MEAN, _SCALE = range(4)


@compiled
def _centre(x: Place, members: Bits, ends: Codes, result: int, out: Place) -> None:
    strips = len(ends)
    for t in range(len(members)):
        while strips and ends[strips - 1] <= t:
            strips -= 1
        count, scale, sums, squares = 0, 1.0, double(0), double(0)
        for s in range(strips):
            expect(out, s, t)
            if members[t, s]:
                expect(x, s, t)
                value = of_members(x, members, s, t)
                count += some(present(value))
                sums += or_zero(abs(value) if result == _SCALE else value)
        mean = total(sums) / count
        if result == _ZSCORE:
            for s in range(strips):
                if members[t, s]:
                    value = of_members(x, members, s, t)
                    distance = pick(present(value), double(value) - mean, 0)
                    squares += distance * distance
            scale = np.sqrt((count - 1) / total(squares))
        for s in range(strips):
            if result == _MEAN:
                store(out, s, t, mean)
            elif not members[t, s]:
                store(out, s, t, MISSING)
            elif result == _SCALE:
                store(out, s, t, finite(double(of_members(x, members, s, t)) / total(sums)))
            else:
                store(out, s, t, finite((double(of_members(x, members, s, t)) - mean) * scale))


@kernel
def cs_zscore(x: Strips, cut: Cut, out: Strips) -> None:
    _centre(x.place, cut.members, cut.ends, _ZSCORE, out.place)


@kernel
def cs_demean(x: Strips, cut: Cut, out: Strips) -> None:
    _centre(x.place, cut.members, cut.ends, _DEMEAN, out.place)


@kernel
def cs_mean(x: Strips, cut: Cut, out: Strips) -> None:
    _centre(x.place, cut.members, cut.ends, _MEAN, out.place)


@kernel
def cs_scale(x: Strips, cut: Cut, out: Strips) -> None:
    _centre(x.place, cut.members, cut.ends, _SCALE, out.place)


def sectors_of(cut: Cut) -> Codes:
    if cut.groups is None:
        raise FormulaError("This formula needs sectors. Give a file of them with --sectors.")
    return cut.groups


@kernel
def sector_neutral(x: Strips, cut: Cut, out: Strips) -> None:
    groups = sectors_of(cut)
    count = int(groups.max()) + 1
    room = aligned((LANES + len(groups) + 3 * count, LANES))
    _centre_groups(x.place, cut.members, cut.ends, groups, count, room.ctypes.data, out.place)


@compiled
def _centre_groups(
    x: Place, members: Bits, ends: Codes, groups: Codes, count: int, room: int, out: Place
) -> None:
    """Sixteen bars at a time, with one in each lane. Group 0 is the assets with no sector."""
    square, turned, sums_at = singles(room), room + SQUARE, room + SQUARE + len(groups) * LINE
    assets, sums, sizes = singles(turned), doubles(sums_at), wholes(sums_at + count * DOUBLES)
    for start in range(0, len(members), LANES):
        bars, strips = min(LANES, len(members) - start), len(ends)
        while strips and ends[strips - 1] <= start:
            strips -= 1
        for group in range(count):
            sums[group] = sizes[group] = 0
        for s in range(strips):
            for i in range(bars):
                square[i] = of_members(x, members, s, start + i)
            transpose(room, LINE, turned + s * SQUARE, LINE)
            for j in range(s * LANES, (s + 1) * LANES):
                prefetch(at(x, s, start + LANES + j % LANES))
                sums[groups[j]] += or_zero(assets[j])
                sizes[groups[j]] += whole(present(assets[j]))
        for group in range(count):
            sums[group] = sums[group] / sizes[group] if group else double(MISSING)
        for s in range(strips):
            for j in range(s * LANES, (s + 1) * LANES):
                prefetch(at(out, s, start + LANES + j % LANES))
                assets[j] = finite(assets[j] - sums[groups[j]])
            transpose(turned + s * SQUARE, LINE, room, LINE)
            for i in range(bars):
                store(out, s, start + i, square[i])
