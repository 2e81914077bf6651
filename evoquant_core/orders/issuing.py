"""Makes a study's orders for its newest bar."""

import math
from dataclasses import dataclass, field

import pandas as pd

from ..data import Input, Panel, ReadOptions
from ..data.bars import ADJUSTMENT, FACTOR
from ..data.fields import MULTIPLIER
from ..data.renaming import aliases_of
from ..errors import DataError, SettingsError
from ..live.history import read_history, utc_now
from ..notes import WarningNote
from ..portfolio.schedule import rebalancing_bars
from ..protocol import Overrides
from ..study.records.exposures import require_current
from ..study.records.snapshot import reading_of
from ..study.records.store import StudyStore
from .benchmark import read_benchmark
from .freshness import why_stale
from .holdings import Holdings, read_holdings
from .listing import Account, list_orders, some_symbols
from .mandate import require_sectors
from .market import TradingDays
from .prices import look_adjusted, read_prices, traded_prices
from .records import OrderSummary
from .rules import order_settings, with_capital
from .symbols import SymbolMatcher
from .targets import newest_targets


@dataclass(frozen=True)
class OrderRequest:
    capital: float | None = None
    """The holdings' value plus cash. It may be left out if they have a row of cash."""
    holdings: Input | None = None
    benchmark: Input | None = None
    prices: Input | None = None
    overrides: Overrides = field(default_factory=dict)
    reading: ReadOptions = field(default_factory=ReadOptions)
    book: str | None = None
    thin: bool = False
    unattended: bool = False
    """Then stale data is refused, and no note names a symbol of the target."""


def issue_orders(
    study: StudyStore, request: OrderRequest, now: pd.Timestamp | None = None
) -> tuple[OrderSummary, pd.DataFrame]:
    """The files and the settings are checked before the signals are read, which is an exposure."""
    require_current(study)
    settings = order_settings(study, request.overrides, request.capital)
    history = read_history(study)
    a_shares = settings.market.price_limits or history.bars.kind == "a_shares"
    panel, notes = Panel.from_bars(history.bars), list[str]()
    require_sectors(settings, panel)
    if stale := why_stale(panel, now or utc_now()):
        if request.unattended:
            raise DataError(
                f"The data is stale: {stale}. There are no orders until newer bars come."
            )
        notes.append(WarningNote(f"{stale}. Ingest newer bars before you send these orders."))

    indian, reading = settings.market.price_bands or history.bars.kind == "indian", request.reading
    matcher = SymbolMatcher(panel.symbols, a_shares, aliases_of(history), indian)
    holdings, prices, index = Holdings(), traded_prices(history, a_shares), None
    if request.holdings is not None:
        fractions = settings.orders.lot is not None and settings.orders.lot < 1
        holdings = read_holdings(request.holdings, matcher, reading, fractions)
    if not {FACTOR, ADJUSTMENT} & set(history.bars.rows):
        if MULTIPLIER in dict(reading_of(study).columns):
            # An earlier release applied the multiplier and did not keep it.
            prices = prices.iloc[:0]
        elif look_adjusted(panel):
            if request.prices is None:
                raise DataError(
                    "The newest closes are far from amount over volume, so they look adjusted, and "
                    "the study has no factor to undo that. Give the traded prices with --prices."
                )
            prices = prices.iloc[:0]
        else:
            notes.append(
                "The study has no adjustments, so its newest closes are taken as traded prices."
            )
    if request.prices is not None:
        prices = read_prices(request.prices, matcher, reading).combine_first(prices)
    if request.benchmark is not None:
        index = read_benchmark(request.benchmark, panel.symbols, matcher, reading)
    if prices.index.intersection(pd.Index(panel.symbols)[panel.universe[-1]]).empty:
        raise DataError(
            "No member of the universe has a known traded price on the newest bar. Ingest bars "
            "with their factor or adj_close, or give --prices with symbol and price."
        )
    account = Account(holdings.shares, prices)
    settings = with_capital(settings, _capital(request.capital, account, holdings.cash))
    weights = None if index is None else index.on(panel.timestamps[-1])
    days = TradingDays(panel, settings)

    signals, targets = newest_targets(study, request.book, request.thin, not request.unattended)
    last, named = len(panel.timestamps) - 1, not request.unattended
    summary, table = list_orders(days, last, account, targets, weights, named, a_shares)
    notes = [*signals.notes, *notes, *holdings.notes, *(index.notes if index else ())]
    if (
        holdings.cash is not None
        and abs(summary.cash_before - holdings.cash) > summary.capital / 100
    ):
        notes.append(
            WarningNote(
                f"the holdings give {holdings.cash:,.2f} of cash, but the capital implies "
                f"{summary.cash_before:,.2f}. The capital was used; leave it out to use the file's."
            )
        )
    due = bool(rebalancing_bars(panel, settings.portfolio)[-1])
    known = {
        "book": signals.book,
        "verdict": signals.verdict,
        "due": due,
        "notes": (*notes, *summary.notes),
    }
    return summary.model_copy(update=known), table


def _capital(given: float | None, account: Account, cash: float | None) -> float:
    """A holding with no price cannot be sold, so its value must not be spent as if it were cash."""
    unpriced = account.values.index[account.values.isna()]
    if given is not None and unpriced.empty:
        return given
    if given is not None and cash is None:
        raise DataError(
            f"{len(unpriced):,} holding(s) have no known price, so --capital does not tell how "
            f"much is cash: {some_symbols(unpriced)}. Add a row of CASH to the holdings, price "
            "them with --prices, or leave them out of both the holdings and the capital."
        )
    if cash is None:
        raise SettingsError(
            "Give --capital, the value of the holdings plus cash, or add a row to the holdings "
            "with CASH as its symbol and the amount as its shares."
        )
    return min(cash + float(account.values.sum()), math.inf if given is None else given)
