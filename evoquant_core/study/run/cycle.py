"""A whole cycle, in order. Flows, `--in-process`, replay and calibration all run this.

Under Prefect each `step` is a task of that name. The calculations are functions of values, from
`discovery`, `evidence`, `pool` and `outer_loop`. The other modules here read their inputs from
the store.
"""

from collections.abc import Callable

from ...discovery.library import combine_library
from ...discovery.records import CycleRecord
from ...evidence.admission import admit, examine
from ...executor import Executor
from ...outer_loop.records import Review
from ...outer_loop.succession import next_protocol
from ...progress import Progress, StepRunner, directly, unobserved
from ...protocol import Protocol
from ..records.cycles import is_outdated
from ..records.exposures import require_current
from ..records.store import StudyStore
from .advice import Advisers, advisers_of, seed_cycle
from .barrier import commit_barrier, finished_cycle, record_of
from .cohorts import CohortRunner, context_of
from .finalists import first_selection, shortlist_of, with_further_worlds
from .fitting import fit
from .inbox import take_in
from .migration import migrate
from .past_worlds import guests_of, model_with_picks
from .rounds import hold_rounds


def run_cycle(
    study: StudyStore,
    executor: Executor,
    step: StepRunner = directly,
    observe: Callable[[Progress], None] = unobserved,
    advisers: Advisers | None = None,
) -> CycleRecord:
    """Runs the next cycle, from its last commit if it was cut short.

    By default, the advisers are the language model that the study names, if it names one.
    """
    require_current(study)
    advisers = advisers or advisers_of(study, study.protocol(0).llm)
    if is_outdated(study):
        step("migration", lambda: migrate(study, executor))
    take_in(study)
    record, review, child = conclude_cycle(study, executor, advisers, step, observe)
    return step("barrier", lambda: commit_barrier(study, record, review, child))


def conclude_cycle(
    study: StudyStore,
    executor: Executor,
    advisers: Advisers,
    step: StepRunner = directly,
    observe: Callable[[Progress], None] = unobserved,
) -> tuple[CycleRecord, Review, Protocol]:
    """All of the next cycle up to its barrier: its record, its review and the next protocol."""
    cycle = study.completed

    # 1. Walk the baseline alpha model forward, unless that has been done.
    model = fit(study, executor, step, observe) if study.protocol(cycle).alpha.models else None

    # 2. Search for formulas, in the real world and in the null worlds that always run.
    context = step("terminals", lambda: context_of(study, cycle))
    runner = CohortRunner(study, context, cycle, executor, step, observe)
    runner.inherit(cohort=0)
    seed_cycle(study, context, advisers.proposer, step, observe)
    hold_rounds(study, context, advisers.agents, step, observe)
    worlds = runner.search(cohort=0)

    # 3. Choose the finalists, and put each through the checks.
    shortlist = step("simplify", lambda: shortlist_of(runner, worlds))
    step("extra trials", lambda: runner.extra(0, worlds, shortlist.untried, shortlist.matched))
    first = step("selection", lambda: first_selection(runner, shortlist))
    count = len(shortlist.entries)
    observe(Progress(f"Cycle {cycle}, checks", 0, count, unit="finalists"))
    examined = step("checks", lambda: examine(context, shortlist.entries, first, executor))
    observe(Progress(f"Cycle {cycle}, checks", count, count, unit="finalists"))

    # 4. Run more null worlds while a finalist can still pass, and combine those that are admitted.
    selection = with_further_worlds(runner, first, examined.contending_ir, shortlist.matched)
    verdicts = step("admit", lambda: admit(context, examined, selection, executor))
    library = step("portfolio", lambda: combine_library(context, verdicts))

    # 5. Search in the past worlds for what the baseline lacks, and walk the model with their picks.
    if model:
        guests = guests_of(study, context, verdicts)
        model = model_with_picks(study, cycle, model, guests, executor, step, observe)
    record = step(
        "freeze", lambda: record_of(runner, model, shortlist, selection, verdicts, library)
    )

    # 6. Review the cycle, and write the next one's protocol.
    finished = finished_cycle(runner, verdicts)
    review, child = step(
        "review", lambda: next_protocol(finished, advisers.reviewer, executor, advisers.patch_gains)
    )
    return record, review, child
