"""Chooses the preset that data calls for."""

from dataclasses import dataclass, replace

import pandas as pd

from ..data import Bars, bars_in_sessions, measure_spacing
from ..protocol import Overrides, Settings, configure


@dataclass(frozen=True)
class Settled:
    preset: str
    settings: Settings
    choice: str
    """A sentence on how the preset was chosen."""

    def market_of(self, bars: Bars) -> Bars:
        return replace(bars, market=self.settings.market)


def settle(
    calendar: pd.DatetimeIndex, preset: str | None, overrides: Overrides, quoted: bool = False
) -> Settled:
    """`quoted` bars were made from an order book."""
    spacing = measure_spacing(calendar)
    chosen = preset or ("book-hourly" if quoted else spacing.preset)
    found: dict[str, object] = {"task.bars_per_year": spacing.bars_per_year}
    if quoted or chosen == "book-hourly":
        found = {"task.bars_per_year": bars_in_sessions(calendar), "market.breaks": True}
    if not preset:
        found["market.liquid"] = 0  # the spacing of its bars does not say that a market is crypto
    settings = configure(chosen, {**found, **overrides})
    why = "as asked, on" if preset else "chosen for"
    year = f"{settings.task.bars_per_year:,.0f} a year"
    return Settled(chosen, settings, f"Preset {chosen}, {why} {spacing.name} bars ({year}).")
