"""An audit of scores, and a job of ratings, in words and tables."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..protocol import printable
from ..ratings import LEVEL, MEMORY, Audit, Finding
from .layout import Lines, heading, notes, number, table

if TYPE_CHECKING:
    from ..ratings import Estimate, Job, Tally

_VERDICTS = {
    "adds": "predicts returns beyond the controls",
    "inverted": "predicts returns beyond the controls, but the wrong way round",
    "not shown": "is not shown to predict returns beyond the controls",
    "explained": "only repeats the controls",
    "undefined": "has too little to be judged on",
}


class Grid(NamedTuple):
    """A table that the terminal and the page both show."""

    title: str
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


def answer(audit: Audit) -> str:
    if len(audit.configs) == 1:
        return f"{audit.configs[0].config} {meaning(audit.configs[0])}."
    adding = sum(one.verdict == "adds" for one in audit.configs)
    if not adding:
        return f"None of {len(audit.configs)} configurations is shown to add to the controls."
    return (
        f"{adding} of {len(audit.configs)} configurations add{'s' * (adding == 1)} to the controls."
    )


def meaning(finding: Finding) -> str:
    return _VERDICTS[finding.verdict]


def method(audit: Audit) -> str:
    controls = ", ".join([*audit.controls, *["sectors"] * audit.sectors])
    return (
        f"Controls: {controls}.{' No sectors were given.' * (not audit.sectors)} Returns run to "
        f"the next decision date, with a delay of {audit.delay} bar(s) and no costs."
    )


def grids(audit: Audit) -> Iterator[Grid]:
    every = (_headline(audit), _agreement(audit), _comparison(audit), _twins(audit))
    return (grid for grid in every if grid.rows)


def summary(audit: Audit) -> Lines:
    yield heading(answer(audit))
    yield from notes([method(audit)])
    for grid in (*grids(audit), _tilts(audit)):
        yield from _printed(grid)


def _printed(grid: Grid) -> Lines:
    rows = table(*grid.headers)
    rows.columns[0].no_wrap = False
    for row in grid.rows:
        rows.add_row(*row)
    yield from ("", heading(grid.title), *notes([grid.caption]), rows)


def _headline(audit: Audit) -> Grid:
    return Grid(
        "Information coefficients",
        f"Dates are those with a residual IC, of those with a gross one. t is Newey-West's "
        f"for the residual IC, with {audit.lags} lag(s). p is corrected for {audit.trials:,} "
        f"configuration(s), and must be at most {LEVEL}.",
        ("Config", "Dates", "Gross", "Residual", "t", "p", "R²", "Verdict"),
        [
            (
                one.config,
                f"{one.residual_dates:,}/{one.gross_dates:,}",
                *(number(x, "z.3f") for x in (one.gross_ic, one.residual_ic)),
                number(one.residual_t, "z.2f"),
                _p(one.p_corrected),
                number(one.r_squared, "z.2f"),
                one.verdict,
            )
            for one in audit.configs
        ],
    )


def _agreement(audit: Audit) -> Grid:
    return Grid(
        "Between runs",
        "How far scores spread, and how well signs and ranks agree. The lift is what averaging "
        "adds to a single run's gross IC.",
        ("Config", "Runs", "Spread", "Signs", "Ranks", "Lift"),
        [
            (
                one.config,
                str(one.runs),
                number(found.score_spread, ".3g"),
                number(found.sign_agreement, ".0%"),
                number(found.rank_agreement, "z.2f"),
                number(found.ensemble_lift, "+z.3f"),
            )
            for one in audit.configs
            if (found := one.agreement)
        ],
    )


def _comparison(audit: Audit) -> Grid:
    leader = audit.comparison[0].leader if audit.comparison else ""
    return Grid(
        f"The lead of {leader}",
        "In residual IC, over the periods that both have. p is corrected for every pair.",
        ("Over", "Dates", "Lead", "t", "p"),
        [
            (
                one.config,
                f"{one.dates:,}",
                number(one.difference, "z.3f"),
                number(one.t, "z.2f"),
                _p(one.p_corrected),
            )
            for one in audit.comparison
        ],
    )


def _twins(audit: Audit) -> Grid:
    return Grid(
        "Nearest twins",
        "How often the run most like another is of the same configuration, against shuffled "
        "labels. Rationales are compared by their words (TF-IDF), not by their meaning.",
        ("By", "Runs", "Hits", "Chance", "Null's 95%", "p", "Configs differ"),
        [
            (
                one.face,
                str(one.runs),
                *(f"{x:.0%}" for x in (one.hit_rate, one.chance, one.null_95)),
                _p(one.p_value),
                "yes" if one.p_value <= LEVEL else "not shown",
            )
            for one in audit.twins
        ],
    )


def _tilts(audit: Audit) -> Grid:
    def clear(one: Finding) -> Iterator[str]:
        for name, tilt in (one.loadings | one.sector_tilts).items():
            steady = one.verdict == "explained" or abs(tilt.t or 0) >= 2
            if steady and abs(tilt.mean or 0) >= 0.1:
                yield f"{printable(name)} {tilt.mean:+.2f}"

    return Grid(
        "Tilts",
        "Mean loadings beyond 0.1 whose t is beyond 2, in deviations of the score.",
        ("Config", "Loads on"),
        [(one.config, ", ".join(clear(one)) or "nothing clearly") for one in audit.configs],
    )


def _p(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value, ".3f")


def schedule(job: "Job") -> str:
    days = [job.evidence.days[date] for date in job.dates]
    companies = {symbol for date in job.dates for symbol in job.rated_on(date)}
    return (
        f"{len(companies):,} symbol(s) on {len(days):,} date(s), each {job.evidence.every} from "
        f"{days[0]} to {days[-1]}, in {job.runs} run(s), from {', '.join(job.evidence.sources)}."
    )


def forecast(job: "Job", estimates: Sequence["Estimate"]) -> Lines:
    yield schedule(job)
    if not any(one.ratings for one in estimates):
        return
    rows = [
        (
            one.config,
            *(f"{n:,}" for n in (one.ratings, one.calls, one.input_tokens, one.output_tokens)),
            *map(_dollars, (one.cost, one.longest_cost)),
        )
        for one in estimates
    ]
    caption = (
        "Of what is left to do, with every tool loop at its bound and no retries. Long is the cost "
        "if every reply reaches llm.max_tokens."
    )
    headers = ("Config", "Ratings", "Calls", "Tokens in", "Out", "Cost", "Long")
    yield from _printed(Grid("Estimate", caption, headers, rows))
    yield from notes(_on_caps(job, estimates))


def extent(tallies: Sequence["Tally"]) -> str:
    rated = sum(one.rated for one in tallies)
    return (
        f"{rated:,} of {rated + sum(one.failed + one.waiting for one in tallies):,} ratings made."
    )


def counts(tallies: Sequence["Tally"]) -> Grid:
    return Grid(
        "Ratings",
        "Citations: those found in the evidence, of all. Calls and costs are the store's totals.",
        ("Config", "Rated", "Failed", "Left", "Citations", "Calls", "Retries", "Cost"),
        [
            (
                f"{one.config} {one.hash[:8]}",
                *(f"{n:,}" for n in (one.rated, one.failed, one.waiting)),
                f"{one.citations - one.unfounded:,}/{one.citations:,}",
                *(f"{n:,}" for n in (one.calls, one.retries)),
                _dollars(one.cost),
            )
            for one in tallies
        ],
    )


def outcome(job: "Job", tallies: Sequence["Tally"], stopped: str | None) -> Lines:
    yield heading(extent(tallies))
    yield from _printed(counts(tallies))
    yield from notes(cautions(job, tallies, stopped))


def cautions(job: "Job", tallies: Sequence["Tally"], stopped: str | None) -> Iterator[str]:
    yield MEMORY
    if stopped:
        yield f"Warning: it stopped early, since {stopped}, and run it again. Nothing is lost."
    for one in tallies:
        if one.failed:
            causes = "; ".join(f"{n:,} as {cause}" for cause, n in list(one.failures.items())[:3])
            yield (
                f"Warning: {one.failed:,} rating(s) of {one.config} failed: {causes}. Their scores "
                "are blank, and running it again retries them."
            )
        if one.outdated:
            yield (
                f"Warning: {one.outdated:,} rating(s) of {one.config} were made from other "
                "evidence than the files hold now. They stand; a new name would rate afresh."
            )
    if (tried := len(job.archive.frozen)) > len(tallies):
        yield f"The store has {tried} configurations. Give audit-signal --trials {tried}."


def _on_caps(job: "Job", estimates: Sequence["Estimate"]) -> Iterator[str]:
    llm, made = job.llm, job.archive.ledger.exchanges()
    calls = len(made) + sum(one.calls for one in estimates)
    cost = sum(one.cost or 0 for one in made) + sum(one.cost or 0 for one in estimates)
    if calls > llm.max_calls:
        yield (
            f"Warning: the store would reach {calls:,} calls, and it stops at llm.max_calls, "
            f"{llm.max_calls:,}. Raise that with --set."
        )
    if llm.max_cost is not None and cost > llm.max_cost:
        yield (
            f"Warning: the store would reach about {_dollars(cost)}, and it stops at llm.max_cost, "
            f"${llm.max_cost:g}. Raise that with --set."
        )
    if any(one.cost is None for one in estimates):
        yield "For a cost, set llm.input_price and llm.output_price, per million tokens."


def _dollars(amount: float | None) -> str:
    return "n/a" if amount is None else f"${amount:,.{2 if amount >= 0.1 or not amount else 4}f}"
