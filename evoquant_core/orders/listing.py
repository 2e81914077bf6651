"""Turns an account and target weights into one bar's list of orders, and sums it up."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..data import show_date
from ..errors import SettingsError
from ..notes import WarningNote
from ..protocol import printable
from .lots import Lots, lot_rules
from .market import TradingDays
from .policy import Rebalanced, on_benchmark, rebalance
from .records import BoundUse, OrderSummary

_NAMED = 20
_COARSE = 0.25
"""The share of a target that lots may miss by before that is a warning."""


@dataclass(frozen=True)
class Account:
    shares: Mapping[str, float]
    prices: "pd.Series[float]"
    """As traded, by symbol."""

    @property
    def values(self) -> "pd.Series[float]":
        """Of each holding; missing where it has no price."""
        shares = pd.Series(self.shares, dtype=float)
        return shares * self.prices.reindex(shares.index)


class _Assets(NamedTuple):
    """Those that are held, wanted or in the benchmark."""

    symbols: "pd.Index[str]"
    prices: Floats
    lots: Lots

    def named(self, chosen: Mask) -> tuple[str, ...]:
        return tuple(self.symbols[chosen])


def list_orders(
    days: TradingDays,
    bar: int,
    account: Account,
    targets: "pd.Series[float]",
    index: Floats | None = None,
    named: bool = True,
    a_shares: bool = False,
) -> tuple[OrderSummary, pd.DataFrame]:
    """`index` has a benchmark's weight for each of the panel's symbols. Sales come first.

    Unless `named`, the notes give away no symbol but those of the account's own faults.
    """
    panel, known, values = days.panel, pd.Index(days.panel.symbols), account.values
    unpriced, elsewhere = values.index[values.isna()], values.drop(known, errors="ignore").dropna()
    if (capital := days.settings.costs.capital - float(elsewhere.sum())) <= 0:
        raise SettingsError(
            f"The holdings outside the study are worth {elsewhere.sum():,.2f}, which is all of the "
            "capital. Give the value of all holdings plus cash."
        )
    if len(elsewhere):
        days = days.under(days.settings.changing("costs", capital=capital))
    settings, members = days.settings, panel.universe[bar, : len(known)]
    wanted: Floats = np.asarray(targets.reindex(known).fillna(0), float)
    wanted, benchmark = on_benchmark(wanted, members, index, settings)
    shares = pd.Series(account.shares, dtype=float).drop(unpriced).reindex(known).fillna(0)
    columns = np.flatnonzero(members | (shares.to_numpy() != 0) | (benchmark != 0))

    symbols = known[columns]
    prices: Floats = np.asarray(account.prices.reindex(symbols), float)
    a_shares |= settings.market.price_limits
    least, step = lot_rules(list(symbols), settings.orders.lot, a_shares)
    per_share = np.nan_to_num(prices, nan=1)
    least = np.maximum(least, settings.orders.min_trade / per_share)
    lots = Lots(np.asarray(shares, float)[columns], step, least, per_share / capital)
    day = days.at(bar, columns)
    day = replace(day, largest_trade=np.where(np.isnan(prices), 0, day.largest_trade))
    done = rebalance(day, lots, wanted[columns], benchmark[columns], settings)

    assets, problem, weights = _Assets(symbols, prices, lots), done.problem, done.weights
    table, short = _table(done, assets, capital), problem.target - problem.held
    buying = table["side"] == "buy"
    bought, sold = (float(table.loc[side, "value"].sum()) for side in (buying, ~buying))
    cash, cost = capital * (1 - problem.held.sum()), float(table["cost"].sum())
    blocked = assets.named((day.no_buying & (short > 0)) | (day.no_selling & (short < 0)))
    notes = [
        *_on_holdings(unpriced, elsewhere.index, cash / capital),
        *_on_orders(done, assets, blocked, named),
    ]
    summary = OrderSummary(
        as_of=show_date(panel.timestamps[bar]),
        book="",
        verdict=None,
        capital=capital,
        buys=int(buying.sum()),
        sells=int((~buying).sum()),
        bought=bought,
        sold=sold,
        cost=cost,
        turnover=(bought + sold) / capital,
        cash_before=cash,
        cash_after=cash + sold - bought - cost,
        positions=int((np.abs(weights) > 1e-12).sum()),
        long=weights.clip(0).sum(),
        short=(-weights).clip(0).sum(),
        distance=np.abs(weights - problem.target).sum(),
        tracking_error=day.risk.volatility(weights - problem.benchmark),
        bounds=tuple(
            BoundUse(setting=x.setting, limit=x.limit, value=x.value(weights), met=x.holds(weights))
            for x in done.bounds
        ),
        unpriced=tuple(unpriced),
        blocked=blocked,
        notes=tuple(notes),
    )
    return summary, table


def _table(done: Rebalanced, assets: _Assets, capital: float) -> pd.DataFrame:
    shares = assets.lots.shares(done.weights - done.problem.held)
    traded, sizes = shares != 0, np.abs(shares)
    table = pd.DataFrame(
        {
            "symbol": assets.symbols,
            "side": np.where(shares > 0, "buy", "sell"),
            "shares": sizes.astype(np.int64) if (sizes == sizes.round()).all() else sizes,
            "price": assets.prices,
            "value": (sizes * assets.prices).round(8),
            "cost": (capital * done.problem.day.rates.costs(shares * assets.lots.unit)).round(8),
        }
    )
    table = table[traded].sort_values(["side", "symbol"], ascending=[False, True])
    return pd.DataFrame(table.reset_index(drop=True))


def some_symbols(symbols: Iterable[str]) -> str:
    names = [printable(symbol)[:40] for symbol in symbols]
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + f" and {more:,} more" * (more > 0)


def _on_holdings(unpriced: pd.Index, elsewhere: pd.Index, cash: float) -> Iterator[str]:
    if len(unpriced):
        yield WarningNote(
            f"{len(unpriced):,} holding(s) have no known price, and get no order: "
            f"{some_symbols(unpriced)}. Their value is left out of the capital. Price them "
            "with --prices."
        )
    if len(elsewhere):
        yield (
            f"Holdings that the study does not know stay as they are, and their value is taken "
            f"out of the capital: {some_symbols(elsewhere)}."
        )
    if cash < -0.01:
        yield WarningNote(
            f"the holdings are worth {1 - cash:.1%} of the capital, so the orders raise cash. "
            "Check that the capital is their value plus cash."
        )


def _on_orders(
    done: Rebalanced, assets: _Assets, blocked: tuple[str, ...], named: bool
) -> Iterator[str]:
    def which(symbols: tuple[str, ...]) -> str:
        return f": {some_symbols(symbols)}" * named

    problem, weights, lots = done.problem, done.weights, assets.lots
    day, target = problem.day, problem.target
    for bound in done.bounds:
        if (value := bound.value(weights)) > bound.limit * (1 + 1e-6) + 1e-9:
            why = (
                "no trade can bring it lower yet" if bound.holds(weights) else "it had to be eased"
            )
            yield WarningNote(
                f"{bound.setting} is {bound.limit:g}, but {value:.3g} is left: {why}."
            )
    if blind := assets.named(np.isnan(assets.prices) & (target != 0)):
        yield WarningNote(
            f"{len(blind):,} asset(s) of the target have no known traded price, and get no order"
            f"{which(blind)}. Give theirs with --prices."
        )
    if blocked:
        yield f"A halt or a price limit stops {len(blocked):,} order(s){which(blocked)}."
    halted = day.no_buying & day.no_selling
    if left := assets.named(~day.members & ~halted & (np.abs(weights) > 1e-12)):
        yield WarningNote(
            f"{len(left):,} position(s) outside the universe are not all closed yet{which(left)}."
        )
    tradable = ~np.isnan(assets.prices) & ~day.no_buying & ~day.no_selling
    if capped := (tradable & (np.abs(target - problem.held) > day.largest_trade)).sum():
        yield f"orders.participation holds back {capped:,} order(s), which take more than one bar."
    too_small = np.abs(target)[np.abs(target) < lots.least * lots.unit].sum()
    if (share := too_small / np.abs(target).sum()) > _COARSE:
        yield WarningNote(
            f"{share:.0%} of the target is in positions below one lot or orders.min_trade, so this "
            "capital can hold the tested book only roughly."
        )
