"""Returns by quantile of a score."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Floats, Matrix, read_only
from ..engine.kernels.compiler import compiled
from .sums import Groups

QUANTILES = 5
HORIZONS = (1, 5, 10, 20)
"""Bars ahead, over which a score is described."""

Bins = NDArray[np.int8]


def quantile_bins(centred: Matrix) -> Bins:
    """From centred ranks: 1 has the lowest scores, and 0 the assets with none."""
    return np.asarray(np.fmax((centred + 0.5) * QUANTILES + 1, 0), np.int8)


def quantile_returns(bins: Bins, labels: Matrix) -> pd.DataFrame:
    """By bar, each quantile's mean return above that of all the assets that have a score."""
    (excess,) = quantile_returns_within(bins, labels, np.zeros(bins.shape[1], np.int16))
    return pd.DataFrame(excess, columns=range(1, QUANTILES + 1))


def quantile_returns_within(bins: Bins, labels: Matrix, groups: Groups) -> Floats:
    """The same within each group of assets: groups by bars by quantiles."""
    totals, counts = np.zeros((2, int(groups.max(initial=0)) + 1, len(bins), QUANTILES))
    _add_up(read_only(bins), read_only(labels), read_only(groups), totals, counts)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / counts - (totals.sum(axis=2) / counts.sum(axis=2))[..., None])


def quantile_turnover(bins: Bins, quantile: int, lag: int) -> Floats:
    """By bar, the share of a quantile's assets that were not in it so many bars before."""
    shares = np.full(len(bins), np.nan)
    _count_newcomers(read_only(bins), np.int8(quantile), lag, shares)
    return shares


@compiled
def _add_up(bins: Bins, labels: Matrix, groups: Groups, totals: Floats, counts: Floats) -> None:
    for t in range(len(bins)):
        for j in range(bins.shape[1]):
            if bins[t, j] and groups[j] >= 0 and not np.isnan(labels[t, j]):
                cell = np.uint16(groups[j]), t, np.uint8(bins[t, j] - 1)
                totals[cell] += labels[t, j]
                counts[cell] += 1


@compiled
def _count_newcomers(bins: Bins, quantile: np.int8, lag: int, shares: Floats) -> None:
    for t in range(lag, len(bins)):
        now, before = bins[t], bins[t - lag]
        inside = earlier = stayed = 0
        for j in range(len(now)):
            inside += int(now[j] == quantile)
            earlier += int(before[j] == quantile)
            stayed += int((now[j] == quantile) & (before[j] == quantile))
        if inside and earlier:
            shares[t] = (inside - stayed) / inside
