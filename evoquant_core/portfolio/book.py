"""The long-short book by which every factor is scored."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask, Matrix, aligned, read_only
from ..data import Panel
from ..engine import correlate, cs_rank, trade
from ..protocol import Portfolio

_NO_POSITIONS = np.empty((0, 0), np.float32)


@dataclass(frozen=True, slots=True)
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

    def held(self, bars: slice) -> slice:
        """The part of `bars` from the book's first position on."""
        trades = self.turnover > 0
        first = int(trades.argmax()) if trades.any() else len(trades)
        return slice(max(bars.start, first), bars.stop)

    def net(self, bars: slice) -> Floats:
        bars = self.held(bars)
        net = self.gross[bars] - self.cost * self.turnover[bars]
        return net if self.fees is None else net - self.fees[bars]

    def reversed(self) -> "Track":
        """The track of the negated factor, where the book is symmetric."""
        rank_ic = None if self.rank_ic is None else -self.rank_ic
        return replace(self, ic=-self.ic, gross=-self.gross, rank_ic=rank_ic)


def centred_ranks(values: Matrix, universe: Mask) -> Matrix:
    """Each bar's ranks, between -0.5 and 0.5 with a mean of 0."""
    ranks = np.empty(values.shape, np.float32)
    cs_rank(read_only(values), read_only(universe), ranks)
    count = np.maximum((~np.isnan(ranks)).sum(axis=1, keepdims=True), 1).astype(np.float32)
    return read_only(ranks - (count + 1) / (2 * count))


class Book:
    """Trades scores on one panel under one set of rules. Not for sharing between threads."""

    def __init__(self, panel: Panel, rules: Portfolio) -> None:
        self.rules = rules
        self.universe = read_only(panel.universe)
        self.labels = panel.labels(rules.delay)
        self.blocked = panel.blocked(rules.delay)
        self.symmetric = panel.locks is None
        """Whether the negated factor holds exactly the negated positions."""
        self.labelled = slice(0, max(len(self.labels) - rules.reach, 0))
        """The bars whose label ends within the panel."""
        self._ranks = aligned(panel.shape), aligned(panel.shape)

    def track(self, scores: Matrix, labels: Matrix | None = None, rank_ic: bool = False) -> Track:
        """`labels` stands in for the real ones, in a null world."""
        labels = self.labels if labels is None else labels
        ic, gross, turnover, scored = self._trade(scores, labels, self.blocked, _NO_POSITIONS)
        ranked = self.rank_ic(scores, labels) if rank_ic else None
        return Track(ic, gross, turnover, scored, self.rules.cost_bps / 1e4, ranked)

    def targets(self, scores: Matrix) -> Matrix:
        """The weights that the book wants on each bar, whether or not it can trade to them."""
        targets = np.empty(scores.shape, np.float32)
        self._trade(scores, self.labels, read_only(np.zeros_like(self.blocked)), targets)
        return read_only(targets)

    def rank_ic(self, scores: Matrix, labels: Matrix) -> Floats:
        """Spearman's correlation: both sides are ranked among the complete pairs."""
        complete = read_only(self.universe & ~np.isnan(scores) & ~np.isnan(labels))
        for values, ranks in zip((scores, labels), self._ranks, strict=True):
            cs_rank(values, complete, ranks)
        return correlate(read_only(self._ranks[0]), read_only(self._ranks[1]), complete)

    def _trade(
        self, scores: Matrix, labels: Matrix, blocked: NDArray[np.uint8], positions: Matrix
    ) -> Floats:
        scores = sizing = read_only(scores)
        if self.rules.weights == "rank":
            cs_rank(scores, self.universe, self._ranks[0])
            sizing = read_only(self._ranks[0])
        return trade(
            scores, sizing, self.universe, blocked, labels, self.rules.smoothing, positions
        )
