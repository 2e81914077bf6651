"""Builds checked, adjusted bars from a price table and its side files."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Self

import pandas as pd

from ..errors import DataError
from ..notes import WarningNote
from ..protocol import MarketSettings
from .adjusting import adjusted, without_negative_adjustments
from .bars import FUNDING, KEYS, MEMBER, SECTOR, Bars
from .cleaning import checked, typed
from .dates import DateRange, show_date
from .fields import (
    LEAD,
    MULTIPLIER,
    STATUS,
    column_name,
    declared_units,
    holds_quotes,
    is_field,
    units_of,
)
from .joining import join
from .joins import Join
from .markets import bars_of_quotes, priced_by_leads, venue_of
from .reading import PRICE_TABLE, Input, LoadedTables, ReadOptions, Table, joined, read_tables
from .side_files import read_membership, read_sectors
from .spacing import check_one_spacing
from .strays import on_calendar
from .total_returns import with_adjusted_close

_NAMED = 20


@dataclass(frozen=True)
class Source:
    """Where market data comes from, and which part of it to use."""

    data: Input
    universe: Input | None = None
    sectors: Input | None = None
    period: DateRange = field(default_factory=DateRange)
    units: Mapping[str, str] = field(default_factory=dict)
    reading: ReadOptions = field(default_factory=ReadOptions)
    joins: Sequence[Join] = ()
    claimed: Collection[str] = ()
    """Headers of a command's other tables, which --columns may name as well."""

    @classmethod
    def parse(
        cls,
        data: Input,
        universe: Input | None,
        sectors: Input | None,
        start: str | date | None,
        end: str | date | None,
        units: Iterable[str] | Mapping[str, str] | None,
        reading: ReadOptions,
        joins: Iterable[str | Mapping[str, Any]] | None,
    ) -> Self:
        declared = units if isinstance(units, Mapping) else declared_units(units or ())
        further = Join.parse_all(joins)
        return cls(data, universe, sectors, DateRange.parse(start, end), declared, reading, further)

    @property
    def tables(self) -> tuple[Input | None, ...]:
        """The prices, and then the tables that go with them."""
        return self.data, self.universe, self.sectors, *(one.data for one in self.joins)


def load_bars(
    source: Source,
    fields: Collection[str] = (),
    apart: Iterable[object] = (),
    calendar: pd.DatetimeIndex | None = None,
) -> Bars:
    """`fields` must be there, and are numbers even where they are all blank.

    `apart` are side files that the caller reads itself, and that may lie among the prices.
    `calendar` is that of the study which these bars continue.
    """
    wanted = replace(PRICE_TABLE, fields=tuple(fields))
    loaded = read_tables(source.data, wanted, source.reading, (*source.tables[1:], *apart))
    if not fields and not source.joins:
        _check_used(source, loaded.tables)
    notes: list[str] = []
    quoted = any(holds_quotes(table.frame.columns) for table in loaded.tables)
    rows = (
        _from_quotes(loaded, source, notes) if quoted else _from_bars(loaded, source, fields, notes)
    )
    rows = rows if quoted else on_calendar(rows, notes, calendar)
    notes += _on_files(loaded)
    own = set(rows.columns)
    for one in source.joins:
        rows = join(rows, one, source.reading, source.units, notes)
    if missing := [name for name in fields if name not in rows]:
        raise DataError(
            f"{loaded.tables[0].source} has no {' or '.join(missing)} column, and the study has. "
            "Add it, or give the --join that it came from."
        )
    units = units_of(
        (n for n in rows.columns.drop(KEYS) if is_field(n) or n in fields), source.units
    )
    rows = adjusted(rows, units, units.keys() - own, notes).astype(dict.fromkeys(units, "float32"))
    spells = None
    if (members := loaded.members if source.universe is None else source.universe) is not None:
        rows[MEMBER], spells = read_membership(members, rows, source.reading)
        notes += _left_out(rows, rows[MEMBER], "are never in the universe")
        notes += _on_empty_universe(rows)
    if source.sectors is not None:
        rows[SECTOR] = read_sectors(source.sectors, rows, source.reading)
        notes += _left_out(rows, rows[SECTOR].notna(), "have no sector")
    rows = rows[KEYS + sorted(rows.columns.drop(KEYS))].sort_values(KEYS, ignore_index=True)
    account = tuple(dict.fromkeys(map(_account, loaded.tables)))[:_NAMED]
    notes += _on_funding(rows, FUNDING in own)
    market = MarketSettings(
        breaks=quoted,
        price_limits=_from_a_share_vendor(loaded, rows),
        price_bands=any(table.vendor.indian for table in loaded.tables),
        funding=FUNDING in own or FUNDING not in rows,
    )
    return Bars(rows, units, tuple(notes), market, account, spells)


def _from_bars(
    loaded: LoadedTables, source: Source, fields: Collection[str], notes: list[str]
) -> pd.DataFrame:
    tables = typed(loaded.tables, source.period, source.reading, fields, notes)
    notes += _unused(loaded.tables, tables)
    notes += _on_dividends(tables)
    # A wide table may hold one field, which goes beside the others and not below them.
    by_field: dict[str, list[Table]] = {}
    for table in tables:
        priced = "close" in table.frame or LEAD in table.frame
        by_field.setdefault("close" if priced else table.frame.columns[-1], []).append(table)
    if "close" not in by_field:
        raise DataError(f"{loaded.tables[0].source} has no close between --start and --end.")
    wholes = [joined(own) for own in (by_field.pop("close"), *by_field.values())]
    check_one_spacing(wholes[0])
    main, *others = map(checked, wholes)
    if repeats := len(wholes[0].frame) - len(main.frame):
        notes.append(f"{repeats:,} row(s) repeated others exactly, and were read once.")
    rows = priced_by_leads(main, notes) if LEAD in main.frame else main.frame
    if rows["close"].isna().all():
        raise DataError(f"{main.source} has no value in its close column.")
    if "adj_close" in rows and any("adj_close" not in table.frame for table in tables):
        notes.append("Files with no adj_close, beside some that have it, are taken as adjusted.")
        lacking = {part.source for t in tables if "adj_close" not in t.frame for part in t.parts}
        rows["adj_close"] = rows["adj_close"].mask(main.sources().isin(lacking), rows["close"])
    for other in others:
        rows = rows.merge(other.frame, how="outer", on=KEYS, suffixes=("", "_2"))
    rows = with_adjusted_close(without_negative_adjustments(rows, notes), notes)
    return _with_idle_bars(rows, notes).drop(columns=STATUS, errors="ignore")


def _with_idle_bars(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A bar on which nothing traded gets a volume of 0, so that no book trades on it either."""
    if "volume" not in rows:
        return rows
    volume = rows["volume"].mask(rows[STATUS] == 0, 0) if STATUS in rows else rows["volume"]
    if "high" in rows and "low" in rows and volume.notna().any():
        idle = volume.isna() & (rows["high"] == rows["low"])
        if idle.any():
            notes.append(
                f"{idle.sum():,} bar(s) have one price and no volume, so cannot be traded."
            )
        volume = volume.mask(idle, 0)
    return rows.assign(volume=volume)


def _from_quotes(loaded: LoadedTables, source: Source, notes: list[str]) -> pd.DataFrame:
    if bars := next(
        (table for table in loaded.tables if not holds_quotes(table.frame.columns)), None
    ):
        raise DataError(f"{bars.source} holds bars, and other files quotes. Give one kind.")
    venue = venue_of(source.reading.venue or loaded.tables[0].vendor.venue)
    clock = source.reading.over(ReadOptions(timezone=venue.zone))
    tables = typed(loaded.tables, DateRange(), clock, (), notes)
    rows = bars_of_quotes(joined(tables), venue, notes)
    notes += _unused(loaded.tables, tables)
    if not (inside := source.period.covers(rows["timestamp"])).any():
        raise DataError(f"{loaded.tables[0].source} has no quotes between --start and --end.")
    return rows[inside]


def _unused(given: Sequence[Table], kept: Sequence[Table]) -> list[str]:
    read = {"time", *(name for table in kept for name in table.frame.columns)}
    seen = dict.fromkeys(name for table in given for name in table.frame.columns)
    unused = ", ".join(name.lstrip("_") for name in seen if name not in read)
    return [f"Not used as fields (text, labels or adjustments): {unused}."] * bool(unused)


def _check_used(source: Source, tables: Sequence[Table]) -> None:
    labels = {column_name(label) for table in tables for label, _ in table.renamed}
    labels |= {name.lstrip("_") for table in tables for name in table.frame.columns}
    labels |= set(map(column_name, source.claimed))
    sides = source.universe is not None or source.sectors is not None
    for name, label in source.reading.columns:
        elsewhere = sides and name.lower() in ("symbol", "start", "end", "sector")
        if label != "*" and not elsewhere and column_name(label) not in labels:
            raise DataError(
                f"--columns {name}={label} names a column that {tables[0].source} does not have. "
                f"It has {', '.join(sorted(labels))[:300]}."
            )


def _on_files(loaded: LoadedTables) -> Iterator[str]:
    for table in {table.vendor.name: table for table in loaded.tables}.values():
        vendor = table.vendor
        scales = [
            f"{n} is multiplied by {by:g}" for n, by in vendor.scale.items() if n in table.frame
        ]
        if scales or vendor.note:
            scaled = f": {', '.join(scales)}" * bool(scales)
            yield f"Read as {vendor.name} writes it{scaled}. {vendor.note}".strip()
    if footers := list(dict.fromkeys(line for table in loaded.tables for line in table.footer)):
        yield f"{len(footers):,} line(s) of totals or remarks were skipped, such as {footers[0]}."
    if any(table.form.startswith("wide") for table in loaded.tables):
        yield "Read as a wide table, with a column for each symbol."
    if skipped := loaded.passed_over:
        examples = ", ".join(skipped[:3])
        yield f"{len(skipped):,} file(s) or sheet(s) hold no bars, such as {examples}."


def _on_dividends(tables: Sequence[Table]) -> Iterator[str]:
    """Where a vendor has a column that holds them, and the export left it out."""
    for table in {table.vendor.name: table for table in tables}.values():
        adjust = table.vendor.adjust
        offered = adjust.get("total_return") or adjust.get("multiplier")
        held = {"_total_return", "_multiplier", MULTIPLIER, "adj_close"} & set(table.frame.columns)
        if offered and not held:
            yield WarningNote(
                f"{table.source} has no {offered.replace('|', ' or ')} column, so its returns "
                "leave out dividends. Export it with that column."
            )


def _from_a_share_vendor(loaded: LoadedTables, rows: pd.DataFrame) -> bool:
    """Six bare digits are a code in Seoul and Mumbai too, so it takes the vendor to tell."""
    codes = pd.Series(rows["symbol"].unique()).str.fullmatch(r"\d{6}")
    return any(table.vendor.a_shares for table in loaded.tables) and bool(codes.all())


def _on_funding(rows: pd.DataFrame, own: bool) -> Iterator[str]:
    if FUNDING in rows and not own:
        yield WarningNote(
            f"a joined {FUNDING} repeats from bar to bar, so it is a feature and is not "
            "paid. To pay it, put each payment on its own bar of the price table."
        )


def _on_empty_universe(rows: pd.DataFrame) -> Iterator[str]:
    """Before its first member, the bars only warm up the windows."""
    filled = rows.groupby("timestamp")[MEMBER].any()
    if (empty := ~filled & filled.cummax()).any():
        last = show_date(filled.index[int(empty.argmax()) - 1])
        yield WarningNote(
            f"the universe is empty after {last}, on {empty.sum():,} bar(s), so nothing is held on "
            "them. Bring the membership up to date, with an empty end for current members."
        )


def _account(table: Table) -> str:
    named = ((label or "the first column", name) for label, name in table.renamed)
    pairs = (f"{name} from {label}" for label, name in named if name[:1] not in "_")
    whose = f", as {table.vendor.name} writes it" * bool(table.vendor.name)
    return "; ".join([f"{table.form[0].upper()}{table.form[1:]}{whose}", *pairs])


def _left_out(rows: pd.DataFrame, covered: "pd.Series[bool]", how: str) -> list[str]:
    """A symbol that a side file spells another way would otherwise vanish unremarked."""
    ever = covered.groupby(rows["symbol"]).any()
    if ever.all():
        return []
    examples = ", ".join(ever.index[~ever][:3])
    return [f"{(~ever).sum():,} of {len(ever):,} priced symbols {how}, such as {examples}."]
