"""The flows that touch the vault. They run in a work pool of their own, and never use Ray."""

from typing import Any, Literal

from prefect import State, flow, get_run_logger

from evoquant_core.data import DateRange, ReadOptions, Source, declared_units, parse_date
from evoquant_core.data.renaming import parse_renames
from evoquant_core.errors import DataError, StudyError
from evoquant_core.executor import InProcess
from evoquant_core.live import ingestion, rolling
from evoquant_core.live.ingestion import Delivery
from evoquant_core.live.signals import issue_signals
from evoquant_core.notes import WarningNote, warnings_among
from evoquant_core.protocol import read_overrides
from evoquant_core.report.files import as_csv
from evoquant_core.report.render import alpha, inspection, markdown, terminal, transfer
from evoquant_core.report.render import live as told
from evoquant_core.report.render.forms import in_form_words
from evoquant_core.report.render.guidance import next_step
from evoquant_core.report.render.layout import dates
from evoquant_core.study.holdout import opening as holdout
from evoquant_core.study.records.exposures import signal_readings
from evoquant_core.study.records.snapshot import inspection_of
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.setup import creation
from evoquant_core.study.setup.creation import StudyPlan
from evoquant_tasks.artifacts import publish, publish_report
from evoquant_tasks.deliveries import Outbox
from evoquant_tasks.site import Site

from .forms import Bars, done, plainly

Preset = Literal[
    "automatic",
    "equity-daily",
    "equity-hourly",
    "equity-monthly",
    "ashare-daily",
    "india-daily",
    "crypto-daily",
    "crypto-hourly",
    "book-hourly",
]


@flow(name="create-study", flow_run_name="{study}: create")
@plainly
def create_study(
    study: str,
    data: str,
    universe: str = "",
    sectors: str = "",
    preset: Preset = "automatic",
    start: str = "",
    end: str = "",
    holdout_start: str = "",
    units: tuple[str, ...] = (),
    settings: tuple[str, ...] = (),
    joins: tuple[str, ...] = (),
    columns: tuple[str, ...] = (),
    timezone: str = "",
    date_format: str = "",
    encoding: str = "",
    venue: str = "",
) -> State[Any]:
    """Seals the holdout, then freezes the data and the first protocol.

    Args:
        study: A new name, of letters, digits, dots and dashes.
        data: A file, a folder or a pattern of files, in the data folder.
        universe: A membership file of symbol, start, end. Without one, hindsight may pay.
        sectors: A file of symbol, sector.
        preset: The starting settings. The automatic one follows the spacing of the bars.
        start: The first day to read, as YYYY-MM-DD.
        end: The last day to read.
        holdout_start: The holdout's first day. By default, the last 20% is held out.
        units: Each as NAME=UNIT, for a field that is a price, shares, money or a number.
        settings: Each as KEY=VALUE, such as portfolio.cost_bps=10.
        joins: Further tables, each as FILE,known=COLUMN,stale=200d or FILE,lag=1d,stale=5d.
        columns: Each as NAME=HEADER, such as close=Last.
        timezone: The market's clock, such as Asia/Shanghai.
        date_format: Such as DD/MM/YYYY, where the file leaves it open.
        encoding: Of text files, such as gbk. By default, UTF-8.
        venue: Whose hours and ticks an order book has: hkex, china, us or continuous.
    """
    site = Site.here()
    location = site.location(study)
    if not (prices := site.file(data)):
        raise DataError("A study needs data. Name a file in the data folder.")
    site.require(data=data, universe=universe, sectors=sectors)
    source = Source(
        prices,
        site.file(universe),
        site.file(sectors),
        DateRange.parse(start.strip() or None, end.strip() or None),
        declared_units(units),
        ReadOptions.parse(columns, timezone, date_format, encoding, venue),
        site.joins(joins),
    )
    plan = StudyPlan(
        source=source,
        preset=None if preset == "automatic" else preset,
        overrides=read_overrides(None, settings),
        holdout_start=parse_date(holdout_start.strip() or None, "--holdout-start"),
        vault=site.vault(study),
    )
    return _created(study, creation.create_study(location, plan))


@flow(name="ingest", flow_run_name="{study}: ingest")
@plainly
def ingest(
    study: str,
    data: str = "",
    universe: str = "",
    sectors: str = "",
    accept_correction: str = "",
    joins: tuple[str, ...] = (),
    accept_suspect: str = "",
    renames: tuple[str, ...] = (),
    open_ended: bool = False,
) -> State[Any]:
    """Appends new bars and membership changes to the vault. Running it twice changes nothing.

    Args:
        study: The study's name.
        data: A file in the data folder, with the new bars and a few that the study has.
        universe: A membership file. Symbols that it does not name stay as they are.
        sectors: A file of symbol, sector, for new symbols.
        accept_correction: To accept restated history as a new data version, give the reason.
        joins: The further tables that the study was created with, brought up to date.
        accept_suspect: To accept bars that look wrong, give the reason.
        renames: Each as OLD=NEW, for a symbol that goes on under a new name.
        open_ended: The vendor's files have no line end after the last row. This is remembered.
    """
    site = Site.here()
    site.require(data=data, universe=universe, sectors=sectors)
    delivery = Delivery(
        site.file(data),
        site.file(universe),
        site.file(sectors),
        correction=accept_correction or None,
        joins=site.joins(joins),
        renames=parse_renames(renames),
        suspect=accept_suspect or None,
        open_ended=open_ended,
    )
    # Whoever reads a run's messages may not see the vault.
    receipt = ingestion.ingest(site.open(study), delivery, named=False)
    warnings = warnings_among(receipt.notes)
    for warning in warnings:
        get_run_logger().warning(in_form_words(warning))
    sentences = map(markdown.sentence, [told.delivery(receipt), *receipt.notes])
    publish(study, "ingested", markdown.page(f"{study}: new data", *sentences))
    return done(told.delivery(receipt), *warnings)


@flow(name="signals", flow_run_name="{study}: signals")
@plainly
def signals(study: str, book: str = "", thin: bool = False) -> State[Any]:
    """Writes the latest scores and target weights. This is recorded as an exposure of the holdout.

    Args:
        study: The study's name.
        book: The book whose weights to give. By default, the study's main one.
        thin: Accept a newest bar that scores far fewer assets than usual.
    """
    site = Site.here()
    opened = site.open(study)
    table = issue_signals(opened, book or None, thin)[1]
    issue = signal_readings(opened)[-1]  # as stored, with no symbol in its notes
    rolls, number = len(opened.protocol(0).contract.eras), opened.history.commits[-1].number
    outbox = Outbox.of(site, opened, "signals")
    place = outbox.put(issue.as_of, f"{rolls:03d}.{number:06d}", as_csv(table))
    publish(study, "signals", markdown.signals(study, issue))
    decayed = [WarningNote(f"{one.id} has decayed.") for one in issue.decay if one.decayed]
    return done(told.reading(issue), f"The file is {place}.", *decayed, *issue.notes)


@flow(name="roll", flow_run_name="{study}: roll")
@plainly
def roll(study: str, child: str = "", min_holdout: Bars = 0, holdout_start: str = "") -> State[Any]:
    """Starts a child study on a later window, with this one's protocol, library and null worlds.

    This study's holdout is then spent, and it takes no more cycles or bars.

    Args:
        study: The study's name.
        child: The new study's name. By default, this one's with .2, .3 and so on.
        min_holdout: The fewest fresh bars to hold out. 0 is a year, or the old holdout if shorter.
        holdout_start: The new holdout's first day, as YYYY-MM-DD. By default, the usual share.
    """
    site = Site.here()
    parent = site.open(study)
    order = len(parent.protocol(0).contract.eras) + 1
    child = child.strip() or f"{study.removesuffix(f'.{order}')}.{order + 1}"
    start = parse_date(holdout_start.strip() or None, "--holdout-start")
    rolled = rolling.roll(
        parent, site.location(child), min_holdout or None, start, site.vault(child)
    )
    return _created(child, rolled)


@flow(name="open-holdout", flow_run_name="{study}: open the holdout")
@plainly
def open_holdout(study: str, confirm: bool = False) -> State[Any]:
    """Scores the alpha model and the library on the holdout. This is recorded, and is for good.

    Args:
        study: The study's name.
        confirm: I have finished searching, and know that later cycles will be marked.
    """
    opened = Site.here().open(study)
    if not confirm:
        raise StudyError("The holdout stays sealed. To open it, run again and tick confirm.")
    opening = holdout.open_holdout(opened)
    _, *lines = transfer.opening(opened, opening)  # its heading has the server's path
    title = f"{study}: the holdout, {dates(opened.manifest().holdout)}"
    publish(study, "holdout", markdown.page(title, markdown.blocks([*lines, next_step(opened)])))
    publish_report(study, opened, InProcess())
    confirmed = sum(factor.confirmed for factor in opening.factors)
    outcome = f"{confirmed} of {len(opening.factors)} factor(s) confirmed."
    model = alpha.holdout_reading(opening.alpha_model) if opening.alpha_model else ""
    seen = transfer.SEEN_BEFORE * bool(opening.exposures)
    return done(model, outcome, next_step(opened), seen, *warnings_among(opening.notes))


def _created(name: str, study: StudyStore) -> State[Any]:
    _, *lines = terminal.creation(study)  # its heading has the server's path
    publish(name, "created", markdown.page(name, markdown.blocks([*lines, next_step(study)])))
    if found := inspection_of(study):
        printed = markdown.blocks(inspection.inspection(found))
        publish(name, "data", markdown.page(f"{name}: the bars before the holdout", printed))
    manifest = study.manifest()
    warnings = warnings_among(manifest.notes)
    created = f"Created {name}, with the holdout from {manifest.holdout.first}."
    # A night that rolls its study takes the next step by itself.
    return done(created, "" if study.parent else next_step(study), *warnings)
