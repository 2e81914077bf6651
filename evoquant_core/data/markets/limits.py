"""The daily price limits of Shanghai, Shenzhen and Beijing."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...arrays import Floats, Matrix

NO_BUYING, NO_SELLING = 1, 2
_BOARDS = (
    ("688|689", "2019-07-22", 0.2),  # STAR
    ("30", "2020-08-24", 0.2),  # ChiNext, which had the main boards' until then
    ("43|8[37-9]|92", "2021-11-15", 0.3),  # Beijing
)
_MAIN, _SINCE, _SPECIAL_TREATMENT = 0.1, "1996-12-16", 0.05
_HALF_TICK = 0.005
_USUAL_SLACK = 0.002
"""Half a tick at 2.50 yuan, for where the traded price is not known."""
_ROUNDING = 2e-4
"""Of a vendor's adjusted prices."""


def price_locks(
    fields: Mapping[str, Matrix],
    factor: Matrix | None,
    timestamps: pd.DatetimeIndex,
    symbols: Sequence[str],
) -> NDArray[np.uint8]:
    """Where a close at its upper limit leaves no seller, or one at its lower limit no buyer.

    The limit price is rounded to a tick, so a move within half a tick of the limit is at it. A
    larger move shows that there was no limit that day, as after a listing.
    """
    close = fields["close"].astype(np.float64)
    before = pd.DataFrame(close).ffill().shift().to_numpy()
    move = close / before - 1
    traded = np.nan if factor is None else before / factor
    slack = np.where(np.isnan(traded), _USUAL_SLACK, _HALF_TICK / traded + _ROUNDING)
    limit = _limits(timestamps, symbols)
    high, low = fields.get("high", close), fields.get("low", close)
    # With no flag, only a day of one price tells a stock under special treatment.
    special = fields["is_st"] == 1 if "is_st" in fields else (high == low) & ("high" in fields)
    size = np.abs(move)
    at_limit = (np.abs(size - limit) <= slack) | (
        special & (limit == _MAIN) & (np.abs(size - _SPECIAL_TREATMENT) <= slack)
    )
    up = at_limit & (move > 0) & ~(high > close * (1 + _ROUNDING))
    down = at_limit & (move < 0) & ~(low < close * (1 - _ROUNDING))
    return np.asarray(up * NO_BUYING + down * NO_SELLING, np.uint8)


def _limits(timestamps: pd.DatetimeIndex, symbols: Sequence[str]) -> Floats:
    """By the six digits in a symbol, however it is spelled."""
    limits = np.full((len(timestamps), len(symbols)), np.nan)
    limits[timestamps >= pd.Timestamp(_SINCE)] = _MAIN
    for prefixes, since, limit in _BOARDS:
        code = re.compile(rf"(?<!\d)(?=\d{{6}}(?!\d))(?:{prefixes})")
        listed = [bool(code.search(symbol)) for symbol in symbols]
        limits[np.ix_(timestamps >= pd.Timestamp(since), np.array(listed))] = limit
    return limits
