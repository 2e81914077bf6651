"""Rank ICs from ranks that are known already, so that nothing is sorted again."""

import numpy as np

from ..arrays import Codes, Floats, Matrix, read_only
from ..engine.kernels.compiler import compiled, inlined
from .sums import Groups


def rank_ics(x: Matrix, y: Matrix, groups: Groups | None = None) -> Floats:
    """Groups by bars: Spearman's correlation within each group of assets, by default one of all.

    `x` and `y` are centred ranks across the universe. Each is ranked again among a group's complete
    pairs, by counting. It is NaN with under three pairs or a constant side.
    """
    bars, assets = x.shape
    groups = np.zeros(assets, np.int16) if groups is None else groups
    count = int(groups.max(initial=-1)) + 1
    sums, below = np.zeros((bars, count, 4)), np.empty((2, count * assets + 1), np.int32)
    room = np.empty((3, assets), np.int32)
    _add_up(read_only(x), read_only(y), read_only(groups), room, below, sums)
    pairs, xx, yy, xy = sums.T
    with np.errstate(invalid="ignore"):
        return np.where(pairs >= 3, xy / np.sqrt(xx * yy), np.nan)


@inlined
def _ranked(row: Matrix) -> int:
    count = 0
    for j in range(len(row)):
        count += not np.isnan(row[j])
    return count


@inlined
def _place(centred: float, count: int) -> int:
    """From 0. Ties share the mean of their places, which is rounded down."""
    return int((centred + 0.5) * count - 0.25)


@inlined
def _centred(below: Codes, cell: int, first: int, width: int) -> float:
    """Twice a cell's rank about the middle of its group, whose cells begin at `first`."""
    own = below[np.uint32(cell)] + below[np.uint32(cell + 1)]
    return float(own - below[np.uint32(first)] - below[np.uint32(first + width)])


@compiled
def _add_up(x: Matrix, y: Matrix, groups: Groups, room: Codes, below: Codes, sums: Floats) -> None:
    """Each group has a cell for every place. `below` counts the pairs in the cells before each."""
    for t in range(len(x)):
        xs, ys, pairs = _ranked(x[t]), _ranked(y[t]), 0
        width = max(xs, ys)
        x_below, y_below = (
            below[0, : sums.shape[1] * width + 1],
            below[1, : sums.shape[1] * width + 1],
        )
        x_below[:] = y_below[:] = 0
        for j in range(x.shape[1]):
            if groups[j] >= 0 and not np.isnan(x[t, j] + y[t, j]):
                a = groups[j] * width + _place(x[t, j], xs)
                b = groups[j] * width + _place(y[t, j], ys)
                room[0, pairs], room[1, pairs], room[2, pairs] = groups[j], a, b
                x_below[np.uint32(a + 1)] += 1
                y_below[np.uint32(b + 1)] += 1
                pairs += 1
        a = b = 0
        for cell in range(len(x_below)):
            a, b = a + x_below[cell], b + y_below[cell]
            x_below[cell], y_below[cell] = a, b
        for i in range(pairs):
            u = _centred(x_below, room[1, i], room[0, i] * width, width)
            v = _centred(y_below, room[2, i], room[0, i] * width, width)
            own = sums[t, np.uint32(room[0, i])]
            own[0], own[1], own[2], own[3] = (
                own[0] + 1,
                own[1] + u * u,
                own[2] + v * v,
                own[3] + u * v,
            )
