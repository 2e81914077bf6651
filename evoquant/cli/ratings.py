"""The `audit-signal` and `rate` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from . import options as opt
from . import sources as src
from .output import show, show_json

app = Typer(rich_markup_mode=None)

_Fundamentals = Annotated[
    str | None,
    Option(metavar="PATH", help="Accounts: a table of symbol, period_end, filing_date, figures."),
]
_Start = Annotated[
    str | None,
    Option(metavar="DATE", help="The first decision date. Earlier prices are still read."),
]
_Report = Annotated[Path | None, Option(help="Write one self-contained .html page.")]


@app.command()
def audit_signal(
    scores: Annotated[
        str,
        Argument(
            metavar="FILE", help="timestamp, symbol, score; optionally config, run, rationale."
        ),
    ],
    data: src.Data,
    sectors: src.Sectors = None,
    fundamentals: _Fundamentals = None,
    universe: src.Universe = None,
    start: _Start = None,
    end: src.End = None,
    controls: Annotated[
        list[str] | None,
        Option("--control", metavar="EXPR", help="A further control; may be repeated."),
    ] = None,
    delay: Annotated[
        int, Option(min=0, max=10_000, help="Bars from a decision to the start of its return.")
    ] = 0,
    lags: Annotated[int, Option(min=0, max=1000, help="Of the Newey-West t.")] = 0,
    trials: Annotated[
        int, Option(min=1, max=10**6, help="Configurations tried in all, if FILE has only some.")
    ] = 1,
    units: src.Units = None,
    joins: src.Joins = None,
    columns: src.Columns = None,
    timezone: src.Timezone = None,
    date_format: src.DateFormat = None,
    encoding: src.Encoding = None,
    report: _Report = None,
    as_json: opt.Json = False,
) -> None:
    """Test whether scores predict returns beyond known styles and sectors."""
    from evoquant_core.data import Reading, Source
    from evoquant_core.ratings import Terms, audit_scores
    from evoquant_core.report import layout, ratings
    from evoquant_core.report.tables import HTML, check_destination, write_file

    reading = Reading.parse(columns, timezone, date_format, encoding)
    source = Source.parse(data, universe, sectors, start, end, units, reading, joins)
    if report:
        check_destination(report, (scores, data, sectors, fundamentals, universe), HTML)
    audited = audit_scores(scores, source, Terms(fundamentals, controls or (), delay, lags, trials))
    if report:
        from evoquant_core.report.html.ratings import audit_page

        write_file(audit_page(audited).encode(), report)
    show(layout.notes(audited.audit.notes), stderr=True)
    if as_json:
        show_json(audited.audit.model_dump(mode="json"))
    else:
        show(ratings.summary(audited.audit))
