"""The `audit-signal` and `rate` commands."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from evoquant_core.protocol import read_overrides

from ..output import progress_bars, show, show_json, show_notes
from . import options as opt
from . import sources as src

if TYPE_CHECKING:
    from evoquant_core.analysts.job import Job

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
@src.with_inputs("venue", start=_Start)
def audit_signal(
    scores: Annotated[
        str,
        Argument(
            metavar="FILE", help="timestamp, symbol, score; optionally config, run, rationale."
        ),
    ],
    data: src.Data,
    inputs: src.Inputs,
    fundamentals: _Fundamentals = None,
    controls: Annotated[
        list[str] | None,
        Option("--control", metavar="EXPR", help="A further control; may be repeated."),
    ] = None,
    delay: Annotated[
        int | None,
        Option(
            min=0,
            max=10_000,
            help="Bars from a decision to the start of its return. By default 1, or the preset's.",
        ),
    ] = None,
    lags: Annotated[int, Option(min=0, max=1000, help="Of the Newey-West t.")] = 0,
    trials: Annotated[
        int, Option(min=1, max=10**6, help="Configurations tried in all, if FILE has only some.")
    ] = 1,
    preset: opt.Preset = None,
    settings: opt.Set = None,
    report: _Report = None,
    as_json: opt.Json = False,
) -> None:
    """Test whether scores predict returns beyond known styles and sectors.

    Scores may be on any scale, and a blank one is left out. The runs of a configuration are
    z-scored on each date and averaged. With several runs it also shows how far they agree. With
    several configurations it compares the leader with each other one, and tests whether a run's
    nearest twin is of its own configuration.

    Accounts may have `revenue`, `gross_profit`, `operating_income`, `net_income`,
    `operating_cash_flow`, `equity`, `assets`, `debt`, `cash` and `shares`, by quarter or by year.
    Shares must be adjusted for the same splits as the closes. A filing is used for 400 days, and
    one that is dated no later than its period waits for 90.
    """
    from evoquant_core.report.files import HTML, check_destination, write_file
    from evoquant_core.report.render.scores import summary
    from evoquant_core.signal_audit.auditing import AuditSettings, audit_scores

    source = inputs.source(data)
    check_destination(report, (scores, fundamentals, *source.tables), HTML)
    overrides = read_overrides(None, settings or [])
    terms = AuditSettings(fundamentals, controls or (), delay, lags, trials, preset, overrides)
    audited = audit_scores(scores, source, terms)
    if report:
        from evoquant_core.report.html.ratings import audit_page

        write_file(audit_page(audited).encode(), report)
    show_notes(audited.audit.notes)
    if as_json:
        show_json(audited.audit.model_dump(mode="json"))
    else:
        show(summary(audited.audit))


@app.command()
@src.with_inputs("sectors", "units", "joins", "timezone", "venue", start=_Start)
def rate(
    analysts: Annotated[list[Path], Argument(metavar="FILE...", help="Analysts, in TOML.")],
    store: Annotated[
        str, Option(metavar="PATH", help="A folder or an s3:// URL for the ratings and the calls.")
    ],
    data: src.Data,
    inputs: src.Inputs,
    fundamentals: _Fundamentals = None,
    documents: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="A table of timestamp, symbol, text; or a folder of SYMBOL_DATE files.",
        ),
    ] = None,
    symbols: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Whom to rate. By default all, or all with fundamentals."),
    ] = None,
    every: Annotated[
        Literal["day", "week", "month", "quarter", "year"],
        Option(case_sensitive=False, help="Decide on the first bar of each."),
    ] = "quarter",
    runs: Annotated[int, Option(min=1, max=50, help="Independent answers for each rating.")] = 3,
    settings: opt.Set = None,
    only_estimate: Annotated[
        bool, Option("--estimate", help="Say what it would cost, and call no model.")
    ] = False,
    in_process: Annotated[bool, Option("--in-process", help="Do without Prefect.")] = False,
    out: Annotated[
        Path | None, Option(help="Write the scores, for audit-signal, to a .csv or .parquet file.")
    ] = None,
    report: _Report = None,
    as_json: opt.Json = False,
) -> None:
    """Have analyst agents rate companies from what was known on each date.

    Run again, it resumes and retries what failed. Exits 1 if it stopped early or rated nothing.

    An analyst's file gives its `model` and its `scaffold`, and may give a `name`, a `temperature`
    and a `mandate`, which says what it is to judge. The scaffold `single` rates from all the
    evidence in one call, and `tools` first chooses up to `tool_calls` (4) look-ups among `prices`,
    `valuation`, `filings` and `documents`. In `parallel`, a manager rates from two specialists'
    reports. `debate` adds a bull and a bear, who argue for `debate_rounds` (1).

    `verifier` checks the reports against the evidence, and is on for `parallel`. `memory` shows the
    analyst its last three views of the company, and `feedback` adds lessons from their outcomes.
    `strict_citations`, which is on, fails a view that misquotes its evidence. `filings` and
    `documents` (8) say how many are shown at a time.

    Accounts are as for `audit-signal`. Documents in a folder are named like
    `AAPL_2021-03-04_call.pdf` or `AAPL/2021-03-04.md`, and one with no symbol goes to every
    company. `llm.max_calls` and `llm.max_cost` count everything in the store.

    The scores have `timestamp`, `symbol`, `score` (from -1 to 1), `config`, `run`, `conviction`,
    `rationale`, `drivers`, `citations`, `unfounded`, `verifier`, `failure`, `model` and `hash`.
    `verify` and `calls` take `STORE/ratings`, which keeps every prompt with what it quotes of your
    documents.
    """
    from evoquant_core.analysts.estimating import estimate
    from evoquant_core.analysts.job import Job, RatingRequest
    from evoquant_core.report.files import HTML, check_destination
    from evoquant_core.report.render import ratings

    source = inputs.source(data)
    check_destination(out, (fundamentals, documents, *source.tables))
    check_destination(report, (), HTML)
    overrides = read_overrides(None, settings or [])
    job = Job.prepare(
        RatingRequest(
            analysts, store, source, fundamentals, documents, symbols or (), every, runs, overrides
        )
    )
    show_notes(job.notes)
    estimates = estimate(job)
    show(ratings.forecast(job, estimates), stderr=as_json or not only_estimate)
    described = {"estimate": [one.model_dump() for one in estimates]}
    if not only_estimate:
        _deliver(job, _work(job, in_process), out, report, described if as_json else None)
    elif as_json:
        show_json(described)


def _work(job: "Job", in_process: bool) -> str | None:
    from evoquant_core.analysts import running

    if not job.models:
        return None
    if in_process:
        with progress_bars("Starting") as observe:
            return running.rate(job, observe=observe)
    from evoquant_tasks.services import prefect_alone

    with progress_bars("Starting Prefect") as observe, prefect_alone():
        from evoquant_flows.ratings import rate_as_flow

        return rate_as_flow(job, observe)


def _deliver(
    job: "Job",
    stopped: str | None,
    out: Path | None,
    report: Path | None,
    described: Mapping[str, object] | None,
) -> None:
    from evoquant_core.analysts.results import ratings_table, tallies
    from evoquant_core.report.files import write_file, write_table
    from evoquant_core.report.render import ratings

    counts, table = tallies(job), ratings_table(job)
    if out:
        write_table(table, out)
    if report:
        from evoquant_core.report.html.ratings import ratings_page

        write_file(ratings_page(job, counts, table, stopped).encode(), report)
    hint = (
        f"Wrote {len(table):,} rows to {out}" if out else "Run it again with --out for the scores"
    )
    lines = [*ratings.outcome(job, counts, stopped), f"{hint}, which audit-signal reads."]
    show(lines, stderr=described is not None)
    if described is not None:
        warnings = list(ratings.cautions(job, counts, stopped))
        configs = [one.model_dump() for one in counts]
        show_json({"configs": configs, "stopped": stopped, "warnings": warnings, **described})
    if stopped or not all(one.rated for one in counts):
        raise Exit(1)
