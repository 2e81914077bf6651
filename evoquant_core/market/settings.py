"""Chooses the preset that data calls for, and builds its panel under that preset's rules."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from ..data import Bars, MarketKind, Panel, Spacing, measure_spacing
from ..data.bars import EXIT, FUNDING
from ..errors import DataError
from ..notes import WarningNote
from ..protocol import PRESETS, Overrides, Settings, configure

_KINDS: dict[MarketKind, str] = {
    "quotes": " made from quotes",
    "a_shares": " of A-shares",
    "indian": " of Indian stocks",
    "perpetuals": " with funding",
}
_DAILY: dict[MarketKind | None, str] = {"a_shares": "ashare-daily", "indian": "india-daily"}
"""The markets that have a preset of their own."""
_AT_ANY_LENGTH = ("costs.china_stamp_duty", "costs.buy_tax_bps", "costs.sell_tax_bps", "books.")
"""Such a market's tax and its ban on shorting hold whatever the length of a bar."""


@dataclass(frozen=True)
class ResolvedSettings:
    preset: str
    settings: Settings
    choice: str
    """A sentence on how the preset was chosen."""


def open_market(
    bars: Bars, preset: str | None, overrides: Overrides, inherited: Overrides | None = None
) -> tuple[Panel, ResolvedSettings]:
    """The one way from loaded bars to a panel. `inherited` settings yield to the user's."""
    if bars.market.funding and "market.funding" not in {*overrides, *(inherited or ())}:
        _refuse_repeated_funding(bars)
    found: dict[str, object] = {"market.funding": bars.market.funding}
    if EXIT in bars.rows:
        # These closes are an index of the vendor's returns: they have no splits, and are no money.
        found |= {"market.repair": False, "costs.impact": 0}
    resolved = resolve_settings(
        bars.calendar, preset, overrides, bars.kind, {**found, **(inherited or {})}
    )
    panel = Panel.from_bars(replace(bars, market=resolved.settings.market))
    return replace(panel, preset=resolved.preset, settings=resolved.settings), resolved


def resolve_settings(
    calendar: pd.DatetimeIndex,
    preset: str | None,
    overrides: Overrides,
    kind: MarketKind | None = None,
    inherited: Overrides | None = None,
) -> ResolvedSettings:
    spacing = measure_spacing(calendar)
    chosen = preset or _preset_for(spacing, kind)
    found: dict[str, object] = {"task.bars_per_year": spacing.bars_per_year}
    if kind == "quotes":
        found["market.breaks"] = True
    if not preset:
        found["market.liquid"] = 0  # no asset is left out unless the user asks for that
        own = PRESETS[_DAILY[kind]] if kind in _DAILY else {}
        found |= {key: value for key, value in own.items() if key.startswith(_AT_ANY_LENGTH)}
    settings = configure(chosen, overrides, {**found, **(inherited or {})})
    why = "as asked, on" if preset else "chosen for"
    bars = f"{spacing.name} bars{_KINDS[kind] if kind else ''}"
    year = f"{settings.task.bars_per_year:,.0f} a year"
    return ResolvedSettings(chosen, settings, f"Preset {chosen}, {why} {bars} ({year}).")


def on_trading(settings: Settings, fields: Collection[str]) -> Iterator[str]:
    """Where the book may earn what no trader could."""
    if not settings.portfolio.delay:
        yield WarningNote(
            "with portfolio.delay=0 a signal trades at the very close that it reads, so "
            "the bounce between bid and ask can pass for an edge."
        )
    if settings.costs.impact and not {"volume", "amount", "quote_volume"} & set(fields):
        yield "The data has no volume, so no market impact is charged."


def _refuse_repeated_funding(bars: Bars) -> None:
    """A rate that a vendor has carried forward from its settlement would be paid on every bar."""
    if FUNDING not in bars.rows or measure_spacing(bars.calendar).bars_per_year <= 3 * 366:
        return
    changes = bars.rows.groupby("symbol")[FUNDING].diff().dropna()
    if len(changes) > len(bars.rows) / 2 and 0 < (changes != 0).mean() < 0.26:
        raise DataError(
            f"{FUNDING} repeats on most bars, so one settlement would be paid many times. Leave it "
            "empty between settlements. If it really is paid on every bar, set "
            "market.funding=true; to pay none, set market.funding=false."
        )


def _preset_for(spacing: Spacing, kind: MarketKind | None) -> str:
    if kind == "quotes":
        return "book-hourly"
    if spacing.length == "longer":
        return "equity-monthly"
    if kind in _DAILY:
        return _DAILY[kind] if spacing.length == "daily" else "equity-hourly"
    market = "crypto" if kind == "perpetuals" or spacing.every_day else "equity"
    return f"{market}-{'daily' if spacing.length == 'daily' else 'hourly'}"
