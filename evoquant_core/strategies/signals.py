"""What a passed strategy holds, and would do at the next open."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ..data import Bars, Panel, measure_spacing, show_date
from ..errors import DataError, FormulaError
from ..market.settings import open_market
from ..notes import WarningNote
from .artifacts import Artifact, StrategyFigures
from .backtest import Backtester
from .logic import Logic, StrategyError
from .prices import quote_factors
from .simulator import Trade

_DRIFT = 0.1
"""Restated prices move a Sharpe ratio by less than this."""
_THIN = 0.8
_RESCALING = 2e-7
"""The relative error of a float32 price that was rescaled, and scaled back."""
_COLUMNS = ["symbol", "close", "action", "weight", "reason", "entered", "stop_loss", "take_profit"]


@dataclass(frozen=True)
class Signals:
    as_of: str
    orders: pd.DataFrame
    warnings: tuple[str, ...]


def require_passed(artifact: Artifact) -> None:
    if artifact.verdict != "passed":
        raise StrategyError(
            f"{artifact.name} was rejected, and only a strategy that passed gives signals. "
            + " ".join(artifact.reasons[:1])
        )


def panel_for(artifact: Artifact, bars: Bars) -> Panel:
    """Under the market's rules that the artifact states. One that names no bands had none."""
    stated = {"price_bands": False} | artifact.terms.market.model_dump(exclude_unset=True)
    return open_market(bars, None, {f"market.{key}": x for key, x in stated.items()})[0]


def signals_of(artifact: Artifact, panel: Panel) -> Signals:
    """The run that was judged out of sample goes on, so the file's first day changes nothing.

    Prices are on the basis of the data's last bar, even where the panel has mended a split.
    """
    require_passed(artifact)
    tester, logic, stamps = Backtester(panel, artifact.terms), artifact.logic, panel.timestamps
    tester.require_symbols(logic, artifact.name)
    start = _start(artifact, tester)
    run = tester.run(logic, start, tester.prices.and_one_more())
    factors = quote_factors(panel)[-1].tolist()
    closes = map(_quoted, tester.prices.close[-1].tolist(), factors)
    assets = list(zip(panel.symbols, closes, strict=True))
    rows = [
        [*assets[trade.asset], *_order(trade, run.weights, logic, stamps, factors[trade.asset])]
        for trade in run.trades
        if trade.exit_bar == len(stamps)
    ]
    orders = pd.DataFrame(rows, columns=_COLUMNS).sort_values(["action", "symbol"])
    orders.insert(0, "timestamp", show_date(stamps[-1]))
    warnings = tuple(_cautions(artifact, tester, start))
    return Signals(show_date(stamps[-1]), orders.reset_index(drop=True), warnings)


def _cautions(artifact: Artifact, tester: Backtester, start: int) -> Iterator[str]:
    panel, judged = tester.panel, artifact.out_of_sample
    early = Backtester(panel.head(start + judged.span.bars), artifact.terms)
    again = StrategyFigures.of(early.run(artifact.logic, start), artifact.terms)
    if abs((again.sharpe or 0) - (judged.sharpe or 0)) > _DRIFT:
        yield WarningNote(
            f"on this data the run that was judged has a Sharpe ratio of "
            f"{again.sharpe or 0:.2f}, and not {judged.sharpe or 0:.2f}. Give the same market, "
            "--universe and --sectors as the gate had, or gate it again."
        )
    before, now = panel.universe[-2:].sum(axis=1)
    if now < _THIN * before:
        yield WarningNote(
            f"the newest bar has {now:,} assets, and the one before {before:,}. If it is "
            "not complete, leave it out with --end."
        )


def _start(artifact: Artifact, tester: Backtester) -> int:
    stamps, span = tester.panel.timestamps, artifact.out_of_sample.span
    try:
        warm_up = tester.warm_up(artifact.logic)
    except FormulaError as error:
        raise DataError(f"{artifact.name} was gated on other fields. {error}") from None
    start = int(stamps.searchsorted(pd.Timestamp(span.first)))
    if start < warm_up or stamps[-1] < pd.Timestamp(span.last):
        raise DataError(
            f"Signals continue the run that was judged, so the data must reach from {warm_up:,} "
            f"bar(s) before {span.first} to {span.last} or later. It has "
            f"{show_date(stamps[0])} to {show_date(stamps[-1])}."
        )
    bars = int(stamps.searchsorted(pd.Timestamp(span.last), "right")) - start
    if abs(bars - span.bars) > span.bars / 10:
        raise DataError(
            f"{artifact.name} was judged on {span.bars:,} bars from {span.first} to {span.last}, "
            f"where this data has {bars:,} {measure_spacing(stamps).name} ones. Give the same kind."
        )
    return start


def _order(
    trade: Trade, weights: dict[int, float], logic: Logic, stamps: pd.DatetimeIndex, factor: float
) -> list[object]:
    entered = show_date(stamps[trade.entry_bar]) if trade.entry_bar < len(stamps) else None
    if trade.reason != "open":
        return ["sell", 0.0, trade.reason, entered, None, None]
    stop = logic.stop_loss and _quoted(trade.entry_price * (1 - logic.stop_loss), factor)
    target = logic.take_profit and _quoted(trade.entry_price * (1 + logic.take_profit), factor)
    action = "hold" if entered else "buy"
    return [action, round(weights[trade.asset], 6), None, entered, stop, target]


def _quoted(price: float, factor: float) -> float:
    """To the digits that a float32 has, less the last if rescaling may be all that put it there."""
    shorter, full = (float(f"{price * factor:.{digits}g}") for digits in (6, 7))
    return shorter if factor != 1 and abs(shorter - price * factor) < _RESCALING * full else full
