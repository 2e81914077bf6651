"""The figures that describe a book over a period."""

import math

import numpy as np

from .. import stats
from .book import Track
from .records import Performance

_SIGNIFICANT = 1.96


def defined(value: float) -> float | None:
    return value if math.isfinite(value) else None


def measure(track: Track, bars: slice, bars_per_year: float) -> Performance:
    held, net = track.held(bars), track.net(bars)
    ic = track.ic[bars]
    rank_ic = ic[:0] if track.rank_ic is None else track.rank_ic[bars]
    ic, rank_ic = ic[~np.isnan(ic)], rank_ic[~np.isnan(rank_ic)]
    ir = stats.information_ratio(net, bars_per_year)
    cumulative = stats.cumulative_return(net)
    with np.errstate(over="ignore"):
        compounded = float(np.power(1 + cumulative, bars_per_year / max(len(net), 1))) - 1
    return Performance(
        bars=len(net),
        ic=defined(stats.mean(ic)),
        icir=defined(stats.mean_over_deviation(ic)),
        rank_ic=defined(stats.mean(rank_ic)),
        ir=defined(ir),
        ir_error=defined(stats.information_ratio_error(ir, len(net), bars_per_year)),
        gross_ir=defined(stats.information_ratio(track.gross[held], bars_per_year)),
        turnover=defined(stats.mean(track.turnover[held])),
        cumulative_return=defined(cumulative),
        annual_return_compounded=defined(compounded),
        annual_return_arithmetic=defined(stats.mean(net) * bars_per_year),
        max_drawdown=defined(stats.max_drawdown(net)),
    )


def survives(track: Track, before: slice, after: slice) -> bool:
    """Whether its rank IC is significant afterwards, with the sign that it had before."""
    assert track.rank_ic is not None
    earlier, later = (stats.newey_west_t(track.rank_ic[bars]) for bars in (before, after))
    return abs(later) >= _SIGNIFICANT and earlier * later > 0
