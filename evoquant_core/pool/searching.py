"""One cycle of one past world: look at its entrants, edit its leaders, and choose its pool."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import stats
from ..alpha.records import Pool
from ..executor import Executor
from ..expr import call, names_in
from ..protocol import Policy
from ..search import Candidate, unsigned
from ..terminals import OWN
from ..validation.streams import stream
from .context import PoolContext
from .scoring import Entrant, PastTrial, Scored, look_at, trade
from .selection import choose_pool, leaders
from .tuning import Tuner

_GENERATIONS = 3
_PARENTS = 10
_KIN, _COPY = 0.7, 0.9
"""The correlations above which only the better of two is edited, and is traded."""
_FIRST_PLACES, _MORE_PLACES = 60, 20
"""The leaders that a world trades in its first cycle, and how many more in each later one."""
_GUEST_EDITS = 3
"""A guest may have been fitted to the very bars that judge it, so it needs a t near 5.5."""


class WorldTask(NamedTuple):
    cycle: int
    world: int
    looks: pd.DataFrame
    """The cycle's first looks."""
    quantities: Sequence[str]
    survivors: Sequence[PastTrial]
    """Its own from the last cycle, and those of the world before it from this one."""
    tried: Sequence[str]
    """What it looked at in earlier cycles, without their signs."""
    policy: Policy
    guests: Sequence[Candidate] = ()
    """Formulas that were proposed with all development bars in view, for the last world alone."""


class WorldResult(NamedTuple):
    trials: list[PastTrial]
    survivors: list[PastTrial]
    pool: Pool


def search_world(context: PoolContext, task: WorldTask, executor: Executor) -> WorldResult:
    protocol, leaks = context.protocol, _leaking_fields(context, task.world)
    tuner = Tuner(context, context.grammar.under(task.policy), task.quantities)
    first: dict[str, Entrant] = {}
    for entrant in _entrants(context, task, leaks):
        first.setdefault(entrant.candidate.text, entrant)
    entrants, tried = list(first.values()), {*first, *task.looks["expression"], *task.tried}
    looked: list[Scored] = []
    sound: list[Scored] = []
    for generation in range(1 + _GENERATIONS):
        if generation:
            parents = [one.past for one in leaders(sound, _PARENTS, _KIN)]
            random = stream(protocol.seed, "tuning", task.cycle, task.world, generation)
            count = context.trials(protocol.pool.tuning) // _GENERATIONS
            entrants = tuner.offspring(parents, count, tried, random)
        scored = look_at(context, (task.cycle, task.world, generation), entrants, executor)
        looked += scored
        sound += [
            one
            for one in scored
            if one.past.trial.ic <= protocol.checks.leakage
            and not (leaks and leaks & context.recall(one.past.trial.expression).parts())
        ]
    places = min(_FIRST_PLACES + task.cycle * _MORE_PLACES, max(protocol.pool.size, _PARENTS))
    traded = trade(context, leaders(sound, places, _COPY), executor)
    valid = [one for one in traded if one.past.trial.valid]
    looks = max((task.cycle + 1) * context.trials(protocol.pool.sweep), 1)
    in_full = {one.past.trial.id: one.past for one in traded}
    return WorldResult(
        trials=[in_full.get(one.past.trial.id, one.past) for one in looked],
        survivors=[one.past for one in valid],
        pool=choose_pool(context, context.cuts[task.world], valid, looks),
    )


def _entrants(context: PoolContext, task: WorldTask, leaks: set[str]) -> Iterator[Entrant]:
    """Half of the sweep's places go to its highest t, and half to the highest that persists."""
    sound = task.looks["expression"].map(lambda text: leaks.isdisjoint(names_in(text)))
    sizes = task.looks[f"t_{task.world}"].abs() * sound
    places = max(context.trials(context.protocol.pool.sweep) // 60, 5)
    for ranking in (sizes, sizes * task.looks["persistence"].clip(lower=0) ** 2):
        for text in task.looks["expression"][ranking.nlargest(places).index]:
            yield Entrant(Candidate(text, "sweep"))
    for one in sorted(task.survivors, key=lambda one: one.edits):
        text = unsigned(context.recall(one.trial.expression)).text
        yield Entrant(Candidate(text, "elite", one.trial.id), one.edits)
    for guest in task.guests:
        yield Entrant(guest._replace(text=unsigned(context.recall(guest.text)).text), _GUEST_EDITS)


def _leaking_fields(context: PoolContext, world: int) -> set[str]:
    """The user's columns whose IC so far, as the model takes them, is too good to be true."""
    past, limit = context.past(world), context.protocol.checks.leakage
    own = [one for one in context.protocol.vocabulary.inputs if one.family == OWN]
    ranks = past.evaluator.each(call("cs_rank", [context.recall(one.formula)]) for one in own)
    means = (stats.mean(ic[~np.isnan(ic)]) for ic in map(past.plain_book.ic, ranks))
    return {one.name for one, ic in zip(own, means, strict=True) if abs(ic) > limit}
