"""A study's state, for a terminal."""

from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text

from ...discovery.records import CycleRecord
from ...evidence.verdicts import Verdict
from ...notes import WarningNote, warnings_among
from ...protocol import Protocol
from ...study.records.cycles import calibration_of, notes_of
from ...study.records.inputs import Submission
from ...study.records.store import StudyStore
from ...study.run.inbox import waiting
from ..views.status import weakest_detectable
from . import alpha, baskets, live
from .evidence import calibration, reversal_of, why_stopped
from .glossary import EXTERNAL, flag_meaning
from .layout import Lines, dates, heading, ir_with_error, name_of, notes, number, pairs, table
from .loop import outlook
from .performance import trading_rules

_NEAREST_MISSES = 3


def creation(study: StudyStore) -> Lines:
    manifest, protocol = study.manifest(), study.protocol(0)
    terminals, search = protocol.vocabulary.terminals, protocol.search
    yield heading(f"Created {name_of(study)}")
    yield pairs(
        {
            "Assets": f"{manifest.assets:,}",
            "Train": dates(manifest.train),
            "Development": f"{dates(manifest.development)} in {protocol.task.folds} folds",
            "Holdout": f"{dates(manifest.holdout)}, sealed",
            "Trading": trading_rules(protocol),
            "Vocabulary": f"{len(terminals)} terminals in {len({t.family for t in terminals})} "
            f"families, {len(protocol.vocabulary.operators)} operators",
            "Alpha model": _model_plan(protocol),
            "Each cycle": f"{search.population * search.generations:,} trials in the real world "
            f"and in each of {protocol.nulls.count} null worlds, or up to {protocol.most_nulls}",
            "Admission": f"p <= {protocol.level:.3g} in each of at most {protocol.task.max_cycles} "
            f"cycle(s); {len(protocol.admission.binding)} binding checks",
        }
    )
    if lineage := study.lineage():
        yield f"Rolled from {lineage.parent} with {len(study.library())} factor(s) in the library."
        yield f"The parent's holdout is spent. This one is {live.holdout_state(study)}."
    yield from notes(manifest.notes)


def _model_plan(protocol: Protocol) -> str:
    rules, inputs = protocol.alpha, len(protocol.vocabulary.inputs)
    models = " and ".join(rules.models)
    return f"{models} on {inputs} inputs, after {rules.warm_up:,} bars" if models else "none"


def summary(study: StudyStore) -> Lines:
    records = study.records()
    yield heading(name_of(study))
    if model := study.alpha_model():
        yield from alpha.summary(study, model)
        yield from ("", heading("Formulas, proven alone"))
    elif study.protocol(0).alpha.models:
        yield "No alpha model has been fitted yet. `fit` gives its verdict, with no search."
    if records:
        yield _cycles(records)
        yield from _library(records[-1])
    elif inherited := study.library():
        yield f"{len(inherited)} inherited factor(s), with the figures of the parent's window:"
        yield _verdicts(inherited)
    if begun := len(study.commits("generation", len(records))):
        yield f"Cycle {len(records)} has {begun} generation(s) so far; `run` resumes it."
    elif not records:
        yield "No cycle has run yet. Start one with `run`."
    if queued := sum(
        len(submission.formulas) for submission in waiting(study, Submission).values()
    ):
        yield f"{queued} submitted formula(s) wait for the next cycle."
    yield from outlook(study)
    yield from _sensitivity(study, records)
    yield from notes(warnings_among(notes_of(study)))
    yield from notes(mixed_processors(records))
    yield from baskets.outlook(study)
    yield from live.outlook(study)
    yield f"Holdout: {live.holdout_state(study)}."
    yield Text(f"Head {study.history.head}", style="dim")


def report_name(study: StudyStore) -> str:
    """Of the latest cycle's or, before any, of the fit's, in the study's `reports` folder."""
    cycle = study.completed - 1 if study.completed else None
    opened = len(study.commits("opening", cycle))
    stem = "fit" if cycle is None else f"cycle-{cycle}"
    return f"{stem}{f'-opening-{opened}' * bool(opened)}.html"


def latest_report(study: StudyStore) -> Lines:
    if (name := report_name(study)) in study.bucket.names("reports"):
        yield f"Report: {study.location}/reports/{name}"


def mixed_processors(records: Sequence[CycleRecord]) -> list[str]:
    return [
        WarningNote(
            f"cycle {record.cycle} ran on several kinds of processor ({record.processor}), so "
            "running it again may give other trials."
        )
        for record in records
        if " + " in record.processor
    ]


def _cycles(records: Sequence[CycleRecord]) -> Table:
    rows = table("Cycle", "Trials", "Best IR", "Best null IR", "p", "Library", "Diagnosis")
    for record in records:
        best_null = max((best for best in record.null_bests if best is not None), default=None)
        rows.add_row(
            str(record.cycle),
            f"{record.trials:,}",
            number(record.best_ir),
            f"{number(best_null)} of {len(record.null_bests)}",
            f"{'<= ' * record.leads_the_nulls}{record.p_selection:.3g}",
            str(len(record.library)),
            record.diagnosis + (", after the holdout was seen" if record.exposures else ""),
        )
    return rows


def _library(record: CycleRecord) -> Lines:
    lapsed = [verdict for verdict in record.verdicts if verdict.outcome == "lapsed"]
    if record.admitted:
        yield f"{len(record.admitted)} factor(s) admitted. Selection flatters their development IR."
        yield _verdicts(record.admitted + lapsed)
        if len(record.admitted) > 1:
            yield f"They are as diverse as {record.effective_factors:.1f} independent factors."
    else:
        yield Text("Nothing admitted." + " The nearest misses:" * bool(record.verdicts), "bold")
        rejected = [verdict for verdict in record.verdicts if verdict.outcome == "rejected"]
        rejected.sort(key=lambda verdict: -(verdict.development.ir or 0))
        if record.verdicts:
            yield _verdicts(lapsed + rejected[:_NEAREST_MISSES])
    if own := [v for v in record.verdicts if v.external and v.outcome == "rejected"]:
        shown = ", ".join(verdict.id for verdict in own[:_NEAREST_MISSES])
        yield f"{len(own)} external formula(s) were rejected, such as {shown}."
    reversals = [note for note in map(reversal_of, record.verdicts) if note]
    yield from reversals[:_NEAREST_MISSES]
    if (more := len(reversals) - _NEAREST_MISSES) > 0:
        yield f"{more:,} more were reversed. `explain` takes the ids that `submit` gave."
    if any(verdict.external for verdict in record.verdicts):
        yield Text(EXTERNAL, style="dim")
    if record.verdicts:
        checks = record.verdicts[0].checks
        yield (
            f"{len(record.verdicts)} finalists met {len(checks)} checks, of which "
            f"{sum(check.binding for check in checks)} bind. `explain` shows any of them."
        )


def _sensitivity(study: StudyStore, records: Sequence[CycleRecord]) -> Lines:
    if measured := calibration_of(study):
        yield from calibration(measured)
    elif records and (weakest := weakest_detectable(study, records[-1])):
        yield (
            f"Estimate, from the null bests: this data reveals a true net Sharpe of {weakest:.1f} "
            "four times in five, if the search finds its formula. `calibrate` measures it."
        )


def _verdicts(verdicts: Iterable[Verdict]) -> Table:
    rows = table("Id", "Development IR", "p", "Formula")
    for verdict in verdicts:
        formula = Text(verdict.expression)
        if verdict.reasons:
            formula.append(f"\n{verdict.outcome.title()}. {why_stopped(verdict)}", "dim")
        elif verdict.flags:
            formula.append("".join(f"\nFlag {flag_meaning(x)}." for x in verdict.flags), "dim")
        if verdict.external:
            formula.append("\nExternal: only a holdout can confirm it.", "dim")
        rows.add_row(
            verdict.id,
            ir_with_error(verdict.development),
            f"{'<= ' * verdict.undecided}{verdict.p_value:.3g}",
            formula,
        )
    return rows
