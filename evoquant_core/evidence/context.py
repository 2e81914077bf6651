"""Computes the market data that the checks share, once for all finalists."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Codes, Floats, Mask, Matrix
from ..engine import Strips
from ..expr import Expr
from ..market import MarketView
from ..risk import centred_ranks
from ..search import SearchContext
from ..validation.nulls import demeaned
from .curves import regimes_of
from .gaps import gap_cells
from .kept import KeptMatrices
from .sums import Groups

HORIZONS = (2, 3, 5)
_SMALL = 1000
"""Rows of a matrix whose eigenvectors are found directly, which takes time as their cube."""
_TERCILES = ("lowest third", "middle third", "highest third")


class Grouping(NamedTuple):
    names: Sequence[str]
    groups: Groups
    cells: Floats
    """Of the universe, in each group."""


class FactorMatrices:
    """One formula's. `scores` and `values` cover all bars, and the others the development bars."""

    def __init__(self, context: SearchContext, expr: Expr) -> None:
        self._context, self._bars, self.expr = context, context.splits.development, expr

    @cached_property
    def scores(self) -> Strips:
        return next(self._context.evaluator.whole([self.expr]))

    @cached_property
    def values(self) -> Matrix:
        return self._context.evaluator.layout.unpack(self.scores)

    @cached_property
    def ranks(self) -> Matrix:
        return centred_ranks(self.values[self._bars], self._context.book.universe[self._bars])

    @cached_property
    def positions(self) -> Matrix:
        return self._context.book.targets(self.scores)[self._bars]


class CheckContext:
    """Matrices cover the development bars only, unless said otherwise.

    It holds the matrices of one finalist at a time, and of other formulas what the cache has room
    for. So its memory does not grow with the library, the references or the rivals.
    """

    def __init__(self, context: SearchContext) -> None:
        self.context, self.bars = context, context.splits.development
        self.universe = context.book.universe[self.bars]
        self.forward_returns = context.book.forward_returns[self.bars]
        self._finalist: FactorMatrices | None = None
        self._kept = KeptMatrices(context.protocol.compute.cache_mb, context.panel.shape)

    def finalist(self, expr: Expr) -> FactorMatrices:
        if self._finalist is None or self._finalist.expr != expr:
            self._finalist = FactorMatrices(self.context, expr)
        return self._finalist

    def ranks(self, formula: str) -> Matrix:
        return self._kept.get(("ranks", formula), lambda: self._matrices(formula).ranks)

    def positions(self, formula: str) -> Matrix:
        return self._kept.get(("positions", formula), lambda: self._matrices(formula).positions)

    def known_ranks(self, name: str) -> Matrix:
        """Of a reference or a carrier."""
        references = self.context.protocol.vocabulary.references
        return self.ranks(references[name]) if name in references else self.carriers[name]

    def _matrices(self, formula: str) -> FactorMatrices:
        return FactorMatrices(self.context, self.context.parse(formula))

    @cached_property
    def excess(self) -> Matrix:
        """Labels less the bar's mean, and 0 where missing."""
        return np.nan_to_num(demeaned(self.forward_returns, self.universe), copy=False)

    @cached_property
    def carriers(self) -> dict[str, Matrix]:
        formulas = self.context.protocol.vocabulary.carriers
        return {name: self._matrices(formula).ranks for name, formula in formulas.items()}

    @cached_property
    def gaps(self) -> Mask:
        """Over all bars: where a source whose gaps predict returns has one."""
        suspect = self.context.protocol.contract.gaps
        found = np.zeros(self.context.panel.shape, bool)
        for source, missing in gap_cells(self.context.panel):
            if source in suspect:
                found |= missing
        return found

    @cached_property
    def longer_returns(self) -> dict[int, Matrix]:
        self._finalist = None  # Compounding takes more room than any check, so it gets that too.
        view, delay = MarketView.of(self.context.panel), self.context.book.rules.delay
        return {bars: view.forward_returns(delay, bars)[self.bars] for bars in HORIZONS}

    @cached_property
    def regimes(self) -> dict[str, Mask]:
        return regimes_of(
            self.context.panel, self.context.protocol.terminals.horizons[2], self.bars
        )

    @cached_property
    def size_groups(self) -> Grouping | None:
        return self._terciles("size")

    @cached_property
    def liquidity_groups(self) -> Grouping | None:
        return self._terciles("liquidity")

    def _terciles(self, carrier: str) -> Grouping | None:
        if (ranks := self.carriers.get(carrier)) is None:
            return None
        groups = (ranks >= -1 / 6).astype(np.int16) + (ranks > 1 / 6) - np.isnan(ranks)
        cells = np.array([np.count_nonzero(groups == n) for n in range(len(_TERCILES))], float)
        return Grouping(_TERCILES, groups, cells)

    @cached_property
    def sectors(self) -> Grouping | None:
        panel = self.context.panel
        return None if panel.sectors is None else self._by_asset(panel.sector_names, panel.sectors)

    @cached_property
    def clusters(self) -> Grouping:
        """Assets that move together: halves by each of the first two principal components."""
        traded = np.flatnonzero(self.universe.any(axis=0))
        moves = (self.excess * self.universe).take(traded, axis=1).astype(np.float64)
        moves /= np.maximum(np.sqrt(np.einsum("ij,ij->j", moves, moves)), 1e-30)
        loadings = _two_components(moves)
        loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), [0, 1]])
        halves = (loadings > np.median(loadings, axis=0)) @ np.array([1, 2])
        codes = np.full(self.universe.shape[1], -1, np.int32)
        found, codes[traded] = np.unique(halves, return_inverse=True)
        return self._by_asset([f"cluster {code + 1}" for code in found], codes)

    def _by_asset(self, names: Sequence[str], codes: Codes) -> Grouping:
        cells = np.bincount(codes + 1, np.count_nonzero(self.universe, axis=0), len(names) + 1)
        return Grouping(names, codes.astype(np.int16), cells[1:].astype(float))


def _two_components(moves: Floats) -> Floats:
    """The second and the first. The smaller of the two products has them, so that in a wide
    universe the time is linear in assets.
    """
    wide = moves.shape[1] > max(len(moves), _SMALL) and len(moves) > 1
    gram = moves @ moves.T if wide else moves.T @ moves
    if len(gram) <= _SMALL or not gram.any():
        vectors = np.linalg.eigh(gram)[1][:, -2:]
    else:
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(0).random(len(gram))
        vectors = eigsh(gram, k=2, which="LA", v0=start, tol=1e-8)[1]
    vectors = moves.T @ vectors if wide else vectors
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-30))
