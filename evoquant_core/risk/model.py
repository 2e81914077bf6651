"""The risks that the alpha model's labels and weights are scaled by, and made neutral to."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Codes, Floats, Mask, Matrix, read_only
from ..data import Panel
from ..executor import Executor, InProcess
from ..market import MarketView
from ..protocol import Settings
from .estimates import traded_value, volatility
from .exposures import beta_ranks, centred_ranks
from .neutralisation import Neutraliser
from .sections import CrossSections
from .threads import one_thread

_FLOOR = 0.1
"""No volatility is taken to be below this quantile of its bar's: a stale price is not riskless."""
_COMPONENTS = 15
_ASSETS_EACH = 4
"""The fewest members for each style or sector that is removed. A component needs three times so."""
_ESTIMATES_A_TASK = 12
_KEPT: WeakKeyDictionary[Panel, dict[tuple[int, ...], "RiskModel"]] = WeakKeyDictionary()


class RiskModel:
    """Each bar's estimates read no later bar. Arrays have a value for each row of `sections`."""

    def __init__(self, panel: Panel, settings: Settings, executor: Executor | None = None) -> None:
        window = max(settings.terminals.horizons[2], 20)
        risk = _floored(volatility(panel, window, window // 3), panel.universe)
        self.universe: Mask = read_only(panel.universe & (risk > 0))
        self.sections = sections = CrossSections(self.universe)
        self.volatility = sections.gather(risk)

        styles = {"beta": beta_ranks(panel, 2 * window), "volatility": risk}
        sizes = {"liquidity": traded_value(panel, window, window // 3)}
        sizes["size"] = panel.fields.get("market_cap")
        styles |= {name: values for name, values in sizes.items() if values is not None}
        self.styles = {
            name: sections.gather(centred_ranks(values, self.universe))
            for name, values in styles.items()
        }
        members = sections.spread(np.diff(sections.starts).astype(float))
        removed = [
            x * (members >= _ASSETS_EACH * (n + 2)) for n, x in enumerate(self.styles.values())
        ]
        components = self._components(panel, 4 * window, window // 3, executor or InProcess())
        removed += list(components)
        self._hedges = len(components)
        groups = self._sectors(panel, members)
        self._neutraliser = Neutraliser(sections, removed, groups, np.reciprocal(self.volatility))

    @staticmethod
    def of(panel: Panel, settings: Settings, executor: Executor) -> "RiskModel":
        """It is estimated once, and kept for as long as its panel lives.

        `per_panel` would keep the executor too, and through its last context the panel itself.
        """
        kept, horizons = _KEPT.setdefault(panel, {}), settings.terminals.horizons
        if horizons not in kept:
            kept[horizons] = RiskModel(panel, settings, executor)
        return kept[horizons]

    def neutral(self, scores: Matrix, hedged: bool) -> Matrix:
        """Free of the market, the styles and the sectors; if `hedged`, of the components too."""
        return self._neutraliser.residuals(scores, None if hedged else len(self.styles))

    def directions(self, bar: int) -> tuple[Floats, int]:
        """What `neutral` removes on one bar, as orthonormal vectors or zeros, and how many of the
        first of them it removes if it does not hedge.
        """
        vectors = self._neutraliser.directions(bar)
        return vectors, len(vectors) - self._hedges

    def _sectors(self, panel: Panel, members: Matrix) -> Codes:
        """Assets with no sector are a group like any other, so nothing can bet on that gap."""
        if panel.sectors is None:
            return np.zeros(len(self.sections), np.int32)
        present = sum(
            self.universe[:, panel.sectors == code].any(axis=1) for code in set(panel.sectors)
        )
        roomy = members >= _ASSETS_EACH * self.sections.spread(np.asarray(present, float))
        return np.where(roomy, panel.sectors[self.sections.assets] + 1, 0).astype(np.int32)

    def _components(self, panel: Panel, window: int, step: int, executor: Executor) -> Matrix:
        """Loadings on the leading principal components of standardised returns above the market's.

        They stand in for the industries and themes that no column names.
        """
        returns, assets = MarketView.of(panel).returns, self.sections.assets
        loadings = np.zeros((_COMPONENTS, len(assets)), np.float32)
        bars = range(step, len(returns), step)
        tasks = [bars[i : i + _ESTIMATES_A_TASK] for i in range(0, len(bars), _ESTIMATES_A_TASK)]
        found = executor.map(_estimate, _History(returns, self.universe, window), tasks)
        for bar, own in zip(bars, chain.from_iterable(found), strict=True):
            rows = self.sections.rows(slice(bar, min(bar + step, len(returns))))
            loadings[: len(own), rows] = own[:, assets[rows]]
        return loadings[: int(loadings.any(axis=1).sum())]


class _History(NamedTuple):
    returns: Matrix
    universe: Mask
    window: int


@one_thread()
def _estimate(history: _History, bars: Sequence[int]) -> list[Matrix]:
    returns, universe, window = history
    return [_loadings(returns[max(t + 1 - window, 0) : t + 1], universe[t]) for t in bars]


def _loadings(past: Matrix, members: Mask) -> Matrix:
    """Components by assets."""
    if not (count := min(_COMPONENTS, members.sum() // (3 * _ASSETS_EACH), len(past) // 10)):
        return np.zeros((0, len(members)), np.float32)
    moves = np.where(np.isnan(past), 0, past).astype(np.float64)
    moves -= moves[:, members].mean(axis=1, keepdims=True) * (moves != 0)
    deviations = moves.std(axis=0) + 1e-12
    standard = (moves / deviations).clip(-4, 4)
    own = standard[:, members]
    if own.shape[1] < len(own):  # the smaller of the two products has the same components
        factors = own @ _leading(own.T @ own, count)
    else:
        factors = _leading(own @ own.T, count)
    return np.asarray(factors.T @ standard * deviations, np.float32)


def _leading(gram: Floats, count: int) -> Floats:
    """So many eigenvectors, the first first."""
    from scipy.linalg import eigh

    return np.asarray(eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))[1][:, ::-1])


def _floored(risk: Matrix, universe: Mask) -> Matrix:
    known = np.where(universe & (risk > 0), risk, np.float32("nan"))
    places = (_FLOOR * (~np.isnan(known)).sum(axis=1, keepdims=True)).astype(int)
    floor: Matrix = np.take_along_axis(np.sort(known, axis=1), places, axis=1)
    return np.asarray(np.maximum(risk, floor))
