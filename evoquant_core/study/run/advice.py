"""Who advises a cycle, and the hypotheses that open it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from ...agents.calls import CallLedger, UnansweredError
from ...agents.model import Model
from ...agents.proposer import NOTHING_KNOWN, Briefing, ModelProposer, Proposer
from ...outer_loop.patches import PatchGains
from ...outer_loop.reviewers import ModelReviewer, Reviewer
from ...progress import Progress, StepRunner
from ...protocol import LlmSettings
from ...search import REAL, SearchContext
from ..records.cycles import hypotheses_of, review_of, rounds_of
from ..records.inputs import Hypotheses
from ..records.store import StudyStore
from .resume import opening_worlds


def _nobody(generation: int) -> None:
    return None


@dataclass(frozen=True)
class Advisers:
    """With none, a cycle has no hypotheses and the rules review it."""

    proposer: Proposer | None = None
    reviewer: Reviewer | None = None
    agents: Callable[[int], Model | None] = _nobody
    """The model behind the agents in the round of each generation."""
    patch_gains: PatchGains | None = None
    """Stands in for the patches' paired trials, where a replay cannot repeat a search."""


def advisers_of(study: StudyStore, settings: LlmSettings) -> Advisers:
    if not settings.model:
        return Advisers()
    model = Model(settings, CallLedger(study.objects))
    return Advisers(ModelProposer(model), ModelReviewer(model), lambda _: model)


def recorded_advisers(study: StudyStore, cycle: int, searches: bool = True) -> Advisers:
    """They say what the models said in that cycle, and call nobody.

    Without `searches`, the patches' paired trials are taken from the record too.
    """

    def model(name: str) -> Model:
        return Model(LlmSettings(model=name), CallLedger(study.objects), live=False)

    hypotheses, asked = hypotheses_of(study, cycle), review_of(study, cycle).asked
    gains = {
        (x.patch.path, x.patch.value): x.gains for x in review_of(study, cycle).decisions if x.gains
    }
    names = [held.proposer for held in rounds_of(study, cycle)]
    return Advisers(
        ModelProposer(model(hypotheses.proposer)) if hypotheses else None,
        ModelReviewer(model(asked)) if asked else None,
        lambda generation: model(names[generation]) if names[generation] else None,
        None if searches else lambda patch: gains.get((patch.path, patch.value), ()),
    )


def model_gaps(study: StudyStore) -> str:
    """What the last cycle's alpha model lacks, in families alone.

    A pick's formula would hand the real world a search that the null worlds never had.
    """
    model = study.alpha_model(study.completed - 1) if study.completed else None
    if not (model and model.inputs):
        return NOTHING_KNOWN
    shares: Counter[str] = Counter()
    for one in model.inputs:
        shares.update({one.family: one.share})
    ranked = [family for family, _ in shares.most_common()]
    return (
        "The alpha model already weighs each terminal, so only a new combination can add to it. It "
        f"draws most on the families {', '.join(ranked[:3])}, and least on "
        f"{', '.join(ranked[3:][-3:]) or 'no other'}. It holds a position for about "
        f"{model.refits[-1].speed} bars."
    )


def seed_cycle(
    study: StudyStore,
    context: SearchContext,
    proposer: Proposer | None,
    step: StepRunner,
    observe: Callable[[Progress], None],
) -> None:
    """Commits the hypotheses once, so that a resume opens with the same. Agents replace them."""
    cycle, protocol = study.completed, context.protocol
    count = min(protocol.loop.hypotheses, protocol.search.population // 4) * protocol.search.evolve
    begun = hypotheses_of(study, cycle) or study.commits("generation", cycle)
    if not (proposer and count) or begun or protocol.round_size:
        return

    def ask() -> None:
        (real,) = opening_worlds(study, cycle, 0, {REAL: protocol.policy})
        grammar = context.grammar.under(protocol.policy)
        briefing = Briefing(cycle, protocol, grammar, real.leaders, count, model_gaps(study))
        try:
            found = Hypotheses(
                proposer=proposer.name, ideas=briefing.vet(proposer.propose(briefing))
            )
        except UnansweredError as error:
            found = Hypotheses(proposer=proposer.name, fallback=str(error))
        study.commit("hypotheses", {"hypotheses": study.objects.put_document(found)}, cycle)

    observe(Progress(f"Cycle {cycle}, hypotheses", 0, 1, unit="questions"))
    step("hypotheses", ask)
    observe(Progress(f"Cycle {cycle}, hypotheses", 1, 1, unit="questions"))
