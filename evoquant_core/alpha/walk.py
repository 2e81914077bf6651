"""Walks the baseline alpha model forward: a refit reads only the labels that are complete by then.

1. Ridge is fitted for each label horizon, with two penalties, hedged and not. Each of those
   candidates is weighed by its own earlier net returns.
2. The other models are fitted on the mix of labels that those weights favour.
3. The models are blended by their earlier net returns.
4. The blend is traded at the speed that would have done best, in the book that the market allows.

Changing the bars after any date therefore changes no weight before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask, Matrix
from ..data import Panel
from ..executor import Executor
from ..portfolio.backtest import BacktestResult
from ..protocol import Protocol
from ..risk import RiskModel, one_thread
from .blending import Baseline
from .book import ModelBook
from .learners import Forecast, RefitTask, refit_all
from .records import FittedModels
from .ridge import LIGHTNESS, Ridge, RunningSums, running_sums
from .sample import Sample, build_sample
from .selection import Shadows, best_speed, cost_blind, long_shadow, shadows, weigh

_HEDGED_ODDS = 1 / 3
"""A hedge of estimated components adds trades and noise, so it has to earn its place."""


class RefitPeriod(NamedTuple):
    """From one refit to the next."""

    bars: slice
    known: slice
    """The bars whose shadow returns were known at its start."""


@dataclass(frozen=True)
class RidgeWalk:
    """Each array goes by period first."""

    forecast: Matrix
    weights: Floats
    """Then by whether hedged, by horizon and by penalty."""
    coefficients: Floats
    usable: Mask
    leaks: Mask
    """By input alone: whether the last refit left it out as too good to be true."""
    shares: Floats
    """Of the last forecast's variance, by input."""
    shadows: list[Shadows]


@dataclass(frozen=True)
class ModelWalk:
    book: ModelBook
    periods: list[RefitPeriod]
    ridge: RidgeWalk
    trees: list[Forecast]
    blend: Floats
    """Periods by models."""
    speeds: list[int]
    baseline: Baseline


@one_thread()
def walk_model(
    panel: Panel, protocol: Protocol, executor: Executor, fitted: FittedModels | None = None
) -> ModelWalk:
    """`fitted` has the trees of an earlier walk on the same first bars, to be used again."""
    rules, risk = protocol.alpha, RiskModel.of(panel, protocol, executor)
    book, periods = ModelBook(panel, protocol, risk), _schedule(protocol, len(panel.timestamps))
    sample = build_sample(book, protocol.vocabulary.inputs, executor)
    speeds, year = sorted(rules.speeds), protocol.task.bars_per_year

    def by_row(values: Sequence[float] | Floats) -> Matrix:
        return risk.sections.spread(_by_bar(values, periods))

    ridge = _walk_ridge(sample, protocol, periods, executor)
    hedged, forecasts, trees = by_row(ridge.weights[:, 1].sum(axis=(1, 2))), [], list[Forecast]()
    for name in rules.models:
        if name == "ridge":
            forecasts.append(ridge.forecast)
            continue
        parts = refit_all(sample, _tasks(name, ridge, protocol, periods, fitted), executor)
        trees = parts if name == "lightgbm" else trees
        before = np.zeros(sample.starts[periods[0].bars.start], np.float32)
        raw = np.concatenate([before, *(part.values for part in parts)])
        forecasts.append((1 - hedged) * risk.neutral(raw, False) + hedged * risk.neutral(raw, True))

    # Models of equal skill do better together than alone, so their mean is a candidate too.
    even, mixes = np.array([book.even(x) for x in forecasts]), np.eye(len(forecasts))
    mixes = np.vstack([mixes, mixes.mean(axis=0)]) if len(mixes) > 1 else mixes
    models = [shadows(book, mix.astype(np.float32) @ even, speeds) for mix in mixes]
    blend = np.array([weigh(models, period.known) for period in periods]) @ mixes
    scores = np.sum([by_row(w) * x for w, x in zip(blend.T, even, strict=True)], axis=0)

    tried = [shadows(book, scores, speeds)]
    if book.long_only:
        tried += [Shadows.of(executor.map(_long_shadow, (book, scores), speeds))]
    chosen = [[speeds[best_speed(own, one.known, year)] for one in periods] for own in tried]
    by_bar = np.maximum([_by_bar(own, periods) for own in (chosen[0], chosen[-1])], 1)
    blind = [cost_blind([*ridge.shadows, *models], one.known, one.bars) for one in periods]
    gross = np.concatenate([np.zeros(periods[0].bars.start), *blind])
    return ModelWalk(
        book, periods, ridge, trees, blend, chosen[-1], Baseline(scores, by_bar, gross)
    )


def _long_shadow(forecast: tuple[ModelBook, Matrix], speed: int) -> BacktestResult:
    book, scores = forecast
    return long_shadow(book, book.aims(scores), speed)


def _schedule(protocol: Protocol, bars: int) -> list[RefitPeriod]:
    """The record starts at a refit. Those before it give the first choices their evidence."""
    rules, purge_bars = protocol.alpha, protocol.portfolio.purge_bars
    early = min(3 * rules.warm_up // 4, max(rules.warm_up - rules.refit, 0)) // rules.refit
    first = rules.warm_up - early * rules.refit
    edges = pairwise([*range(first, bars, rules.refit), bars])
    return [
        RefitPeriod(slice(a, b), slice(first, max(a + 1 - purge_bars, first))) for a, b in edges
    ]


def _by_bar(values: Sequence[float] | Floats, periods: Sequence[RefitPeriod]) -> Floats:
    lengths = [one.bars.stop - one.bars.start for one in periods]
    return np.append(np.zeros(periods[0].bars.start), np.repeat(values, lengths))


class _RidgeTask(NamedTuple):
    """One label's candidates, through every refit."""

    hedged: bool
    horizon: int
    sums: RunningSums
    families: list[str]
    usable: Mask
    bars: list[slice]


def _walk_ridge(
    sample: Sample, protocol: Protocol, periods: Sequence[RefitPeriod], executor: Executor
) -> RidgeWalk:
    horizons, bars = protocol.alpha.horizons, [period.bars for period in periods]
    families = [one.family for one in protocol.vocabulary.inputs]
    sums = running_sums(sample, [one.start for one in bars], executor)
    ics = np.array([_ics(sums[0], number, protocol) for number in range(len(periods))])
    usable, leaks = ics <= protocol.checks.leakage, ics > protocol.checks.leakage
    tasks = [
        _RidgeTask(hedged, horizon, own, families, usable, bars)
        for hedged in (False, True)
        for horizon, own in zip(horizons, sums[hedged], strict=True)
    ]
    found = executor.map(_ridge_candidates, sample, tasks)
    tried = [one for _, own in found for one in own]
    prior = np.repeat([1, _HEDGED_ODDS], len(tried) // 2)
    weights = np.array([weigh(tried, period.known, prior) for period in periods])
    weights = weights.reshape(len(periods), 2, len(horizons), len(LIGHTNESS))

    # Forecasts are linear in the coefficients, so the mix needs no candidate's forecast again.
    coefficients = np.stack([own for own, _ in found], axis=1).reshape(*weights.shape, -1)
    plain, hedged = np.einsum("phlc,phlci->hpi", weights, coefficients)
    mixed = sample.book.risk.neutral(sample.weighted(plain, bars), hedged=False)
    mixed += sample.book.risk.neutral(sample.weighted(hedged, bars), hedged=True)
    mean = plain + hedged
    shares = mean[-1] * (sums[0][0].before(-1, 0).gram @ mean[-1])
    return RidgeWalk(mixed, weights, mean, usable, leaks[-1], shares, tried)


@one_thread()
def _ridge_candidates(sample: Sample, task: _RidgeTask) -> tuple[Floats, list[Shadows]]:
    """Their coefficients, by period and by penalty, and their shadow books."""
    book, ridge = sample.book, Ridge(task.families, task.horizon)
    purged, speeds = book.settings.portfolio.delay + task.horizon - 1, book.settings.alpha.speeds
    coefficients = np.array(
        [
            ridge.fit(task.sums.before(number, purged), usable).coefficients
            for number, usable in enumerate(task.usable)
        ]
    )
    # A slow forecast is not worth trading fast.
    slow = [speed for speed in speeds if 2 * speed >= task.horizon] or [max(speeds)]
    forecasts = (sample.weighted(own, task.bars) for own in coefficients.swapaxes(0, 1))
    return coefficients, [shadows(book, book.risk.neutral(x, task.hedged), slow) for x in forecasts]


def _ics(sums: Sequence[RunningSums], refit: int, protocol: Protocol) -> Floats:
    """The size of each input's IC so far, at the shortest horizon. NaN if it has not varied."""
    horizons = protocol.alpha.horizons
    shortest, purged = horizons.index(min(horizons)), protocol.portfolio.delay + min(horizons) - 1
    gram, products = sums[shortest].before(refit, purged)
    variances = np.where(np.diag(gram) > 1e-6, np.diag(gram), np.nan)
    return np.asarray(np.abs(products.sum(axis=0)) / variances**0.5)


def _tasks(
    name: str,
    ridge: RidgeWalk,
    protocol: Protocol,
    periods: Sequence[RefitPeriod],
    fitted: FittedModels | None,
) -> list[RefitTask]:
    """One for every second period."""
    stored = fitted.lightgbm if fitted and name == "lightgbm" else ()
    tasks = []
    for number in range(0, len(periods), 2):
        mix = ridge.weights[number].sum(axis=2)
        mix = np.where(mix.sum(axis=0) >= 0.01, mix, 0)
        longest = int(np.array(protocol.alpha.horizons)[mix.any(axis=0)].max())
        bars = slice(periods[number].bars.start, periods[number : number + 2][-1].bars.stop)
        known = max(bars.start + 1 - protocol.portfolio.delay - longest, 0)
        text = stored[number // 2] if number // 2 < len(stored) else None
        tasks.append(RefitTask(name, known, bars, mix, ridge.usable[number], protocol.seed, text))
    return tasks
