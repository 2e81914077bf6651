"""Loading data, and scoring and comparing formulas from Python."""

import warnings
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from evoquant_core.data import Panel, ReadOptions, Source, load_bars
from evoquant_core.data.sealed import refuse_sealed
from evoquant_core.engine import Evaluator
from evoquant_core.errors import DataError, FormulaError
from evoquant_core.expr import Dialect, ListedFormula, alpha158, list_formulas, names_a_file, parse
from evoquant_core.market.settings import open_market
from evoquant_core.notes import WarningNote
from evoquant_core.portfolio.fast.book import FastBacktest
from evoquant_core.portfolio.performance import Brief, in_brief
from evoquant_core.protocol import revised
from evoquant_core.terminals import Names

if TYPE_CHECKING:
    from .study import Study

__all__ = ["Panel", "alpha158", "compare", "load", "score"]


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
    settings: Mapping[str, object] | None = None,
) -> Panel:
    """Reads a DataFrame, a file, a folder, a pattern or an S3 URL, as `evoquant init` does.

    `universe` has `symbol, start, end` and `sectors` has `symbol, sector`. `start` and `end` are
    inclusive. `units` says which extra fields are a `price`, `shares`, `money` or a `number`, and
    `columns` which header is which, as in `{"close": "Last"}`. Each of `joins` has `data`, `stale`
    and `known` or `lag`. The `preset` follows from the data unless it is given, and `settings`
    change it by dotted key. The panel's `notes` list whatever was set aside or mended.
    """
    reading = ReadOptions.parse(columns, timezone, date_format, encoding, venue)
    source = Source.parse(data, universe, sectors, start, end, units, reading, joins)
    refuse_sealed(source.tables)
    return open_market(load_bars(source), preset, settings or {})[0]


def score(
    expressions: str | Iterable[str],
    panel: Panel,
    *,
    cost_bps: float | None = None,
    delay: int | None = None,
    smoothing: int | None = None,
    weights: Literal["score", "rank"] | None = None,
    bars_per_year: float | None = None,
    dialect: Dialect = "native",
) -> pd.DataFrame:
    """A row of `expression, ic, ir, turnover, ir_error` for each formula; NaN where undefined.

    This is the search's own evaluation path, on one thread. What is not given is as the panel was
    loaded, so the figures are those of `evoquant eval`. `dialect` is `native`, `qlib` or `wq101`.
    """
    if not isinstance(panel, Panel) or panel.settings is None:
        raise DataError("score takes a panel. Make one with evoquant.load(data).")
    rules = {"cost_bps": cost_bps, "delay": delay, "smoothing": smoothing, "weights": weights}
    given = {f"portfolio.{name}": value for name, value in rules.items()}
    given["task.bars_per_year"] = bars_per_year
    settings = revised(panel.settings, {key: x for key, x in given.items() if x is not None})

    texts = [expressions] if isinstance(expressions, str) else list(expressions)
    names = Names(panel.units)
    formulas = [parse(text, names, dialect) for text in texts]
    if suspect := [formula for formula in formulas if formula.unit_warning]:
        warnings.warn(
            f"{len(suspect)} formula(s) are not free of units. In {suspect[0]}, "
            f"{suspect[0].unit_warning}.",
            stacklevel=2,
        )

    book, rows = FastBacktest(panel, settings), []
    for scores in Evaluator(panel).each(formulas):
        rows.append(in_brief(book.track(scores), book.labelled, settings.task.bars_per_year))
    table = pd.DataFrame(rows, columns=list(Brief._fields), dtype=float)
    table.insert(0, "expression", texts)
    return table


def compare(
    formulas: str | Path | Iterable[str] | Mapping[str, str],
    panel: Panel | None = None,
    *,
    study: "Study | str | Path | None" = None,
    settings: Mapping[str, object] | None = None,
    earlier_trials: int = 0,
    correlations: bool = False,
    report: str | Path | None = None,
    dialect: Dialect = "native",
) -> pd.DataFrame:
    """As `evoquant eval --file`: a row for each formula, with p-values corrected for their number.

    `formulas` is a list, a mapping by name, or a file. One that cannot be used gets a warning and
    a row with its `error`. With a fitted `study` they are compared with its alpha model too and,
    if there is no `panel`, on its own bars. `settings` are by dotted key.

    The columns are those that `evoquant eval --help` describes.
    """
    from evoquant_core.report.files import HTML, check_destination, write_file
    from evoquant_core.study.records.store import StudyStore
    from evoquant_core.study.workbench import Workbench

    listed, page = _listed(formulas), Path(report) if report else None
    check_destination(page, suffixes=HTML)
    store = None
    if study is not None:
        store = StudyStore.open(study if isinstance(study, str | Path) else study.location)
    if panel is None and store:
        bench = Workbench.of(store, settings or {})
    elif isinstance(panel, Panel) and panel.settings is not None:
        bench = Workbench.on(panel, panel.settings, settings or {}, store)
    else:
        raise DataError("compare takes a panel or a study. Make a panel with evoquant.load(data).")
    found = bench.compare(listed, dialect, earlier_trials)
    for note in (*bench.notes, *found.notes):
        warnings.warn(note.text if isinstance(note, WarningNote) else note, stacklevel=2)
    if page:
        from evoquant_core.report.html.comparison import comparison_page

        notes = [*bench.panel.notes, *bench.notes, *found.notes]
        write_file(comparison_page(found, bench, notes).encode(), page)
    return found.wide() if correlations else found.table


def _listed(formulas: str | Path | Iterable[str] | Mapping[str, str]) -> list[ListedFormula]:
    if isinstance(formulas, Path) or (isinstance(formulas, str) and names_a_file(formulas)):
        return list_formulas(Path(formulas))
    if isinstance(formulas, pd.DataFrame):
        raise FormulaError(
            "compare takes a list of formulas, not a table. Give its column of them."
        )
    if isinstance(formulas, Mapping):
        return [ListedFormula(str(text), str(name), str(name)) for name, text in formulas.items()]
    texts = [formulas] if isinstance(formulas, str) else formulas
    return [ListedFormula(str(text), f"formula {n}") for n, text in enumerate(texts, 1)]
