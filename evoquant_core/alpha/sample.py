"""What the models learn from: ranked inputs, and labels, for each member on each bar."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Matrix, read_only
from ..data import Panel
from ..engine import Evaluator
from ..engine.kernels.compiler import compiled, reducing
from ..executor import Executor
from ..expr import call
from ..expr.parser import recaller
from ..market import MarketView, ahead
from ..protocol import Settings, Terminal
from ..protocol.settings import ComputeSettings
from ..risk import RiskModel
from ..terminals import Names
from .book import ModelBook

Ranks = NDArray[np.int8]

GAP = -128
_STEPS = 250
"""A centred rank is kept as a whole number from -125 to 125."""
UNIT = np.float32(12**0.5 / _STEPS)
"""One such step, in deviations of a rank."""
_CAP = 5
"""Deviations at which a label is cut."""
_INPUTS_A_TASK = 12
_BLOCK = 2048
"""Rows whose sums stay in the processor's cache."""


@dataclass(frozen=True)
class Sample:
    """It travels to the workers. Its last axis has the rows of the risk model's cross-sections."""

    ranks: Ranks
    """By input."""
    labels: Matrix
    """By whether they are hedged, and by horizon."""
    book: ModelBook

    @property
    def starts(self) -> NDArray[np.int64]:
        return self.book.risk.sections.starts

    def weighted(self, coefficients: Floats, bars: Sequence[slice]) -> Matrix:
        """By row: a sum of the inputs, with a row of `coefficients` for each span of `bars`.

        An input has a deviation of 1, and a gap has the middle rank: it says nothing.
        """
        sums = np.zeros(self.ranks.shape[1], np.float32)
        for own, rows in zip(coefficients, map(self.book.risk.sections.rows, bars), strict=True):
            _add_inputs(self.ranks, rows.start, (own * UNIT).astype(np.float32), sums[rows])
        return sums


def without_gaps(ranks: Ranks) -> Ranks:
    """Each has the middle rank."""
    return np.asarray(ranks * (ranks != GAP))


def as_rows(ranks: Ranks) -> Matrix:
    """From inputs by rows to rows by inputs, each with a deviation of 1."""
    return np.ascontiguousarray(without_gaps(ranks).T) * UNIT


def build_sample(book: ModelBook, inputs: Sequence[Terminal], executor: Executor) -> Sample:
    texts = [one.formula for one in inputs]
    tasks = [texts[i : i + _INPUTS_A_TASK] for i in range(0, len(texts), _INPUTS_A_TASK)]
    ranks = np.concatenate([_ranks(book, []), *executor.map(_ranks, book, tasks)])
    labels = np.stack(executor.map(_labels, book, book.settings.alpha.horizons), axis=1)
    return Sample(read_only(ranks), read_only(labels), book)


def _ranks(book: ModelBook, texts: Sequence[str]) -> Ranks:
    ranks = np.empty((len(texts), len(book.risk.sections)), np.int8)
    found = ranked_inputs(book.panel, texts, book.risk, book.settings.compute.cache_mb)
    for row, ranked in zip(ranks, found, strict=True):
        row[:] = ranked
    return ranks


def _labels(book: ModelBook, horizon: int) -> Matrix:
    returns = scaled_returns(book.panel, book.settings, book.risk, horizon)
    return np.stack([book.risk.neutral(returns, hedged) for hedged in (False, True)])


def ranked_inputs(
    panel: Panel, texts: Iterable[str], risk: RiskModel, cache_mb: int = ComputeSettings().cache_mb
) -> Iterator[Ranks]:
    """Each formula's centred ranks by row, in whole steps, and `GAP` where it has no value."""
    sections, evaluator = risk.sections, Evaluator(panel, cache_mb=cache_mb)
    formulas = list(map(recaller(Names(panel.units)), texts))
    for expr, values in zip(
        formulas, evaluator.each(call("cs_rank", [x]) for x in formulas), strict=True
    ):
        ranks = sections.gather(evaluator.layout.unpack(values))
        # Where the vendor has no adjustment, volume is on another basis, which gives that gap away.
        if panel.unadjusted is not None and "mul(close, volume)" in expr.text:
            ranks[sections.gather(panel.unadjusted)] = np.nan
        steps = np.empty(len(ranks), np.int8)
        _centre(ranks, sections.starts, steps)
        yield steps


def scaled_returns(panel: Panel, settings: Settings, risk: RiskModel, horizon: int) -> Matrix:
    """Above the bar's mean, in the asset's deviations. One that could not be entered is 0."""
    view, sections, delay = MarketView.of(panel), risk.sections, settings.portfolio.delay
    returns = sections.gather(view.forward_returns(delay, horizon))
    known = ~np.isnan(returns) & ~sections.gather(
        ahead(view.no_buying | view.no_selling, delay, True)
    )
    mean = sections.means(returns, known)
    scaled = (returns - sections.spread(mean)) / (risk.volatility * np.float32(horizon**0.5))
    return np.where(known, scaled.clip(-_CAP, _CAP), np.float32(0))


@reducing
def _mean(ranks: Matrix) -> float:
    total = count = 0.0
    for j in range(len(ranks)):
        total += 0.0 if np.isnan(ranks[j]) else np.float64(ranks[j])
        count += 0.0 if np.isnan(ranks[j]) else 1.0
    return total / count


@compiled
def _centre(ranks: Matrix, starts: NDArray[np.int64], steps: Ranks) -> None:
    most = np.float32(-GAP - 1)
    for t in range(len(starts) - 1):
        own, out = ranks[starts[t] : starts[t + 1]], steps[starts[t] : starts[t + 1]]
        middle = np.float32(_mean(own))
        for j in range(len(own)):
            step = np.rint(np.float32(_STEPS) * (own[j] - middle))
            step = most if step > most else -most if step < -most else step
            out[j] = np.int32(np.float32(GAP) if np.isnan(step) else step)


@compiled
def _add_inputs(ranks: Ranks, first: int, coefficients: Matrix, sums: Matrix) -> None:
    """`sums` are of the rows from `first` on."""
    for start in range(0, len(sums), _BLOCK):
        own = sums[start : start + _BLOCK]
        for place in range(len(ranks)):
            row, slope = ranks[place, first + start :], coefficients[place]
            for j in range(len(own)):
                own[j] += slope * np.float32(np.int8(0) if row[j] == GAP else row[j])
