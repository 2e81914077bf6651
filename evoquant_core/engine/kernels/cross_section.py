"""Kernels across the universe of each bar.

Means are float64 sums, divided: the mean of a constant bar is then exactly that constant, and
demeaning it invents nothing.
"""

import numpy as np

from ...arrays import LANES, Codes, Matrix, aligned
from ...errors import FormulaError
from .compiler import compiled, kernel
from .lanes import double, fused, pick, some, total, whole
from .pointers import doubles, prefetch, singles, wholes
from .squares import SQUARE, transpose
from .strips import LINE, Bits, Cut, Place, Strips, at, expect, of_members, store
from .values import DOUBLES, MISSING, finite, or_zero, present

_ZSCORE, _DEMEAN, _MEAN, _SCALE = range(4)


def _centre(x: Strips, cut: Cut, result: int, out: Strips) -> None:
    _centre_bars(
        x.place, cut.members, cut.ends, result, aligned((2 * len(cut.ends), LANES)), out.place
    )


@compiled
def _centre_bars(
    x: Place, members: Bits, ends: Codes, result: int, room: Matrix, out: Place
) -> None:
    strips, row = len(ends), doubles(room.ctypes.data)
    for t in range(len(members)):
        while strips and ends[strips - 1] <= t:
            strips -= 1
        count, sums, squares = 0, double(0), double(0)
        for s in range(strips):
            if not members[t, s]:
                row[s] = MISSING
                continue
            expect(x, s, t)
            value = of_members(x, members, s, t)
            row[s] = wide = double(value)
            count += some(present(value))
            sums = pick(present(value), sums + (abs(wide) if result == _SCALE else wide), sums)
        size = total(sums)
        mean = size / count
        if result == _ZSCORE:
            for s in range(strips):
                expect(out, s, t)
                row[s] = distance = row[s] - mean
                squares = pick(present(distance), fused(distance, distance, squares), squares)
            # No value is infinite: on a constant bar each is 0 times infinity, which is missing.
            scale = np.sqrt((count - 1) / total(squares))
            for s in range(strips):
                store(out, s, t, row[s] * scale)
            continue
        for s in range(strips):
            expect(out, s, t)
            if result == _MEAN:
                store(out, s, t, mean)
            else:
                store(out, s, t, finite(row[s] / size if result == _SCALE else row[s] - mean))


@kernel
def cs_zscore(x: Strips, cut: Cut, out: Strips) -> None:
    _centre(x, cut, _ZSCORE, out)


@kernel
def cs_demean(x: Strips, cut: Cut, out: Strips) -> None:
    _centre(x, cut, _DEMEAN, out)


@kernel
def cs_mean(x: Strips, cut: Cut, out: Strips) -> None:
    _centre(x, cut, _MEAN, out)


@kernel
def cs_scale(x: Strips, cut: Cut, out: Strips) -> None:
    _centre(x, cut, _SCALE, out)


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
