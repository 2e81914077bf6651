"""The plan of the experiment on reserved dates, and that of its rehearsal."""

from collections.abc import Mapping
from typing import NamedTuple

CYCLES = 1
CONTENDERS = {
    "full": "Full system",
    "baseline": "Baseline",
    "formulas": "Formulas proven alone",
    "yardstick": "Yardstick",
    "alpha158": "Alpha158 with LightGBM",
    "alpha158_top": "Alpha158, traded as Qlib does",
}


class Split(NamedTuple):
    """The first date of each segment, and the last date of the test."""

    train: str
    validation: str
    test: str
    end: str


class MarketPlan(NamedTuple):
    title: str
    currency: str
    preset: str
    stems: tuple[str, ...]
    """Of its files. The second panel takes over from the first on the holdout's first date."""
    holdout: str
    membership: bool = True
    ignored: tuple[str, ...] = ()
    """Columns that are left out on every date."""
    india_tax_bps: float = 0
    """Each book is then also held long only, with this tax on each side and the price bands."""
    split: Split | None = None
    start: str | None = None
    before: str | None = None
    """No bar is read from this date on."""
    one_name_in: int = 1
    settings: Mapping[str, object] | None = None


MARKETS = {
    # Its amount is an estimate after March 2023, so a VWAP would change its meaning in the holdout.
    "csi300": MarketPlan(
        "CSI 300",
        "CNY",
        "ashare-daily",
        ("cn_csi300",),
        "2023-01-01",
        ignored=("amount",),
        split=Split("2008-01-01", "2015-01-01", "2017-01-01", "2020-08-01"),
    ),
    "nse": MarketPlan(
        "NSE",
        "INR",
        "equity-daily",
        ("in_nse_top500",),
        "2023-01-01",
        india_tax_bps=10,
    ),
    "sp500": MarketPlan(
        "S&P 500", "USD", "equity-daily", ("us_sp500", "us_sp500_2022_2026"), "2024-03-11"
    ),
    "perpetuals": MarketPlan(
        "Perpetuals", "USDT", "crypto-daily", ("crypto_perp_funding",), "2025-06-01", False
    ),
}

TINY_SEARCH = {"search.population": 24, "search.generations": 2, "admission.finalists": 2}


def _rehearsal(name: str, start: str, holdout: str, **others: object) -> MarketPlan:
    real = MARKETS[name]
    return real._replace(
        start=start, holdout=holdout, before=real.holdout, settings=TINY_SEARCH, **others
    )


REHEARSALS = {
    "csi300": _rehearsal(
        "csi300",
        "2018-07-01",
        "2022-01-01",
        one_name_in=3,
        split=Split("2018-10-01", "2020-04-01", "2020-10-01", "2021-10-01"),
    ),
    "nse": _rehearsal("nse", "2018-07-01", "2022-01-01", one_name_in=4),
    "sp500": _rehearsal("sp500", "2019-10-01", "2023-03-13", one_name_in=4),
    "perpetuals": _rehearsal("perpetuals", "2021-09-01", "2024-06-01"),
}
