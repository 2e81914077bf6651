"""The paired-seed trial: a newcomer against itself, shifted in time, on each world's labels."""

from collections.abc import Sequence
from itertools import groupby
from random import Random
from typing import NamedTuple

import numpy as np

from ..executor import Executor
from ..expr import Expr, call
from ..protocol import Protocol
from ..protocol.settings import MAX_WINDOW
from ..search import SCALE_FREE, Grammar, SearchContext, fit_either_way
from ..validation.streams import stream

Gains = dict[str, list[float]]
"""By newcomer, one for each seed."""

_OPERATOR_FORMS = 4


class _Pairing(NamedTuple):
    formulas: tuple[str, ...]
    """Over fields alone, so that any cycle's arena can evaluate them."""
    shift: int
    worlds: Sequence[int]


def paired_gains(
    context: SearchContext, protocol: Protocol, worlds: Sequence[int], executor: Executor
) -> dict[int, Gains]:
    """Of `protocol`'s newcomers. A seed draws the same formulas and shift for every world."""
    grammar, start = Grammar(protocol), min(protocol.contract.development_start, MAX_WINDOW)
    names, pairings = [], []
    for name in protocol.vocabulary.newcomers:
        for seed in range(protocol.loop.paired_seeds):
            random = stream(protocol.seed, "paired", name, seed)
            formulas = tuple(form.expanded().text for form in _forms(grammar, random, name))
            # No further than the train split is long, so that the control covers development.
            shift = max(random.randint(start // 2, start), 1)
            names.append(name)
            pairings.append(_Pairing(formulas, shift, worlds))
    gains: dict[int, Gains] = {world: {} for world in worlds}
    for name, found in zip(names, executor.map(_gains, context, pairings), strict=True):
        for world, gain in zip(worlds, found, strict=True):
            gains[world].setdefault(name, []).append(gain)
    return gains


def _forms(grammar: Grammar, random: Random, name: str) -> list[Expr]:
    """A terminal alone and against its own past; an operator on some terminals."""
    if leaf := grammar.leaves.get(name):
        op, window = random.choice(SCALE_FREE), random.choice(grammar.windows)
        return [leaf, grammar.compose(op, leaf, window)]
    leaves = [leaf for leaf in grammar.tickets if leaf.unit.comparable]
    drawn = random.choices(leaves, k=_OPERATOR_FORMS)
    return [grammar.compose(name, leaf, random.choice(grammar.windows)) for leaf in drawn]


def _gains(context: SearchContext, pairing: _Pairing) -> list[float]:
    forms = list(map(context.parse, pairing.formulas))
    controls = [call("delay", [form], [pairing.shift]) for form in forms]
    scored, gains = list(context.evaluator.each(forms + controls)), list[float]()
    for _, alike in groupby(pairing.worlds, context.traded_in):
        worlds = list(alike)
        fits = [fit_either_way(context, values, 0, worlds) for values in scored]
        fitness = np.array([[found.fitness for _, found in own] for own in fits])
        aligned, shifted = (np.nan_to_num(np.fmax.reduce(side)) for side in np.split(fitness, 2))
        gains += (aligned - shifted).tolist()
    return gains
