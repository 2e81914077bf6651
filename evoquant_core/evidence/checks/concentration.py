"""Whether a few dates, assets or groups earn all of a finalist's gross return."""

import numpy as np

from ...arrays import Floats
from ..analysis import FactorAnalysis, share
from ..context import Grouping
from ..sums import products_by_asset, products_by_group
from .registry import Measurement, NoMeasurement, check, lacking, or_nothing, positive_share

_LEAST_ASSETS = 10
"""With fewer, dropping one at each end takes a large share from even the most uniform factor."""


@check(">=", "Metric-Fragile", "few_dates", "L4")
def dates(factor: FactorAnalysis) -> Measurement:
    """The share of its gross return that is left without the best and the worst 1% of bars."""
    kept = _trimmed(factor.track.gross[factor.bars], 0.01)
    return Measurement(kept, f"Without its most extreme bars it keeps {kept:.0%} of its return.")


@check(">=", "Metric-Fragile", "few_assets", "L4")
def assets(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The share of its gross return that is left without the best and the worst 5% of assets."""
    market = factor.market
    earned = products_by_asset(factor.positions, market.excess)[market.universe.any(axis=0)]
    if len(earned) < _LEAST_ASSETS:
        return lacking(f"Dropping the extremes takes {_LEAST_ASSETS} assets, not {len(earned)}.")
    kept = _trimmed(earned, 0.05)
    return Measurement(kept, f"Without its most extreme assets it keeps {kept:.0%} of its return.")


def _trimmed(earnings: Floats, tail: float) -> float:
    """Both tails go: dropping the best alone would sink any honest series."""
    cut = max(round(tail * len(earnings)), 1)
    return share(np.sort(earnings)[cut:-cut].sum(), earnings.sum())


@check(">=", "Metric-Fragile", "size_bound", "L4")
def size(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The least share of its gross IR that is left without one third of assets by market value."""
    groups = factor.market.size_groups
    return _left_out(factor, groups, "by size") if groups else lacking("There is no market_cap.")


@check(">=", "Metric-Fragile", "liquidity_bound", "L4")
def liquidity(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The least share of its gross IR that is left without one third of assets by traded value."""
    groups = factor.market.liquidity_groups
    return _left_out(factor, groups, "by liquidity") if groups else lacking("There is no volume.")


@check(">=", "Metric-Fragile", "sector_bound", "L4")
def sectors(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The least share of its gross IR that is left without one sector."""
    groups = factor.market.sectors
    if groups is None or len(groups.names) < 2:
        return lacking("There are not two sectors; give them to `init` with --sectors.")
    return _left_out(factor, groups, "sector")


@check(">=", "Metric-Fragile", "cluster_bound", "L4")
def clusters(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The share of four clusters of assets in which it gains. They are the halves by each of the
    first two principal components of returns above the market's.
    """
    groups = factor.market.clusters
    irs = dict(zip(groups.names, map(factor.ir, _earned(factor, groups)[:-1]), strict=True))
    return positive_share(irs, "It gains in {} clusters of assets that move together.")


def _left_out(factor: FactorAnalysis, groups: Grouping, kind: str) -> Measurement | NoMeasurement:
    members = np.count_nonzero(factor.market.universe)
    if np.count_nonzero(groups.cells) < 2 or 2 * groups.cells.sum() < members:
        return lacking("Under half of the universe falls into the groups, or all into one of them.")
    earned = _earned(factor, groups)
    # Summed afresh: the whole less one group would leave rounding where the rest earn nothing.
    rests = {name: np.delete(earned, i, axis=0).sum(axis=0) for i, name in enumerate(groups.names)}
    irs = {name: or_nothing(factor.ir(rest)) for name, rest in rests.items()}
    worst = min(irs, key=irs.__getitem__)
    kept = share(irs[worst], factor.ir(earned.sum(axis=0)))
    return Measurement(kept, f"Without the {worst} {kind} it keeps {kept:.0%} of its IR.", irs)


def _earned(factor: FactorAnalysis, groups: Grouping) -> Floats:
    """The gross returns above the market's of each group, and then of what lies in none."""
    excess = factor.market.excess
    return products_by_group(factor.positions, excess, groups.groups, len(groups.names))
