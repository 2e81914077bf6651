"""Whether a finalist survives being traded, measured or tuned a little differently."""

import math

import numpy as np
import pandas as pd

from ... import stats
from ...engine import correlate
from ...expr import Expr, call
from ...protocol.settings import MAX_WINDOW
from ..analysis import FactorAnalysis, mean_where_defined, share
from ..curves import cost_curve, delayed
from ..sums import products_by_bar, totals_by_bin
from .registry import (
    Measurement,
    NoMeasurement,
    check,
    inapplicable,
    lacking,
    or_nothing,
    positive_share,
)

_DELAYS = (1, 2, 5)
_STRETCHES = (0.5, 0.75, 1.5, 2)
_BINS = 5
_MOST_PHASES = 24


@check(">=", "Metric-Fragile", "cost_sensitive", "L6")
def costs(factor: FactorAnalysis) -> Measurement:
    """Its break-even cost in bps. The threshold is this multiple of the cost that it pays."""
    figures, protocol = factor.finalist.development, factor.protocol
    even = math.nan if figures.break_even_bps is None else figures.break_even_bps
    curve = cost_curve(factor.track, factor.bars, protocol.task.bars_per_year)
    least = protocol.checks.costs * (figures.cost_bps or 0)
    if even < 0:
        return Measurement(even, "It loses even when trading is free.", curve, least)
    return Measurement(even, f"It breaks even at {even:.1f} bps per unit traded.", curve, least)


@check(">=", "Metric-Fragile", "not_monotonic", "L6")
def monotonic(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The rank correlation of its five bins of scores with their mean returns."""
    market = factor.market
    counts, totals = totals_by_bin(factor.ranks, market.forward_returns, market.excess, _BINS)
    means = {f"bin {i + 1}": totals[i] / counts[i] for i in np.flatnonzero(counts)}
    if len(set(means.values())) < 2:
        return lacking("Its scores fill fewer than two bins whose returns differ.")
    order = pd.Series(means).rank().to_numpy()
    agreement = round(float(np.corrcoef(order, np.arange(len(order)))[0, 1]), 12)
    return Measurement(
        agreement, f"Returns follow its bins with a correlation of {agreement:.2f}.", means
    )


@check(">=", "Metric-Fragile", "metrics_disagree", "L4")
def metrics(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The share of IC, rank IC and gross IR that are positive."""
    figures = factor.finalist.development.model_dump(include={"ic", "rank_ic", "gross_ir"})
    if None in figures.values():
        return lacking("Its IC, rank IC or gross IR is undefined.")
    return positive_share(figures, "{} measures (IC, rank IC, gross IR) are positive.")


@check(">=", "Metric-Fragile", "isolated_horizon", "L4")
def horizons(factor: FactorAnalysis) -> Measurement:
    """The least share of its IC for one bar that is left against returns over 2, 3 and 5 bars."""
    market, longer = factor.market, factor.market.longer_returns
    scores = factor.values[factor.bars]
    ics = {
        f"{bars} bars": mean_where_defined(correlate(scores, labels, market.universe))
        for bars, labels in longer.items()
    }
    own = factor.finalist.development.ic or 0
    if factor.book.rules.horizon > 1:
        own = mean_where_defined(correlate(scores, market.forward_returns, market.universe))
    kept = share(float(np.min(list(ics.values()))), own)
    return Measurement(kept, f"Over up to five bars it keeps at least {kept:.0%} of its IC.", ics)


@check(">=", "Metric-Fragile", "delay_sensitive", "L4")
def delay(factor: FactorAnalysis) -> Measurement:
    """The share of its gross IR that is left when it is traded one bar later."""
    irs = [factor.gross_ir(delayed(factor.values, bars)) for bars in _DELAYS]
    curve = {f"{bars} later": ir for bars, ir in zip(_DELAYS, irs, strict=True)}
    kept = factor.kept(irs[0])
    return Measurement(kept, f"Traded one bar later it keeps {kept:.0%} of its IR.", curve)


@check(">=", "Metric-Fragile", "phase_bound", "L4")
def phase(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """For intraday bars: the share of times of day at which it gains before costs, if it is
    rebalanced only then.
    """
    stamps = factor.context.panel.timestamps[factor.bars]
    if stamps.normalize().is_unique:
        return inapplicable("The bars are not intraday.")
    clock, rows = stamps.strftime("%H:%M").to_numpy(), np.arange(len(stamps))
    times, irs = np.unique(clock), {}
    for time in times[:: math.ceil(len(times) / _MOST_PHASES)]:
        latest = np.maximum.accumulate(np.where(clock == time, rows, -1))
        earned = products_by_bar(factor.positions[latest], factor.market.excess)
        irs[str(time)] = factor.ir(earned[latest >= 0])
    return positive_share(irs, "Rebalanced once a day, it gains at {} times of day.")


@check(">=", "Overfit-Model", "isolated_window", "L2")
def neighbours(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The share of four neighbours that keep half of its gross IR. They have every window above 1,
    the terminals' too, multiplied by 0.5, 0.75, 1.5 or 2.
    """
    whole = factor.expr.expanded()
    forms = {f"x{times:g}": _stretched(whole, times) for times in _STRETCHES}
    irs = {name: factor.gross_ir_of(form) for name, form in forms.items() if form != whole}
    if not irs:
        return inapplicable("It has no window to vary.")
    kept = [factor.kept(or_nothing(ir)) for ir in irs.values()]
    if np.isnan(kept).any():
        return lacking("It has no gain for its neighbours to keep.")
    holding = [part >= 0.5 for part in kept]
    sentence = f"{sum(holding)} of {len(irs)} neighbouring window lengths keep half of its IR."
    return Measurement(stats.mean(np.array(holding, float)), sentence, irs)


def _stretched(expr: Expr, times: float) -> Expr:
    if expr.op is None:
        return expr
    literals = [
        min(max(round(value * times), 2), MAX_WINDOW) if kind == "w" and value > 1 else value
        for kind, value in zip(expr.op.literals, expr.literals, strict=True)
    ]
    return call(expr.op.name, [_stretched(arg, times) for arg in expr.args], literals)
