"""A study's report, from its stored records and its development bars. It never opens the vault."""

from typing import NamedTuple

import pandas as pd
from markupsafe import Markup

from ...agents.calls import CallLedger
from ...alpha.library import LibraryBooks
from ...alpha.records import FittedCombiners
from ...discovery.records import CycleRecord
from ...evidence.tearsheet import TearsheetBuilder
from ...evidence.verdicts import Verdict
from ...executor import Executor
from ...expr import Expr
from ...expr.parser import recaller
from ...notes import WarningNote
from ...search import Trial
from ...study.records.comparison import compare
from ...study.records.cycles import (
    completed_record,
    notes_of,
    review_of,
    rounds_of,
    trials_so_far,
    walk_forward_of,
)
from ...study.records.exposures import openings_of
from ...study.records.lookup import mechanism_of
from ...study.records.snapshot import development_panel
from ...study.records.store import StudyStore
from ...terminals import Names, leaves_of
from ...validation.splits import Splits
from ..render import agents, walk
from ..render.markdown import funnel_rows
from ..render.terminal import mixed_processors
from ..render.transfer import doubts
from ..views import status
from ..views.standing import tested
from ..views.submissions import judged_formulas
from .alpha import fit_page, render_study, view_of
from .formula import Leaf, leaves, sheet
from .misses import nearest_misses
from .search import SearchSummary

MOST_PAGES = 200


class _Page(NamedTuple):
    verdict: Verdict
    expr: Expr
    leaves: list[Leaf]
    ancestors: list[Trial]
    has_more: bool
    hypothesis: str | None
    sheet: Markup


def study_page(study: StudyStore, executor: Executor, cycle: int | None = None) -> str:
    """Of the latest cycle, unless one is given."""
    if cycle is None and not study.completed and (fitted := study.alpha_model()):
        return fit_page(study, fitted)
    record = completed_record(study, cycle)
    model = study.alpha_model(None if record.cycle == study.completed - 1 else record.cycle)
    protocol, manifest = study.protocol(record.cycle), study.manifest()
    recall = recaller(Names(protocol.contract.units, leaves_of(protocol)))
    known = protocol.vocabulary.carriers | protocol.vocabulary.references
    panel = development_panel(study)
    builder = TearsheetBuilder(panel, protocol, Splits.of(protocol).development, known)
    search, cycles = SearchSummary.of(study, record), range(record.cycle + 1)

    ranked = sorted(
        record.verdicts, key=lambda v: (v.outcome != "admitted", -(v.development.ir or 0))
    )
    formulas = {one.id: recall(one.expression) for one in ranked}
    paged = ranked[:MOST_PAGES]
    sheets = executor.map(sheet, builder, [formulas[one.id].expanded().text for one in paged])
    tried = (one for cycle in cycles for one in review_of(study, cycle).proposals)
    cards = {one.name: one.card.mechanism for one in tried if not one.rejected_at}

    def page(verdict: Verdict, drawn: Markup) -> _Page:
        expr, (ancestors, more) = formulas[verdict.id], search.ancestry(verdict.id)
        own = (mechanism_of(study, trial) for trial in ancestors if trial.id == verdict.id)
        return _Page(verdict, expr, leaves(expr, cards), ancestors, more, next(own, None), drawn)

    records = list(map(study.record, cycles))
    openings = [one for one in openings_of(study) if one.cycle in cycles]
    weakest = status.weakest_detectable(study, record)
    exchanges = CallLedger(study.objects).exchanges()
    years = manifest.development.bars / protocol.task.bars_per_year
    irs = [x for x in (record.best_ir, *(v.development.ir for v in ranked)) if x is not None]
    book = next((kind for kind in protocol.books.kinds if kind in record.books), None)
    library = [formulas[one.id] for one in record.admitted]
    fallbacks = (
        WarningNote(f"in cycle {c}, {x}.") for c in cycles for x in status.fallbacks(study, c)
    )
    return render_study(
        "study",
        study,
        protocol=protocol,
        record=record,
        view=model and view_of(study, model),
        records=records,
        trials=trials_so_far(study, len(cycles)),
        finalists=ranked,
        submitted=judged_formulas(study, record.cycle),
        pages={one.id: page(one, drawn) for one, drawn in zip(paged, sheets, strict=True)},
        search=search,
        funnel=funnel_rows(record),
        misses=[] if record.library else nearest_misses(record, weakest, years),
        weakest=weakest,
        years=years,
        returns=book and _returns(study, record, builder, library, book),
        # Opening the holdout again for the same library shows nothing new.
        openings=list({(one.cycle, one.taken): one for one in reversed(openings)}.values())[::-1],
        tested=tested(openings),
        doubts=list(doubts(study, record.library)),
        walk=walk_forward_of(study),
        walks=walk,
        rounds=[held for cycle in cycles for held in rounds_of(study, cycle) if held.attempts],
        agents=agents,
        best=max(irs, default=None),
        book=book,
        changes=[compare(study, str(c), str(c + 1)) for c in cycles],
        lifecycle=_lifecycle(study, record.cycle),
        exchanges=exchanges,
        cost=status.total_cost(exchanges),
        notes=[
            *notes_of(study),
            *(model.notes if model else ()),
            *mixed_processors(records),
            *fallbacks,
        ],
    )


def _returns(
    study: StudyStore,
    record: CycleRecord,
    builder: TearsheetBuilder,
    library: list[Expr],
    kind: str,
) -> pd.DataFrame:
    assert record.combiners is not None  # or it would have no books
    combiners = study.objects.get_document(record.combiners, FittedCombiners)
    factors = list(map(builder.evaluator.values, library))
    books = LibraryBooks(builder.panel, builder.settings, factors, combiners)
    track = books.trade(kind, getattr(books, kind)()).result
    returns = pd.DataFrame(
        {"Net": track.after_costs, "Gross": track.gross}, builder.panel.timestamps
    )
    return returns.iloc[track.held(builder.bars)]


def _lifecycle(study: StudyStore, last: int) -> dict[str, list[object]]:
    """Each terminal's standing in every cycle and the next; None where it was not yet there."""
    manifests = [study.protocol(cycle).manifest for cycle in range(last + 2)]
    names = dict.fromkeys(name for manifest in manifests for name in manifest)
    return {name: [manifest.get(name) for manifest in manifests] for name in names}
