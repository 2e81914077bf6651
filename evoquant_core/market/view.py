"""Forward returns and tradability, defined once for every backtest."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask, Matrix, read_only
from ..data import Panel, per_panel
from ..data.markets import NO_BUYING, NO_SELLING, Closes

_Scalar = TypeVar("_Scalar", bound=np.generic)
_MISSING = np.float32("nan")
_AT_LIMIT = 2e-4
"""A price this near a locked close, relatively, is at the same limit."""


class MarketView:
    """Matrices are bars by assets, and row t holds only what is known at the close of bar t."""

    def __init__(self, panel: Panel) -> None:
        closes = Closes(panel.fields["close"], panel.timestamps)
        self.priced: Mask = read_only(closes.priced)
        self.written_off: Mask = read_only(closes.ended)
        """Where a position is settled at its last close, because its listing has ended."""

        halted = ~closes.priced | (panel.fields.get("volume", 1) == 0)
        locks = np.uint8(0) if panel.locks is None else panel.locks
        self.halted: Mask = read_only(halted)
        """Where there is no close, or no volume."""
        self.no_buying: Mask = read_only(halted | (locks & NO_BUYING > 0))
        self.no_selling: Mask = read_only(halted | (locks & NO_SELLING > 0))
        self._close = closes.close

        self._sessions = panel.sessions
        self.session_ends: Mask = np.zeros(len(halted), np.bool_)
        """By bar: where a book must be flat, because a break follows."""
        if panel.sessions is not None:
            self.session_ends[:-1] = np.diff(panel.sessions) > 0

        with np.errstate(all="ignore"):
            returns = (closes.close - closes.before) / closes.before
        returns[closes.ended | np.isinf(returns)] = np.nan
        # Only a position that could not be closed is held over a break.
        reopenings = np.flatnonzero(self.session_ends) + 1
        stuck = (self.no_buying | self.no_selling)[reopenings - 1]
        returns[reopenings] = np.where(stuck, returns[reopenings], _MISSING)
        self.funding: Matrix | None = None
        """What a long position pays over each bar, per unit held. A short one receives it."""
        if panel.funding is not None:
            self.funding = read_only(np.where(np.isnan(returns + panel.funding), 0, panel.funding))
            returns -= self.funding
        self.returns: Matrix = read_only(returns)
        """From the last earlier close to this one, less funding.

        It is missing during a gap, and holds the whole move on the bar when trading resumes.
        """

    @staticmethod
    @per_panel
    def of(panel: Panel) -> "MarketView":
        return MarketView(panel)

    def blocked_at(self, prices: Matrix) -> tuple[Mask, Mask]:
        """`no_buying` and `no_selling` for orders at other prices than the close, such as the open.

        A bar that closes at a limit could still be traded at a price away from it.
        """
        blocked = self.halted | (np.abs(prices - self._close) <= _AT_LIMIT * self._close)
        return self.no_buying & blocked, self.no_selling & blocked

    def forward_returns(self, delay: int, horizon: int = 1) -> Matrix:
        """At bar t, the return from the close of t + delay to the close `horizon` bars later."""
        if horizon == 1:
            return ahead(self.returns, delay + 1, np.nan)
        starts = np.arange(delay, len(self.returns) - horizon)
        forward = np.full(self.returns.shape, _MISSING)
        if self._sessions is not None:
            starts = starts[self._sessions[starts] == self._sessions[starts + horizon]]
        forward[starts - delay] = self.returns_between(starts, starts + horizon)
        return read_only(forward)

    def returns_between(self, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> Matrix:
        """A row for each pair of bars: the compounded return from one's close to the other's.

        Prices that stop sooner count as far as they go, since leaving them out would leave out the
        failures. It is missing only where there is no return at all.
        """
        known = ~np.isnan(self.returns)
        growth: Floats = np.log1p(np.where(known, self.returns, 0).clip(1e-7 - 1), dtype=np.float64)
        growth, counts = growth.cumsum(axis=0), known.cumsum(axis=0, dtype=np.int32)
        with np.errstate(over="ignore"):
            earned = np.expm1(growth[ends] - growth[starts]).astype(np.float32)
        return np.where((counts[ends] > counts[starts]) & np.isfinite(earned), earned, _MISSING)


def ahead(values: NDArray[_Scalar], bars: int, beyond: float) -> NDArray[_Scalar]:
    """Row t holds row t + `bars`, and rows past the end hold `beyond`."""
    later, kept = np.empty(values.shape, values.dtype), max(len(values) - bars, 0)
    later[:kept], later[kept:] = values[bars:], beyond
    return read_only(later)
