"""What a mandate would have cost over the alpha model's record, and over the holdout."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .. import stats
from ..alpha.records import AlphaModel, RecordPeriod
from ..arrays import Floats, Matrix
from ..data import Input, Panel, ReadOptions, show_date
from ..errors import StudyError
from ..executor import InProcess
from ..notes import WarningNote
from ..portfolio.backtest import Backtest, BacktestResult, earnings
from ..portfolio.books import returns_table
from ..portfolio.performance import defined, measure
from ..progress import Progress, unobserved
from ..protocol import Overrides, Settings
from ..study.holdout.vault import unsealed_bars
from ..study.records.snapshot import development_panel
from ..study.records.store import StudyStore
from ..study.run.fitting import walk_on
from .benchmark import read_benchmark
from .mandate import require_sectors
from .market import TradingDays
from .records import MandatePeriod, MandateRecord
from .rules import order_settings
from .symbols import SymbolMatcher
from .walking import PolicyWalk, walk_policy

_HINDSIGHT = WarningNote(
    "the benchmark has no dates, so today's weights stand for every past bar. That favours what "
    "has since grown. Give a file with a column of dates."
)


@dataclass(frozen=True)
class MandateRequest:
    capital: float | None = None
    benchmark: Input | None = None
    overrides: Overrides = field(default_factory=dict)
    reading: ReadOptions = field(default_factory=ReadOptions)
    holdout: bool = False


def try_mandate(
    study: StudyStore, request: MandateRequest, observe: Callable[[Progress], None] = unobserved
) -> tuple[MandateRecord, pd.DataFrame]:
    """Also gives the mandate's returns. The holdout's are not given until they are committed."""
    settings = order_settings(study, request.overrides, request.capital)
    if (model := study.alpha_model()) is None or model.walk_forward is None:
        raise StudyError(f"{study.location} has no alpha model with a record. Make one with `fit`.")
    panel = (
        Panel.from_bars(unsealed_bars(study)).compact()
        if request.holdout
        else development_panel(study)
    )
    require_sectors(settings, panel)
    index, first = None, settings.alpha.warm_up
    if request.benchmark is not None:
        market = settings.market
        matcher = SymbolMatcher(panel.symbols, market.price_limits, indian=market.price_bands)
        index = read_benchmark(request.benchmark, panel.symbols, matcher, request.reading)
        index.on(panel.timestamps[first])
    targets = _targets(study, model, panel, request.holdout)
    backtest, cut = Backtest(panel, settings), study.protocol(0).contract.bars
    bars = slice(first, backtest.labelled.stop)
    walk = walk_policy(TradingDays(panel, settings), targets, bars, index, observe)

    books = _Books(backtest, walk, panel, settings)
    before = slice(first, min(cut - settings.portfolio.purge_bars, bars.stop))
    notes = (*index.notes, *[_HINDSIGHT] * (not index.dated)) if index else ()
    record = MandateRecord(
        capital=settings.costs.capital,
        long_only=bool(walk.benchmark.any()),
        rules=settings.orders,
        record=books.period(before),
        holdout=books.period(slice(cut, bars.stop)) if request.holdout else None,
        notes=notes,
    )
    if request.holdout:
        cycle = study.completed - 1 if study.completed else None
        study.commit("opening", {"mandate": study.objects.put_document(record)}, cycle)
    return record, books.table(bars)


def _targets(study: StudyStore, model: AlphaModel, panel: Panel, holdout: bool) -> Matrix:
    if holdout:
        return walk_on(study, model, panel, InProcess()).targets
    rows = study.objects.get_table(model.tables["weights"])
    bars, assets = (
        panel.timestamps.get_indexer(pd.Index(rows["timestamp"])),
        pd.Index(panel.symbols),
    )
    targets = np.zeros(panel.shape, np.float32)
    targets[bars, assets.get_indexer(pd.Index(rows["symbol"]))] = rows["weight"]
    return targets


class _Books:
    """The target's and the mandate's, each less the same benchmark.

    That is as invested as the target and as unable to trade, as in the model's own record. So cash
    that the mandate holds back counts against it when the market rises.
    """

    def __init__(
        self, backtest: Backtest, walk: PolicyWalk, panel: Panel, settings: Settings
    ) -> None:
        self._walk, self._panel, self._settings = walk, panel, settings
        passive = walk.benchmark * walk.targets.sum(axis=1, keepdims=True)
        self._benchmark = earnings(backtest.positions(passive)[0], backtest.returns)
        begins = int(walk.targets.any(axis=1).argmax())

        def lead(weights: Floats) -> BacktestResult:
            result = backtest.run(weights)
            return replace(result, gross=result.gross - self._benchmark, begins=begins)

        self._model, self._mandate = lead(walk.targets), lead(walk.ordered)

    def period(self, bars: slice) -> MandatePeriod:
        year, books = self._settings.task.bars_per_year, (self._mandate, self._model)
        if len(stamps := self.table(bars)["timestamp"]) < 2:
            raise StudyError("The holdout is too short to earn two returns. Leave out --holdout.")
        own, model = (book.net(bars) for book in books)
        change = stats.information_ratio(own, year) - stats.information_ratio(model, year)
        return MandatePeriod(
            period=RecordPeriod(first=show_date(stamps.iloc[0]), last=show_date(stamps.iloc[-1])),
            model=measure(self._model, bars, year),
            mandate=measure(self._mandate, bars, year),
            change=defined(change),
            change_error=defined(stats.paired_ratio_error(own, model, year)),
            tracking_error=float(own.std(ddof=1) * year**0.5),
            eased=self._walk.eased(bars),
        )

    def table(self, bars: slice) -> pd.DataFrame:
        """As the model's own returns are exported."""
        table = returns_table(self._mandate, bars, self._panel, self._settings)
        if self._walk.benchmark.any():
            table["benchmark"] = self._benchmark[self._mandate.held(bars)]
            table[["gross", "net"]] = table[["gross", "net"]].add(table["benchmark"], axis=0)
        return table
