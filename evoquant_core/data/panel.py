"""Bars as matrices, ready for the engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Concatenate, ParamSpec, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import LANES, Codes, Floats, Mask, Matrix, aligned, read_only
from ..errors import DataError
from ..protocol import MarketSettings, Settings
from .bars import EXIT, FACTOR, FUNDING, MEMBER, SECTOR, VOUCHED, WARM_UP, Bars
from .dates import show_date
from .markets import (
    Closes,
    band_locks,
    daily_limits,
    fault_warnings,
    find_repairs,
    most_traded,
    price_locks,
    subtraction_warning,
)
from .markets.jumps import Jumps
from .markets.repairs import Repairs

MAX_CELLS = 200_000_000
"""Bars times assets."""
MAX_VALUES = 2_000_000_000
"""Bars times assets times fields: 8 GB."""
_Given = ParamSpec("_Given")
_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False, repr=False)
class Panel:
    """Fields as bars-by-assets matrices on the union of all timestamps. Nothing is filled."""

    timestamps: pd.DatetimeIndex
    symbols: tuple[str, ...]
    fields: Mapping[str, Matrix]
    units: Mapping[str, str]
    universe: Mask
    """Where an asset has a close and is a member."""
    sectors: Codes | None = None
    """A code for each asset; -1 for none."""
    sector_names: tuple[str, ...] = ()
    unadjusted: Mask | None = None
    """Where a `factor` column is blank, so that prices and volumes may be on different bases."""
    notes: tuple[str, ...] = field(default=())
    locks: NDArray[np.uint8] | None = None
    """`NO_BUYING` or `NO_SELLING`, where a close is at a price limit."""
    same_bar_sales: bool = True
    """Whether what is bought may be sold within the bar. An A-share may not."""
    sessions: Codes | None = None
    """A number for each bar, where no window or label may span a break."""
    funding: Matrix | None = None
    """The rates that holders pay, where they pay any."""
    faults: pd.DataFrame | None = None
    """The blatant faults in its prices: `kind, timestamp, symbol, before, after`."""
    preset: str | None = None
    settings: Settings | None = None
    """Those that it was loaded under, outside a study."""

    @classmethod
    def from_bars(cls, bars: Bars) -> Self:
        rows = bars.rows
        times, timestamps = pd.factorize(rows["timestamp"], sort=True)
        assets, symbols = pd.factorize(rows["symbol"], sort=True)
        shape = (len(timestamps), len(symbols))
        check_size(shape, len(bars.units))

        def spread(values: pd.Series, blank: np.generic) -> np.ndarray:
            matrix = np.full(shape, blank)
            matrix[times, assets] = values.to_numpy()
            return read_only(matrix)

        apart = np.asarray(rows.get(WARM_UP, False)) | np.asarray(rows.get(EXIT, False))
        member = rows["close"].notna() & rows.get(MEMBER, True) & ~apart
        sectors, sector_names = None, pd.Index([])
        if SECTOR in rows:
            sectors = np.full(len(symbols), -1, np.int32)
            sectors[assets], sector_names = pd.factorize(rows[SECTOR], sort=True)
        panel = cls(
            timestamps=pd.DatetimeIndex(timestamps),
            symbols=tuple(symbols),
            fields={name: spread(rows[name], np.float32("nan")) for name in sorted(bars.units)},
            units=dict(bars.units),
            universe=spread(member, np.False_),
            sectors=sectors,
            sector_names=tuple(map(str, sector_names)),
            unadjusted=spread(rows[FACTOR].isna(), np.False_) if FACTOR in rows else None,
            notes=bars.notes,
            # The rates may begin after a study's cut, and then are no field of it.
            funding=spread(rows[FUNDING], np.float32("nan"))
            if bars.market.funding and FUNDING in rows
            else None,
        )
        limits = daily_limits(panel.timestamps, panel.symbols) if bars.market.price_limits else None
        vouched = spread(rows[VOUCHED].eq(True), np.False_) if VOUCHED in rows else None
        panel = panel._repaired(bars.market, limits, vouched)
        if limits is not None or bars.market.price_bands:
            factor = spread(rows[FACTOR], np.float32("nan")) if FACTOR in rows else None
            panel = panel._locked(factor, limits)
        if bars.market.liquid:
            liquid = most_traded(panel.fields, panel.universe, panel.timestamps, bars.market)
            panel = replace(panel, universe=read_only(liquid))
        return panel._in_sessions() if bars.market.breaks else panel

    def _locked(self, factor: Matrix | None, limits: Floats | None) -> Self:
        """At the `limits` of A-shares or, if there are none, at India's bands."""
        closes = Closes(self.fields["close"], self.timestamps)
        if limits is None:
            return replace(self, locks=read_only(band_locks(self.fields, factor, closes)))
        locks = read_only(price_locks(self.fields, factor, closes, limits))
        notes = (*self.notes, *subtraction_warning(self.fields, closes, self.symbols, limits))
        return replace(self, locks=locks, same_bar_sales=False, notes=notes)

    def _repaired(
        self, market: MarketSettings, limits: Floats | None, vouched: Mask | None
    ) -> Self:
        found = find_repairs(
            self.fields, Closes(self.fields["close"], self.timestamps), self.symbols, limits
        )
        if vouched is not None:
            found = self._sparing(found, vouched)
        notes = (*self.notes, *fault_warnings(found.faults, market.repair))
        panel = replace(self, faults=found.faults, notes=notes)
        if not market.repair:
            return panel
        universe = read_only(self.universe & ~found.jittering)
        return replace(panel, fields=found.mended(self.fields, self.units), universe=universe)

    def _sparing(self, found: Repairs, vouched: Mask) -> Repairs:
        """A price that halves by its vendor's own return has crashed, and not split."""
        faults, doubted = found.faults, ~vouched[found.jumps.bars, found.jumps.assets]
        bars = self.timestamps.get_indexer(pd.Index(faults["timestamp"]))
        assets = pd.Index(self.symbols).get_indexer(pd.Index(faults["symbol"]))
        real = vouched[bars, assets] & ~faults["kind"].isin(["jitter", "reused_ticker"])
        jumps = Jumps._make(values[doubted] for values in found.jumps)
        return replace(found, faults=faults[~real], jumps=jumps)

    def _in_sessions(self) -> Self:
        """Bars that follow at the usual step are one session. Its last leaves the book flat."""
        steps = np.diff(self.timestamps.to_numpy())
        if not len(steps) or not (breaks := steps != steps.min()).any():
            return self
        return replace(
            self,
            sessions=np.cumsum(np.append(False, breaks), dtype=np.int32),
            universe=read_only(self.universe & ~np.append(breaks, False)[:, None]),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.timestamps), self.universe.shape[1]

    def __repr__(self) -> str:
        first, last = show_date(self.timestamps[0]), show_date(self.timestamps[-1])
        preset = f", preset {self.preset}" if self.preset else ""
        return (
            f"<Panel of {len(self.timestamps):,} bars from {first} to {last}, "
            f"{len(self.symbols):,} assets{preset}; fields: {', '.join(self.fields)}>"
        )

    def compact(self) -> "Panel":
        """The same market for the checks, whose loops are quickest on whole cache lines.

        Assets that are never in the universe go, and blank columns that have no symbol fill the
        last line.
        """
        kept = np.flatnonzero(self.universe.any(axis=0))
        shape = (len(self.timestamps), max(-(-len(kept) // LANES), 1) * LANES)

        def narrowed(source: NDArray[np.generic], target: np.ndarray, blank: float) -> np.ndarray:
            target[..., : len(kept)], target[..., len(kept) :] = source[..., kept], blank
            return read_only(target)

        return replace(
            self,
            symbols=tuple(self.symbols[column] for column in kept),
            fields={name: narrowed(x, aligned(shape), np.nan) for name, x in self.fields.items()},
            universe=narrowed(self.universe, np.empty(shape, np.bool_), False),
            sectors=None
            if self.sectors is None
            else narrowed(self.sectors, np.empty(shape[1], np.int32), -1),
            unadjusted=None
            if self.unadjusted is None
            else narrowed(self.unadjusted, np.empty(shape, np.bool_), False),
            locks=None
            if self.locks is None
            else narrowed(self.locks, np.empty(shape, np.uint8), 0),
            funding=None
            if self.funding is None
            else narrowed(self.funding, aligned(shape), np.nan),
        )

    def head(self, bars: int) -> "Panel":
        """What was known after so many bars."""
        return replace(
            self,
            timestamps=self.timestamps[:bars],
            fields={name: x[:bars] for name, x in self.fields.items()},
            universe=self.universe[:bars],
            unadjusted=None if self.unadjusted is None else self.unadjusted[:bars],
            locks=None if self.locks is None else self.locks[:bars],
            sessions=None if self.sessions is None else self.sessions[:bars],
            funding=None if self.funding is None else self.funding[:bars],
        )

    def onto(self, bars: Bars) -> Bars:
        """The bars that this panel came from, with its own values in their fields."""
        rows = bars.rows
        cells = tuple(pd.factorize(rows[key], sort=True)[0] for key in ("timestamp", "symbol"))
        return replace(
            bars, rows=rows.assign(**{name: x[cells] for name, x in self.fields.items()})
        )

    def to_wide(self, values: Matrix, bars: slice) -> pd.DataFrame:
        """`values` cover those bars. Cells outside the universe are missing."""
        kept = np.where(self.universe[bars], values, np.nan)[:, : len(self.symbols)]
        symbols = pd.Index(self.symbols, name="symbol")
        return pd.DataFrame(kept, self.timestamps[bars].rename("timestamp"), symbols)

    def to_long(self, values: Matrix) -> pd.DataFrame:
        """`timestamp, symbol, value` for every cell of the universe."""
        times, assets = np.nonzero(self.universe)
        return pd.DataFrame(
            {
                "timestamp": self.timestamps[times],
                "symbol": pd.Index(self.symbols, dtype="str")[assets],
                "value": values[times, assets],
            }
        )


def per_panel(
    work: Callable[Concatenate[Panel, _Given], _Result],
) -> Callable[Concatenate[Panel, _Given], _Result]:
    """Remembers a function's last result for as long as its panel lives.

    The result must be read-only, and must not refer to the panel.
    """
    results: WeakKeyDictionary[Panel, tuple[object, _Result]] = WeakKeyDictionary()

    @wraps(work)
    def remembering(panel: Panel, /, *given: _Given.args, **named: _Given.kwargs) -> _Result:
        if (last := results.get(panel)) is None or last[0] != (given, named):
            results[panel] = last = (given, named), work(panel, *given, **named)
        return last[1]

    return remembering


def check_size(shape: tuple[int, int], fields: int) -> None:
    cells = shape[0] * shape[1]
    if cells > MAX_CELLS or cells * fields > MAX_VALUES:
        raise DataError(
            f"{shape[0]:,} timestamps by {shape[1]:,} symbols by {fields} fields is past the limit "
            f"of {MAX_CELLS:,} cells and {MAX_VALUES:,} values. Narrow it with --start and --end, "
            "and check that all symbols share one bar spacing."
        )
