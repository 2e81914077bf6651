"""Builds checked, adjusted bars from a price table and its side files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from ..errors import DataError
from .bars import FACTOR, KEYS, MEMBER, SECTOR, Bars
from .cells import holds_numbers, read_numbers, read_text, require_filled
from .dates import Period, read_dates, show_date
from .fields import KNOWN_UNITS, PRICES, is_field, units_of
from .files import Table, first_row, read_table
from .side_files import read_membership, read_sectors

_ADJUSTMENTS = ("adj_close", "factor")


@dataclass(frozen=True)
class Source:
    """Where market data comes from, and which part of it to use."""

    data: str | Path | pd.DataFrame
    universe: str | Path | pd.DataFrame | None = None
    sectors: str | Path | pd.DataFrame | None = None
    period: Period = field(default_factory=Period)
    units: Mapping[str, str] = field(default_factory=dict)


def load_bars(source: Source, fields: Collection[str] = ()) -> Bars:
    """`fields` must be there, and are numbers even where they are all blank."""
    required = list(dict.fromkeys([*KEYS, "close", *fields]))
    table, keys = _keyed_rows(read_table(source.data, required), source.period)
    others = [name for name in table.frame.columns if name not in KEYS]
    numeric = [
        name
        for name in others
        if name in (*KNOWN_UNITS, *_ADJUSTMENTS, *fields)
        or (is_field(name) and holds_numbers(table.frame[name]))
    ]
    rows = pd.concat([keys, read_numbers(table, numeric)], axis=1)
    _check_signs(table, rows)
    rows = _without_repeats(table, rows)
    units = units_of(filter(is_field, numeric), source.units)

    notes = []
    if unused := [name for name in others if name not in numeric]:
        notes.append(f"Not used as fields (text, labels or adjustments): {', '.join(unused)}.")
    if repeats := len(keys) - len(rows):
        notes.append(f"{repeats:,} row(s) repeated others exactly, and were read once.")
    rows = _adjusted(rows, units, notes).astype(dict.fromkeys(units, "float32"))
    if source.universe is not None:
        rows[MEMBER] = read_membership(source.universe, rows)
        notes += _left_out(rows, rows[MEMBER], "are never in the universe")
    if source.sectors is not None:
        rows[SECTOR] = read_sectors(source.sectors, rows)
        notes += _left_out(rows, rows[SECTOR].notna(), "have no sector")
    columns = KEYS + sorted(name for name in rows.columns if name not in KEYS)
    return Bars(rows[columns].sort_values(KEYS, ignore_index=True), units, tuple(notes))


def _keyed_rows(table: Table, period: Period) -> tuple[Table, pd.DataFrame]:
    """The rows within the period, and their timestamps and symbols."""
    table = _with_time_of_day(table)
    stamps, symbols = read_dates(table, "timestamp"), read_text(table, "symbol")
    require_filled(table, "timestamp", stamps)
    require_filled(table, "symbol", symbols)
    if not (inside := period.covers(stamps)).any():
        raise DataError(
            f"{table.source} has no bars between --start and --end. It runs from "
            f"{show_date(stamps.min())} to {show_date(stamps.max())}."
        )
    keys = pd.DataFrame({"timestamp": stamps, "symbol": symbols})
    _check_letter_case(table, keys[inside])
    return replace(table, frame=table.frame[inside]), keys[inside]


def _check_letter_case(table: Table, keys: pd.DataFrame) -> None:
    """BCPC and BCpC are two securities, but only a bar that has both shows it."""
    symbols = keys["symbol"].drop_duplicates()
    alike = symbols[symbols.str.upper().duplicated(keep=False)]
    keys = keys[keys["symbol"].isin(alike)].drop_duplicates()
    for _, bars in keys.groupby(keys["symbol"].str.upper()):
        if bars["timestamp"].is_unique:
            spellings = bars["symbol"].drop_duplicates()
            raise DataError(
                f"{table.where(spellings.index[1])}: {spellings.iloc[1]} differs from "
                f"{spellings.iloc[0]} only in letter case. Spell one asset one way, or rename "
                "one if they are two."
            )


def _with_time_of_day(table: Table) -> Table:
    """Joins a `time` column to the dates, where it tells a symbol's bars of one day apart."""
    frame = table.frame
    if "time" not in frame:
        return table
    days, times = read_text(table, "timestamp"), read_text(table, "time")
    if times.groupby([days, read_text(table, "symbol")]).nunique().le(1).all():
        return table
    require_filled(table, "time", times)
    return replace(table, frame=frame.assign(timestamp=days + " " + times).drop(columns="time"))


def _left_out(rows: pd.DataFrame, covered: "pd.Series[bool]", how: str) -> list[str]:
    """A symbol that a side file spells another way would otherwise vanish unremarked."""
    ever = covered.groupby(rows["symbol"]).any()
    if ever.all():
        return []
    examples = ", ".join(ever.index[~ever][:3])
    return [f"{(~ever).sum():,} of {len(ever):,} priced symbols {how}, such as {examples}."]


def _bar(rows: pd.DataFrame, row: int) -> str:
    return f"{rows['symbol'][row]} on {show_date(rows['timestamp'][row])}"


def _check_signs(table: Table, rows: pd.DataFrame) -> None:
    if rows["close"].isna().all():
        raise DataError(f"{table.source} has no value in its close column.")
    for name in (*PRICES, "adj_close", "volume"):
        if (
            name in rows
            and (wrong := rows[name] < 0 if name == "volume" else rows[name] <= 0).any()
        ):
            row = first_row(wrong)
            raise DataError(
                f"{table.where(row)}: {_bar(rows, row)} has a {name} of {rows[name][row]:g}. "
                "Prices must be above 0 and volumes not below it. Correct the value, or leave "
                "the cell empty."
            )


def _without_repeats(table: Table, rows: pd.DataFrame) -> pd.DataFrame:
    if not rows.duplicated(KEYS).any():
        return rows
    rows = rows.drop_duplicates()
    if (clashes := rows.duplicated(KEYS)).any():
        row = first_row(clashes)
        pair = rows[(rows[KEYS] == rows[KEYS].loc[row]).all(axis=1)].head(2)
        name = pair.nunique(dropna=False).idxmax()
        raise DataError(
            f"{table.where(row)} duplicates {table.row_word} {pair.index[0]}, {_bar(rows, row)}, "
            f"but they disagree on {name}: {pair[name].iloc[1]:g} and {pair[name].iloc[0]:g}. "
            f"Keep one row for each timestamp and symbol ({clashes.sum():,} such in all)."
        )
    return rows


def _adjusted(rows: pd.DataFrame, units: Mapping[str, str], notes: list[str]) -> pd.DataFrame:
    if "factor" in rows and rows["factor"].isna().all():
        rows = rows.drop(columns="factor")
    if "factor" in rows:
        notes.append("Prices and volumes are taken as adjusted already: there is a factor column.")
        return rows.drop(columns="adj_close", errors="ignore").rename(columns={"factor": FACTOR})
    if "adj_close" not in rows:
        return rows
    ratio = rows["adj_close"] / rows["close"]
    if ratio.isna().all():
        raise DataError("The adj_close column is empty. Fill it in or remove it.")
    if unknown := int((ratio.isna() & rows["close"].notna()).sum()):
        notes.append(f"{unknown:,} bar(s) have no adj_close, so their prices count as missing.")
    prices = {name: rows[name] * ratio for name, unit in units.items() if unit == "price"}
    shares = {name: rows[name] / ratio for name, unit in units.items() if unit == "shares"}
    return rows.assign(**prices, **shares).drop(columns="adj_close")
