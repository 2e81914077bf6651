"""One generation of every world: breed, evaluate, select."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from ..executor import Executor
from .breeding import AgentFormulas, BreedingTask, Candidate, breed, breed_from_best
from .context import SearchContext
from .fitness import fit
from .scoring import score_candidates
from .selection import select
from .sketch import Sketches, no_sketches
from .trials import Trial
from .world import REAL, World

_NONE = AgentFormulas()


def evolve(
    context: SearchContext,
    worlds: Sequence[World],
    cycle: int,
    generation: int,
    executor: Executor,
    guests: AgentFormulas = _NONE,
) -> tuple[list[World], list[Trial]]:
    """The worlds after the generation, and its trials by world and slot."""
    orders = [order._replace(guests=guests) for order in _orders(worlds, cycle, generation)]
    bred = executor.map(breed, context, orders)
    entries = {world.number: own for world, own in zip(worlds, bred, strict=True)}
    scored = score_candidates(context, entries, cycle, generation, executor)
    selected = executor.map(_select, context, [(world, *scored[world.number]) for world in worlds])
    return [world for world, _ in selected], [trial for _, own in selected for trial in own]


def extra_round(
    context: SearchContext,
    worlds: Sequence[World],
    cycle: int,
    candidates: Sequence[Candidate],
    matched: int,
    executor: Executor,
) -> list[Trial]:
    """The real world tries candidates that evolution did not breed, and each null world tries
    `matched` more offspring of its own best. None of them enters a population.
    """
    generation = context.protocol.search.generations
    nulls = [world for world in worlds if world.number > REAL]
    orders = [(order, matched) for order in _orders(nulls, cycle, generation)]
    entries = {REAL: candidates} if candidates else {}
    bred = executor.map(breed_from_best, context, orders)
    entries |= {world.number: own for world, own in zip(nulls, bred, strict=True)}
    scored = score_candidates(context, entries, cycle, generation, executor)
    return [trial for trials, _ in scored.values() for trial in trials]


def rescored(
    context: SearchContext, carried: Mapping[int, Sequence[Trial]], executor: Executor
) -> list[Trial]:
    """Earlier trials, by world, as this arena scores them under the signs that they were given."""
    return [
        trial for own in executor.map(_rescore, context, list(carried.items())) for trial in own
    ]


def sketched(context: SearchContext, worlds: Sequence[World], executor: Executor) -> list[World]:
    """Worlds read back from the ledger, with their survivors' sketches worked out again."""
    texts = [[trial.expression for trial in world.survivors] for world in worlds]
    sketches = executor.map(_sketch, context, texts)
    return [replace(world, sketches=own) for world, own in zip(worlds, sketches, strict=True)]


def _orders(worlds: Sequence[World], cycle: int, generation: int) -> list[BreedingTask]:
    """Breeding has no use for the sketches, which are most of a world's bytes."""
    return [
        BreedingTask(replace(world, sketches=no_sketches()), cycle, generation) for world in worlds
    ]


def _select(
    context: SearchContext, case: tuple[World, list[Trial], Sketches]
) -> tuple[World, list[Trial]]:
    return select(*case, context.protocol.search)


def _rescore(context: SearchContext, carried: tuple[int, Sequence[Trial]]) -> list[Trial]:
    world, trials = carried
    scores = context.evaluator.each(context.recall(old.expression for old in trials))
    return [
        old._replace(**asdict(fit(context, values, old.nodes, world)))
        for old, values in zip(trials, scores, strict=True)
    ]


def _sketch(context: SearchContext, texts: Sequence[str]) -> Sketches:
    scores = context.evaluator.each(context.recall(texts))
    return context.sketch(list(map(context.sketch.sample, scores)))
