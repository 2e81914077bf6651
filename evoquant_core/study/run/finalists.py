"""Gathers from the store what choosing and judging a cycle's finalists takes."""

from collections.abc import Sequence

from ...discovery.cohorts import REPEATS
from ...discovery.shortlist import Nominees, Shortlist, select_finalists
from ...evidence.luck import critical_ir
from ...evidence.selection import SelectionStats, selection_stats
from ...search import REAL, World
from ..records.cycles import rounds_of, trials_so_far
from ..records.inputs import Submission
from .cohorts import CohortRunner
from .inbox import received


def shortlist_of(runner: CohortRunner, worlds: Sequence[World]) -> Shortlist:
    study, protocol = runner.study, runner.context.protocol
    offers = list(received(study, runner.cycle, Submission))
    nominees = Nominees(
        library=study.library(),
        submitted=[text for offer in offers for text in offer.formulas],
        declared=sum(offer.earlier_trials for offer in offers),
        screened=[text for held in rounds_of(study, runner.cycle) for text in held.passed],
        signs={one.formula: one.sign for held in rounds_of(study) for one in held.tried},
    )
    bred = [t for t in runner.real_trials() if 0 <= t.generation < protocol.search.generations]
    real = next(world for world in worlds if world.number == REAL)
    critical = critical_ir(protocol, list(runner.winners(0, with_extra=False)["ir"]))
    return select_finalists(
        runner.context, bred, real.survivors, nominees, critical, runner.executor
    )


def first_selection(runner: CohortRunner, shortlist: Shortlist) -> SelectionStats:
    """From the worlds that always run."""
    trials = runner.real_trials()
    count = len(trials) + shortlist.declared + trials_so_far(runner.study)
    found = selection_stats(runner.context, trials, count, runner.executor)
    return found.with_nulls(runner.winners(0))


def with_further_worlds(
    runner: CohortRunner, selection: SelectionStats, contending_ir: float, matched: int
) -> SelectionStats:
    """Runs null worlds while the contender can still pass. If it does, repeats the real search."""
    protocol = runner.context.protocol
    selection = selection.with_nulls(runner.null_winners(contending_ir, matched))
    if contending_ir <= critical_ir(protocol, selection.null_bests):
        return selection
    return selection.with_repeats(runner.caught_up(REPEATS) if protocol.evidence.seeds else ())
