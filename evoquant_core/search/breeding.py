"""Chooses the formulas that a world tries in one generation."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice
from random import Random
from typing import NamedTuple

from ..expr import Expr, identify
from ..expr.parser import recaller
from .arena import Arena
from .grammar import SCALE_FREE, Grammar, unsigned
from .streams import stream
from .trials import Trial
from .variation import crossover, joined, mutate
from .world import REAL, World, id_numbers

_SWEEP_SHARE = 0.8
"""Of a first generation. Trying each terminal simply finds far more than random trees do."""
_SIMPLE = (*SCALE_FREE, "ts_mean", "delta", "ts_std")
_MOST_IMMIGRANTS = 0.5
_TRIES = 100


class Candidate(NamedTuple):
    text: str
    origin: str
    parents: str = ""


class Order(NamedTuple):
    world: World
    cycle: int
    generation: int


def breed(arena: Arena, order: Order) -> list[Candidate]:
    """Exactly `search.population` candidates: every world spends the same budget."""
    return _Breeder(arena, order).generation()


def breed_from_best(arena: Arena, order: tuple[Order, int]) -> list[Candidate]:
    """So many more offspring of the world's own best trial."""
    return _Breeder(arena, order[0]).from_best(order[1])


class _Breeder:
    def __init__(self, arena: Arena, order: Order) -> None:
        self._grammar, self._rules = arena.grammar.under(order.world.policy), arena.protocol.search
        self._world, self._first = order.world, order.generation == 0
        # A rolled study goes on from its parent's streams, and does not draw its trees again.
        cycle = order.cycle + sum(era.cycles for era in arena.protocol.contract.eras)
        self._place = (arena.protocol.seed, order.world.number, cycle, order.generation)
        self._tried = set(order.world.tried.tolist())
        self._shares = Counter(trial.family for trial in order.world.survivors)
        self._parse = recaller(arena.grammar.leaves)

    def generation(self) -> list[Candidate]:
        size, world = self._rules.population, self._world
        evolving = self._rules.evolve
        candidates = self._opening() if self._first and evolving else []
        # A clone's place goes to an immigrant in the generation after it.
        wanted = round(self._rules.immigrants * size)
        immigrants = max(wanted, min(wanted + world.clones, int(_MOST_IMMIGRANTS * size)))
        immigrants = immigrants * self._rules.diversity if evolving else size
        for slot in range(len(candidates), size):
            random = stream(*self._place, slot)
            bred = self._offspring(random) if world.survivors and slot >= immigrants else None
            candidates.append(bred or self._immigrant(random))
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

    def _opening(self) -> list[Candidate]:
        size, world = self._rules.population, self._world
        elites = [
            Candidate(unsigned(self._parse(trial.expression)).text, "elite", trial.id)
            for trial in world.inherited
        ]
        elites += self._matching() if world.number > REAL and world.inherited else self._seeds()
        room = max(int(_SWEEP_SHARE * size) - len(elites), 0)
        sweep = _sweep(self._grammar, stream(*self._place, "sweep"))
        fresh = filter(self._takes, sweep)
        return elites[:size] + [Candidate(expr.text, "sweep") for expr in islice(fresh, room)]

    def _seeds(self) -> list[Candidate]:
        seeds = (unsigned(self._parse(text)) for text in self._world.seeds)
        return [Candidate(expr.text, "hypothesis") for expr in seeds if self._takes(expr)]

    def _matching(self) -> list[Candidate]:
        """What a greedy model would make of this null world's elites, had it been shown them.

        The sum of two lucky formulas looks better than either, so mutants alone are no match.
        """
        leaders = self._world.leaders
        pairs = sorted(combinations(leaders, 2), key=lambda pair: -pair[0].ir - pair[1].ir)
        blends, matched = filter(None, (self._blend(*pair) for pair in pairs)), []
        for slot in range(len(self._world.seeds)):
            random = stream(*self._place, "matched", slot)
            blend = None if slot % 2 else next(blends, None)
            matched.append(blend or self._child_of(leaders[0], random) or self._immigrant(random))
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
                return Candidate(child.text, origin, ids) if self._claim(child) else None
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
            grown = grammar.grow(random, random.randint(1, 3), family)
            expr = unsigned(grammar.freed(random, grown))
            if self._takes(expr):
                break
        else:
            # A tiny vocabulary can run out of new formulas. The budget is spent all the same.
            expr = random.choice([leaf for leaf in grammar.tickets if grammar.admits(leaf)])
        self._shares[grammar.family(expr)] += 1
        return Candidate(expr.text, "immigrant")

    def _takes(self, expr: Expr) -> bool:
        return self._grammar.admits(expr) and self._claim(expr)

    def _claim(self, expr: Expr) -> bool:
        """Whether the formula is new to this world, under either sign. If so, it no longer is."""
        numbers = id_numbers(identify(text) for text in (expr.text, f"neg({expr})"))
        new = self._tried.isdisjoint(numbers)
        self._tried.add(numbers[0])
        return new


def _sweep(grammar: Grammar, random: Random) -> Iterator[Expr]:
    """Each terminal by itself, then each in turn under one simple operator after another."""
    leaves = grammar.tickets
    yield from leaves
    simple = [op for op in _SIMPLE if op in grammar.operators] + grammar.composites
    forms = [(op, window) for op in simple for window in grammar.windows]
    orders = [random.sample(forms, len(forms)) for _ in leaves]
    for turn in zip(*orders, strict=True):
        for leaf, (op, window) in random.sample(list(zip(leaves, turn, strict=True)), len(leaves)):
            yield grammar.compose(op, leaf, window)
