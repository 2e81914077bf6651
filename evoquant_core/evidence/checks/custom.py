"""A check that an extension adds."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from ... import extensions
from ...protocol.checks import Thresholds
from ..analysis import FactorAnalysis
from .registry import CHECKS, CheckRule, Measurement


@dataclass(frozen=True)
class Finalist:
    """Over the development period. Frames are bars by symbols, and missing outside the universe.

    It has the `expression`, the frames `scores`, `weights` and `returns`, and the `book` with its
    `gross`, `net` and `turnover` by bar.
    """

    expression: str
    scores: pd.DataFrame
    weights: pd.DataFrame
    """Those that its book wants."""
    returns: pd.DataFrame
    """What a weight taken on that bar earns."""
    book: pd.DataFrame
    """`gross`, `net` and `turnover`, by bar."""


Statistic = Callable[[Finalist], float]


def check(*, at_least: float, binding: bool = False) -> Callable[[Statistic], Statistic]:
    """Adds a check under its function's name. The first line of the docstring says what it is.

    It passes if the function gives `at_least` or more, and lacks data if that gives NaN. One that
    is not `binding` only informs.
    """

    def register(statistic: Statistic) -> Statistic:
        name, least = statistic.__name__, float(at_least)
        extensions.claim(name, name in CHECKS or hasattr(Thresholds, name), CHECKS)
        meaning = (statistic.__doc__ or "Its statistic").strip().partition("\n")[0].rstrip(".")

        def measure(factor: FactorAnalysis) -> Measurement:
            finalist = _finalist(factor)
            try:
                value = float(statistic(finalist))
            except Exception as error:
                raise extensions.failure(extensions.OWNERS[name], error) from error
            return Measurement(value, f"{meaning}: {value:.3g}.", threshold=least)

        CHECKS[name] = CheckRule(measure, ">=", "Metric-Fragile", name, "L4", True, binding)
        return statistic

    return register


def _finalist(factor: FactorAnalysis) -> Finalist:
    panel, bars, track = factor.context.panel, factor.bars, factor.track
    book = {"gross": track.gross, "net": track.after_costs, "turnover": track.turnover}
    return Finalist(
        expression=factor.expr.text,
        scores=panel.to_wide(factor.values[bars], bars),
        weights=panel.to_wide(factor.positions, bars),
        returns=panel.to_wide(factor.market.forward_returns, bars),
        book=pd.DataFrame(book, panel.timestamps).iloc[track.held(bars)],
    )
