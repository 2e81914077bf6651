"""Reads a market of the experiment on reserved dates, and joins two vendors' panels of one."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from reserved_plan import MarketPlan

KEYS, PRICES = ["timestamp", "symbol"], ["open", "high", "low", "close"]
LEAST_RETURNS, SAME_COMPANY, VOLUME_BARS = 20, 0.99, 60
DAY = pd.Timedelta(days=1)


class MarketData(NamedTuple):
    prices: pd.DataFrame
    members: pd.DataFrame | None
    """`symbol, start, end`, with no end for a current member."""
    set_aside: int
    """The impossible values and the repeated rows that a study would have refused."""


def read_market(folder: Path, plan: MarketPlan) -> MarketData:
    first, *later = (_read_panel(folder, stem, plan) for stem in plan.stems)
    data = join_panels(first, later[0], pd.Timestamp(plan.holdout)) if later else first
    symbols = data.prices["symbol"]
    kept = [name for name in symbols.unique() if zlib.crc32(name.encode()) % plan.one_name_in == 0]
    return data._replace(prices=data.prices[symbols.isin(kept)])


def _read_panel(folder: Path, stem: str, plan: MarketPlan) -> MarketData:
    bounds = {">=": plan.start, "<": plan.before}
    filters = [("timestamp", sign, pd.Timestamp(date)) for sign, date in bounds.items() if date]
    rows = pd.read_parquet(folder / f"{stem}_daily.parquet", filters=filters or None)
    # The vendor of a row changes when a name is about to leave.
    rows, set_aside = _possible(rows.drop(columns=["source", *plan.ignored], errors="ignore"))
    members = None
    if plan.membership:
        members = pd.read_csv(folder / f"{stem}_membership.csv", dtype=str, keep_default_na=False)
        members = members.assign(**{key: pd.to_datetime(members[key]) for key in ("start", "end")})
    return MarketData(rows, members, set_aside)


def _possible(rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """One bad cell would refuse the file, and mending it then would mean looking at the holdout."""
    kept = rows.drop_duplicates(KEYS, keep="last")
    numbers = kept.drop(columns=KEYS)
    wrong, positive = np.isinf(numbers), numbers.columns.intersection([*PRICES, "factor"])
    wrong[positive] |= numbers[positive] <= 0
    wrong["volume"] |= numbers["volume"] < 0
    return kept.assign(**numbers.mask(wrong)), len(rows) - len(kept) + int(wrong.sum().sum())


def join_panels(old: MarketData, new: MarketData, seam: pd.Timestamp) -> MarketData:
    """The old panel before the `seam`, continued by the new one's returns and membership.

    The old has an `adj_close`, and the new has dividends in its prices. A company keeps its old
    symbol and its old basis of prices and shares, both found from bars before the seam alone. A
    company that the old panel lacks brings its earlier bars, which warm up its windows.
    """
    before = old.prices[old.prices["timestamp"] < seam]
    overlap = new.prices[new.prices["timestamp"] < seam]
    same = same_companies(before, overlap)
    reused = set(new.prices["symbol"]).union(new.members["symbol"]) & set(before["symbol"])
    names = {symbol: f"{symbol}.NEW" for symbol in reused} | same

    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(symbol=table["symbol"].map(names).fillna(table["symbol"]))

    after = renamed(
        new.prices[(new.prices["timestamp"] >= seam) | ~new.prices["symbol"].isin(same)]
    )
    scales = _scales(before, renamed(overlap)).reindex(after["symbol"], fill_value=1)
    after = after.assign(
        **{name: after[name] * scales["price"].to_numpy() for name in PRICES},
        adj_close=after["close"] * scales["adjusted"].to_numpy(),
        volume=after["volume"] * scales["volume"].to_numpy(),
    )

    earlier = old.members[old.members["start"] < seam]
    later = renamed(new.members[~(new.members["end"] < seam)])
    spells = (
        earlier.assign(end=earlier["end"].where(earlier["end"] < seam, seam - DAY)),
        later.assign(start=later["start"].clip(lower=seam)),
    )
    return MarketData(
        pd.concat([before, after], ignore_index=True),
        pd.concat(spells, ignore_index=True),
        old.set_aside + new.set_aside,
    )


def same_companies(old: pd.DataFrame, new: pd.DataFrame) -> dict[str, str]:
    """New symbols to old ones, where their returns agree. Tickers are renamed, and reused."""
    ours, theirs = _returns(old, "adj_close"), _returns(new, "close")
    ours = ours.reindex(theirs.index)

    def agreement(before: str, after: str) -> float:
        return np.nan_to_num(ours[before].corr(theirs[after], min_periods=LEAST_RETURNS))

    same = {
        x: x for x in theirs.columns.intersection(ours.columns) if agreement(x, x) > SAME_COMPANY
    }
    for symbol in theirs.columns.difference(list(same)):
        free = ours.columns[ours.count() >= LEAST_RETURNS].difference(list(same.values()))
        likeness = {other: agreement(other, symbol) for other in free}
        if max(likeness.values(), default=0) > SAME_COMPANY:
            same[symbol] = max(likeness, key=likeness.get)
    return same


def _returns(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    closes = rows.pivot(index="timestamp", columns="symbol", values=column)
    return closes / closes.shift() - 1


def _scales(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """By symbol: old over new, on the last bar that they share.

    Volume has a ratio of its own, since splits change it and dividends do not. It is a median,
    because vendors revise a day's volume.
    """
    both = old.merge(new, on=KEYS, suffixes=("", "_new")).sort_values("timestamp")
    ratios = {
        "price": both["close"] / both["close_new"],
        "adjusted": both["adj_close"] / both["close_new"],
        "volume": (both["volume"] / both["volume_new"]).replace([0, np.inf], np.nan),
    }
    latest = pd.DataFrame(ratios).dropna().groupby(both["symbol"]).tail(VOLUME_BARS)
    return latest.groupby(both["symbol"]).agg(
        {"price": "last", "adjusted": "last", "volume": "median"}
    )
