"""The peers of the experiment on reserved dates: a yardstick, and Alpha158 with LightGBM."""

import runpy
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd

import evoquant
from evoquant_core.alpha.book import ModelBook
from evoquant_core.alpha.selection import Shadows, best_speed, long_shadow, shadows
from evoquant_core.engine import Evaluator
from evoquant_core.expr import parse
from evoquant_core.market import MarketView, ahead
from evoquant_core.portfolio.policies import fully_invested, partial_trading
from evoquant_core.terminals import Names

QLIB_TREES = {
    "objective": "mse",
    "colsample_bytree": 0.8879,
    "learning_rate": 0.2,
    "subsample": 0.8789,
    "lambda_l1": 205.6999,
    "lambda_l2": 580.9768,
    "max_depth": 8,
    "num_leaves": 210,
}
"""As in Qlib's workflow_config_lightgbm_Alpha158.yaml, which also sets the figures below."""
ROUNDS, PATIENCE, TRAIN_YEARS, VALIDATION_YEARS, TOP, DROPPED = 1000, 50, 7, 2, 50, 5
QLIB_ROWS = 450_000
"""A little under the size of the sample that those penalties were tuned on."""
ONE_THREAD = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}
COARSE_BINS = {"max_bin": 63, "bin_construct_sample_cnt": 50_000}
"""In place of LightGBM's 255 bins from 200,000 rows, to save time."""
LONGEST_WINDOW, QLIB_MEMBERS = 60, 300


class Fit(NamedTuple):
    """The first bar of each segment, and the bar after the last one that the trees serve."""

    train: int
    validation: int
    test: int
    stop: int


def yardstick_targets(script: Path, book: ModelBook, first: int) -> np.ndarray:
    """The weights that its recipe wants, from the study's own prices and universe."""
    recipe, panel = runpy.run_path(str(script)), book.panel
    named = len(panel.symbols)

    def wide(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values[:, :named], panel.timestamps, panel.symbols)

    # Its fits read all earlier bars, so whole pairs of refits can be skipped with no effect, as
    # long as one pair is left for its book to settle.
    pair = 2 * recipe["REFIT"]
    warm_up = first - pair - (first - recipe["WARM_UP"]) % pair
    prices = {name: wide(values.astype(float)) for name, values in panel.fields.items()}
    market = recipe["Market"](prices, wide(panel.universe), warm_up=warm_up)
    signals = list(market.bank.values())
    forecast = market.ridge(signals) + market.trees(signals + market.controls)

    sizes = pd.DataFrame(market.neutral(forecast) / market.risk).where(market.universe)
    aims, universe = np.zeros(panel.shape, np.float32), np.zeros(panel.shape, bool)
    aims[:, :named] = sizes.sub(sizes.mean(axis=1), axis=0).fillna(0)
    universe[:, :named] = market.universe
    wanted = partial_trading(aims, np.full(len(aims), recipe["TRADE_RATE"]), universe)
    return book.limited(wanted, book.long_only)


def fit_before(first: int, bars: int, bars_per_year: float) -> Fit:
    """One fit serves the whole test, as in Qlib. A shorter history is divided in proportion."""
    years = TRAIN_YEARS + VALIDATION_YEARS
    span = min(round(years * bars_per_year), first - LONGEST_WINDOW)
    return Fit(first - span, first - span * VALIDATION_YEARS // years, first, bars)


def next_returns(book: ModelBook) -> np.ndarray:
    """Qlib's label: from the next close to the one after, and missing across a suspension."""
    halted, delay = MarketView.of(book.panel).halted, book.settings.portfolio.delay
    idle = ahead(halted, delay, True) | ahead(halted, delay + 1, True)
    return np.where(book.panel.universe & ~idle, book.backtest.returns, np.float32("nan"))


def alpha158_forecast(book: ModelBook, fit: Fit) -> np.ndarray:
    """By row of the risk model. It starts on the validation bars, which choose its book's speed."""
    sections, purge = book.risk.sections, book.settings.portfolio.return_lag
    used = sections.rows(slice(fit.train, fit.stop))
    features = _alpha158(book, used)
    labels = sections.gather(_standardised(next_returns(book)))

    def inputs(rows: slice) -> np.ndarray:
        return features[rows.start - used.start : rows.stop - used.start]

    def sample(start: int, following: int) -> tuple[np.ndarray, np.ndarray]:
        rows = sections.rows(slice(start, following - purge))
        known = ~np.isnan(labels[rows])
        return inputs(rows)[known], labels[rows][known]

    trees = _boosted(sample(fit.train, fit.validation), sample(fit.validation, fit.test))
    forecast, served = np.zeros(len(sections)), sections.rows(slice(fit.validation, fit.stop))
    # Trees with no split forecast nothing, and their rounding must not be traded.
    if trees.feature_importance().any():
        forecast[served] = trees.predict(inputs(served), num_threads=1)
    return forecast.astype(np.float32)


def _alpha158(book: ModelBook, rows: slice) -> np.ndarray:
    """Rows by features. Data with no money traded has no VWAP, and so one feature fewer."""
    names, evaluator = Names(book.panel.units), Evaluator(book.panel)
    texts = [x for x in evoquant.alpha158().values() if "vwap" in names or "vwap" not in x]
    features = np.empty((len(texts), rows.stop - rows.start), np.float32)
    strips = evaluator.each(parse(text, names, "qlib") for text in texts)
    for feature, values in zip(features, strips, strict=True):
        feature[:] = book.risk.sections.gather(evaluator.layout.unpack(values))[rows]
    return features.T


def _standardised(values: np.ndarray) -> np.ndarray:
    frame = pd.DataFrame(values)
    return frame.sub(frame.mean(axis=1), axis=0).div(frame.std(axis=1), axis=0).to_numpy()


def _boosted(train: tuple[np.ndarray, ...], validation: tuple[np.ndarray, ...]) -> lightgbm.Booster:
    """The penalties act on sums over rows, so unscaled they would let a small panel fit nothing."""
    share = min(len(train[1]) / QLIB_ROWS, 1)
    penalties = {
        "lambda_l1": QLIB_TREES["lambda_l1"] * share**0.5,
        "lambda_l2": QLIB_TREES["lambda_l2"] * share,
    }
    return lightgbm.train(
        QLIB_TREES | penalties | ONE_THREAD | COARSE_BINS,
        lightgbm.Dataset(*train),
        ROUNDS,
        valid_sets=[lightgbm.Dataset(*validation)],
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
    )


def as_the_model_trades(book: ModelBook, forecast: np.ndarray, fit: Fit) -> np.ndarray:
    """Targets that are neutral, scaled by risk, and as slow as their earlier net returns advise."""
    settings, scores = book.settings, book.neutral(forecast)
    choices, speeds = sorted(settings.alpha.speeds), np.ones(book.panel.shape[0])
    if book.long_only:
        tried = Shadows.of(long_shadow(book, book.aims(scores), speed) for speed in choices)
    else:
        tried = shadows(book, scores, choices)
    for start in range(fit.test, fit.stop, settings.alpha.refit):
        known = slice(fit.validation, start + 1 - settings.portfolio.purge_bars)
        chosen = choices[best_speed(tried, known, settings.task.bars_per_year)]
        speeds[start if start > fit.test else fit.validation :] = chosen
    return book.limited(book.slowly(book.aims(scores), speeds), book.long_only)


def as_qlib_trades(book: ModelBook, forecast: np.ndarray, fit: Fit) -> np.ndarray:
    """Its top names and, where the market allows shorts, against its bottom ones.

    A universe that is smaller than Qlib's has fewer of them, in proportion.
    """
    scores = book.risk.sections.scatter(forecast)
    scores[~np.nan_to_num(scores).any(axis=1)] = np.nan
    members = book.panel.universe[fit.test - 1].sum()
    top, halted = round(TOP * min(members / QLIB_MEMBERS, 1)), MarketView.of(book.panel).halted

    def side(liking: np.ndarray) -> np.ndarray:
        return top_with_dropout(liking, halted, max(top, 1), max(top * DROPPED // TOP, 1))

    if book.long_only:
        return side(scores)
    return book.limited((side(scores) - side(-scores)) / 2, long_only=False)


def top_with_dropout(scores: np.ndarray, halted: np.ndarray, top: int, dropped: int) -> np.ndarray:
    """Qlib's strategy, in equal weights: hold the `top`, and swap at most `dropped` on a bar.

    A name with no score, as when it leaves the universe, is given up at once. Any other that is
    `halted` is neither sold nor bought.
    """
    held, own = np.zeros(scores.shape, bool), np.zeros(scores.shape[1], bool)
    for bar, row in enumerate(scores):
        own &= ~np.isnan(row)
        order, room = np.argsort(-row, kind="stable"), top - own.sum()
        offered = order[(~own & ~np.isnan(row) & ~halted[bar])[order]][: dropped + room]
        worst = order[own[order] | np.isin(order, offered)][top:]
        own[worst[~halted[bar, worst]]] = False
        own[offered[: top - own.sum()]] = True
        held[bar] = own
    return fully_invested(held.astype(float))
