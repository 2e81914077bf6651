"""Turns the worlds' candidates into trials. A formula that several worlds try is evaluated once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..executor import Executor, batches
from ..expr import call, identify
from .breeding import Candidate
from .context import SearchContext
from .fitness import fit_either_way
from .sketch import Sketches, no_sketches
from .trials import Trial


class _Slot(NamedTuple):
    """A place that a formula has in a world's generation."""

    world: int
    slot: int
    origin: str
    parents: str


_Formula = tuple[str, list[_Slot]]


class _TrialBatch(NamedTuple):
    cycle: int
    generation: int
    formulas: Sequence[_Formula]


def score_candidates(
    context: SearchContext,
    candidates: Mapping[int, Sequence[Candidate]],
    cycle: int,
    generation: int,
    executor: Executor,
) -> dict[int, tuple[list[Trial], Sketches]]:
    """Each world's trials by slot, with a sketch of each."""
    entries: dict[tuple[int, str], list[_Slot]] = defaultdict(list)
    for world, own in candidates.items():
        traded_in = context.traded_in(world)
        for slot, (text, origin, parents) in enumerate(own):
            entries[traded_in, text].append(_Slot(world, slot, origin, parents))
    formulas = [(text, own) for (_, text), own in entries.items()]
    parts = [_TrialBatch(cycle, generation, part) for part in batches(formulas, executor.width)]
    results = executor.map(_evaluate, context, parts)

    sketches = np.concatenate([no_sketches(), *(own for _, own in results)])
    by_formula = (trials for found, _ in results for trials in found)
    scored = {
        (trial.world, trial.slot): (trial, row)
        for row, trials in enumerate(by_formula)
        for trial in trials
    }
    return {
        world: ([trial for trial, _ in found], sketches[[row for _, row in found]])
        for world, own in candidates.items()
        for found in [[scored[world, slot] for slot in range(len(own))]]
    }


def _evaluate(context: SearchContext, batch: _TrialBatch) -> tuple[list[list[Trial]], Sketches]:
    formulas = context.recall(text for text, _ in batch.formulas)
    evaluated = zip(batch.formulas, formulas, context.evaluator.each(formulas), strict=True)
    trials, samples = [], []
    for (_, entries), expr, values in evaluated:
        samples.append(context.sketch.sample(values))
        signed, family = (expr.text, call("neg", [expr]).text), context.grammar.family(expr)
        fits = fit_either_way(context, values, expr.size, [entry.world for entry in entries])
        trials.append(
            [
                Trial(
                    cycle=batch.cycle,
                    world=entry.world,
                    generation=batch.generation,
                    slot=entry.slot,
                    id=identify(signed[negated]),
                    expression=signed[negated],
                    origin=entry.origin,
                    parents=entry.parents,
                    family=family,
                    nodes=expr.size,
                    fitness=result.fitness,
                    ir=result.ir,
                    gross_ir=result.gross_ir,
                    ic=result.ic,
                    turnover=result.turnover,
                    clone_of="",
                    folds=result.folds,
                )
                for entry, (negated, result) in zip(entries, fits, strict=True)
            ]
        )
    return trials, context.sketch(samples)
