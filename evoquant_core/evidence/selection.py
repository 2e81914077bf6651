"""Statistics of the whole search, which measure a finalist's selection bias."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from .. import stats
from ..arrays import Floats
from ..executor import Executor
from ..search import SearchContext, Trial, World

_OPTIMISM = 0.95
_RIVALS = 5
_UNSHAPED = 100


@dataclass(frozen=True)
class SelectionStats:
    null_bests: tuple[float, ...]
    """Each null world's highest net IR over all cycles so far."""
    null_gross: tuple[float, ...]
    """The gross IR of those same trials."""
    trials: int
    """The real world's over all cycles, with those that researchers declared."""
    trial_deviation: float
    """Of the real world's gross IRs about 0."""
    overfitting: float
    rivals: tuple[tuple[str, ...], ...] | None = None
    """The best formulas under each other seed, if those searches have run."""

    @property
    def optimism(self) -> float:
        """A null world has no edge, so its winner's gross IR is all owed to selection."""
        gross = [ir for ir in self.null_gross if math.isfinite(ir)]
        return float(np.quantile(gross, _OPTIMISM)) if gross else math.nan

    def with_nulls(self, winners: pd.DataFrame) -> Self:
        bests, gross = (tuple(winners[column].tolist()) for column in ("ir", "gross_ir"))
        return replace(self, null_bests=bests, null_gross=gross)

    def with_repeats(self, worlds: Sequence[World]) -> Self:
        by_ir = (sorted(world.survivors, key=lambda trial: -trial.ir) for world in reversed(worlds))
        rivals = (tuple(trial.expression for trial in best[:_RIVALS]) for best in by_ir if best)
        return replace(self, rivals=tuple(rivals))


def selection_stats(
    context: SearchContext, trials: Sequence[Trial], count: int, executor: Executor
) -> SelectionStats:
    """Of the real world alone. `trials` are this cycle's, and `count` is over all cycles."""
    gross = np.array([trial.gross_ir for trial in trials if trial.valid])
    unshaped = [t.expression for t in trials if t.valid and t.origin in ("sweep", "immigrant")]
    sample = unshaped[:: len(unshaped) // (_UNSHAPED + 1) + 1]
    return SelectionStats(
        null_bests=(),
        null_gross=(),
        trials=count,
        trial_deviation=float(np.sqrt(stats.mean(gross * gross))),
        overfitting=overfitting_among(context, sample, executor),
    )


def overfitting_among(context: SearchContext, formulas: Sequence[str], executor: Executor) -> float:
    """The probability of backtest overfitting. Both signs compete: choosing one is fitting too."""
    if not formulas:
        return math.nan
    return stats.backtest_overfitting(np.hstack(executor.map(_both_ways, context, formulas)))


def _both_ways(context: SearchContext, text: str) -> Floats:
    sides = context.book.both_ways(context.evaluator.scores(context.parse(text)))
    return np.column_stack([side.after_costs for side in sides])[context.splits.development]
