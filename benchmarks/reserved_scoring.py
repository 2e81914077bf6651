"""Puts every contender of the experiment on reserved dates through one backtest."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import reserved_peers as peers
from reserved_plan import MarketPlan, Split

import evoquant
from evoquant_core import stats
from evoquant_core.alpha.blending import Baseline, TradedModel, trade_model
from evoquant_core.alpha.book import ModelBook
from evoquant_core.alpha.library import LibraryBooks
from evoquant_core.alpha.records import FittedModels, Pool
from evoquant_core.alpha.walk import ModelWalk, walk_model
from evoquant_core.data import Panel
from evoquant_core.data.markets import Closes, band_locks
from evoquant_core.engine import Evaluator
from evoquant_core.executor import InProcess
from evoquant_core.expr import parse
from evoquant_core.market import MarketView
from evoquant_core.portfolio.backtest import Backtest
from evoquant_core.portfolio.books import trade_book
from evoquant_core.portfolio.performance import defined
from evoquant_core.portfolio.records import BookFigures
from evoquant_core.protocol import Settings, revised
from evoquant_core.risk import RiskModel
from evoquant_core.study.holdout.vault import unsealed_bars
from evoquant_core.study.records.cycles import frozen_library
from evoquant_core.study.records.exposures import openings_of
from evoquant_core.study.records.snapshot import development_panel
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run import fitting
from evoquant_core.terminals import Names, leaves_of

FIGURES = {"bars", "ir", "ir_error", "gross_ir", "ic", "turnover", "cost_bps", "capacity"}
FIGURES |= {"annual_return_arithmetic", "max_drawdown", "long_only"}
QLIB_COSTS = {"portfolio.cost_bps": 5, "costs.sell_tax_bps": 10}
"""5 bps to buy and 15 to sell, and nothing else."""
ROUNDING = 1e-7


class Holdout:
    """Opens a study's holdout, unless it is open. Each contender is a method that gives its target
    weights on the whole panel.
    """

    def __init__(self, study: StudyStore, plan: MarketPlan, yardstick: Path) -> None:
        self._walks = [] if openings_of(study) else _open(study.location)
        self._study = study = StudyStore.open(study.location)
        self._plan, self._yardstick = plan, yardstick
        self._opening, self._protocol = openings_of(study)[0], fitting.baseline_protocol(study)
        self.book = model_book(Panel.from_bars(unsealed_bars(study)).compact(), self._protocol)
        self.bars = slice(self._protocol.contract.bars, self.book.backtest.labelled.stop)
        self._year = self._protocol.task.bars_per_year
        self._opened = _net(study.objects.get_table(self._opening.alpha_model.returns))

    def full(self) -> np.ndarray:
        targets = trade_model(self._walk.book, self._walk.baseline, _pools(self._study)).targets
        if not (gap := self._gap(targets, self.bars, self._opened)) <= ROUNDING:
            raise ValueError(
                f"This walk's returns differ from those of the study's own opening, by {gap:g}. "
                "Make it follow `walk_on` again."
            )
        return targets

    def baseline(self) -> np.ndarray:
        return trade_model(self._walk.book, self._walk.baseline).targets

    def formulas(self) -> np.ndarray | None:
        record = self._study.record(self._opening.cycle)
        factors, combiners = frozen_library(self._study, record)
        if not factors:
            return None
        panel, protocol = self.book.panel, self._study.protocol(record.cycle)
        evaluator, names = Evaluator(panel), Names(panel.units, leaves_of(protocol))
        values = [evaluator.values(parse(factor.formula, names)) for factor in factors]
        kind = "long_only" if self.book.long_only else "equal_weight"
        return LibraryBooks(panel, protocol, values, combiners).targets(kind)

    def yardstick(self) -> np.ndarray:
        return peers.yardstick_targets(self._yardstick, self.book, self.bars.start)

    def alpha158(self) -> np.ndarray:
        return peers.as_the_model_trades(self.book, *self._alpha158)

    def alpha158_top(self) -> np.ndarray:
        return peers.as_qlib_trades(self.book, *self._alpha158)

    def score(self, contender: str, keep: Path) -> dict[str, object]:
        """Its returns and its weights go to the folder `keep`, so that they can be checked."""
        if (targets := getattr(self, contender)()) is None:
            return {"ir": None}
        book, panel = self.book, self.book.panel
        figures, _, returns = book.record(targets, self.bars, book.long_only)
        keep.mkdir(exist_ok=True)
        returns.to_parquet(keep / f"{contender}_returns.parquet")
        weights = pd.DataFrame(targets[:, : len(panel.symbols)], panel.timestamps, panel.symbols)
        weights.to_parquet(keep / f"{contender}_weights.parquet")

        found = brief(figures) | _largest_move(net := _net(returns))
        if contender == "full":
            record = _net(
                self._study.objects.get_table(self._study.alpha_model().tables["returns"])
            )
            earlier = slice(self._protocol.alpha.warm_up, self.bars.start)
            found["record_changed_by"] = self._gap(targets, earlier, record)
        else:
            found |= _paired(net, self._opened, self._year)
        if tax := self._plan.india_tax_bps:
            taxes = dict.fromkeys(("costs.buy_tax_bps", "costs.sell_tax_bps"), tax)
            closes = Closes(panel.fields["close"], panel.timestamps)
            locks = band_locks(panel.fields, None, closes, tick=0)  # as the plan had it
            long = book.limited(targets.astype(float), long_only=True)
            market = replace(panel, locks=locks), revised(self._protocol, taxes)
            found["cash_market"] = _long_ir(*market, long, self.bars)
        return found

    def describe(self) -> dict[str, object]:
        """What the study said of its holdout, and whatever would show a fault in the bars."""
        panel, bars, model = self.book.panel, self.bars, self._opening.alpha_model
        held, members = panel.universe[bars], panel.universe[bars].sum(axis=1)
        moves = np.abs(np.nan_to_num(self.book.backtest.returns[bars]))[held]
        return {
            "first": f"{self._opened.index[0]:%F}",
            "last": f"{self._opened.index[-1]:%F}",
            **model.model_dump(include={"expected_low", "expected_high", "reading"}),
            "long_short": brief(model.holdout_long_short) if model.holdout_long_short else None,
            "confirmed": sum(factor.confirmed for factor in self._opening.factors),
            "earlier_exposures": self._opening.exposures,
            "members": [int(x) for x in np.quantile(members, [0, 0.5, 1])],
            "moves_over_half": int((moves > 0.5).sum()),
            "missing": {
                name: float(np.isnan(x[bars][held]).mean()) for name, x in panel.fields.items()
            },
            "notes": [str(note) for note in self._opening.notes],
        }

    @cached_property
    def _alpha158(self) -> tuple[np.ndarray, peers.Fit]:
        fit = peers.fit_before(self.bars.start, self.book.panel.shape[0], self._year)
        return peers.alpha158_forecast(self.book, fit), fit

    @cached_property
    def _walk(self) -> ModelWalk:
        if self._walks:
            return self._walks[0]
        digest = self._study.alpha_model().tables["fitted"]
        trees = self._study.objects.get_document(digest, FittedModels)
        return walk_model(self.book.panel, self._protocol, InProcess(), trees)

    def _gap(self, targets: np.ndarray, bars: slice, expected: pd.Series) -> float:
        net = _net(self.book.record(targets, bars, self.book.long_only)[2])
        return float((net.reindex(expected.index) - expected).abs().max(skipna=False))


class PublishedSplit:
    """Qlib's test years, which lie within a study's record. Each contender is a method that gives
    its forecast and its target weights.
    """

    CONTENDERS = ("full", "baseline", "alpha158")

    def __init__(self, study: StudyStore, split: Split) -> None:
        self._study, self._book = (
            study,
            model_book(development_panel(study), fitting.baseline_protocol(study)),
        )
        self._fit = peers.Fit(*map(int, self._book.panel.timestamps.searchsorted(list(split))))

    def full(self) -> tuple[np.ndarray, np.ndarray]:
        return (model := self._recorded(_pools(self._study))).scores, model.targets

    def baseline(self) -> tuple[np.ndarray, np.ndarray]:
        return (model := self._recorded([])).scores, model.targets

    def alpha158(self) -> tuple[np.ndarray, np.ndarray]:
        forecast = peers.alpha158_forecast(self._book, self._fit)
        return forecast, peers.as_the_model_trades(self._book, forecast, self._fit)

    def score(self, contender: str) -> dict[str, object]:
        book, test = self._book, slice(self._fit.test, self._fit.stop)
        forecast, targets = getattr(self, contender)()
        scores = np.full(book.panel.shape, np.nan)
        scores[test] = book.risk.sections.scatter(forecast)[test]
        halted = MarketView.of(book.panel).halted
        top = peers.top_with_dropout(scores, halted, peers.TOP, peers.DROPPED)
        return {
            **dict(_ics(scores[test], peers.next_returns(book)[test])),
            "top": _long_ir(book.panel, revised(book.settings, QLIB_COSTS), top, test),
            "own": brief(book.record(targets, test, long_only=True)[0]),
        }

    def _recorded(self, pools: list[Pool]) -> TradedModel:
        tables, get = self._study.baseline().tables, self._study.objects.get_table
        baseline = Baseline.of(get(tables["forecast"]), get(tables["trading"]))
        return trade_model(self._book, baseline, pools)


def brief(figures: BookFigures) -> dict[str, object]:
    return figures.model_dump(include=FIGURES)


def _open(location: str) -> list[ModelWalk]:
    """An opening stores neither weights nor the baseline, and its walk is costly to repeat."""
    walks = []

    def kept(*arguments: object, **named: object) -> ModelWalk:
        walks.append(walk_model(*arguments, **named))
        return walks[-1]

    with mock.patch.object(fitting, "walk_model", kept):
        evoquant.Study.open(location).open_holdout()
    return walks


def model_book(panel: Panel, settings: Settings) -> ModelBook:
    return ModelBook(panel, settings, RiskModel(panel, settings))


def _pools(study: StudyStore) -> list[Pool]:
    return [study.objects.get_document(digest, Pool) for digest in study.alpha_model().pools]


def _net(returns: pd.DataFrame) -> pd.Series:
    """For a long book, its lead over the universe."""
    return (returns["net"] - returns.get("benchmark", 0)).set_axis(returns["timestamp"])


def _long_ir(panel: Panel, settings: Settings, targets: np.ndarray, bars: slice) -> dict:
    backtest = Backtest(panel, settings)
    traded = trade_book(backtest, targets, panel.universe, long_only=True)
    figures = traded.figures(backtest, bars, settings.task.bars_per_year)
    return figures.model_dump(include={"ir", "ir_error", "turnover"})


def _paired(net: pd.Series, full: pd.Series, bars_per_year: float) -> dict[str, float | None]:
    """Its IR less the full system's, on the bars that both traded."""
    both = pd.concat([net, full], axis=1, join="inner").to_numpy().T
    own, other = (stats.information_ratio(x, bars_per_year) for x in both)
    error = stats.paired_ratio_error(*both, bars_per_year)
    return {"difference": defined(own - other), "difference_error": defined(error)}


def _largest_move(net: pd.Series) -> dict[str, object]:
    """One false price can make or break an IR, and then its bar stands out."""
    if not net.std() > 0:
        return {}
    date = net.abs().idxmax()
    return {"largest_move": {"date": f"{date:%F}", "deviations": float(net[date] / net.std())}}


def _ics(scores: np.ndarray, labels: np.ndarray) -> Iterator[tuple[str, float | None]]:
    known = ~np.isnan(scores + labels)
    ours, theirs = (pd.DataFrame(x).where(known) for x in (scores, labels))
    yield "ic", defined((ics := ours.corrwith(theirs, axis=1)).mean())
    yield "ic_error", defined(ics.sem())
    yield "rank_ic", defined(ours.rank(axis=1).corrwith(theirs.rank(axis=1), axis=1).mean())
