"""The canonical long table, checked and adjusted. It is what a study stores."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from ..protocol import MarketSettings

KEYS = ["timestamp", "symbol"]
# A field's name never starts with an underscore.
MEMBER = "_member"
SECTOR = "_sector"
FACTOR = "_factor"
ADJUSTMENT = "_adjustment"
"""What a row's prices were multiplied by as they were read. Orders divide by it again."""
WARM_UP = "_warm_up"
"""Marks a row that arrived after its bar had passed: windows see it, and the universe does not."""
EXIT = "_exit"
"""Marks a row that only holds the close after a symbol's last lead return."""
VOUCHED = "_vouched"
"""Marks a row whose move is the vendor's own return, and so is never mended as a split."""
FUNDING = "funding_rate"

MarketKind = Literal["quotes", "a_shares", "indian", "perpetuals"]
_A_SHARE = re.compile(r"\d{6}[._ ]?(?:SH|SS|SZ|BJ|XSH[GE]|CH)|(?:SH|SZ|BJ)(?:SE)?[._:]?\d{6}", re.I)
_INDIAN = re.compile(
    r".+\.(?:NS|BO)|(?:NSE|BSE):(?![489]\d{5})[\w&-]+(?<!FUT)|.+ I[NSB] Equity", re.I
)
"""Beijing's exchange is a BSE too, and its codes begin with 4, 8 or 9."""


@dataclass(frozen=True)
class Bars:
    """One row per timestamp and symbol, in that order, with float32 fields."""

    rows: pd.DataFrame
    units: Mapping[str, str]
    notes: tuple[str, ...] = ()
    """What was set aside or changed while reading."""
    market: MarketSettings = field(default_factory=MarketSettings)
    account: tuple[str, ...] = ()
    """How each kind of file was read."""
    spells: pd.DataFrame | None = None
    """Of the membership file that came with them."""

    @property
    def calendar(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.rows["timestamp"].unique())

    @property
    def kind(self) -> MarketKind | None:
        """What its form, its symbols or its columns say of the market."""
        if self.market.breaks:
            return "quotes"
        symbols = pd.Series(self.rows["symbol"].unique(), dtype=object).str
        if self.market.price_limits or symbols.fullmatch(_A_SHARE).mean() > 0.5:
            return "a_shares"
        if self.market.price_bands or symbols.fullmatch(_INDIAN).mean() > 0.5:
            return "indian"
        return "perpetuals" if FUNDING in self.units else None

    def cut(self, at: pd.Timestamp) -> tuple["Bars", "Bars"]:
        """The bars before `at`, with no trace of the later ones, and the rest."""
        early = self.rows["timestamp"] < at
        before = self.rows[early].dropna(axis=1, how="all").reset_index(drop=True)
        units = {name: unit for name, unit in self.units.items() if name in before}
        return (
            replace(self, rows=before, units=units),
            replace(self, rows=self.rows[~early].reset_index(drop=True)),
        )

    def followed_by(self, rows: pd.DataFrame) -> "Bars":
        return replace(self, rows=pd.concat([self.rows, rows], ignore_index=True))

    def updated_by(self, rows: pd.DataFrame) -> "Bars":
        """Of rows with the same timestamp and symbol, the last stands."""
        joined = self.followed_by(rows).rows.drop_duplicates(KEYS, keep="last")
        flags = {MEMBER: True, WARM_UP: False, EXIT: False, VOUCHED: False}
        filled = {
            name: joined[name].astype("boolean").fillna(usual).astype(bool)
            for name, usual in flags.items()
            if name in joined
        }
        return replace(self, rows=joined.assign(**filled).sort_values(KEYS, ignore_index=True))
