"""The worst development fold, less a penalty for size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from .. import stats
from ..arrays import Floats
from ..engine import Strips
from ..portfolio.fast.book import FactorResult
from .context import SearchContext
from .world import REAL


@dataclass(frozen=True, slots=True)
class Fit:
    """All NaN for a formula that scores too little of the universe to be judged."""

    fitness: float
    folds: tuple[float, ...]
    ir: float
    """Net, over the whole development period: the statistic of the selection test."""
    gross_ir: float
    ic: float
    turnover: float

    @classmethod
    def undefined(cls, folds: int) -> "Fit":
        return cls(math.nan, (math.nan,) * folds, math.nan, math.nan, math.nan, math.nan)


def fit_either_way(
    context: SearchContext, values: Strips, nodes: int, worlds: Sequence[int] = (REAL,)
) -> Iterator[tuple[bool, Fit]]:
    """In each world: whether development says to trade the negation, and the fit under that sign.

    Neighbours among the `worlds` share one backtest where they can.
    """
    for traded_in, alike in groupby(worlds, context.traded_in):
        both = context.book_of(traded_in).both_ways(values, _by_rank(context))
        for world in alike:
            sides = [context.seen_in(world, side) for side in both]
            series = (_evidence(context, side)[context.splits.development] for side in sides)
            ours, theirs = (_defined(own).sum() for own in series)
            negated = bool(ours < theirs)
            yield negated, _fit(context, sides[negated], nodes)


def fit(context: SearchContext, values: Strips, nodes: int, world: int = REAL) -> Fit:
    """Under the sign that it has."""
    track = context.book_of(world).track(values, _by_rank(context))
    return _fit(context, context.seen_in(world, track), nodes)


def _by_rank(context: SearchContext) -> bool:
    return context.protocol.fitness.metric == "rank_ic"


def _fit(context: SearchContext, track: FactorResult, nodes: int) -> Fit:
    rules, splits = context.protocol.fitness, context.splits
    folds = tuple(_metric(context, track, fold) for fold in splits.folds)
    needs = zip(splits.folds, context.fold_sizes, strict=True)
    covered = all(track.scored[fold].sum() >= rules.min_coverage * size for fold, size in needs)
    if not covered or any(map(math.isnan, folds)):
        return Fit.undefined(len(folds))
    held = track.held(splits.development)
    return Fit(
        fitness=min(folds) - rules.node_penalty * nodes,
        folds=folds,
        ir=_net_ir(context, track, splits.development),
        gross_ir=stats.information_ratio(track.gross[held], context.protocol.task.bars_per_year),
        ic=stats.mean(_defined(track.ic[splits.development])),
        turnover=stats.mean(track.turnover[held]),
    )


def _evidence(context: SearchContext, track: FactorResult) -> Floats:
    metric = context.protocol.fitness.metric
    if metric == "rank_ic" and track.rank_ic is not None:
        return track.rank_ic
    return track.gross if metric == "ir" else track.ic


def _metric(context: SearchContext, track: FactorResult, bars: slice) -> float:
    if context.protocol.fitness.metric == "ir":
        return _net_ir(context, track, bars)
    # In percent, an IC is of the same order as an IR, so one node penalty serves both.
    return 100 * stats.mean(_defined(_evidence(context, track)[bars]))


def _net_ir(context: SearchContext, track: FactorResult, bars: slice) -> float:
    return stats.information_ratio(track.net(bars), context.protocol.task.bars_per_year)


def _defined(series: Floats) -> Floats:
    return series[~np.isnan(series)]
