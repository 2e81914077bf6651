"""Kernels across the universe of each bar.

Means are float64 sums, divided: the mean of a constant bar is then exactly that constant, and
demeaning it invents nothing.
"""

import numpy as np
from numpy.typing import NDArray

from ...arrays import Codes, Floats, Mask, Matrix
from .compiler import compiled, finite_if, kernel, or_zero, present, reducing

_ZSCORE, _DEMEAN, _MEAN = range(3)


@reducing
def mean_of(row: Matrix, members: Mask) -> tuple[int, float]:
    """The count and the mean of the members' values."""
    count, total = np.int32(0), 0.0
    for j in range(len(row)):
        seen = members[j] & present(row[j])
        count = np.int32(count + np.int32(seen))
        total += np.float64(row[j] if seen else np.float32(0))
    return int(count), total / count


@reducing
def _squared_distance(row: Matrix, members: Mask, mean: float) -> float:
    total = 0.0
    for j in range(len(row)):
        distance = row[j] - mean
        total += distance * distance if members[j] & present(distance) else 0.0
    return total


@compiled
def _centre(x: Matrix, universe: Mask, result: int, out: Matrix) -> None:
    for t in range(len(x)):
        row, members = x[t], universe[t]
        count, mean = mean_of(row, members)
        if result == _MEAN:
            out[t][:] = mean
            continue
        scale = 1.0
        if result == _ZSCORE:
            scale = np.sqrt((count - 1) / _squared_distance(row, members, mean))
        for j in range(len(row)):
            out[t, j] = finite_if(members[j], (row[j] - mean) * scale)


@kernel
def cs_zscore(x: Matrix, universe: Mask, out: Matrix) -> None:
    _centre(x, universe, _ZSCORE, out)


@kernel
def cs_demean(x: Matrix, universe: Mask, out: Matrix) -> None:
    _centre(x, universe, _DEMEAN, out)


@kernel
def cs_mean(x: Matrix, universe: Mask, out: Matrix) -> None:
    _centre(x, universe, _MEAN, out)


@kernel
@compiled
def cs_scale(x: Matrix, universe: Mask, out: Matrix) -> None:
    for t in range(len(x)):
        row, members, total = x[t], universe[t], 0.0
        for j in range(len(row)):
            total += abs(or_zero(row[j])) if members[j] else 0.0
        for j in range(len(row)):
            out[t, j] = finite_if(members[j], row[j] / total)


@kernel
def sector_neutral(x: Matrix, universe: Mask, sectors: Codes, out: Matrix) -> None:
    groups = (sectors + 1).astype(np.uint32)
    _centre_groups(x, universe, groups, np.empty((2, groups.max() + 1)), out)


@compiled
def _centre_groups(
    x: Matrix, universe: Mask, groups: NDArray[np.uint32], room: Floats, out: Matrix
) -> None:
    """Group 0 is the assets with no sector."""
    bars, assets = x.shape
    means, counts = room[0], room[1]
    for t in range(bars):
        means[:] = 0
        counts[:] = 0
        for j in range(assets):
            if universe[t, j] & present(x[t, j]):
                means[groups[j]] += x[t, j]
                counts[groups[j]] += 1
        for group in range(len(means)):
            means[group] = means[group] / counts[group] if group else np.nan
        for j in range(assets):
            out[t, j] = finite_if(universe[t, j], x[t, j] - means[groups[j]])
