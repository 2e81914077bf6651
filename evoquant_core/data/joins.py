"""Lays a further table onto the bars, each value from when it became known."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import DataError, nearest
from .cells import holds_numbers, read_numbers, read_text, require_filled
from .dates import DAY, show_date
from .fields import PRICES, is_field
from .reading import Input, Reading, Table, first_row, read_table
from .side_files import symbols_as_priced
from .stamps import read_dates

_KEYS = ("known", "lag", "stale")
_SPAN = re.compile(r"(\d{1,5}(?:\.\d+)?) ?(min|h|d|w)[a-z]*|0")
_EXAMPLE = "such as 'filings.csv,known=accepted_at,stale=200d' or 'news.csv,lag=1d,stale=5d'"


@dataclass(frozen=True)
class Join:
    data: Input
    stale: pd.Timedelta
    """How long a value is used for, once known."""
    known: str | None = None
    """The column that says when each row became known."""
    lag: pd.Timedelta | None = None
    """How long after its own timestamp a row became known."""

    @classmethod
    def parse_all(cls, given: Iterable[str | Mapping[str, Any]] | None) -> list[Self]:
        if isinstance(given, str | Mapping):
            return [cls.parse(given)]
        return list(map(cls.parse, given or ()))

    @classmethod
    def parse(cls, given: str | Mapping[str, Any]) -> Self:
        if isinstance(given, str):
            path, *pairs = re.split(r"\s*,\s*(?=\w+\s*=)", given.strip())
            given = {
                "data": path,
                **{k.strip().lower(): v.strip() for k, _, v in (p.partition("=") for p in pairs)},
            }
        if unknown := given.keys() - {"data", *_KEYS}:
            key = min(unknown)
            raise DataError(f"--join has no {key!r}. The nearest is {nearest(key, _KEYS)!r}.")
        if not ({"data", "stale"} <= given.keys() and given.keys() & {"known", "lag"}):
            raise DataError(f"--join takes a table, known= or lag=, and stale=, {_EXAMPLE}.")
        lag = _span("lag", given["lag"]) if "lag" in given else None
        return cls(given["data"], _span("stale", given["stale"]), given.get("known"), lag)


def _span(key: str, value: object) -> pd.Timedelta:
    if not (found := _SPAN.fullmatch(str(value).strip().lower())):
        raise DataError(f"{key}= takes a span such as 90d, 8h, 30min or 2w, not {value!r}.")
    unit = {"d": "D", "w": "W"}.get(found[2], found[2] or "D")
    return pd.Timedelta(f"{found[1] or 0}{unit}")


def join(rows: pd.DataFrame, how: Join, reading: Reading, notes: list[str]) -> pd.DataFrame:
    """A table with no symbol column is of the whole market."""
    required = ("known",) * bool(how.known) + ("timestamp",) * (how.lag is not None)
    named = (("known", how.known),) if how.known else ()
    reading = reading.model_copy(update={"columns": (*named, *reading.columns)})
    table = _read(how, required, reading)
    frame, calendar = table.frame, pd.DatetimeIndex(rows["timestamp"].unique())
    columns = frame.columns.drop(["known", "timestamp", "symbol"], errors="ignore")
    fields = [name for name in columns if is_field(name) and holds_numbers(frame[name])]
    _check_names(table, fields, rows)
    facts = read_numbers(table, fields)
    facts["symbol"] = symbols_as_priced(table, rows) if "symbol" in frame else ""
    facts["_period"], facts["_from"] = _times(table, how, reading, calendar.is_normalized, notes)
    bars = rows[["timestamp"]].assign(symbol=rows["symbol"] if "symbol" in frame else "")
    bars = bars.sort_values("timestamp", kind="stable")
    added = {name: _as_of(bars, _news(table, facts, name), name, how.stale) for name in fields}
    unused = ", ".join(name.lstrip("_") for name in columns if name not in fields)
    notes.append(
        f"Joined as they became known: {', '.join(fields)}." + f" Not {unused}." * bool(unused)
    )
    return pd.concat([rows, pd.DataFrame(added)], axis=1)


def _read(how: Join, required: tuple[str, ...], reading: Reading) -> Table:
    try:
        table = read_table(how.data, required, reading)
    except DataError as error:
        if how.known and " no known " in str(error):
            source = str(error).partition(" has no ")[0]
            raise DataError(f"{source} has no column {how.known!r}. Correct known=.") from None
        raise
    if "known" in table.frame and not pd.api.types.is_datetime64_any_dtype(table.frame["known"]):
        return table.holding(table.frame.assign(known=read_text(table, "known")))
    return table


def _check_names(table: Table, fields: list[str], rows: pd.DataFrame) -> None:
    if not fields:
        raise DataError(f"{table.source} has no column of numbers to join. Give another table.")
    if taken := [name for name in fields if name in rows or name in (*PRICES, "volume")]:
        raise DataError(
            f"{table.source} has a column {taken[0]}, which belongs to the prices. Rename it."
        )


def _times(
    table: Table, how: Join, reading: Reading, daily_bars: bool, notes: list[str]
) -> tuple["pd.Series[pd.Timestamp]", "pd.Series[pd.Timestamp]"]:
    """What each row is about, and the first stamp of a bar that may use it."""
    dates = {n: read_dates(table, n, reading) for n in ("timestamp", "known") if n in table.frame}
    earliest = []
    if how.known:
        known = dates["known"]
        require_filled(table, how.known, known)
        # A date with no time could be the evening.
        earliest.append(known.mask(known == known.dt.normalize(), known + DAY))
    if how.lag is not None:
        require_filled(table, "timestamp", dates["timestamp"])
        spread = pd.DatetimeIndex(dates["timestamp"]).is_normalized and not daily_bars
        earliest.append(dates["timestamp"] + (max(how.lag, DAY) if spread else how.lag))
    elif "timestamp" in dates and (early := dates["known"] <= dates["timestamp"]).any():
        notes.append(
            f"Warning: {early.sum():,} row(s) were known no later than the date that they are "
            f"about, as at {table.where(first_row(early))}. If that is a placeholder, add lag=."
        )
    return dates.get("timestamp", earliest[0]), pd.concat(earliest, axis=1).max(axis=1)


def _news(table: Table, facts: pd.DataFrame, name: str) -> pd.DataFrame:
    """A late revision of an earlier period does not displace a later period's value."""
    keys = ["_from", "_period", "symbol"]
    own = facts.loc[facts[name].notna(), [*keys, name]].drop_duplicates()
    if (twice := own.duplicated(keys)).any():
        row = first_row(twice)
        raise DataError(
            f"{table.where(row)} gives a second {name} that is known from "
            f"{show_date(own['_from'][row])}. Keep one, or name the symbols with --columns."
        )
    own = own.sort_values(keys[:2], kind="stable")
    return own[~(own["_period"] < own.groupby("symbol")["_period"].cummax())]


def _as_of(
    bars: pd.DataFrame, news: pd.DataFrame, name: str, stale: pd.Timedelta
) -> "pd.Series[float]":
    news = news.assign(timestamp=news["_from"].dt.as_unit("us"))[["timestamp", "symbol", name]]
    latest = pd.merge_asof(bars, news, on="timestamp", by="symbol", tolerance=stale)
    return pd.Series(latest[name].to_numpy(np.float32), bars.index)
