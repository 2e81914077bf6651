"""A market that goes on after a study's holdout, and a vendor that delivers it."""

from pathlib import Path

import numpy as np
import pandas as pd

from evoquant_core.data import Panel
from evoquant_core.live.history import read_history
from evoquant_core.live.ingestion import Delivery, ingest

PRICES = ["open", "high", "low", "close"]


def quiet_market(length=320):
    """Stocks A to F, in cents, with no listing, delisting or large move."""
    random, shape = np.random.default_rng(5), (length, 6)
    close = 40 * np.cumprod(1 + random.normal(0, 0.012, shape), axis=0)
    opening = close * random.uniform(0.99, 1.01, shape)
    fields = {
        "open": opening,
        "high": np.maximum(opening, close) * 1.005,
        "low": np.minimum(opening, close) * 0.995,
        "close": close,
        "volume": random.integers(70_000, 130_000, shape),
    }
    keys = [pd.bdate_range("2021-01-04", periods=length), list("ABCDEF")]
    index = pd.MultiIndex.from_product(keys, names=["timestamp", "symbol"])
    return pd.DataFrame({n: x.ravel() for n, x in fields.items()}, index).round(2).reset_index()


def scaled(prices, symbols, first, stop=None, by=1, **factors):
    """All prices of those bars are multiplied `by`, and single fields by their own factors."""
    stamps = prices["timestamp"].isin(bars(prices, first, stop)["timestamp"])
    rows = prices["symbol"].isin(list(symbols)) & stamps
    factors = dict.fromkeys(PRICES, by) | factors
    return prices.assign(**{n: prices[n] * np.where(rows, k, 1) for n, k in factors.items()})


def files_of(study):
    return set(Path(study.location).rglob("*"))


def bars(prices, first=None, stop=None):
    """The rows of the bars from `first` up to `stop`, counting from 0."""
    days = prices["timestamp"].drop_duplicates().sort_values().iloc[first:stop]
    return prices[prices["timestamp"].isin(days)].reset_index(drop=True)


def day(prices, number):
    return prices["timestamp"].drop_duplicates().sort_values().iloc[number]


def deliver(study, data=None, **options):
    """On the morning after the file's last bar."""
    now = None if data is None else data["timestamp"].max() + pd.Timedelta(days=1)
    return ingest(study, Delivery(data, **options), now)


def panel_in(study):
    return Panel.from_bars(read_history(study).bars)


def lately(prices):
    """The same prices, ending on the last weekday: a night refuses to trade on older ones."""
    days = prices["timestamp"].drop_duplicates().sort_values()
    yesterday = pd.Timestamp.now("UTC").date() - pd.Timedelta(days=1)
    moved = pd.Series(pd.bdate_range(end=yesterday, periods=len(days)), days)
    return prices.assign(timestamp=prices["timestamp"].map(moved))
