"""Loading data and scoring formulas from Python."""

import warnings
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from evoquant_core.data import Panel, Reading, Source, load_bars
from evoquant_core.engine import Evaluator
from evoquant_core.errors import DataError
from evoquant_core.expr import Dialect, alpha158, parse
from evoquant_core.portfolio import Book, measure
from evoquant_core.study import settle
from evoquant_core.terminals import Names

__all__ = ["Panel", "alpha158", "load", "score"]


def load(
    data: str | Path | pd.DataFrame,
    *,
    universe: str | Path | pd.DataFrame | None = None,
    sectors: str | Path | pd.DataFrame | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    units: Mapping[str, str] | None = None,
    joins: Iterable[str | Mapping[str, Any]] | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    venue: str | None = None,
    preset: str | None = None,
) -> Panel:
    """Reads a DataFrame, a file, a folder, a pattern or an S3 URL, as `evoquant init` does.

    `universe` has `symbol, start, end` and `sectors` has `symbol, sector`. `start` and `end` are
    inclusive. `units` says which extra fields are a `price`, `shares`, `money` or a `number`, and
    `columns` which header is which, as in `{"close": "Last"}`. Each of `joins` has `data`, `stale`
    and `known` or `lag`. A `preset` brings its market's rules, such as price limits. The panel's
    `notes` list whatever was set aside.
    """
    reading = Reading.parse(columns, timezone, date_format, encoding, venue)
    bars = load_bars(Source.parse(data, universe, sectors, start, end, units, reading, joins))
    return Panel.from_bars(settle(bars.calendar, preset, {}, bars.market.breaks).market_of(bars))


def score(
    expressions: str | Iterable[str],
    panel: Panel,
    *,
    cost_bps: float = 0,
    delay: int = 0,
    smoothing: int = 1,
    weights: Literal["score", "rank"] = "score",
    bars_per_year: float | None = None,
    dialect: Dialect = "native",
) -> pd.DataFrame:
    """A row of `expression, ic, ir, turnover, ir_error` for each formula; NaN where undefined.

    This is the search's own evaluation path, on one thread. `bars_per_year` follows the spacing
    of the bars unless it is given. `dialect` is `native`, `qlib` or `wq101`.
    """
    if not isinstance(panel, Panel):
        raise DataError("score takes a panel. Make one with evoquant.load(data).")
    rules = {"cost_bps": cost_bps, "delay": delay, "smoothing": smoothing, "weights": weights}
    overrides: dict[str, object] = {f"portfolio.{name}": value for name, value in rules.items()}
    if bars_per_year is not None:
        overrides["task.bars_per_year"] = bars_per_year
    settings = settle(panel.timestamps, None, overrides, panel.sessions is not None).settings

    texts = [expressions] if isinstance(expressions, str) else list(expressions)
    names = Names(panel.units)
    formulas = [parse(text, names, dialect) for text in texts]
    if suspect := [formula for formula in formulas if formula.unit_warning]:
        warnings.warn(
            f"{len(suspect)} formula(s) are not free of units. In {suspect[0]}, "
            f"{suspect[0].unit_warning}.",
            stacklevel=2,
        )

    book, rows = Book(panel, settings.portfolio), []
    for scores in Evaluator(panel).each(formulas):
        figures = measure(book.track(scores), book.labelled, settings.task.bars_per_year)
        rows.append((figures.ic, figures.ir, figures.turnover, figures.ir_error))
    table = pd.DataFrame(rows, columns=["ic", "ir", "turnover", "ir_error"], dtype=float)
    table.insert(0, "expression", texts)
    return table
