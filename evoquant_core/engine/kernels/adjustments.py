"""Kernels that adjust scores across the universe: for outliers, exposures and groups.

The search uses none of them, so they are NumPy's work on a few bars at a time.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...arrays import LANES, Floats, Mask, aligned
from ...expr.operators.cross_section import SPANNED
from .compiler import kernel
from .cross_section import sectors_of
from .rows import gather, scatter
from .strips import Cut, Strips
from .values import MISSING

_CELLS = 16_384


def _across(work: Callable[..., Floats], inputs: Sequence[Strips], cut: Cut, out: Strips) -> None:
    """`work` takes where every input has a value, and then the inputs, as bars by members."""
    width, bars = cut.widest * LANES, len(cut.members)
    step = max(_CELLS // width, 1)
    room = aligned((step, width))
    for start in range(0, bars, step):
        rows, given = room[: min(step, bars - start)], []
        for x in inputs:
            gather(x.place, cut.members, start, rows)
            given.append(rows.astype(np.float64))
        complete = ~np.isnan(given).any(axis=0)
        with np.errstate(all="ignore"):
            rows[:] = work(complete, *given)
        rows[~(complete & np.isfinite(rows))] = MISSING
        scatter(rows, cut.members, cut.ends, start, out.place)


@kernel
def cs_winsorise(x: Strips, q: float, cut: Cut, out: Strips) -> None:
    def clipped(complete: Mask, values: Floats) -> Floats:
        last = np.maximum(complete.sum(axis=1, keepdims=True) - 1, 0)
        places, ordered = last * np.sort([q, 1 - q]), np.sort(values, axis=1)
        below, above = (
            np.take_along_axis(ordered, side(places).astype(int), axis=1)
            for side in (np.floor, np.ceil)
        )
        # From the nearer value, so that a huge one far away leaves no rounding.
        share, gap = places % 1, above - below
        bounds = np.where(share < 0.5, below + gap * share, above - gap * (1 - share))
        return np.asarray(values.clip(bounds[:, :1], bounds[:, 1:]))

    _across(clipped, [x], cut, out)


@kernel
def cs_neutralise(x: Strips, y: Strips, cut: Cut, out: Strips, *others: Strips) -> None:
    _across(_last_residual, [y, *others, x], cut, out)


def _last_residual(complete: Mask, *series: Floats) -> Floats:
    """Gram-Schmidt on each bar: what is left of the last series."""

    def dot(a: Floats, b: Floats | Mask) -> Floats:
        # Later listings reorder the assets, and must not change a digit of an earlier bar.
        return np.asarray(np.sort(a * b, axis=1).cumsum(axis=1)[:, -1:])

    basis: list[Floats] = []
    for values in series:
        rest = np.where(complete, values, 0)
        rest = np.where(complete, rest - dot(rest, complete) / complete.sum(1, keepdims=True), 0)
        whole = dot(rest, rest)
        for vector in basis:
            rest = rest - dot(rest, vector) * vector
        left = dot(rest, rest)
        rest = np.where(left > SPANNED * whole, rest, 0)
        basis.append(rest / np.sqrt(np.where(left > 0, left, 1)))
    return rest


def _within(complete: Mask, x: Floats, groups: Floats, by_rank: bool) -> Floats:
    bars, places = np.nonzero(complete)
    order = np.lexsort((x[complete], groups[complete], bars))
    cells, result = (bars[order], places[order]), np.empty(x.shape)
    values = x[cells]
    new_group = np.diff([cells[0], groups[cells]], prepend=np.nan).any(axis=0)
    new_value = new_group | (np.diff(values, prepend=np.nan) != 0)
    group, tie = new_group.cumsum() - 1, new_value.cumsum() - 1
    sizes = np.bincount(group)[group]
    if by_rank:
        below = np.flatnonzero(new_value)[tie] - np.flatnonzero(new_group)[group]
        result[cells] = (below + (np.bincount(tie)[tie] + 1) / 2) / sizes
    else:
        distances = values - np.bincount(group, values)[group] / sizes
        result[cells] = distances / np.sqrt(np.bincount(group, distances**2)[group] / (sizes - 1))
    return result


def _sectors(cut: Cut) -> Strips:
    """The same on every bar, and missing for an asset with none."""
    codes = sectors_of(cut)
    room = aligned((len(cut.members), len(codes)))
    room[:] = np.where(codes > 0, codes, np.nan)
    return Strips(room, by_bar=True)


@kernel
def group_rank(x: Strips, y: Strips, cut: Cut, out: Strips) -> None:
    _across(partial(_within, by_rank=True), [x, y], cut, out)


@kernel
def group_zscore(x: Strips, y: Strips, cut: Cut, out: Strips) -> None:
    _across(partial(_within, by_rank=False), [x, y], cut, out)


@kernel
def sector_rank(x: Strips, cut: Cut, out: Strips) -> None:
    group_rank(x, _sectors(cut), cut, out)


@kernel
def sector_zscore(x: Strips, cut: Cut, out: Strips) -> None:
    group_zscore(x, _sectors(cut), cut, out)
