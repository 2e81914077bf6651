"""The prices at which a strategy's orders fill, and which orders are blocked."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask, Matrix
from ..data import Panel
from ..market import MarketView


@dataclass(frozen=True)
class OrderPrices:
    """All four prices are there, or none is. The rules are those of `MarketView`."""

    open: Matrix
    high: Matrix
    low: Matrix
    close: Matrix
    has_open: Mask
    """Elsewhere the open stands for the close, so orders fill at the end of the bar."""
    buyable: Mask
    sellable: Mask
    """These two are for the open."""
    sellable_at_close: Mask
    written_off: Mask
    funding: Matrix | None
    session_ends: Mask
    same_bar_sales: bool

    @classmethod
    def of(cls, panel: Panel) -> Self:
        """A bar with no open has one price, its close: nothing says when its low came."""
        view, close = MarketView.of(panel), panel.fields["close"]
        given = panel.fields.get("open", np.full_like(close, np.nan))
        whole = (given > 0) & (close > 0)
        open_ = np.where(whole, given, close)
        high, low = (np.where(whole, panel.fields.get(x, close), close) for x in ("high", "low"))
        no_buying, no_selling = view.blocked_at(open_)
        return cls(
            open=open_,
            high=np.fmax(high, np.maximum(open_, close)),
            low=np.fmin(np.where(low > 0, low, close), np.minimum(open_, close)),
            close=close,
            has_open=whole,
            buyable=~no_buying & (whole | ~view.session_ends[:, None]),
            sellable=~no_selling,
            sellable_at_close=~view.no_selling,
            written_off=view.written_off,
            funding=view.funding,
            session_ends=view.session_ends,
            same_bar_sales=panel.same_bar_sales,
        )

    def and_one_more(self) -> Self:
        """With a bar on which all trade at the last close, to see what the next open would do."""
        last = self.close[-1:]
        added: dict[str, Any] = dict.fromkeys(("open", "high", "low", "close"), last)
        added |= dict.fromkeys(("has_open", "buyable", "sellable", "sellable_at_close"), last > 0)
        for name in ("written_off", "funding", "session_ends"):
            if (rows := getattr(self, name)) is not None:
                added[name] = np.zeros_like(rows[-1:])
        longer: dict[str, Any] = {x: np.concatenate([getattr(self, x), added[x]]) for x in added}
        return replace(self, **longer)


def quote_factors(panel: Panel) -> Floats:
    """Bars by assets: what turns the panel's prices back into the data's own.

    It is 1 until a split or a change of unit was mended by rescaling the later prices.
    """
    factors = np.ones(panel.shape)
    if panel.faults is None:
        return factors
    mended = panel.faults[panel.faults["kind"].isin(["split", "unit_change"])]
    bars = panel.timestamps.get_indexer(pd.Index(mended["timestamp"]))
    assets = pd.Index(panel.symbols).get_indexer(pd.Index(mended["symbol"]))
    for bar, asset, quoted in sorted(zip(bars, assets, mended["after"], strict=True)):
        if bar >= 0:  # the head of a panel still lists the later faults
            factors[bar:, asset] = float(quoted) / panel.fields["close"].item(bar, asset)
    return factors
