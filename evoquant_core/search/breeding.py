"""Chooses the formulas that a world tries in one generation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from random import Random
from typing import NamedTuple

from ..expr import Expr, identify
from ..expr.parser import recaller
from ..validation.streams import stream
from .context import SearchContext
from .grammar import SCALE_FREE, Grammar, unsigned
from .trials import Trial
from .variation import crossover, joined, mutate
from .world import REAL, World, id_numbers

_SWEEP_SHARE = 0.8
"""Of a first generation. Trying each terminal simply finds far more than random trees do."""
_SIMPLE = (*SCALE_FREE, "ts_mean", "delta", "ts_std")
_MOST_IMMIGRANTS = 0.6
_TRIES = 100
_LEADERS = 20


class Candidate(NamedTuple):
    text: str
    origin: str
    parents: str = ""


class AgentFormulas(NamedTuple):
    """The formulas that the agents bring to a generation."""

    candidates: tuple[Candidate, ...] = ()
    informed: bool = False
    """Whether they were written with a knowledge of results on the real labels."""


class BreedingTask(NamedTuple):
    world: World
    cycle: int
    generation: int
    guests: AgentFormulas = AgentFormulas()


def breed(context: SearchContext, order: BreedingTask) -> list[Candidate]:
    """`search.population` candidates, in which guests take their places. Where the agents replace
    GP, there are only the guests and the elites. No world spends less than the real one on new
    formulas.
    """
    breeder, count = _Breeder(context, order), len(order.guests.candidates)
    hosted = breeder.hosted(order.guests)
    if count and context.protocol.agents.share == 1:
        return hosted + (breeder.elites() if order.generation == 0 else [])
    return hosted + breeder.generation(max(context.protocol.search.population - count, 0))


def breed_from_best(context: SearchContext, order: tuple[BreedingTask, int]) -> list[Candidate]:
    """So many more offspring of the world's own best trial."""
    return _Breeder(context, order[0]).from_best(order[1])


class _Breeder:
    def __init__(self, context: SearchContext, order: BreedingTask) -> None:
        self._grammar, self._rules = (
            context.grammar.under(order.world.policy),
            context.protocol.search,
        )
        self._world, self._first = order.world, order.generation == 0
        # A rolled study goes on from its parent's streams, and does not draw its trees again.
        cycle = order.cycle + sum(era.cycles for era in context.protocol.contract.eras)
        self._place = (context.protocol.seed, order.world.number, cycle, order.generation)
        # Repeats under other seeds must not share the real world's blind formulas.
        self._common = (context.protocol.seed, min(order.world.number, REAL), *self._place[2:])
        self._newcomers = {
            family: context.immigrants.of(family, self._common, order.world.policy)
            for family in self._grammar.families
        }
        self._tried = set(order.world.tried.tolist())
        self._shares = Counter(trial.family for trial in order.world.survivors)
        self._parse = recaller(context.grammar.leaves)

    def hosted(self, guests: AgentFormulas) -> list[Candidate]:
        """A null world scores the same formulas, which is an exact match for those written blind.
        For each of the others it also breeds from its own best, as the agents may have done.
        """
        for candidate in guests.candidates:
            self._claim(candidate.text)
        if self._world.number <= REAL:
            return list(guests.candidates)
        mirrored = [Candidate(candidate.text, "mirrored") for candidate in guests.candidates]
        known = sorted(self._world.survivors, key=lambda trial: -trial.ir)[:_LEADERS]
        count = len(mirrored) * guests.informed
        return mirrored + self._matching(known or self._world.leaders, count)

    def elites(self) -> list[Candidate]:
        return [
            Candidate(unsigned(self._parse(trial.expression)).text, "elite", trial.id)
            for trial in self._world.inherited
        ]

    def generation(self, size: int) -> list[Candidate]:
        world, evolving = self._world, self._rules.evolve
        candidates = self._opening(size) if self._first and evolving else []
        # A clone's place goes to an immigrant in the generation after it.
        wanted = round(self._rules.immigrants * size)
        immigrants = max(wanted, min(wanted + world.clones, int(_MOST_IMMIGRANTS * size)))
        immigrants = immigrants * self._rules.diversity if evolving else size
        own, common = stream(*self._place), stream(*self._common, "families")
        for slot in range(len(candidates), size):
            bred = self._offspring(own) if world.survivors and slot >= immigrants else None
            candidates.append(bred or self._immigrant(common))
        return candidates

    def from_best(self, count: int) -> list[Candidate]:
        streams = (stream(*self._place, slot) for slot in range(count))
        best = self._world.champion
        return [self._child_of(best, random) or self._immigrant(random) for random in streams]

    def _child_of(self, best: Trial | None, random: Random) -> Candidate | None:
        if best:
            parent = unsigned(self._parse(best.expression))
            for _ in range(_TRIES):
                child = unsigned(mutate(self._grammar, random, parent))
                if self._takes(child):
                    return Candidate(child.text, "matched", best.id)
        return None

    def _opening(self, size: int) -> list[Candidate]:
        world, elites = self._world, self.elites()
        if world.number > REAL and world.inherited:
            elites += self._matching(world.leaders, len(world.seeds))
        else:
            elites += self._seeds()
        room = max(int(_SWEEP_SHARE * size) - len(elites), 0)
        sweep = _sweep(self._grammar, stream(*self._common, "sweep"))
        fresh = filter(self._takes, sweep)
        return elites[:size] + [Candidate(expr.text, "sweep") for expr in islice(fresh, room)]

    def _seeds(self) -> list[Candidate]:
        seeds = (unsigned(self._parse(text)) for text in self._world.seeds)
        return [Candidate(expr.text, "hypothesis") for expr in seeds if self._takes(expr)]

    def _matching(self, leaders: Sequence[Trial], count: int) -> list[Candidate]:
        """What a greedy model would make of this null world's elites, had it been shown them.

        The sum of two lucky formulas looks better than either, so mutants alone are no match.
        """
        best = leaders[0] if leaders else None
        pairs = sorted(combinations(leaders, 2), key=lambda pair: -pair[0].ir - pair[1].ir)
        blends, matched = filter(None, (self._blend(*pair) for pair in pairs)), []
        for slot in range(count):
            random = stream(*self._place, "matched", slot)
            blend = None if slot % 2 else next(blends, None)
            matched.append(blend or self._child_of(best, random) or self._immigrant(random))
        return matched

    def _blend(self, mother: Trial, father: Trial) -> Candidate | None:
        child = joined("add", self._parse(mother.expression), self._parse(father.expression))
        if self._takes(child):
            return Candidate(child.text, "matched", f"{mother.id} {father.id}")
        return None

    def _offspring(self, random: Random) -> Candidate | None:
        """None if the child repeats an earlier trial: an immigrant takes its place."""
        for _ in range(_TRIES):
            if random.random() < self._rules.crossover:
                origin, parents = "crossover", [self._select(random), self._select(random)]
            else:
                origin, parents = "mutation", [self._select(random)]
            trees = [self._parse(parent.expression) for parent in parents]
            if origin == "crossover":
                child = unsigned(crossover(self._grammar, random, *trees))
            else:
                child = unsigned(mutate(self._grammar, random, unsigned(trees[0])))
            if child not in map(unsigned, trees) and self._grammar.admits(child):
                ids = " ".join(parent.id for parent in parents)
                return Candidate(child.text, origin, ids) if self._claim(child.text) else None
        return None

    def _select(self, random: Random) -> Trial:
        """A tournament. Survivors are in order of fitness."""
        survivors = self._world.survivors
        return survivors[min(random.choices(range(len(survivors)), k=self._rules.tournament))]

    def _immigrant(self, random: Random) -> Candidate:
        """A random formula, most likely from a family that is thin among the survivors."""
        grammar, targeted = self._grammar, self._rules.diversity and self._rules.evolve
        thinness = [1 / (1 + targeted * self._shares[family]) for family in grammar.families]
        for _ in range(_TRIES):
            family = random.choices(grammar.families, thinness)[0]
            if expr := next(filter(self._takes, self._newcomers[family]), None):
                break
            if self._takes(expr := grammar.random_formula(random, family)):
                break
        else:
            # A tiny vocabulary can run out of new formulas. The budget is spent all the same.
            expr = random.choice([leaf for leaf in grammar.tickets if grammar.admits(leaf)])
        self._shares[grammar.family(expr)] += 1
        return Candidate(expr.text, "immigrant")

    def _takes(self, expr: Expr) -> bool:
        return self._grammar.admits(expr) and self._claim(expr.text)

    def _claim(self, formula: str) -> bool:
        """Whether the formula is new to this world, under either sign. If so, it no longer is."""
        numbers = id_numbers(identify(text) for text in (formula, f"neg({formula})"))
        new = self._tried.isdisjoint(numbers)
        self._tried.add(numbers[0])
        return new


def _sweep(grammar: Grammar, random: Random) -> Iterator[Expr]:
    """Each terminal by itself, then each in turn under one simple operator after another.

    A policy only skips formulas or takes more at a turn, so worlds still share most of them.
    """
    yield from grammar.tickets
    budgets, leaves = Counter(grammar.tickets), list(grammar.leaves.values())
    simple = [op for op in _SIMPLE if op in grammar.operators]
    forms = [(op, window) for op in (*simple, *grammar.templates) for window in grammar.windows]
    orders = {leaf: iter(random.sample(forms, len(forms))) for leaf in leaves}
    for _ in forms:
        for leaf in random.sample(leaves, len(leaves)):
            for op, window in islice(orders[leaf], budgets[leaf]):
                if op in simple or op in grammar.composites:
                    yield grammar.compose(op, leaf, window)
