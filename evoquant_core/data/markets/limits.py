"""The daily price limits of Shanghai, Shenzhen and Beijing, and the price bands of India."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...arrays import Floats, Matrix
from ...notes import WarningNote
from ..dates import show_date
from .closes import Closes

NO_BUYING, NO_SELLING = 1, 2
_BOARDS = (
    ("688|689", "2019-07-22", 0.2),  # STAR
    ("30", "2020-08-24", 0.2),  # ChiNext, which had the main boards' until then
    ("43|8[37-9]|92", "2021-11-15", 0.3),  # Beijing
)
_MAIN, _SINCE, _SPECIAL_TREATMENT = 0.1, "1996-12-16", 0.05
_SPECIAL_TREATMENT_ENDS = pd.Timestamp("2026-07-06")
"""From this day, such stocks have the main boards' limit."""
_HALF_TICK = 0.005
_USUAL_SLACK = 0.002
"""Half a tick at 2.50 yuan, for where the traded price is not known."""
_ROUNDING = 2e-4
"""Of a vendor's adjusted prices."""
_BANDS, _BAND_SLACK = (0.02, 0.05, 0.1, 0.2), 0.0025
_RUPEE_TICK = 0.05


def price_locks(
    fields: Mapping[str, Matrix], factor: Matrix | None, closes: Closes, limit: Floats
) -> NDArray[np.uint8]:
    """Where a close at its upper limit leaves no seller, or one at its lower limit no buyer.

    The limit price is rounded to a tick, so a move within half a tick of the limit is at it. A
    larger move shows that there was no limit that day, as after a listing, unless the bar had only
    one price. A first day has no earlier close to measure from, so one that ends at its high is
    taken to be locked.
    """
    close, before = closes.close.astype(np.float64), closes.before.astype(np.float64)
    move = close / before - 1
    traded = np.nan if factor is None else before / factor
    slack = np.where(np.isnan(traded), _USUAL_SLACK, _HALF_TICK / traded + _ROUNDING)
    high, low = fields.get("high", close), fields.get("low", close)
    # With no flag, only a day of one price tells a stock under special treatment.
    one_price = (high == low) & ("high" in fields)
    special = fields["is_st"] == 1 if "is_st" in fields else one_price
    special = special & (closes.timestamps < _SPECIAL_TREATMENT_ENDS)[:, None]
    size = np.abs(move)
    at_limit = (np.abs(size - limit) <= slack) | (
        special & (limit == _MAIN) & (np.abs(size - _SPECIAL_TREATMENT) <= slack)
    )
    at_limit = (at_limit | (one_price & (size > limit))) & ~closes.first_days
    up = ((at_limit & (move > 0)) | closes.first_days) & ~(high > close * (1 + _ROUNDING))
    down = at_limit & (move < 0) & ~(low < close * (1 - _ROUNDING))
    return np.asarray(up * NO_BUYING + down * NO_SELLING, np.uint8)


def band_locks(
    fields: Mapping[str, Matrix], factor: Matrix | None, closes: Closes, tick: float = _RUPEE_TICK
) -> NDArray[np.uint8]:
    """Where a bar closes at its high after a rise by one of India's bands, or the reverse.

    A stock's own band is not in its prices, so any of them counts. A band is rounded inwards, so
    a locked move may fall a tick short of it. With no high and low, no lock can be told.
    """
    close, before = closes.close, closes.before
    traded = before if factor is None else before / np.nan_to_num(factor, nan=1)
    move, short = (close - before) / before, np.maximum(tick / traded, _BAND_SLACK)
    gaps = (np.abs(move) - band for band in _BANDS)
    at_band = np.any([(-short <= gap) & (gap <= _BAND_SLACK) for gap in gaps], axis=0)
    up = at_band & (move > 0) & (close >= fields.get("high", np.nan))
    down = at_band & (move < 0) & (close <= fields.get("low", np.nan))
    return np.asarray(up * NO_BUYING + down * NO_SELLING, np.uint8)


def subtraction_warning(
    fields: Mapping[str, Matrix], closes: Closes, symbols: Sequence[str], limits: Floats
) -> Iterator[str]:
    """On a bar of one price, money over volume is the close as it was traded."""
    if not {"high", "low", "volume", "amount"} <= fields.keys():
        return
    cells = np.nonzero((fields["high"] == fields["low"]) & (fields["volume"] > 0))
    limit, before = limits[cells], closes.before[cells]
    change = closes.close[cells] - before
    with np.errstate(all="ignore"):
        traded = np.abs(change / (fields["amount"][cells] / fields["volume"][cells] - change))
    hidden = (np.abs(traded - limit) <= _USUAL_SLACK) & (np.abs(change / before) > 1.1 * limit)
    if hidden.any():
        bar, asset = (places[hidden][0] for places in cells)
        yield WarningNote(
            f"the prices look adjusted by subtraction, as for {symbols[asset]} on "
            f"{show_date(closes.timestamps[bar])}. Their returns are then too large, and price "
            "limits cannot be found except on bars of one price. Bring prices that were "
            "adjusted by a ratio."
        )


def daily_limits(timestamps: pd.DatetimeIndex, symbols: Sequence[str]) -> Floats:
    """By the six digits in a symbol, however it is spelled."""
    limits = np.full((len(timestamps), len(symbols)), np.nan)
    limits[timestamps >= pd.Timestamp(_SINCE)] = _MAIN
    for prefixes, since, limit in _BOARDS:
        code = re.compile(rf"(?<!\d)(?=\d{{6}}(?!\d))(?:{prefixes})")
        listed = [bool(code.search(symbol)) for symbol in symbols]
        limits[np.ix_(timestamps >= pd.Timestamp(since), np.array(listed))] = limit
    return limits
