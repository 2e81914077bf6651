"""The newest prices as they were traded. A study's own are adjusted."""

import numpy as np
import pandas as pd

from ..data import BarHistory, Input, Panel, ReadOptions
from ..data.bars import ADJUSTMENT, EXIT, FACTOR
from ..data.reading import first_row
from ..errors import DataError
from .statements import numbers_by_symbol, read_statement
from .symbols import SymbolMatcher

_PRICES = ("price", "last_price", "last", "close", "ltp", "最新价", "市价", "当前价")
_WRITTEN_OFF = pd.Timedelta(days=365)
_DIGITS = 7
"""Of a float32."""
_VENDOR_ROUNDING = 5e-4
_FAR_FROM_TRADED = 0.1


def traded_prices(history: BarHistory, a_shares: bool) -> "pd.Series[float]":
    """By symbol: its last close within a year, if what that was adjusted by is known."""
    rows = history.bars.rows
    recent = (rows["timestamp"] >= rows["timestamp"].iloc[-1] - _WRITTEN_OFF) & (EXIT not in rows)
    last = rows[recent].dropna(subset="close").drop_duplicates("symbol", keep="last")
    last = last.set_index("symbol")
    prices: pd.Series[float] = last["close"].astype(float)
    if history.basis is not None:
        # The study keeps the basis that it began with, and the vendor has moved on.
        prices *= history.basis.set_index("symbol")["close"].reindex(prices.index).fillna(1)
    for column in (name for name in (FACTOR, ADJUSTMENT) if name in last):
        prices /= last[column].astype(float)
    prices = prices[np.isfinite(prices) & (prices > 0)].map(lambda x: float(f"{x:.{_DIGITS}g}"))
    on_tick = (prices.round(2) / prices - 1).abs() <= (_VENDOR_ROUNDING if a_shares else 2e-7)
    return prices.mask(on_tick, prices.round(2))


def look_adjusted(panel: Panel) -> bool:
    """Whether the newest bar's money over its volume is far from its closes."""
    if not {"amount", "volume"} <= panel.fields.keys():
        return False
    amount, volume, close = (pd.Series(panel.fields[x][-1]) for x in ("amount", "volume", "close"))
    ratios = (amount / volume / close)[(volume > 0) & (amount > 0)]
    return bool(abs(np.log(ratios.median())) > _FAR_FROM_TRADED)


def read_prices(source: Input, matcher: SymbolMatcher, reading: ReadOptions) -> "pd.Series[float]":
    """By the study's symbol, or as spelled if it has none."""
    if (table := read_statement(source, "price", _PRICES, reading)) is None:
        raise DataError("The prices have a header but no rows. Export them again.")
    rows = numbers_by_symbol(table, "price", matcher).dropna(subset="number")
    rows = rows.assign(symbol=rows["symbol"].fillna(rows["spelled"]))
    rows = rows.drop_duplicates(["symbol", "number"])
    for wrong, what in (
        (rows["number"] <= 0, "a price that is not above 0"),
        (rows.duplicated("symbol"), "a second price"),
    ):
        if wrong.any():
            row = first_row(wrong)
            raise DataError(
                f"{table.where(row)} gives {rows['spelled'][row]} {what}. Remove the row."
            )
    return rows.set_index("symbol")["number"]
