"""Makes hourly bars of an order book's quotes. A bar uses none from after its close.

- `open`, `high`, `low`, `close` and `book_return` are of the mid price within the bar.
- `book_spread` is over the mid, and `book_spread_ticks` in ticks.
- `book_imbalance` is bid less ask size over their sum at the best level, and `book_depth_imbalance`
  at all levels. `book_depth` is the money at the best level, a side. These and the spreads are
  averaged over the time that each quote stood.
- `book_last_imbalance` is the last quote's, and `book_microprice` its size-weighted price over the
  mid, less 1.
- `book_order_flow` is the money that joined the best bid or left the best ask, less the reverse,
  over `book_depth`.
- `book_volatility` is the mid's realised volatility, and `book_updates` counts the valid quotes.
"""

import numpy as np
import pandas as pd

from ...errors import DataError
from ..bars import KEYS
from ..fields import quote_in
from ..reading import Table
from .venues import Venue

_HOUR = pd.Timedelta(hours=1)
_AVERAGED = [
    "book_spread",
    "book_spread_ticks",
    "book_imbalance",
    "book_depth_imbalance",
    "book_depth",
]


def bars_of_quotes(table: Table, venue: Venue, notes: list[str]) -> pd.DataFrame:
    """Timestamps are in UTC. Quotes of one instant keep their order in the file."""
    quotes = _best_of(table.frame).sort_values(KEYS[::-1], kind="stable", ignore_index=True)
    total, quotes = len(quotes), _in_sessions(quotes, venue)
    if len(quotes) < total / 2:
        raise DataError(
            f"Only {len(quotes):,} of {total:,} quotes in {table.source} are within the hours of "
            f"{venue.name}. Give their --venue, or the --timezone of their clock."
        )
    # A quote stands until the next, valid or not, or until its bar ends.
    following = quotes.groupby(["symbol", "bar"])["timestamp"].shift(-1).fillna(quotes["end"])
    quotes["seconds"] = (following - quotes["timestamp"]).dt.total_seconds()
    valid = (quotes["bid"] > 0) & (quotes["ask"] > quotes["bid"])
    if "bid_size" in quotes:
        valid &= (quotes["bid_size"] > 0) & (quotes["ask_size"] > 0)
    if not valid.any():
        raise DataError(f"{table.source} has no quote with a bid below an ask. Check the columns.")
    notes.append(
        f"Made hourly bars of mid prices for {venue.name}, from {valid.sum():,} quotes. Left out: "
        f"{total - len(quotes):,} outside its hours, and {(~valid).sum():,} that were one-sided, "
        "locked, crossed or halted."
    )
    # No state carries over a break, an invalid quote or an hour of silence.
    waited = quotes["timestamp"].diff() > _HOUR
    unlike = (quotes[["symbol", "session"]] != quotes[["symbol", "session"]].shift()).any(axis=1)
    quotes["follows"] = valid.shift(fill_value=False) & ~unlike & ~waited
    return _hourly(_measured(quotes[valid], venue))


def _best_of(frame: pd.DataFrame) -> pd.DataFrame:
    """The best prices and, if there are sizes, theirs and those of all levels."""
    found = sorted((quote.level, n, quote) for n in frame.columns if (quote := quote_in(n)))
    best = frame[KEYS].copy()
    sizes = {
        side: [n for _, n, q in found if q.side == side and not q.priced] for side in ("bid", "ask")
    }
    for side, own in sizes.items():
        best[side] = frame[next(n for _, n, q in found if q.side == side and q.priced)]
        if all(sizes.values()):
            best[f"{side}_size"], best[f"{side}_depth"] = frame[own[0]], frame[own].sum(axis=1)
    return best


def _in_sessions(quotes: pd.DataFrame, venue: Venue) -> pd.DataFrame:
    """With each one's bar. Bars count from their session's opening, and the last may be short."""
    utc = pd.DatetimeIndex(quotes["timestamp"])
    local = utc.tz_localize("UTC").tz_convert(venue.zone).tz_localize(None)
    opens, closes = (pd.TimedeltaIndex(hours * _HOUR) for hours in np.transpose(venue.sessions))
    clock = local - local.normalize()
    which = np.maximum(opens.searchsorted(clock, "right") - 1, 0)
    opening, closing = utc - clock + opens[which], utc - clock + closes[which]
    bar = opening + (utc - opening).floor("h")
    placed = quotes.assign(
        local=local,
        session=0 if venue.sessions == ((0, 24),) else opening,
        bar=bar.as_unit("us"),
        end=np.minimum((bar + _HOUR).to_numpy(), closing.to_numpy()),
    )
    return pd.DataFrame(placed[(utc >= opening) & (utc < closing)])


def _measured(quotes: pd.DataFrame, venue: Venue) -> pd.DataFrame:
    bid, ask, before = quotes["bid"], quotes["ask"], quotes.shift().where(quotes["follows"])
    mid = (bid + ask) / 2
    figures = {
        "mid": mid,
        "book_spread": (ask - bid) / mid,
        "variance": np.log(2 * mid / (before["bid"] + before["ask"]).astype(float)) ** 2,
    }
    if venue.ticks:
        tick = venue.tick(bid.to_numpy(), pd.DatetimeIndex(quotes["local"]))
        figures["book_spread_ticks"] = (ask - bid) / tick
    if "bid_size" in quotes:
        buying, selling = quotes["bid_size"], quotes["ask_size"]
        arrived = buying * (bid >= before["bid"]) - selling * (ask <= before["ask"])
        left = before["bid_size"] * (bid <= before["bid"]) - before["ask_size"] * (
            ask >= before["ask"]
        )
        figures |= {
            "book_imbalance": (buying - selling) / (buying + selling),
            "book_depth_imbalance": 2
            * quotes["bid_depth"]
            / (quotes["bid_depth"] + quotes["ask_depth"])
            - 1,
            "book_depth": (bid * buying + ask * selling) / 2,
            "flow": (arrived - left).astype(float) * mid,
        }
    return quotes[["symbol", "bar", "seconds"]].assign(**figures)


def _hourly(quotes: pd.DataFrame) -> pd.DataFrame:
    keys = [quotes["bar"].rename("timestamp"), quotes["symbol"]]
    each = quotes.groupby(keys)
    bars = each["mid"].agg(open="first", high="max", low="min", close="last", book_updates="size")
    averaged = quotes[[name for name in _AVERAGED if name in quotes]]
    weighted = averaged.mul(quotes["seconds"], axis=0).groupby(keys).sum()
    bars = bars.join(weighted.div(each["seconds"].sum(), axis=0))
    bars["book_return"] = bars["close"] / bars["open"] - 1
    bars["book_volatility"] = np.sqrt(each["variance"].sum())
    if "flow" in quotes:
        bars["book_last_imbalance"] = each["book_imbalance"].last()
        bars["book_microprice"] = bars["book_last_imbalance"] * each["book_spread"].last() / 2
        bars["book_order_flow"] = each["flow"].sum() / bars["book_depth"]
    return pd.DataFrame(bars.reset_index())
