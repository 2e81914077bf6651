"""Random formulas that the real world and the null worlds all draw from, in the same order.

They are written without a look at any label, so no world gains by the sharing, and a formula that
several worlds try is evaluated once.
"""

from collections.abc import Iterator
from functools import cache, lru_cache, partial

from ..expr import Expr
from ..protocol import Policy, Standing
from ..validation.streams import stream
from .grammar import Grammar

Place = tuple[int, int, int, int]
"""The study's seed, the world or its lineage, the cycle and the generation."""

_AT_ONCE = 16
_MOST_DRAWS = 64


class Immigrants:
    def __init__(self, grammar: Grammar) -> None:
        self._composites = grammar.composites
        # Worlds breed in step, so only the latest generation's draws are kept.
        self._draws_of = lru_cache(1)(lambda place: cache(partial(_draw, grammar, place)))

    def of(self, family: str, place: Place, policy: Policy) -> Iterator[Expr]:
        """A family's, those with a favoured terminal sooner. Some may have a terminal that the
        policy bars, but none has such a composite operator, which could not be told afterwards.
        """
        barred = tuple(name for name in self._composites if not policy.of(name).budget)

        def turn(entry: tuple[int, Expr]) -> float:
            budget = max((policy.of(name).budget for name in entry[1].leaves()), default=1)
            return entry[0] / max(budget, 1)

        for draw in range(_MOST_DRAWS):
            formulas = self._draws_of(place)(family, barred, draw)
            yield from (expr for _, expr in sorted(enumerate(formulas, 1), key=turn))


def _draw(
    grammar: Grammar, place: Place, family: str, barred: tuple[str, ...], draw: int
) -> list[Expr]:
    if barred:
        grammar = grammar.under(Policy(standings=dict.fromkeys(barred, Standing(budget=0))))
    random = stream(*place, "immigrants", family, draw)
    return [grammar.random_formula(random, family) for _ in range(_AT_ONCE)]
