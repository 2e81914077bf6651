"""Ends a cycle: gathers its record and what its review needs, and commits them for good."""

from collections.abc import Sequence

from ... import __version__
from ...agents.calls import CallLedger
from ...alpha.records import AlphaModel
from ...discovery.library import Library, additions, freeze_factor
from ...discovery.records import CycleRecord
from ...discovery.shortlist import Shortlist
from ...engine import processor_kind
from ...evidence.luck import p_value
from ...evidence.scorecard import diagnose
from ...evidence.selection import SelectionStats
from ...evidence.verdicts import Verdict
from ...outer_loop.records import Review
from ...outer_loop.succession import FinishedCycle
from ...portfolio.performance import defined
from ...protocol import Protocol
from ...search.trials import best_ir
from ..records.cycles import review_of
from ..records.exposures import exposure_count
from ..records.inputs import CardBatch
from ..records.store import StudyStore
from .cohorts import CohortRunner
from .inbox import received
from .resume import trials_by_world


def record_of(
    runner: CohortRunner,
    model: AlphaModel | None,
    shortlist: Shortlist,
    selection: SelectionStats,
    verdicts: tuple[Verdict, ...],
    library: Library,
) -> CycleRecord:
    study, context, cycle, trials = runner.study, runner.context, runner.cycle, runner.real_trials()
    put, digest = study.objects.put_document, study.protocol_hash(cycle)
    frozen = study.record(cycle - 1).library if cycle else {}
    factors = {
        verdict.id: frozen.get(verdict.id) or put(freeze_factor(context, verdict, cycle, digest))
        for verdict in verdicts
        if verdict.outcome == "admitted"
    }
    tested = model.tables.get("returns") if model else None
    added = (
        additions(context, study.objects.get_table(tested), verdicts, shortlist.submitted)
        if tested
        else ()
    )
    return CycleRecord(
        cycle=cycle,
        protocol=digest,
        parent=context.protocol.parent,
        trials=len(trials),
        declared=shortlist.declared,
        matched=shortlist.matched,
        best_ir=defined(best_ir(trials)),
        p_selection=p_value(context.protocol, best_ir(trials), selection.null_bests),
        null_bests=tuple(map(defined, selection.null_bests)),
        optimism=defined(selection.optimism),
        diagnosis=diagnose(verdicts),
        verdicts=verdicts,
        library=factors,
        combiners=put(library.combiners) if library.combiners else None,
        books=library.books,
        exposures=exposure_count(study),
        processor=" + ".join(sorted({processor_kind(), *runner.executor.processors})),
        version=__version__,
        alpha_model=put(model) if model else None,
        additions=added,
    )


def finished_cycle(runner: CohortRunner, verdicts: Sequence[Verdict]) -> FinishedCycle:
    study, cycle = runner.study, runner.cycle
    return FinishedCycle(
        context=runner.context,
        digest=study.protocol_hash(cycle),
        searched=trials_by_world(study, cycle, 0),
        verdicts=verdicts,
        cards=[card for batch in received(study, cycle, CardBatch) for card in batch.cards],
        first=study.protocol(0),
        earlier=[review_of(study, number) for number in range(cycle)],
    )


def commit_barrier(
    study: StudyStore, record: CycleRecord, review: Review, child: Protocol
) -> CycleRecord:
    """One commit holds the cycle, which never changes afterwards, and all that follows from it."""
    documents = {"review": review, "next protocol": child}
    stored = {role: study.objects.put_document(document) for role, document in documents.items()}
    stored |= {f"factor {name}": digest for name, digest in record.library.items()}
    stored |= {"combiners": record.combiners} if record.combiners else {}
    if record.alpha_model:
        model = study.objects.get_document(record.alpha_model, AlphaModel)
        stored |= {"alpha model": record.alpha_model, **model.tables}
    chained = {role for commit in study.commits("cycle") for role in commit.objects}
    stored |= {n: h for n, h in CallLedger(study.objects).digests().items() if n not in chained}
    while not study.offer(
        "cycle", stored | {"record": study.objects.put_document(record)}, record.cycle
    ):
        record = record.model_copy(update={"exposures": exposure_count(study)})
    return record
