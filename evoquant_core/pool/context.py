"""What a past world scores formulas against: the returns that the baseline did not foresee."""

from functools import cached_property
from typing import Any

import numpy as np

from ..alpha.book import ModelBook
from ..alpha.sample import scaled_returns
from ..arrays import Matrix, read_only
from ..data import Panel
from ..engine import Evaluator
from ..expr.parser import recaller
from ..portfolio.fast.book import FastBacktest
from ..protocol import Protocol, Vocabulary
from ..search import Grammar
from ..search.sketch import Sketcher
from ..terminals import Names
from ..validation.splits import Splits

_GROWTH = 4 / 3
"""Each past world sees so many times the bars of the one before it, so a long history has few."""


def cuts_of(protocol: Protocol) -> list[int]:
    """Each world's first unseen bar. The last world's is the first of the holdout."""
    cuts, bars = [protocol.alpha.warm_up], protocol.contract.bars
    for bar in range(cuts[0], bars, protocol.alpha.refit):
        cuts += [bar] * (bar >= _GROWTH * cuts[-1])
    return [*cuts, bars]


def blind_protocol(protocol: Protocol, first: Protocol) -> Protocol:
    """The rules of the past worlds. No patch or card has a say, since those saw later bars.

    `first` is the first protocol of the study or, if that was rolled, of its earliest parent.
    """
    external = protocol.vocabulary.external
    operators = (
        x for x in first.vocabulary.operators if x != "sector_neutral" and x not in external
    )
    vocabulary = Vocabulary(
        terminals=protocol.vocabulary.blind_terminals,
        operators=tuple(operators),
        carriers={},
        references={},
        inputs=protocol.vocabulary.inputs,
    )
    own = first.model_copy(
        update={"vocabulary": vocabulary, "alpha": protocol.alpha, "contract": protocol.contract}
    )
    # The model trades more slowly than a formula's own book, so that is what a pick would cost it.
    smoothing = max(first.portfolio.smoothing, first.terminals.horizons[1])
    return own.changing("portfolio", weights="rank", beta_window=0, smoothing=smoothing)


def residual_returns(book: ModelBook, forecast: Matrix) -> Matrix:
    """Each bar's neutral returns, less their projection on the baseline's out-of-sample forecast.

    They are in each asset's deviations, times the bar's mean deviation, so that costs compare.
    """
    risk, sections = book.risk, book.risk.sections
    returns = book.neutral(scaled_returns(book.panel, book.settings, risk, horizon=1))
    direction = book.even(forecast)
    returns -= direction * sections.spread(sections.sums(returns * direction))
    usual = sections.means(risk.volatility, np.ones(len(sections), np.bool_))
    return read_only(sections.scatter(returns * sections.spread(usual)))


class PoolContext:
    """The matrices travel to workers, and each process builds the rest."""

    def __init__(self, protocol: Protocol, panel: Panel, residuals: Matrix) -> None:
        self.protocol, self.panel, self.residuals = protocol, panel, residuals
        self.grammar, self.cuts = Grammar(protocol), cuts_of(protocol)
        self.recall = recaller(Names(panel.units, self.grammar.leaves))
        self._past: Past | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return PoolContext, (self.protocol, self.panel, self.residuals)

    def past(self, world: int) -> "Past":
        if self._past is None or self._past.cut != self.cuts[world]:
            self._past = Past(self.protocol, self.panel, self.residuals, self.cuts[world])
        return self._past

    def trials(self, multiple: float) -> int:
        """So many times those of one world of the search for single formulas."""
        return round(multiple * self.protocol.search.population * self.protocol.search.generations)


class Past:
    """The market as it was known before a cut. It holds no later bar."""

    def __init__(self, protocol: Protocol, panel: Panel, residuals: Matrix, cut: int) -> None:
        self.protocol, self.cut, self.panel = protocol, cut, panel.head(cut)
        purge_bars = protocol.portfolio.purge_bars
        self._residuals = residuals[:cut].copy()
        self._residuals[max(cut - purge_bars, 0) :] = np.nan
        self.splits = Splits.at(protocol.alpha.warm_up // 4, cut, protocol.task.folds, purge_bars)
        self.evaluator = Evaluator(self.panel, cache_mb=protocol.compute.cache_mb)

    @cached_property
    def book(self) -> FastBacktest:
        return FastBacktest(self.panel, self.protocol).against(self._residuals)

    @cached_property
    def plain_book(self) -> FastBacktest:
        """For ICs alone: it neither ranks nor smooths."""
        plain = self.protocol.changing("portfolio", weights="score", smoothing=1)
        return FastBacktest(self.panel, plain).against(self._residuals)

    @cached_property
    def sketch(self) -> Sketcher:
        lag = min(self.protocol.terminals.horizons[0], self.cut // 8)
        return Sketcher(self.panel, slice(self.cut // 2, self.cut - lag), self.protocol.seed, lag)
