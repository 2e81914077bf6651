"""From a matrix of scores to the book's figures for each bar, in one pass over the bars."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask, Matrix
from ..data.markets import NO_BUYING, NO_SELLING
from .kernels.compiler import compiled, or_zero, present, reducing, scratch
from .kernels.cross_section import mean_of

_OFF_CENTRE = 1 - 1e-6
_FLAT = 1e-6
"""Averaged weights whose absolute sum is below this have cancelled out; the rest is rounding."""


@reducing
def _scatter(
    x: Matrix, y: Matrix, members: Mask, about_x: float, about_y: float
) -> tuple[float, float, float, float, float, float]:
    """Over complete pairs, the count and the sums of x, y, xx, yy and xy about a point."""
    n, sx, sy, xx, yy, xy = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for j in range(len(x)):
        u, v = x[j] - about_x, y[j] - about_y
        complete = members[j] & present(u) & present(v)
        u, v = (u, v) if complete else (0.0, 0.0)
        n += 1.0 if complete else 0.0
        sx, sy, xx, yy, xy = sx + u, sy + v, xx + u * u, yy + v * v, xy + u * v
    return n, sx, sy, xx, yy, xy


@compiled
def _correlation(x: Matrix, y: Matrix, members: Mask) -> float:
    """One pass, and a second about the means only where the first would lose digits."""
    n, sx, sy, xx, yy, xy = _scatter(x, y, members, 0.0, 0.0)
    if n < 3:
        return np.nan
    if sx * sx > _OFF_CENTRE * n * xx or sy * sy > _OFF_CENTRE * n * yy:
        n, sx, sy, xx, yy, xy = _scatter(x, y, members, sx / n, sy / n)
    return float((n * xy - sx * sy) / np.sqrt((n * xx - sx * sx) * (n * yy - sy * sy)))


@reducing
def _demean(scores: Matrix, members: Mask, mean: float, out: Floats) -> float:
    size = 0.0
    for j in range(len(scores)):
        distance = or_zero(scores[j] - mean)
        out[j] = distance = distance if members[j] else 0.0
        size += abs(distance)
    return size


@reducing
def _average_in(centred: Floats, scale: float, oldest: Matrix, window: Floats) -> float:
    """Swaps the oldest weights in the window's sum for the newest."""
    size = 0.0
    for j in range(len(centred)):
        weight = np.float32(centred[j] * scale)
        window[j] = total = window[j] + (np.float64(weight) - oldest[j])
        oldest[j] = weight
        size += abs(total)
    return size


@reducing
def _rebalance(
    wanted: Floats, scale: float, blocked: NDArray[np.uint8], labels: Matrix, held: Floats
) -> tuple[float, float]:
    earned, traded = 0.0, 0.0
    for j in range(len(held)):
        before, target = held[j], wanted[j] * scale
        way = NO_BUYING if target > before else NO_SELLING
        held[j] = after = before if blocked[j] & way else target
        traded += abs(after - before)
        earned += after * or_zero(labels[j])
    return earned, traded


@compiled
def _correlate(x: Matrix, y: Matrix, universe: Mask, out: Floats) -> None:
    for t in range(len(x)):
        out[t] = _correlation(x[t], y[t], universe[t])


@compiled
def _trade(
    scores: Matrix,
    sizing: Matrix,
    universe: Mask,
    blocked: NDArray[np.uint8],
    labels: Matrix,
    rows: Floats,
    recent: Matrix,
    positions: Matrix,
    out: Floats,
) -> None:
    (bars, assets), smoothing = scores.shape, len(recent)
    centred, window, held = rows[0, :assets], rows[1, :assets], rows[2, :assets]
    wanted = window if smoothing > 1 else centred
    for t in range(bars):
        members = universe[t]
        count, mean = mean_of(sizing[t], members)
        out[0, t] = _correlation(scores[t], labels[t], members)
        size = _demean(sizing[t], members, mean, centred)
        out[3, t] = count if size else 0
        scale = 1 / size if size else 0.0
        if smoothing > 1:
            size = _average_in(centred, scale, recent[t % smoothing], window)
            scale = 1 / size if size > _FLAT else 0.0
        out[1, t], out[2, t] = _rebalance(wanted, scale, blocked[t], labels[t], held)
        if len(positions):
            for j in range(assets):
                positions[t, j] = held[j]


def correlate(x: Matrix, y: Matrix, universe: Mask) -> Floats:
    """Pearson's correlation on each bar; NaN with under three pairs or a constant side."""
    out = np.empty(len(x))
    _correlate(x, y, universe, out)
    return out


def trade(
    scores: Matrix,
    sizing: Matrix,
    universe: Mask,
    blocked: NDArray[np.uint8],
    labels: Matrix,
    smoothing: int,
    positions: Matrix,
) -> Floats:
    """Rows of IC, gross return, turnover and the number of assets scored.

    The IC is that of `scores`; weights follow `sizing`. Unless `positions` is empty, it receives
    the weights held.
    """
    bars, assets = scores.shape
    rows, recent = scratch(3, assets, np.float64), scratch(smoothing, assets, np.float32)
    out = np.empty((4, bars))
    _trade(scores, sizing, universe, blocked, labels, rows, recent, positions, out)
    return out
