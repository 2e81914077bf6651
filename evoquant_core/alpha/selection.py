"""Chooses among forecasts and speeds at each refit, by what their books had earned by then.

Every candidate trades a shadow book from the first refit on. Its forecasts were out of sample, so
its earlier returns are fair evidence.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Matrix
from ..portfolio.backtest import BacktestResult
from ..portfolio.policies import tilted
from .book import ModelBook
from .slow_books import slow_books

_LEAST_BARS = 10
_PRESUMED_IR, _PRIOR_YEARS = 1.0, 5
_LASTING = 0.5
"""The share of an edge that is expected to last, as in "Does Academic Research Destroy Stock Return
Predictability?". Costs last in full."""


class Shadows(NamedTuple):
    """One forecast's books, speeds by bars."""

    gross: Floats
    costs: Floats
    """Of trading. Borrow is the same for every candidate, so it chooses nothing."""

    @classmethod
    def of(cls, results: Iterable[BacktestResult]) -> "Shadows":
        series = [(one.gross, sum(one.charges) - one.charges.borrow) for one in results]
        return cls(*map(np.array, zip(*series, strict=True)))


def shadows(book: ModelBook, scores: Matrix, speeds: Iterable[int]) -> Shadows:
    return Shadows.of(slow_books(book.backtest, book.aims(scores), book.risk.universe, speeds))


def long_shadow(book: ModelBook, aims: Matrix, speed: int) -> BacktestResult:
    """A long book's lead over the universe."""
    targets = tilted(book.slowly(aims, np.full(len(aims), float(speed))), book.panel.universe)
    result = book.backtest.run(targets)
    return replace(result, gross=result.gross - book.benchmark(targets))


def weigh(candidates: Sequence[Shadows], known: slice, prior: Floats | float = 1) -> Floats:
    """Each at its best speed, in proportion to the likelihood of its net returns over that of none.

    So a clear leader takes all, and candidates that the evidence cannot tell apart are averaged.
    """
    return _likelihoods(
        np.array([_t((one.gross - one.costs)[:, known]).max() for one in candidates]), prior
    )


def best_speed(one: Shadows, known: slice, bars_per_year: float) -> int:
    """Its place, with the fastest first. Costs are certain, and gross returns are not.

    So a book's gross IR is shrunk towards the fastest one's times their correlation, which is what
    it keeps of a forecast that is right. Only an edge worth having matters, so one is presumed.
    """
    gross, costs = one.gross[:, known], one.costs[:, known]
    if gross.shape[1] < _LEAST_BARS or not (risk := gross.std(axis=1)).all():
        return len(gross) // 2
    irs, tolls = (x.mean(axis=1) / risk * bars_per_year**0.5 for x in (gross, costs))
    kept = np.atleast_2d(np.corrcoef(gross))[0] * max(irs[0], _PRESUMED_IR)
    trust = gross.shape[1] / (gross.shape[1] + _PRIOR_YEARS * bars_per_year)
    return int((_LASTING * (trust * irs + (1 - trust) * kept) - tolls).argmax())


def cost_blind(candidates: Sequence[Shadows], known: slice, bars: slice) -> Floats:
    """The gross returns on `bars` of the mix that would be chosen if trading were free."""
    gross = np.vstack([one.gross for one in candidates])
    if known.stop - known.start < _LEAST_BARS:
        return np.zeros(bars.stop - bars.start)
    risk = gross[:, known].std(axis=1)
    return np.asarray(
        _likelihoods(_t(gross[:, known])) / np.where(risk > 0, risk, np.inf) @ gross[:, bars]
    )


def _t(returns: Floats) -> Floats:
    if (count := returns.shape[1]) < _LEAST_BARS:
        return np.zeros(len(returns))
    return np.asarray(returns.mean(axis=1) / (returns.std(axis=1) + 1e-12) * count**0.5)


def _likelihoods(ts: Floats, prior: Floats | float = 1) -> Floats:
    """Rounded, so that the order of a sum cannot reach the labels that trees are fitted on."""
    logs = _LASTING * ts * np.abs(ts) / 2
    weights = prior * np.exp(logs - logs.max())
    return np.asarray((weights / weights.sum()).round(6))
