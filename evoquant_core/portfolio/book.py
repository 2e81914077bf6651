"""The long-short book by which every factor is scored."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Mask, Matrix, read_only
from ..data import Panel
from ..data.markets import NO_BUYING, NO_SELLING
from ..engine import Bits, Evaluator, Strips, correlate, cs_rank, layout_of, ranks, trade
from ..expr import parse
from ..protocol import Portfolio
from ..terminals import Names

Scores = Matrix | Strips
"""Strips must come from an evaluator of the same panel."""


@dataclass(frozen=True)
class Track:
    """A book's figures, one for each bar."""

    ic: Floats
    gross: Floats
    turnover: Floats
    scored: Floats
    """How many assets had a score; 0 on a bar where all scores are equal."""
    cost: float
    rank_ic: Floats | None = None
    fees: Floats | None = None
    """Paid on what is held, where `cost` is paid on what is traded."""
    negated: tuple[Floats, ...] = ()
    """The gross return and turnover of the negated factor, which meets other price limits."""
    begins: int | None = None
    """The first bar that counts. By default, that of its first position."""

    def held(self, bars: slice) -> slice:
        """The part of `bars` from the book's first position on."""
        return slice(max(bars.start, self._first), bars.stop)

    def net(self, bars: slice) -> Floats:
        return self.after_costs[self.held(bars)]

    @cached_property
    def _first(self) -> int:
        if self.begins is not None:
            return self.begins
        trades = self.turnover > 0
        return int(trades.argmax()) if trades.any() else len(trades)

    @cached_property
    def after_costs(self) -> Floats:
        net = self.gross - self.cost * self.turnover
        return read_only(net if self.fees is None else net - self.fees)

    def reversed(self) -> "Track":
        """The track of the negated factor."""
        (gross, turnover), own = self.negated, (self.gross, self.turnover)
        rank_ic = None if self.rank_ic is None else -self.rank_ic
        return Track(-self.ic, gross, turnover, self.scored, self.cost, rank_ic, negated=own)


def centred_ranks(values: Matrix, universe: Mask) -> Matrix:
    """Each bar's ranks, between -0.5 and 0.5 with a mean of 0."""
    ranked = ranks(values, universe)
    count = np.maximum((~np.isnan(ranked)).sum(axis=1, keepdims=True), 1).astype(np.float32)
    return read_only(ranked - (count + 1) / (2 * count))


def spearman(x: Matrix, y: Matrix, universe: Mask) -> Floats:
    """On each bar. Both sides are ranked among the complete pairs."""
    complete = universe & ~np.isnan(x) & ~np.isnan(y)
    return correlate(ranks(x, complete), ranks(y, complete), complete)


def _beta_ranks(panel: Panel, window: int) -> Matrix:
    """From closes alone, so that no field of the user's can stand in for them."""
    formula = f"ts_beta(pct_change(close, 1), cs_mean(pct_change(close, 1)), {window})"
    betas = Evaluator(panel).values(parse(formula, Names({"close": "price"})))
    return centred_ranks(betas, panel.universe)


class Book:
    """Trades scores on one panel under one set of rules. Not for sharing between threads."""

    def __init__(self, panel: Panel, rules: Portfolio) -> None:
        self.rules = rules
        self.universe = read_only(panel.universe)
        self.labels = panel.labels(rules.delay)
        self.blocked = panel.blocked(rules.delay)
        self.labelled = slice(0, max(len(self.labels) - rules.reach, 0))
        """The bars whose label ends within the panel."""
        self._layout = layout = layout_of(panel)
        self._labels, self._ranks = layout.pack(self.labels, by_bar=True), layout.by_bar()
        no_buying = layout.bits(self.blocked & NO_BUYING != 0)
        symmetric = panel.locks is None
        no_selling = no_buying if symmetric else layout.bits(self.blocked & NO_SELLING != 0)
        self._blocked = no_buying, no_selling
        window = rules.beta_window
        self._betas = layout.pack(_beta_ranks(panel, window), by_bar=True) if window else None

    def against(self, labels: Matrix) -> "Book":
        """The same book in a null world."""
        book = copy(self)
        book.labels, book._labels = labels, self._layout.pack(labels, by_bar=True)
        return book

    def unranked(self) -> "Book":
        """The same book, for scores that are to be followed as they are."""
        book = copy(self)
        book.rules = self.rules.model_copy(update={"weights": "score"})
        return book

    def track(self, scores: Scores, rank_ic: bool = False) -> Track:
        ic, scored, gross, turnover, *negated = self._trade(scores, self._blocked)
        ranked = self.rank_ic(scores) if rank_ic else None
        cost = self.rules.cost_bps / 1e4
        return Track(ic, gross, turnover, scored, cost, ranked, negated=tuple(negated))

    def targets(self, scores: Scores) -> Matrix:
        """The weights that the book wants on each bar, whether or not it can trade to them."""
        targets, free = self._layout.by_bar(), read_only(np.zeros_like(self._blocked[0]))
        targets.room.fill(0)
        self._trade(scores, (free, free), targets)
        return self._layout.unpack(targets)

    def rank_ic(self, scores: Scores) -> Floats:
        values = self._layout.unpack(scores) if isinstance(scores, Strips) else scores
        return spearman(values, self.labels, self.universe)

    def _trade(
        self, scores: Scores, blocked: tuple[Bits, Bits], positions: Strips | None = None
    ) -> Floats:
        cut, span = self._layout.members, self.rules.smoothing
        own = scores if isinstance(scores, Strips) else self._layout.pack(scores, by_bar=True)
        if by_rank := self.rules.weights == "rank":
            cs_rank(own, cut, self._ranks)
        sizing = self._ranks if by_rank else own
        return trade(own, sizing, self._labels, cut.members, blocked, span, positions, self._betas)
