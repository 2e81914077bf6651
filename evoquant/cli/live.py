"""Commands on a study's life after its holdout. They need the vault."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..output import show, show_json, show_notes
from . import options as opt
from . import sources as src


@src.with_inputs("units")
def ingest(
    location: opt.Location,
    *,
    data: Annotated[
        str | None,
        Option(metavar="PATH", help="The new bars, best with a few that the study has already."),
    ] = None,
    inputs: src.Inputs,
    accept_correction: Annotated[
        str | None,
        Option(metavar="REASON", help="Accept restated history, as a new and recorded version."),
    ] = None,
    accept_suspect: Annotated[
        str | None,
        Option(metavar="REASON", help="Accept bars that look wrong. The reason is recorded."),
    ] = None,
    rename: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="A symbol goes on under a new name; may be repeated."),
    ] = None,
    open_ended: Annotated[
        bool,
        Option("--open-ended", help="The vendor's files have no last line end. It is remembered."),
    ] = False,
    as_json: opt.Json = False,
) -> None:
    """Append new bars and membership changes to the vault. Doing it twice changes nothing.

    A bar looks wrong if its close is 60 times the last or in another unit, if a price is off by a
    factor of 7.5 on usual volume and is no clear split, or if its open or close lies 5% outside its
    range. So does a bar on which most assets double or halve, or trade 30 times more or less than
    usual. Smaller jumps only get a warning.

    `--universe` has the last word on the symbols that it names, and the others keep their
    membership. A known symbol keeps its first sector. If another asset already has the new name of
    a rename, move it aside first, as in `--rename META=META.old`.
    """
    from evoquant_core.data.renaming import parse_renames
    from evoquant_core.live import ingestion
    from evoquant_core.live.ingestion import Delivery
    from evoquant_core.report.render.live import delivery
    from evoquant_core.report.views import status

    one = inputs.source(data or "")
    files = Delivery(
        data,
        inputs.universe,
        inputs.sectors,
        period=one.period,
        correction=accept_correction,
        reading=one.reading,
        joins=one.joins,
        renames=parse_renames(rename or ()),
        suspect=accept_suspect,
        open_ended=open_ended,
    )
    receipt = ingestion.ingest(opt.open_study(location), files)
    show_notes(receipt.notes)
    if as_json:
        described = {"recorded": receipt.recorded, "notes": receipt.notes}
        show_json(status.ingestion(receipt.ingestion) | described)
    else:
        show([delivery(receipt)])


def signals(
    location: opt.Location,
    out: Annotated[Path, Option(help="A .csv or .parquet file.")],
    book: opt.Book = None,
    thin: opt.Thin = False,
    as_json: opt.Json = False,
) -> None:
    """Write the latest scores and target weights. It is recorded as an exposure."""
    from evoquant_core.live.signals import issue_signals
    from evoquant_core.report.files import check_destination, write_table
    from evoquant_core.report.render import live
    from evoquant_core.report.views import status

    check_destination(out)
    issue, table = issue_signals(opt.open_study(location), book, thin)
    write_table(table, out)
    show_notes(issue.notes)
    if as_json:
        show_json(status.issue(issue))
    else:
        show([live.reading(issue), f"Wrote {out}.", *live.decay(issue)])


def roll(
    location: opt.Location,
    child: Annotated[str, Argument(metavar="CHILD", help="Where to create the new study.")],
    min_holdout: Annotated[
        int | None,
        Option(
            min=1,
            metavar="BARS",
            help="The fewest fresh bars to hold out. By default a year, or the old holdout's "
            "length if that is shorter.",
        ),
    ] = None,
    holdout_start: opt.HoldoutStart = None,
    vault: Annotated[
        str | None, Option(metavar="URL", help="Where to seal it. By default, as the parent does.")
    ] = None,
) -> None:
    """Start a child study on a later window, with this one's protocol, library and null worlds."""
    from evoquant_core.data import parse_date
    from evoquant_core.live import rolling
    from evoquant_core.report.render import terminal

    start = parse_date(holdout_start, "--holdout-start")
    show(
        terminal.creation(rolling.roll(opt.open_study(location), child, min_holdout, start, vault))
    )
