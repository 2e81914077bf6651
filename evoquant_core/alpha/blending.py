"""Trades the baseline's forecast together with the past worlds' picks.

The books are held in proportion to the net IR that each is expected to add. Where no pick is
expected to add anything, the model's weights are exactly the baseline's.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..arrays import Floats, Matrix
from ..portfolio.backtest import BacktestResult
from ..portfolio.limits import ratio
from .book import ModelBook
from .picks import PickBook, expected_gain, pick_books
from .records import Pool

_PRIOR_IR, _PRIOR_YEARS, _LEAST_IR = 0.5, 1, 0.2
"""The baseline's expected IR before its record, for how many years that counts, and a floor."""


class Baseline(NamedTuple):
    """What the walk without searched formulas decided."""

    scores: Matrix
    """By row of the risk model."""
    speeds: Floats
    """By bar: the long-short book's, and then those of the book that the market allows."""
    cost_blind: Floats
    """By bar: gross returns of the forecasts that would be chosen if trading were free."""

    def tables(self) -> dict[str, pd.DataFrame]:
        by_bar = {"long_short": self.speeds[0], "speed": self.speeds[1], "blind": self.cost_blind}
        return {"forecast": pd.DataFrame({"score": self.scores}), "trading": pd.DataFrame(by_bar)}

    @classmethod
    def of(cls, forecast: pd.DataFrame, trading: pd.DataFrame) -> Self:
        speeds = trading[["long_short", "speed"]].to_numpy().T.copy()
        return cls(forecast["score"].to_numpy(), speeds, trading["blind"].to_numpy())


class Mix(NamedTuple):
    """The books' weights from one decision to the next, each in units of its own risk."""

    bars: slice
    world: int
    baseline: float
    risk: float
    """The deviation of the baseline's gross return so far."""
    picks: float

    @property
    def share(self) -> float:
        """The picks' share of the model's variance, as if the books were independent."""
        return self.picks and self.picks**2 / (self.baseline**2 + self.picks**2)


@dataclass(frozen=True)
class TradedModel:
    book: ModelBook
    scores: Matrix
    long_short: Matrix
    targets: Matrix
    """Of the book that the market allows. Both are 0 before the record starts."""
    cost_blind: Floats
    mixes: list[Mix]
    pick_books: dict[int, PickBook]
    """By world."""


def trade_model(book: ModelBook, baseline: Baseline, pools: Sequence[Pool] = ()) -> TradedModel:
    aims, sections = book.aims(baseline.scores), book.risk.sections
    slow = [book.slowly(aims, speeds) for speeds in baseline.speeds[: 1 + book.long_only]]
    scores, blind, mixes, books = baseline.scores.copy(), baseline.cost_blind.copy(), [], {}
    if pools:
        alone = book.backtest.run(slow[0])
        books = {own.world: own for own in pick_books(book, pools, alone.gross)}
        mixes = list(_mixes(book, alone, [pool.cut for pool in pools], books))
    for mix in (mix for mix in mixes if mix.picks):
        bars, rows, own = mix.bars, sections.rows(mix.bars), books[mix.world]
        first, first_row = own.serves.start, sections.starts[own.serves.start]
        added = mix.picks / own.risk * own.targets[bars.start - first : bars.stop - first]
        for targets in slow:
            both = mix.baseline / mix.risk * targets[bars] + added
            targets[bars] = ratio(both, np.abs(both).sum(axis=1, keepdims=True))
        part = mix.picks / (mix.baseline + mix.picks)
        theirs = own.scores[rows.start - first_row : rows.stop - first_row]
        scores[rows] = (1 - part) * scores[rows] + part * theirs
        blind[bars] = (1 - part) * blind[bars] + part * own.added[bars]
    long_short = book.limited(slow[0], long_only=False)
    allowed = book.limited(slow[1], long_only=True) if book.long_only else long_short
    long_short[: book.settings.alpha.warm_up] = allowed[: book.settings.alpha.warm_up] = 0
    return TradedModel(book, scores, long_short, allowed, blind, mixes, books)


def _mixes(
    book: ModelBook, alone: BacktestResult, cuts: Sequence[int], books: Mapping[int, PickBook]
) -> Iterator[Mix]:
    """One at each refit and at each cut. `alone` is the baseline's long-short book."""
    settings, bars = book.settings, len(alone.gross)
    year, net = settings.task.bars_per_year, alone.after_costs + alone.charges.borrow
    edges = sorted({*range(cuts[0], bars, settings.alpha.refit), *cuts})
    for start, stop in pairwise([*edges, bars]):
        world = int(np.searchsorted(cuts, start, "right")) - 1
        known = start - settings.portfolio.purge_bars
        past = alone.held(slice(0, known))
        risk = float(alone.gross[past].std()) if past.stop > past.start + 1 else 0
        prior = _PRIOR_YEARS * year
        expected = net[past].sum() / (risk or np.inf) + prior * _PRIOR_IR / year**0.5
        expected = max(expected / (len(net[past]) + prior), _LEAST_IR / year**0.5)
        picks = 0.0
        if own := books.get(world):
            gain = max(expected_gain(own, list(books.values()), known), 0)
            picks = gain / (1 - own.correlation**2) ** 0.5
            # The picks' book holds some of the baseline already.
            expected -= own.correlation * picks
        weight = float(max(expected, 0)) * bool(risk or not picks)
        yield Mix(slice(start, stop), world, weight, risk or 1, picks)
