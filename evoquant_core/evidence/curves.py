"""A factor's performance at other costs, at longer delays and in each market regime."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .. import stats
from ..arrays import Floats, Mask, Matrix
from ..data import Panel
from ..market import MarketView
from ..portfolio.backtest import BacktestResult

COSTS_BPS = (0, 1, 2, 5, 10, 20, 50)


def cost_curve(
    track: BacktestResult, bars: slice, year: float, costs: Iterable[float] = COSTS_BPS
) -> dict[str, float]:
    """Net IR if each unit traded cost so much in all. Borrow is still paid."""
    held = track.held(bars)
    gross, turnover = (track.gross - track.charges.borrow)[held], track.turnover[held]
    return {
        f"{bps:g} bps": stats.information_ratio(gross - bps / 1e4 * turnover, year) for bps in costs
    }


def delayed(values: Matrix, bars: int) -> Matrix:
    return np.vstack([np.full_like(values[:bars], np.nan), values[:-bars]]) if bars else values


def market_returns(returns: Matrix, universe: Mask) -> Floats:
    """By bar, the mean of the members that have one."""
    known = universe & ~np.isnan(returns)
    with np.errstate(invalid="ignore"):
        return np.asarray(returns.sum(axis=1, dtype=float, where=known) / known.sum(axis=1))


def regimes_of(panel: Panel, window: int, bars: slice) -> dict[str, Mask]:
    """Bars by the market's trailing return and volatility, each split at its median."""
    returns = market_returns(MarketView.of(panel).forward_returns(0), panel.universe)
    past = pd.Series(returns).shift().rolling(window, min_periods=(window + 1) // 2)
    trends = _halves(past.mean()[bars], "weak", "strong")
    risks = _halves(past.std()[bars], "calm", "volatile")
    return {f"{a} and {b}": trends[a] & risks[b] for a in trends for b in risks}


def _halves(series: "pd.Series[float]", low: str, high: str) -> dict[str, Mask]:
    values = series.to_numpy()
    middle = series.median() if series.notna().any() else np.nan
    return {low: values <= middle, high: values > middle}
