"""Trades one forecast at several speeds in one pass: a twin of `partial_trading` and `Backtest`.

A walk has over a hundred shadow books and wants only their returns, so no position is kept.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ..arrays import Floats, Mask, Matrix, read_only
from ..engine.kernels.compiler import reducing
from ..portfolio.backtest import Backtest, BacktestResult
from ..portfolio.costs import REVISED, Activity


def slow_books(
    backtest: Backtest, aims: Matrix, universe: Mask, speeds: Iterable[int]
) -> Iterator[BacktestResult]:
    """One for each speed. Its funding is in its gross return, and is not told apart."""
    costs, none = backtest.costs, np.zeros((1, aims.shape[1]), np.float32)
    spreads, impact = (none if x is None else x for x in (costs.quoted_half_spreads, costs.impact))
    for speed in speeds:
        slow, drifted = np.zeros((2, aims.shape[1]))
        sums = np.empty((1 + len(Activity._fields), len(aims)))
        _trade_slowly(
            read_only(aims),
            1 / speed,
            (read_only(backtest.schedule), read_only(backtest.session_ends)),
            (read_only(universe), backtest.no_buying, backtest.no_selling, backtest.written_off),
            (backtest.returns, read_only(spreads), read_only(impact)),
            (slow, drifted, np.full(len(slow), np.nan)),
            sums,
        )
        activity = Activity(*sums[1:])
        turnover = activity.bought + activity.sold
        yield BacktestResult(sums[0], turnover, costs.charges(activity), costs.capital)


@reducing
def _trade_slowly(
    aims: Matrix,
    rate: float,
    calendar: tuple[Mask, Mask],
    flags: tuple[Mask, Mask, Mask, Mask],
    market: tuple[Matrix, Matrix, Matrix],
    state: tuple[Floats, Floats, Floats],
    sums: Floats,
) -> None:
    """`sums` gets the gross return and the `Activity`. A rate with one row holds on every bar."""
    slow, drifted, orders = state
    shrink = 1.0
    for t in range(len(aims)):
        aim, members = aims[t], flags[0][t]
        size = total = 0.0
        for j in range(len(slow)):
            size += abs(np.float64(aim[j]))
        step = rate / size if size else 0.0
        for j in range(len(slow)):
            moved = (1 - rate) * slow[j] + step * aim[j]
            slow[j] = moved = moved if members[j] else 0.0
            total += abs(moved)
        if calendar[0][t] or calendar[1][t]:
            scale = 1 / total if total > 1e-6 and not calendar[1][t] else 0.0
            for j in range(len(slow)):
                orders[j] = slow[j] * scale

        no_buying, no_selling, written_off = flags[1][t], flags[2][t], flags[3][t]
        returns, spreads = market[0][t], market[1][min(t, len(market[1]) - 1)]
        impact = market[2][min(t // REVISED, len(market[2]) - 1)]
        gross = bought = sold = short = crossed = pushed = 0.0
        for j in range(len(slow)):
            order, held, move = orders[j], drifted[j] * shrink, np.float64(returns[j])
            before = 0.0 if written_off[j] else held
            # A missing order is neither above nor below the position.
            filled = ((order > before) & ~no_buying[j]) | ((order <= before) & ~no_selling[j])
            after = order if filled else before
            earned, trade = after * (0.0 if np.isnan(move) else move), after - before
            orders[j], drifted[j] = np.nan if filled else order, after + earned
            gross += earned
            bought += trade if trade > 0 else 0.0
            sold += -trade if trade < 0 else 0.0
            short += -after if after < 0 else 0.0
            crossed += abs(trade) * spreads[j]
            pushed += abs(trade) * np.sqrt(abs(trade)) * impact[j]
        shrink = 1 / (1 + gross) if gross > -1 else 0.0
        sums[0, t], sums[1, t], sums[2, t], sums[3, t] = gross, bought, sold, short
        sums[4, t], sums[5, t] = crossed, pushed
