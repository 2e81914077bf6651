"""Everything that scoring a formula takes during one cycle."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from ..arrays import Floats, Matrix
from ..data import Panel
from ..engine import Evaluator, Strips
from ..expr import Expr, parse
from ..expr.parser import recaller
from ..portfolio.fast.book import FactorResult, FastBacktest
from ..protocol import Protocol
from ..terminals import Names, leaves_of
from ..validation.nulls import demeaned, flips, over_horizon, scramble
from ..validation.splits import Splits
from .grammar import Grammar
from .immigrants import Immigrants
from .sketch import Sketcher
from .world import REAL


class SearchContext:
    """The matrices travel to workers, and are shared on a node; each process builds the rest."""

    def __init__(self, protocol: Protocol, panel: Panel, terminals: Mapping[str, Strips]) -> None:
        self.protocol, self.panel, self.terminals = protocol, panel, terminals
        self.splits = Splits.of(protocol)
        self.grammar = Grammar(protocol)
        self._names = Names(panel.units, self.grammar.leaves)
        self.evaluator = Evaluator(panel, terminals, protocol.compute.cache_mb)
        self.book = FastBacktest(panel, protocol)
        self.sketch = Sketcher(panel, self.splits.development, protocol.seed)
        self.fold_sizes = [int(panel.universe[fold].sum()) for fold in self.splits.folds]
        self.immigrants = Immigrants(self.grammar)
        self._flips: dict[int, Floats] = {}
        self._scrambled: tuple[int, FastBacktest] | None = None

    @classmethod
    def build(cls, protocol: Protocol, panel: Panel) -> Self:
        """The panel must be compact."""
        leaves = {name: leaf for name, leaf in leaves_of(protocol).items() if leaf.definition}
        values = Evaluator(panel, cache_mb=protocol.compute.cache_mb).whole(leaves.values())
        return cls(protocol, panel, dict(zip(leaves, values, strict=True)))

    def under(self, protocol: Protocol) -> "SearchContext":
        """The same matrices, for another cycle of the study."""
        return (
            self
            if protocol == self.protocol
            else SearchContext(protocol, self.panel, self.terminals)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return SearchContext, (self.protocol, self.panel, self.terminals)

    def parse(self, text: str) -> Expr:
        """Any formula that the data supports. The study's own frozen terminals come first."""
        return parse(text, self._names)

    def recall(self, texts: Iterable[str]) -> list[Expr]:
        """The same for many in canonical form, and quicker."""
        return list(map(recaller(self._names), texts))

    def labels(self, world: int) -> Matrix:
        if world <= REAL:
            return self.book.forward_returns
        return scramble(self._centred, self.protocol, world)

    def traded_in(self, world: int) -> int:
        """The world whose backtest gives this one's results.

        Sign flips leave a book's positions and costs alone, so the real backtest serves them all.
        """
        flipped = self.protocol.nulls.scheme == "sign_flip" and self.protocol.portfolio.horizon == 1
        return REAL if flipped or world <= REAL else world

    def book_of(self, world: int) -> FastBacktest:
        """A world's backtest. Its results are that world's after `seen_in`."""
        if self.traded_in(world) == REAL:
            return self.book
        if self._scrambled is None or self._scrambled[0] != world:
            returns, horizon = self.labels(world), self.protocol.portfolio.horizon
            labels = over_horizon(returns, horizon, self.book.labels)
            self._scrambled = world, self.book.against(returns, labels)
        return self._scrambled[1]

    def seen_in(self, world: int, track: FactorResult) -> FactorResult:
        if world <= self.traded_in(world):
            return track
        if (signs := self._flips.get(world)) is None:
            signs = self._flips[world] = flips(self.protocol, world, len(track.gross))
        rank_ic = None if track.rank_ic is None else signs * track.rank_ic
        return replace(track, gross=signs * track.gross, ic=signs * track.ic, rank_ic=rank_ic)

    @cached_property
    def _centred(self) -> Matrix:
        return demeaned(self.book.forward_returns, self.panel.universe)
