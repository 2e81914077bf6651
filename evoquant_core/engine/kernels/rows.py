"""Some bars' members as the rows of a small matrix, and back, for work across the universe."""

from ...arrays import LANES, Codes, Matrix
from .compiler import compiled
from .pointers import singles
from .strips import Bits, Place, expect, of_members, store
from .values import MISSING


@compiled
def gather(x: Place, members: Bits, start: int, out: Matrix) -> None:
    """Only the strips that have a member."""
    for t in range(start, start + len(out)):
        row, taken = singles(out[t - start].ctypes.data), 0
        for s in range(members.shape[1]):
            if members[t, s]:
                expect(x, s, t)
                row[taken] = of_members(x, members, s, t)
                taken += 1
        for rest in range(taken, out.shape[1] // LANES):
            row[rest] = MISSING


@compiled
def scatter(ranked: Matrix, members: Bits, ends: Codes, start: int, out: Place) -> None:
    for t in range(start, start + len(ranked)):
        row, taken = singles(ranked[t - start].ctypes.data), 0
        for s in range(len(ends)):
            if members[t, s]:
                expect(out, s, t)
                store(out, s, t, row[taken])
                taken += 1
            elif t < ends[s]:
                store(out, s, t, MISSING)
