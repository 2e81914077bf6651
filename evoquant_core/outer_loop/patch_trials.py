"""A patch's paired trial: small searches with it and without, judged on bars they did not see."""

import numpy as np

from .. import stats
from ..executor import Executor, InProcess
from ..protocol import Patch, Protocol
from ..search import REAL, SearchContext, World, evolve
from ..validation.streams import stream
from .patches import apply

_SHAPING = ("search.", "fitness.", "operators.")
"""The other settings act only between cycles, or on the checks, so one search cannot show them."""
_POPULATION_SHARE, _MOST_GENERATIONS = 4, 5
_JUDGED = 5


class PatchTrial:
    def __init__(self, context: SearchContext, cycle: int, executor: Executor) -> None:
        self._context, self._cycle, self._executor = context, cycle, executor
        self._irs: dict[tuple[Patch | None, int], float] = {}
        """By patch and seed. The searches with no patch serve every trial."""

    def __call__(self, patch: Patch) -> tuple[float, ...]:
        """By seed, what the patch adds to the net IR of a search's leaders on the last third.

        A patch must gain under every seed, so the first under which it does not is the last.
        """
        if not patch.path.startswith(_SHAPING):
            return ()
        seeds, gains = range(self._context.protocol.loop.patch_seeds), []
        searches = [(side, seed) for seed in seeds for side in (None, patch)]
        for seed in seeds:
            if (patch, seed) not in self._irs:
                waiting = [one for one in searches if one not in self._irs]
                now = waiting[: max(self._executor.width, waiting.index((patch, seed)) + 1)]
                protocols = [self._small_search(*one) for one in now]
                found = self._executor.map(_unseen_ir, self._context, protocols)
                self._irs.update(zip(now, found, strict=True))
            gains.append(self._irs[patch, seed] - self._irs[None, seed])
            if gains[-1] <= 0:
                break
        return tuple(gains)

    def _small_search(self, patch: Patch | None, seed: int) -> Protocol:
        protocol = apply(self._context.protocol, [patch]) if patch else self._context.protocol
        start, search = protocol.contract.development_start, protocol.search
        small = protocol.changing(
            "contract", bars=start + 2 * (protocol.contract.bars - start) // 3
        )
        small = small.changing(
            "search",
            population=max(search.population // _POPULATION_SHARE, min(search.population, 20)),
            generations=min(search.generations, _MOST_GENERATIONS),
        )
        random = stream(protocol.seed, "patch", self._cycle, seed)
        return small.model_copy(update={"seed": random.getrandbits(62)})


def _unseen_ir(context: SearchContext, protocol: Protocol) -> float:
    earlier, worlds = context.under(protocol), [World(REAL, protocol.policy)]
    for generation in range(protocol.search.generations):
        worlds, _ = evolve(earlier, worlds, 0, generation, InProcess())
    unseen = slice(protocol.contract.bars, context.splits.development.stop)
    leaders = context.recall(trial.expression for trial in worlds[0].survivors[:_JUDGED])
    nets = (context.book.track(values).net(unseen) for values in context.evaluator.each(leaders))
    irs = [stats.information_ratio(net, protocol.task.bars_per_year) for net in nets]
    return float(np.nan_to_num(irs).sum() / _JUDGED)
