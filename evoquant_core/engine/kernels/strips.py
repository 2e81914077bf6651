"""Values as the engine holds them: in strips of sixteen assets, each strip's bars in a row.

A formula runs on one strip at a time, so that its parts never leave the processor's cache. Assets
that leave and join the universe together share a strip, so that most strips are either full or
can be skipped.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import LANES, Codes, Mask, Matrix, aligned, read_only
from .compiler import compiled, inlined
from .lanes import Lanes, pick, recast
from .pointers import cells, prefetch, singles
from .values import MISSING

LINE = 4 * LANES
"""Bytes in lanes of float32."""
AHEAD = 6
"""Bars. The processor cannot itself foresee reads from so many strips."""

Bits = NDArray[np.uint16]
"""Bars by strips: a flag for each lane."""
Place = tuple[int, int, int]
"""An address, and the bytes from a strip and from a bar to the next."""
NOWHERE = (0, 0, 0)


class Strips:
    """`by_bar` keeps each bar's strips together, which suits what is only read across them."""

    def __init__(self, room: Matrix, by_bar: bool = False) -> None:
        self.room, self._by_bar = room, by_bar
        address, row = room.ctypes.data, room.strides[0]
        self.place: Place = (address, LINE, row) if by_bar else (address, row, LINE)

    def __reduce__(self) -> tuple[Any, ...]:
        return Strips, (self.room, self._by_bar)


class Cut(NamedTuple):
    """What a kernel across the universe needs to know of it."""

    members: Bits
    ends: Codes
    """The bars to work out in each strip. Others are left as they were."""
    widest: int
    """The most strips that have a member on one bar."""
    groups: Codes | None
    """Each slot's sector, counting from 1."""


class Layout:
    """Which asset is in which slot."""

    def __init__(self, universe: Mask, sectors: Codes | None) -> None:
        self.bars, self.assets = universe.shape
        self.strips = -(-self.assets // LANES)
        self.nbytes = self.strips * self.bars * LINE
        last = np.where(universe.any(axis=0), self.bars - universe[::-1].argmax(axis=0), 0)
        self._columns = np.lexsort((universe.argmax(axis=0), -last)).astype(np.int32)
        self._slots = np.argsort(self._columns)
        groups = None if sectors is None else self._in_slots(sectors + 1).astype(np.int32)
        ends = last[self._columns[::LANES]].astype(np.int32)
        members = self.bits(universe)
        widest = int(np.count_nonzero(members, 1).max(initial=1))
        self.members = Cut(members, ends, widest, groups)
        """Far enough for every member's value."""
        self.everyone = self.members._replace(ends=np.full_like(ends, self.bars))

    def room(self) -> Matrix:
        """Strips are an odd number of lines long: at a power of two they would evict each other."""
        return aligned((self.strips, (self.bars | 1) * LANES))

    def by_bar(self) -> Strips:
        return Strips(aligned((self.bars, self.strips * LANES)), by_bar=True)

    def rates(self, values: Matrix) -> Strips:
        """Any number of rows, by bar, with 0 in the lanes past the last asset."""
        room = aligned((len(values), self.strips * LANES))
        room[:] = self._in_slots(values)
        return Strips(room, by_bar=True)

    def bits(self, flags: Mask) -> Bits:
        packed = np.packbits(self._in_slots(flags), axis=1, bitorder="little")
        return read_only(np.ascontiguousarray(packed).view(np.uint16))

    def pack(self, values: Matrix, by_bar: bool = False) -> Strips:
        if values.shape != (self.bars, self.assets):
            raise ValueError(f"{values.shape} is not the panel's shape")
        out = self.by_bar() if by_bar else Strips(self.room())
        _pack(read_only(np.ascontiguousarray(values, np.float32)), self._columns, out.place)
        return out

    def unpack(self, values: Strips) -> Matrix:
        out = np.empty((self.bars, self.assets), np.float32)
        _unpack(values.place, self._columns, out)
        return read_only(out)

    def worked(self, cut: Cut) -> Mask:
        """The cells that are worked out under a cut. The others hold whatever was there."""
        return np.asarray(np.arange(self.bars)[:, None] < cut.ends[self._slots // LANES])

    def sample(self, bars: Codes, assets: Codes) -> Codes:
        """Where those cells lie in the `room` of values that are not `by_bar`."""
        strips, lanes = np.divmod(self._slots[assets], LANES)
        return np.asarray((strips * (self.bars | 1) + bars) * LANES + lanes)

    def _in_slots(self, values: NDArray[Any]) -> NDArray[Any]:
        out = np.zeros((*values.shape[:-1], self.strips * LANES), values.dtype)
        out[..., : self.assets] = values.take(self._columns, axis=-1)
        return out


@inlined
def at(x: Place, s: int, t: int) -> int:
    return x[0] + s * x[1] + t * x[2]


@inlined
def load(x: Place, s: int, t: int) -> Lanes:
    return singles(at(x, s, t))[0]


@inlined
def store(x: Place, s: int, t: int, value: Any) -> None:
    singles(at(x, s, t))[0] = value


@inlined
def expect(x: Place, s: int, t: int) -> None:
    prefetch(at(x, s, t + AHEAD))


@inlined
def of_members(x: Place, members: Bits, s: int, t: int) -> Lanes:
    return pick(recast(members[t, s]), load(x, s, t), MISSING)


@compiled
def _pack(values: Matrix, columns: Codes, out: Place) -> None:
    for t in range(len(values)):
        for first in range(0, len(columns), LANES):
            expect(out, first // LANES, t)
            store(out, first // LANES, t, MISSING)
            line = cells(at(out, first // LANES, t))
            for j in range(min(LANES, len(columns) - first)):
                line[j] = values[t, np.uint32(columns[np.uint64(first + j)])]


@compiled
def _unpack(values: Place, columns: Codes, out: Matrix) -> None:
    for t in range(len(out)):
        for first in range(0, len(columns), LANES):
            expect(values, first // LANES, t)
            line = cells(at(values, first // LANES, t))
            for j in range(min(LANES, len(columns) - first)):
                out[t, np.uint32(columns[np.uint64(first + j)])] = line[j]
