"""Computes a finalist's scores, weights and returns once, for all the checks."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .. import stats
from ..arrays import Floats, Matrix
from ..engine import Strips, correlate
from ..expr import Expr
from ..portfolio.fast.book import FactorResult
from .ablation import Form, score, simpler_forms
from .context import CheckContext
from .finalists import ScoredFinalist
from .selection import SelectionStats
from .sums import second_moments


class FactorAnalysis:
    """`values` and `track` cover all bars; other matrices cover the development bars.

    The market holds its matrices only until another finalist's are wanted. So a check reads those
    of the `library` by their `formula`, from the market.
    """

    def __init__(
        self,
        finalist: ScoredFinalist,
        market: CheckContext,
        selection: SelectionStats,
        most_suspect: ScoredFinalist,
    ) -> None:
        self.finalist, self.market, self.selection = finalist, market, selection
        self.most_suspect = most_suspect
        """The cycle's finalist with the strongest IC."""
        self.context, self.bars = market.context, market.bars
        self.protocol, self.book = self.context.protocol, self.context.book
        self.formula = finalist.entry.expression
        self.expr = self.context.parse(self.formula)
        self.library: Sequence[FactorAnalysis] = ()

    @property
    def scores(self) -> Strips:
        return self.market.finalist(self.expr).scores

    @property
    def values(self) -> Matrix:
        return self.market.finalist(self.expr).values

    @property
    def ranks(self) -> Matrix:
        return self.market.finalist(self.expr).ranks

    @property
    def positions(self) -> Matrix:
        """The weights that its book wants."""
        return self.market.finalist(self.expr).positions

    @cached_property
    def track(self) -> FactorResult:
        return self.book.track(self.scores)

    @cached_property
    def simpler(self) -> list[Form]:
        forms = score(self.context, simpler_forms(self.expr))
        return [form for form in forms if not math.isnan(form.ir)]

    @cached_property
    def likeness(self) -> dict[str, float]:
        """The size of its rank correlation with each known or admitted factor, largest first."""
        known, admitted = self.protocol.vocabulary, [other.finalist.id for other in self.library]
        names = dict.fromkeys([*known.carriers, *known.references, *admitted])
        found = {name: abs(self.correlation(self.ranks_of(name))) for name in names}
        defined = (item for item in found.items() if not math.isnan(item[1]))
        return dict(sorted(defined, key=lambda item: -item[1]))

    def ranks_of(self, name: str) -> Matrix:
        """Of a factor in its `likeness`."""
        admitted = {other.finalist.id: other.formula for other in self.library}
        market = self.market
        return market.ranks(admitted[name]) if name in admitted else market.known_ranks(name)

    def correlation(self, ranks: Matrix) -> float:
        """Spearman's, averaged over the bars."""
        return mean_where_defined(correlate(self.ranks, ranks, self.market.universe))

    def ir(self, returns: Floats) -> float:
        return stats.information_ratio(returns, self.protocol.task.bars_per_year)

    def gross_ir(self, scores: Matrix | Strips) -> float:
        """Of other scores in the same book, over the development period."""
        track = self.book.track(scores)
        return self.ir(track.gross[track.held(self.bars)])

    def gross_ir_of(self, expr: Expr) -> float:
        return self.gross_ir(self.context.evaluator.scores(expr))

    def kept(self, gross_ir: float) -> float:
        """As a share of its own gross IR."""
        return share(gross_ir, self.finalist.development.gross_ir or 0)


def share(part: float, whole: float) -> float:
    return part / whole if whole > 0 else math.nan


def mean_where_defined(series: Floats) -> float:
    return stats.mean(series[~np.isnan(series)])


def position_correlation(first: Matrix, second: Matrix) -> float:
    """Pearson's, over all bars and assets. Each bar's weights already sum to 0."""
    xx, yy, xy = second_moments(first, second)
    return xy / math.sqrt(xx * yy) if xx * yy else 0.0
