"""Scores formulas in one past world, by what they add to the baseline.

A look gives a formula's IC alone. Only the best are then traded, to see what is left after costs.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import stats
from ..arrays import Floats
from ..executor import Executor, batches
from ..expr import call, identify
from ..portfolio.fast.book import FactorResult
from ..search import Candidate, Fit, Trial, from_table, to_table
from ..search.sketch import Sketches, correlations
from .context import Past, PoolContext

DECIMALS = 4
"""Scores are rounded, so that the order of a sum cannot choose between two equal formulas."""
_EDIT_COST = 2.0
"""The log of the number of edits that an edit is in effect the best of."""


class Entrant(NamedTuple):
    """A formula for a past world to score."""

    candidate: Candidate
    edits: int = 0
    """How many selected edits lie between it and a formula that was written blind."""


class PastTrial(NamedTuple):
    trial: Trial
    """Its figures are on the residual returns, and only its IC is known unless it was traded. Its
    `world` counts the past worlds from 0."""
    t: float
    """Of its IC, under its sign."""
    edits: int

    @property
    def evidence(self) -> float:
        return evidence(self.t, self.edits)


class Scored(NamedTuple):
    past: PastTrial
    sketch: Sketches
    persistence: float
    """Its rank correlation with itself some bars later."""

    @property
    def slow_evidence(self) -> float:
        """Of what a book that trades slowly would keep of it."""
        return evidence(self.past.t * max(self.persistence, 0) ** 2, self.past.edits)


def evidence(t: float, edits: int) -> float:
    """The log of the likelihood ratio for an edge, less what the edits that led to it could fit."""
    return t * t / 2 - _EDIT_COST * edits


def t_before(ics: Floats, ends: NDArray[np.int64]) -> Floats:
    """The t of the mean IC on the bars before each end. It is 0 where there is none."""
    known = np.concatenate([[0], np.where(np.isnan(ics), 0, ics)])
    return np.asarray(known.cumsum()[ends] / np.sqrt((known * known).cumsum()[ends] + 1e-30))


def look_at(
    context: PoolContext,
    place: tuple[int, int, int],
    entrants: Sequence[Entrant],
    executor: Executor,
) -> list[Scored]:
    """`place` is the cycle, the world and the generation."""
    kin = sorted(enumerate(entrants), key=lambda one: one[1].candidate.parents)  # they share parts
    parts = [(place, part) for part in batches(kin, executor.width)]
    found = (one for part in executor.map(_look, context, parts) for one in part)
    return sorted(found, key=lambda one: one.past.trial.slot)


def trade(context: PoolContext, scored: Sequence[Scored], executor: Executor) -> list[Scored]:
    """The same, with the figures of their books."""
    parts = list(batches([one.past.trial for one in scored], executor.width))
    trials = (trial for part in executor.map(_trade, context, parts) for trial in part)
    return [
        one._replace(past=one.past._replace(trial=trial))
        for one, trial in zip(scored, trials, strict=True)
    ]


def past_table(trials: Sequence[PastTrial]) -> pd.DataFrame:
    table = to_table([one.trial for one in trials])
    return table.assign(t=[one.t for one in trials], edits=[one.edits for one in trials])


def past_trials(table: pd.DataFrame) -> list[PastTrial]:
    return list(map(PastTrial, from_table(table), table["t"].tolist(), table["edits"].tolist()))


def _look(
    context: PoolContext, batch: tuple[tuple[int, int, int], Sequence[tuple[int, Entrant]]]
) -> list[Scored]:
    (cycle, world, generation), entrants = batch
    past, trials, now, later = context.past(world), [], [], []
    untraded = asdict(Fit.undefined(len(past.splits.folds)))
    formulas = [context.recall(entrant.candidate.text) for _, entrant in entrants]
    evaluated = zip(entrants, formulas, past.evaluator.each(formulas), strict=True)
    for (slot, entrant), expr, values in evaluated:
        ics = past.plain_book.ic(values)
        t = float(t_before(ics, np.array([past.cut]))[0])
        signed, sign = (call("neg", [expr]), -1) if t < 0 else (expr, 1)
        trial = Trial(
            cycle=cycle,
            world=world,
            generation=generation,
            slot=slot,
            id=identify(signed.text),
            expression=signed.text,
            origin=entrant.candidate.origin,
            parents=entrant.candidate.parents,
            family=context.grammar.family(expr),
            nodes=expr.size,
            clone_of="",
            **untraded,
        )._replace(ic=sign * stats.mean(ics[~np.isnan(ics)]))
        trials.append(PastTrial(trial, round(abs(t), DECIMALS), entrant.edits))
        now.append(sign * past.sketch.sample(values))
        later.append(sign * past.sketch.sample_later(values))
    sketches = past.sketch(now)
    persistence = correlations(sketches, past.sketch(later)).round(DECIMALS).tolist()
    return list(map(Scored, trials, sketches, persistence))


def _trade(context: PoolContext, trials: Sequence[Trial]) -> list[Trial]:
    past = context.past(trials[0].world)
    evaluated = past.evaluator.each(context.recall(trial.expression) for trial in trials)
    return [
        trial._replace(**asdict(_fit(past, past.book.track(values), trial.nodes)))
        for trial, values in zip(trials, evaluated, strict=True)
    ]


def _fit(past: Past, track: FactorResult, nodes: int) -> Fit:
    """The worst fold's net IR, less a penalty for size. The model pays the borrow either way."""
    rules, year, bars = (
        past.protocol.fitness,
        past.protocol.task.bars_per_year,
        past.splits.development,
    )
    net = track.after_costs + track.charges.borrow

    def ir(returns: Floats, bars: slice) -> float:
        return round(stats.information_ratio(returns[track.held(bars)], year), DECIMALS)

    folds = tuple(ir(net, fold) for fold in past.splits.folds)
    covered = track.scored[bars].sum() >= rules.min_coverage * past.panel.universe[bars].sum()
    known = [fold for fold in folds if not math.isnan(fold)]
    if not (covered and known):
        return Fit.undefined(len(past.splits.folds))
    return Fit(
        fitness=round(min(known) - rules.node_penalty * nodes, DECIMALS),
        folds=folds,
        ir=ir(net, bars),
        gross_ir=ir(track.gross, bars),
        ic=stats.mean(track.ic[~np.isnan(track.ic)]),
        turnover=stats.mean(track.turnover[track.held(bars)]),
    )
