"""Ranks across assets, for a tile of sixteen bars at a time.

1. The tile is transposed, so that each lane is a bar. Assets that have no value in it are dropped.
2. Each value becomes a 32-bit key: its leading bits, within the bar's range, above its column.
3. A sorting network puts the keys in order.
4. Neighbours whose leading bits agree are compared by their values, to find the ties, and the few
   that are out of order are mended. If they are many, the values are spread out and sorted again.
5. Each rank is written over its value.
"""

import numpy as np

from ...arrays import LANES, Codes, Mask, Matrix, aligned, read_only
from .compiler import compiled, inlined, kernel
from .lanes import Lanes, first_set, numbered, pick, recast, single, some, whole
from .pointers import cells, integers, prefetch, read_at, singles, wholes, write_at
from .rows import gather, scatter
from .squares import sort_lanes, transpose
from .strips import LINE, Bits, Cut, Place, Strips, at
from .values import MISSING, present

_ABSENT = 2**31 - 1
_LONG_RUN = 12
"""Of like keys. Where so many are out of order, it is quicker to sort the tile again."""
_MOST_BITS = 14
"""Of a column, for `_spread` to have room."""


def tile_and_room(strips: int) -> tuple[Matrix, Matrix]:
    """For `rank_tile`. The room holds the keys, and a second number for each."""
    return aligned((LANES, strips * LANES)), aligned(
        (2 * LANES << (strips - 1).bit_length(), LANES)
    )


@inlined
def _address(x: Matrix) -> int:
    return x.ctypes.data + 0  # which makes it a signed word


@inlined
def _ordered(x: Lanes) -> Lanes:
    """Whole numbers in the order of the values, with both zeros alike."""
    size = recast(abs(x))
    return pick(x < 0, 0 - size, size)


@inlined
def _make_keys(tile: Matrix, column_bits: int, room: int, spare: int) -> tuple[int, Lanes, Lanes]:
    """Gives the number of rows, and each bar's count of values and whether its keys lost bits."""
    keys, columns, rows = wholes(room), integers(spare), 0
    count, used, low, high = whole(0), whole(0), whole(_ABSENT), whole(-_ABSENT)
    for first in range(0, tile.shape[1], LANES):
        turned = room + rows * LINE
        transpose(_address(tile) + 4 * first, tile.strides[0], turned, LINE)
        for j in range(LANES):
            x = singles(turned)[j]
            seen = present(x)
            keys[rows] = key = pick(seen, _ordered(x), _ABSENT)
            low, high = pick(key < low, key, low), pick(seen & (key > high), key, high)
            count, used = count + whole(seen), pick(seen, used | key, used)
            columns[rows] = first + j
            rows += some(seen) > 0
    middle, reach, dropped = (high >> 1) + (low >> 1), (high >> 1) - (low >> 1), whole(0)
    for _ in range(column_bits + 1):
        dropped += whole((reach >> dropped) + 4 >= 1 << (31 - column_bits))
    middle, up = middle >> dropped, whole(column_bits)
    for i in range(rows):
        key = ((keys[i] >> dropped) - middle) << up | columns[i]
        keys[i] = pick(keys[i] == _ABSENT, _ABSENT, key)
    return rows, count, (used & ((1 << dropped) - 1)) != 0


@compiled
def _mend(values: int, lane: int, column_mask: int, row: int, rows: int, longest: int) -> int:
    """Sorts one bar's run of like keys about a row by their values, and gives its first row.

    It is Shell's sort, of a run that is nearly always two long. One past the `longest` gives -1.
    """
    keys, x, start, end = integers(lane), cells(values), row, row
    leading = keys[row * LANES] | column_mask
    while start and keys[(start - 1) * LANES] | column_mask == leading:
        start -= 1
    while end < rows and keys[end * LANES] | column_mask == leading:
        end += 1
    gap = end - start
    if gap > longest:
        return -1
    while gap > 1:
        gap = gap // 3 | 1
        for i in range(start + gap, end):
            key, place = keys[i * LANES], i
            while place - gap >= start:
                earlier = keys[(place - gap) * LANES]
                if x[earlier & column_mask] <= x[key & column_mask]:
                    break
                keys[place * LANES] = earlier
                place -= gap
            keys[place * LANES] = key
    return start


@inlined
def _find_ties(
    tile: Matrix,
    column_mask: int,
    rows: int,
    longest: int,
    count: Lanes,
    lossy: Lanes,
    room: int,
    spare: int,
) -> bool:
    """Leaves each sorted key's first row with the same value, unless a run is too long to mend."""
    keys, firsts, values = wholes(room), wholes(spare), _address(tile)
    bars, now, known, i = numbered() * tile.shape[1], single(0), -1, 1
    firsts[0] = 0
    while i < rows:
        valid = i < count
        tied = valid & ((keys[i] | column_mask) == (keys[i - 1] | column_mask))
        if some(tied & lossy):
            if known != i - 1:
                now = read_at(values, bars + (keys[i - 1] & column_mask), valid)
            before, now, known = now, read_at(values, bars + (keys[i] & column_mask), valid), i
            wrong = tied & (now < before)
            if some(wrong):
                bar = first_set(wrong)
                own = values + bar * tile.strides[0]
                start = _mend(own, room + 4 * bar, column_mask, i, rows, longest)
                if start < 0:
                    return False
                i, known = start + 1, -1
                continue
            tied &= now == before
        firsts[i] = pick(tied, firsts[i - 1], i)
        i += 1
    return True


@inlined
def _spread(tile: Matrix, column_bits: int, rows: int, count: Lanes, room: int) -> None:
    """Replaces each value by one in the same order: its run's number above its lost bits."""
    keys, bars, run = wholes(room), numbered() * tile.shape[1], whole(0)
    for i in range(rows):
        run += whole((keys[i] >> column_bits) != (keys[max(i - 1, 0)] >> column_bits))
        places, valid = bars + (keys[i] & ((1 << column_bits) - 1)), i < count
        lost = _ordered(read_at(_address(tile), places, valid)) & ((2 << column_bits) - 1)
        normal = (run << (column_bits + 1) | lost) + (1 << 23)
        write_at(_address(tile), places, valid, recast(normal))


@compiled
def rank_tile(tile: Matrix, room: Matrix, centred: bool, later: Place) -> None:
    """In place, as shares of the count. If `centred`, as twice the distance from the middle rank.

    Sixteen bars of the strips at `later` are fetched meanwhile.
    """
    start, column_bits, size = _address(room), 4, LANES
    while 1 << column_bits < tile.shape[1]:
        column_bits += 1
    spare, column_mask = start + (LINE << column_bits), (1 << column_bits) - 1
    keys, firsts = wholes(start), wholes(spare)
    longest = _LONG_RUN if column_bits <= _MOST_BITS else tile.shape[1]
    while True:
        rows, count, lossy = _make_keys(tile, column_bits, start, spare)
        while size < rows:
            size *= 2
        for i in range(rows, size):
            keys[i] = _ABSENT
        sort_lanes(start, rows)
        if _find_ties(tile, column_mask, rows, longest, count, lossy, start, spare):
            break
        _spread(tile, column_bits, rows, count, start)
        longest = rows
    bars, last = numbered() * tile.shape[1], whole(rows - 1)
    for i in range(rows - 1, -1, -1):
        prefetch(at(later, i >> 4, ~i & 15))
        twice = firsts[i] + last + 2
        # Dividing gives equal fractions equal ranks; a reciprocal would break ties.
        rank = single(twice - count - 1) if centred else single(twice) / single(count + count)
        write_at(_address(tile), bars + (keys[i] & column_mask), i < count, rank)
        last = pick(firsts[i] < i, last, i - 1)


@inlined
def rank_members(
    x: Place, members: Bits, start: int, centred: bool, tile: Matrix, room: Matrix
) -> None:
    """Leaves the ranks of up to sixteen bars from `start` in the tile, laid out as by `gather`."""
    bars = min(LANES, len(members) - start)
    gather(x, members, start, tile[:bars])
    for unused in range(bars, LANES):
        tile[unused].fill(MISSING)
    rank_tile(tile, room, centred, (at(x, 0, start + LANES), x[1], x[2]))


@kernel
def cs_rank(x: Strips, cut: Cut, out: Strips) -> None:
    _rank_strips(x.place, cut.members, cut.ends, *tile_and_room(cut.widest), out.place)


@compiled
def _rank_strips(
    x: Place, members: Bits, ends: Codes, tile: Matrix, room: Matrix, out: Place
) -> None:
    for start in range(0, len(members), LANES):
        rank_members(x, members, start, False, tile, room)
        scatter(tile[: len(members) - start], members, ends, start, out)


def ranks(x: Matrix, universe: Mask) -> Matrix:
    """`cs_rank` of a matrix."""
    out = np.empty(x.shape, np.float32)
    _rank_matrix(read_only(x), read_only(universe), *tile_and_room(-(-x.shape[1] // LANES)), out)
    return read_only(out)


@compiled
def _rank_matrix(x: Matrix, universe: Mask, tile: Matrix, room: Matrix, out: Matrix) -> None:
    tile.fill(MISSING)
    for start in range(0, len(x), LANES):
        bars = min(LANES, len(x) - start)
        for i in range(bars):
            values, members, row = x[start + i], universe[start + i], tile[i]
            for j in range(len(values)):
                row[j] = values[j] if members[j] else MISSING
        rank_tile(tile, room, False, (_address(tile), 0, 0))
        for i in range(bars):
            ranked, row = out[start + i], tile[i]
            for j in range(len(ranked)):
                ranked[j] = row[j]
