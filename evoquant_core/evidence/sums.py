"""Sums over bars and assets that the checks take in one pass, with no matrix in between."""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Matrix, read_only
from ..engine.kernels.compiler import compiled, reducing

Groups = NDArray[np.int16]
"""A number from 0 for each cell, or for each asset; -1 for none."""


def products_by_bar(x: Matrix, y: Matrix) -> Floats:
    sums = np.empty(len(x))
    _by_bar(read_only(x), read_only(y), sums)
    return sums


def products_by_asset(x: Matrix, y: Matrix) -> Floats:
    sums = np.zeros(x.shape[1])
    _by_asset(read_only(x), read_only(y), sums)
    return sums


def products_by_group(x: Matrix, y: Matrix, groups: Groups, count: int) -> Floats:
    """Groups by bars. A last row is of what lies in no group."""
    sums = np.zeros((len(x), count + 1))
    _by_group(read_only(x), read_only(y), read_only(np.atleast_2d(groups)), sums)
    return np.roll(sums.T, -1, axis=0)


def second_moments(x: Matrix, y: Matrix) -> tuple[float, float, float]:
    """The sums of xx, yy and xy over all cells."""
    return _moments(read_only(x), read_only(y))


def totals_by_bin(ranks: Matrix, labels: Matrix, values: Matrix, bins: int) -> Floats:
    """Counts, and sums of `values`, in equal bins of centred ranks, where there are labels."""
    totals = np.zeros((2, bins))
    _by_bin(read_only(ranks), read_only(labels), read_only(values), totals)
    return totals


@reducing
def _by_bar(x: Matrix, y: Matrix, sums: Floats) -> None:
    for t in range(len(x)):
        total = 0.0
        for j in range(x.shape[1]):
            total += np.float64(x[t, j] * y[t, j])
        sums[t] = total


@reducing
def _moments(x: Matrix, y: Matrix) -> tuple[float, float, float]:
    xx = yy = xy = 0.0
    for t in range(len(x)):
        for j in range(x.shape[1]):
            u, v = np.float64(x[t, j]), np.float64(y[t, j])
            xx, yy, xy = xx + u * u, yy + v * v, xy + u * v
    return xx, yy, xy


@compiled
def _by_asset(x: Matrix, y: Matrix, sums: Floats) -> None:
    for t in range(len(x)):
        for j in range(x.shape[1]):
            sums[j] += x[t, j] * y[t, j]


@compiled
def _by_group(x: Matrix, y: Matrix, groups: Groups, sums: Floats) -> None:
    for t in range(len(x)):
        own, row = groups[min(t, len(groups) - 1)], sums[t]
        for j in range(x.shape[1]):
            row[np.uint16(own[j] + 1)] += x[t, j] * y[t, j]


@compiled
def _by_bin(ranks: Matrix, labels: Matrix, values: Matrix, totals: Floats) -> None:
    for t in range(len(ranks)):
        for j in range(ranks.shape[1]):
            if not np.isnan(ranks[t, j] + labels[t, j]):
                place = np.uint32((ranks[t, j] + np.float32(0.5)) * np.float32(totals.shape[1]))
                totals[0, place] += 1
                totals[1, place] += values[t, j]
