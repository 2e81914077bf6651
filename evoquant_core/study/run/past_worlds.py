"""Runs a cycle's past worlds, committing each, and walks the alpha model with their picks."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ...alpha.blending import Baseline, trade_model
from ...alpha.book import ModelBook
from ...alpha.lead import describe_with_picks
from ...alpha.records import AlphaModel, Pool
from ...evidence.verdicts import Verdict
from ...executor import Executor
from ...outer_loop.lifecycle import TerminalLifecycle, sound_leaves
from ...outer_loop.usage import CycleTrials
from ...pool.context import PoolContext, blind_protocol, residual_returns
from ...pool.scoring import past_table, past_trials
from ...pool.searching import WorldTask, search_world
from ...pool.sweep import bar_quantities, first_looks, sweep
from ...progress import Progress, StepRunner, directly, unobserved
from ...protocol import Policy
from ...risk import RiskModel
from ...search import Candidate, SearchContext
from ...terminals import leaves_of
from ..records.cycles import founder_of, hypotheses_of, rounds_of
from ..records.inputs import Policies
from ..records.snapshot import development_panel
from ..records.store import StudyStore


def model_with_picks(
    study: StudyStore,
    cycle: int,
    baseline: AlphaModel,
    guests: Sequence[Candidate],
    executor: Executor,
    step: StepRunner = directly,
    observe: Callable[[Progress], None] = unobserved,
) -> AlphaModel:
    """The cycle's model. It is the baseline if that has no record, or if no world can search."""
    protocol = study.protocol(study.completed)
    rules = blind_protocol(protocol, founder_of(study)[0].protocol(0))
    if not (baseline.walk_forward and protocol.pool.size and sound_leaves(leaves_of(rules), ())):
        return baseline
    panel, table = development_panel(study), study.objects.get_table
    book = ModelBook(panel, protocol, RiskModel.of(panel, protocol, executor))
    alone = Baseline.of(table(baseline.tables["forecast"]), table(baseline.tables["trading"]))
    context = PoolContext(rules, panel, residual_returns(book, alone.scores))
    quantities, worlds, stage = (
        bar_quantities(context),
        len(context.cuts),
        f"Cycle {cycle}, past worlds",
    )

    observe(Progress(stage, 0, worlds, unit="worlds"))
    if not study.commits("sweep", cycle):
        step("sweep", partial(_commit_sweep, study, context, quantities, cycle, executor))
    for world in range(len(study.commits("past world", cycle)), worlds):
        own = guests if world == worlds - 1 else ()
        work = partial(_commit_world, study, context, quantities, (cycle, world), own, executor)
        step(f"past-world {world}", work)
        observe(Progress(stage, world + 1, worlds, unit="worlds"))

    def walk() -> AlphaModel:
        pools, record = (
            study.documents("past world", "pool", Pool, cycle),
            table(baseline.tables["returns"]),
        )
        found = describe_with_picks(
            trade_model(book, alone, pools), pools, baseline, record, protocol
        )
        tables = {"returns": found.returns, "weights": found.weights}
        stored = baseline.tables | {role: study.objects.put_table(x) for role, x in tables.items()}
        digests = tuple(commit.objects["pool"] for commit in study.commits("past world", cycle))
        return found.model.model_copy(update={"tables": stored, "pools": digests})

    return step("alpha_model with picks", walk)


def guests_of(
    study: StudyStore, context: SearchContext, verdicts: Sequence[Verdict]
) -> list[Candidate]:
    """What people, models and cards proposed in this cycle, and the library, over fields alone."""
    cycle, vocabulary = study.completed, context.protocol.vocabulary

    def proposed() -> Iterator[tuple[str, str]]:
        yield from ((v.expression, "admitted") for v in verdicts if v.outcome == "admitted")
        yield from ((v.expression, "external") for v in verdicts if v.external)
        if found := hypotheses_of(study, cycle):
            yield from ((text, "hypothesis") for text in found.seeds)
        for held in rounds_of(study, cycle):
            yield from ((one.formula, "proposed") for one in held.tried)
        yield from (
            (x.formula, "card") for x in vocabulary.terminals if x not in vocabulary.blind_terminals
        )

    formulas = ((context.parse(text), origin) for text, origin in proposed())
    return [
        Candidate(x.expanded().text, origin)
        for x, origin in formulas
        if x.leaves() and not x.unit_warning
    ]


def _commit_sweep(
    study: StudyStore,
    context: PoolContext,
    quantities: Sequence[str],
    cycle: int,
    executor: Executor,
) -> None:
    looks = first_looks(context, sweep(context, quantities, cycle), executor)
    study.commit("sweep", {"looks": study.objects.put_table(looks)}, cycle)


def _commit_world(
    study: StudyStore,
    context: PoolContext,
    quantities: Sequence[str],
    place: tuple[int, int],
    guests: Sequence[Candidate],
    executor: Executor,
) -> None:
    (cycle, world), objects = place, study.objects
    earlier = [
        commit for n in range(cycle) for commit in study.commits("past world", n)[world:][:1]
    ]
    before = study.commits("past world", cycle)[-1:]
    handed_on = (objects.get_table(x.objects["past survivors"]) for x in (*earlier[-1:], *before))
    policy = Policy()
    for last in earlier[-1:]:
        policy = objects.get_document(last.objects["policy"], Policies).worlds[world]
    task = WorldTask(
        cycle=cycle,
        world=world,
        looks=objects.get_table(study.commits("sweep", cycle)[0].objects["looks"]),
        quantities=quantities,
        survivors=[one for table in handed_on for one in past_trials(table)],
        tried=[
            text[4:-1] if text.startswith("neg(") else text
            for commit in earlier
            for text in objects.get_table(commit.objects["past trials"]).get("expression", ())
        ],
        policy=policy,
        guests=guests,
    )
    found = search_world(context, task, executor)
    picked = {pick.expression for pick in found.pool.picks}
    traded = [one.trial for one in found.survivors]
    searched = CycleTrials(traded, [trial for trial in traded if trial.expression in picked])
    policy = TerminalLifecycle(context.protocol).policy(searched, policy, {})
    stored = {
        "past trials": objects.put_table(past_table(found.trials)),
        "past survivors": objects.put_table(past_table(found.survivors)),
        "pool": objects.put_document(found.pool),
        "policy": objects.put_document(Policies(worlds={world: policy})),
    }
    study.commit("past world", stored, cycle)
