"""The figures that describe one formula. They decide nothing: the checks do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import stats
from ..arrays import Floats, Mask, Matrix
from ..data import Panel
from ..engine import Evaluator, correlate
from ..expr import Expr
from ..expr.parser import recaller
from ..market import MarketView
from ..portfolio.backtest import BacktestResult
from ..portfolio.fast.book import FactorResult, FastBacktest
from ..portfolio.performance import ic_t, measure
from ..portfolio.records import Performance
from ..protocol import Settings
from ..risk import centred_ranks
from ..terminals import Names
from .analysis import mean_where_defined
from .checks import LEAST_BARS
from .curves import COSTS_BPS, cost_curve, delayed, market_returns, regimes_of
from .kept import KeptMatrices
from .quantiles import (
    HORIZONS,
    QUANTILES,
    quantile_bins,
    quantile_returns,
    quantile_returns_within,
    quantile_turnover,
)
from .rank_ics import rank_ics
from .sums import Groups

_DELAYS = (0, 1, 2, 3, 5, 10)
_SECTORS = 40
"""The largest."""


@dataclass(frozen=True)
class Tearsheet:
    figures: Performance
    book: pd.DataFrame
    """`gross` and `net` returns from the first position on, earlier bars too."""
    by_bar: pd.DataFrame
    """`rank_ic`, `r_square`, its `chance` level, and the `top` and `bottom` quantiles' turnover."""
    quantiles: pd.DataFrame
    """By bar, each one's return above the mean of the assets that have a score."""
    horizons: pd.DataFrame
    """By bars ahead."""
    sectors: pd.DataFrame
    delays: pd.DataFrame
    costs: dict[str, float]
    regimes: dict[str, float]
    exposures: dict[str, float]
    """Mean rank correlations with known factors, the largest first."""
    alpha: float
    """Before costs and for a year, beside the equal-weighted universe."""
    beta: float


class TearsheetBuilder:
    """One period of one market, for any number of formulas."""

    def __init__(
        self, panel: Panel, settings: Settings, bars: slice, known: Mapping[str, str]
    ) -> None:
        """`known` holds canonical formulas over fields, by name."""
        self.panel, self.settings, self.bars, self._known = panel, settings, bars, known
        self.evaluator, self.book = Evaluator(panel, cache_mb=0), FastBacktest(panel, settings)
        self.recall = recaller(Names(panel.units))
        self._universe, self._year = panel.universe[bars], settings.task.bars_per_year
        self._kept = KeptMatrices(settings.compute.cache_mb, panel.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return TearsheetBuilder, (self.panel, self.settings, self.bars, self._known)

    def sheet(self, expr: Expr) -> Tearsheet:
        values, bars, index = self.evaluator.values(expr), self.bars, self.panel.timestamps
        track, scores = self._track(values, rank_ic=True), values[bars]
        ranks = centred_ranks(scores, self._universe)
        bins = quantile_bins(ranks)
        assert track.rank_ic is not None
        pairs = (~np.isnan(ranks + self._labels[1])).sum(axis=1)
        by_bar = {
            "rank_ic": track.rank_ic[bars],
            "r_square": track.ic[bars] ** 2,
            "chance": np.where(np.isnan(track.ic[bars]), np.nan, 1 / np.maximum(pairs - 1, 1)),
            "top": quantile_turnover(bins, QUANTILES, 1),
            "bottom": quantile_turnover(bins, 1, 1),
        }
        book = pd.DataFrame({"gross": track.gross, "net": track.after_costs}, index)
        returns = {ahead: quantile_returns(bins, labels) for ahead, labels in self._labels.items()}
        horizons = {n: self._horizon(n, scores, ranks, bins, returns[n]) for n in HORIZONS}
        figures = measure(track, bars, self._year)
        costs = sorted({*COSTS_BPS, round(figures.cost_bps or 0, 1)})
        later = {n: self._track(delayed(values, n)) if n else track for n in _DELAYS}
        alpha, beta = self._against_market(track)
        return Tearsheet(
            figures=figures,
            book=book.iloc[track.held(slice(0, bars.stop))],
            by_bar=pd.DataFrame(by_bar, index[bars]),
            quantiles=returns[1].set_axis(index[bars]),
            horizons=pd.DataFrame(horizons).T,
            sectors=self._sectors(values, ranks, bins),
            delays=pd.DataFrame({n: self._irs(own) for n, own in later.items()}).T,
            costs=cost_curve(track, bars, self._year, costs),
            regimes={
                name: stats.information_ratio(track.after_costs[bars][mask], self._year)
                for name, mask in self._regimes.items()
                if mask.sum() >= LEAST_BARS
            },
            exposures=self._exposures(ranks),
            alpha=alpha,
            beta=beta,
        )

    def _track(self, values: Matrix, rank_ic: bool = False) -> FactorResult:
        """The fast twin serves unless there is funding, which it does not tell apart."""
        if self.panel.funding is not None:
            return self.book.in_full(values)
        return replace(self.book.track(values, rank_ic), funding=np.zeros(len(values)))

    def _horizon(
        self, ahead: int, scores: Matrix, ranks: Matrix, bins: np.ndarray, returns: pd.DataFrame
    ) -> dict[Any, float]:
        """A t is taken on bars so far apart that their returns do not overlap."""
        labels, universe = self._labels[ahead], self._universe
        (ics,), spread = rank_ics(ranks, self._label_ranks(ahead)), returns[QUANTILES] - returns[1]
        defined = pd.Series(ics).dropna()
        lasting = correlate(ranks[ahead:], ranks[:-ahead], universe[ahead:])
        return {
            "ic": mean_where_defined(correlate(scores, labels, universe)),
            "rank_ic": defined.mean(),
            "deviation": defined.std(),
            "t": ic_t(ics, ahead),
            "positive": (defined > 0).mean(),
            **(returns.mean() / ahead).to_dict(),
            "spread": spread.mean() / ahead,
            "spread_t": stats.newey_west_t(spread.to_numpy()[::ahead]),
            "top": mean_where_defined(quantile_turnover(bins, QUANTILES, ahead)),
            "bottom": mean_where_defined(quantile_turnover(bins, 1, ahead)),
            "persistence": mean_where_defined(lasting),
        }

    def _sectors(self, values: Matrix, ranks: Matrix, bins: np.ndarray) -> pd.DataFrame:
        names, groups = self._groups
        if not names:
            return pd.DataFrame()
        weights, tenures = self.book.targets(values)[self.bars], self._universe.sum(axis=0)
        weights, bars = weights.sum(axis=0, dtype=np.float64), len(ranks)
        ics = rank_ics(ranks, self._label_ranks(1), groups)
        returns = quantile_returns_within(bins, self._labels[1], groups)
        rows = {
            name: {
                "assets": tenures[groups == n].sum() / bars,
                "rank_ic": mean_where_defined(ics[n]),
                "t": stats.newey_west_t(ics[n]),
                "spread": mean_where_defined(returns[n, :, -1] - returns[n, :, 0]),
                "weight": weights[groups == n].sum() / bars,
            }
            for n, name in enumerate(names)
        }
        return pd.DataFrame(rows).T

    def _irs(self, track: BacktestResult) -> dict[str, float]:
        sides = {"gross": track.gross[track.held(self.bars)], "net": track.net(self.bars)}
        return {name: stats.information_ratio(x, self._year) for name, x in sides.items()}

    def _exposures(self, ranks: Matrix) -> dict[str, float]:
        found = {
            name: mean_where_defined(correlate(ranks, self._known_ranks(text), self._universe))
            for name, text in self._known.items()
        }
        defined = (pair for pair in found.items() if not np.isnan(pair[1]))
        return dict(sorted(defined, key=lambda pair: -abs(pair[1])))

    def _against_market(self, track: BacktestResult) -> tuple[float, float]:
        pair = pd.DataFrame({"book": track.gross, "market": self._market})
        pair = pair.iloc[track.held(self.bars)].dropna()
        if pair["market"].nunique() < 2:
            return np.nan, np.nan
        beta, alpha = np.polyfit(pair["market"], pair["book"], 1)
        return float(alpha * self._year), float(beta)

    @cached_property
    def _market(self) -> Floats:
        return market_returns(self.book.forward_returns, self.book.universe)

    @cached_property
    def _labels(self) -> dict[int, Matrix]:
        view, delay = MarketView.of(self.panel), self.settings.portfolio.delay
        return {ahead: view.forward_returns(delay, ahead)[self.bars] for ahead in HORIZONS}

    @cached_property
    def _regimes(self) -> dict[str, Mask]:
        return regimes_of(self.panel, self.settings.terminals.horizons[2], self.bars)

    @cached_property
    def _groups(self) -> tuple[list[str], Groups]:
        """The largest sectors, and each asset's place among them."""
        names, sectors, tenures = self.panel.sector_names, self.panel.sectors, self._universe.sum(0)
        sizes = {code: tenures[sectors == code].sum() for code in range(len(names))}
        largest = sorted(filter(sizes.get, sizes), key=lambda code: -sizes[code])[:_SECTORS]
        groups = np.full(len(tenures), -1, np.int16)
        for place, code in enumerate(largest):
            groups[sectors == code] = place
        return [names[code] for code in largest], groups

    def _label_ranks(self, ahead: int) -> Matrix:
        return self._kept.get(ahead, lambda: centred_ranks(self._labels[ahead], self._universe))

    def _known_ranks(self, formula: str) -> Matrix:
        def work_out() -> Matrix:
            values = self.evaluator.values(self.recall(formula))
            return centred_ranks(values[self.bars], self._universe)

        return self._kept.get(formula, work_out)
