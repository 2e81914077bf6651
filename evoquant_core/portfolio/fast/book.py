"""The long-short book by which every factor is scored."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Floats, Mask, Matrix, read_only
from ...data import Panel
from ...engine import Strips, correlate, layout_of, ranks
from ...protocol import Settings
from ...risk import beta_ranks
from ..backtest import Backtest, BacktestResult
from ..costs import Activity
from .kernel import Frictions, Weighting, trade

Scores = Matrix | Strips
"""Strips must come from an evaluator of the same panel."""


@dataclass(frozen=True, kw_only=True)
class FactorResult(BacktestResult):
    ic: Floats
    scored: Floats
    """How many assets had a score; 0 on a bar where all scores are equal."""


def spearman(x: Matrix, y: Matrix, universe: Mask) -> Floats:
    """On each bar. Both sides are ranked among the complete pairs."""
    complete = universe & ~np.isnan(x) & ~np.isnan(y)
    return correlate(ranks(x, complete), ranks(y, complete), complete)


class FastBacktest:
    """Turns scores into weights, and trades them as `Backtest` does. It is for one thread.

    It keeps positions in float32, so its figures equal the backtest's to about 1e-7 a bar.
    """

    def __init__(self, panel: Panel, settings: Settings) -> None:
        self.rules, self.backtest = settings.portfolio, Backtest(panel, settings)
        self.universe = read_only(panel.universe)
        self.labelled = self.backtest.labelled
        self._layout = layout = layout_of(panel)
        self._set_world(self.backtest.returns, self.backtest.labels)
        window = self.rules.beta_window
        self._betas = layout.pack(beta_ranks(panel, window), by_bar=True) if window else None

    def against(self, returns: Matrix, labels: Matrix | None = None) -> "FastBacktest":
        """The same book in another world. Its ICs are with the `labels`, or else the `returns`."""
        book = self._copy()
        book._set_world(returns, returns if labels is None else labels)
        return book

    def _set_world(self, returns: Matrix, labels: Matrix) -> None:
        self.forward_returns, self.labels = returns, labels
        self._returns = self._layout.pack(returns, by_bar=True)
        self._labels = (
            self._returns if labels is returns else self._layout.pack(labels, by_bar=True)
        )

    def unranked(self) -> "FastBacktest":
        """The same book, for scores that are to be followed as they are."""
        book = self._copy()
        book.rules = self.rules.model_copy(update={"weights": "score"})
        return book

    def track(self, scores: Scores, rank_ic: bool = False) -> FactorResult:
        rows = self._trade(scores, self._frictions, sides=1)
        return self._result(rows, 0, self.rank_ic(scores) if rank_ic else None)

    def both_ways(self, scores: Scores, rank_ic: bool = False) -> tuple[FactorResult, FactorResult]:
        """The factor and its negation, which drifts otherwise and meets other limits and taxes."""
        rows = self._trade(scores, self._frictions, sides=2)
        ranked = self.rank_ic(scores) if rank_ic else None
        return self._result(rows, 0, ranked), self._result(rows, 1, ranked)

    def in_full(self, scores: Scores) -> FactorResult:
        """Through the backtest itself, with the rank IC and the funding. For reported figures."""
        targets, (ic, scored) = self._weigh(scores)
        result = replace(self.backtest.run(targets), ic=ic, rank_ic=self.rank_ic(scores))
        return FactorResult(**vars(result), scored=scored)

    def targets(self, scores: Scores) -> Matrix:
        """The weights that the book wants on each bar, whether or not it can trade to them."""
        return self._weigh(scores)[0]

    def ic(self, scores: Scores) -> Floats:
        """By bar. Nothing is traded, so this is the cheapest look at a factor."""
        return np.asarray(self._trade(scores, Frictions.none(), sides=0)[0])

    def rank_ic(self, scores: Scores) -> Floats:
        values = self._layout.unpack(scores) if isinstance(scores, Strips) else scores
        return spearman(values, self.labels, self.universe)

    @cached_property
    def _frictions(self) -> Frictions:
        backtest, layout = self.backtest, self._layout
        flags = backtest.no_buying, backtest.no_selling, backtest.written_off
        rates = backtest.costs.quoted_half_spreads, backtest.costs.impact
        spreads, impact = (None if x is None else layout.rates(x) for x in rates)
        bits = np.stack([*(each := list(map(layout.bits, flags))), np.bitwise_or.reduce(each)], -1)
        return Frictions(read_only(bits), backtest.session_ends, backtest.schedule, spreads, impact)

    def _copy(self) -> "FastBacktest":
        book = copy(self)
        book._frictions = self._frictions
        return book

    def _weigh(self, scores: Scores) -> tuple[Matrix, Floats]:
        targets = self._layout.by_bar()
        targets.room.fill(0)
        rows = self._trade(scores, Frictions.none(), sides=0, targets=targets)
        return self._layout.unpack(targets), rows

    def _trade(
        self, scores: Scores, frictions: Frictions, sides: int, targets: Strips | None = None
    ) -> Floats:
        own = scores if isinstance(scores, Strips) else self._layout.pack(scores, by_bar=True)
        weighting = Weighting(self.rules.weights == "rank", self.rules.smoothing, self._betas)
        if not (sides or targets):
            weighting = Weighting(by_rank=False, smoothing=1, exposures=None)  # an IC needs none
        world = self._returns, self._labels, self._layout.members
        return trade(own, *world, weighting, frictions, sides, targets)

    def _result(self, rows: Floats, side: int, rank_ic: Floats | None) -> FactorResult:
        gross, *done = rows[2:].reshape(-1, 1 + len(Activity._fields), rows.shape[1])[side]
        activity, costs, sign = Activity(*done), self.backtest.costs, -1 if side else 1
        return FactorResult(
            gross=gross,
            turnover=activity.bought + activity.sold,
            charges=costs.charges(activity),
            capital=costs.capital,
            ic=sign * rows[0],
            rank_ic=None if rank_ic is None else sign * rank_ic,
            scored=rows[1],
            horizon=1 if self.labels is self.forward_returns else self.rules.horizon,
        )
