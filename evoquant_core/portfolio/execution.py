"""From the weights that a book wants to what it holds, earns and pays."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask
from ..data import Panel
from ..data.markets import NO_BUYING, NO_SELLING
from ..protocol import Settings

_COVERED = 0.95
"""The share of a book's trading that must fit within its participation limit."""


class Desk:
    """Every estimate on a bar uses only what is known at its close."""

    def __init__(self, panel: Panel, settings: Settings) -> None:
        self._panel, self._rules = panel, settings.books
        self._delay, self._year = settings.portfolio.delay, settings.task.bars_per_year
        self._window = settings.terminals.horizons[2]
        close = panel.fields["close"]
        last_price = pd.DataFrame(close).ffill().to_numpy()
        bridged = replace(panel, fields={"close": last_price}).labels(self._delay)
        self.moves: Floats = np.nan_to_num(bridged).astype(np.float64)
        """Labels, with the whole move across a gap on the bar before the price returns."""
        self._unpriced: Mask = np.zeros(panel.shape, np.bool_)
        self._unpriced[: max(len(close) - self._delay, 0)] = np.isnan(close[self._delay :])
        self._blocked = panel.blocked(self._delay) | self._unpriced * (NO_BUYING | NO_SELLING)

    def volatility(self) -> Floats:
        """Of each asset's returns, per bar."""
        return self._trailing(pd.DataFrame(self._panel.labels(0), dtype=float).shift(), "std")

    def winsorised_moves(self) -> Floats:
        limit = np.nan_to_num(self._rules.winsorise * self.volatility())
        return np.where(limit > 0, np.clip(self.moves, -limit, limit), self.moves)

    def limited(self, wanted: Floats) -> Floats:
        """A long-short book at its volatility target, within its limits, and still neutral."""
        rules = self._rules
        if rules.volatility_target:
            earned = np.where(wanted.any(axis=1), (wanted * self.moves).sum(axis=1), np.nan)
            known = pd.DataFrame(earned).shift(self._delay + 1)
            risk = self._trailing(known, "std") * np.sqrt(self._year)
            wanted = wanted * ratio(rules.volatility_target, risk, otherwise=1)
        wanted = self._within_leverage(wanted)
        longs, shorts = (np.clip(side, 0, rules.max_position) for side in (wanted, -wanted))
        sizes = longs.sum(axis=1, keepdims=True), shorts.sum(axis=1, keepdims=True)
        each = np.minimum(*sizes)
        return longs * ratio(each, sizes[0]) - shorts * ratio(each, sizes[1])

    def limited_long(self, wanted: Floats) -> Floats:
        """What the limits cut off stays in cash."""
        return np.minimum(self._within_leverage(wanted), self._rules.max_position)

    def held(self, wanted: Floats) -> Floats:
        """A position that cannot be traded, for want of volume or a price, or at a limit, is kept.

        The others are not adjusted for it, so the book can stray from its limits meanwhile.
        """
        held, before = np.array(wanted, np.float64), np.zeros(wanted.shape[1])
        for now, blocked in zip(held, self._blocked, strict=True):
            stuck = (blocked & np.where(now > before, NO_BUYING, NO_SELLING)) > 0
            now[stuck], before = before[stuck], now
        return held

    def borrow(self, held: Floats) -> Floats:
        """A name with no price may never trade again, so it pays no fee."""
        short = np.where(self._unpriced, 0, np.maximum(-held, 0)).sum(axis=1)
        return np.asarray(short * self._rules.borrow_bps / 1e4 / self._year)

    def capacity(self, trades: Floats, bars: slice) -> float:
        """The capital at which 95% of trading is within `participation` of usual traded value."""
        fields = self._panel.fields
        if "volume" not in fields:
            return np.nan
        money = pd.DataFrame(fields["close"].astype(np.float64) * fields["volume"])
        usual, trades = self._trailing(money, "mean")[bars], trades[bars]
        judged = (trades > 0) & ~np.isnan(usual)
        if not judged.any():
            return np.nan
        limits = self._rules.participation * usual[judged] / trades[judged]
        return float(
            np.quantile(limits, 1 - _COVERED, weights=trades[judged], method="inverted_cdf")
        )

    def _within_leverage(self, wanted: Floats) -> Floats:
        """Before the position limit, which would otherwise flatten weights that end up below it."""
        size = np.abs(wanted).sum(axis=1, keepdims=True)
        return wanted * np.minimum(ratio(self._rules.max_leverage, size), 1)

    def _trailing(self, frame: pd.DataFrame, statistic: Literal["mean", "std"]) -> Floats:
        window = frame.rolling(self._window, min_periods=max((self._window + 1) // 2, 2))
        return np.asarray(window.agg(statistic))


def ratio(above: Floats | float, below: Floats, otherwise: float = 0) -> Floats:
    """`otherwise` where the divisor is 0 or missing."""
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)
