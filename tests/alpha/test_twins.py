"""The walk's quick parts equal the plain ways to the same numbers."""

import pickle
from unittest.mock import patch

import hazards
import lightgbm
import numpy as np
import pytest
from alpha.walks import walked
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from portfolio.test_twin import BARS, SETTINGS, troubled_market
from threadpoolctl import threadpool_limits

from evoquant_core.alpha import learners
from evoquant_core.alpha.describing import fitted_models
from evoquant_core.alpha.ridge import _noise, running_sums
from evoquant_core.alpha.sample import GAP, as_rows, build_sample
from evoquant_core.alpha.slow_books import slow_books
from evoquant_core.alpha.trees import BinnedRanks
from evoquant_core.alpha.walk import walk_model
from evoquant_core.executor import InProcess
from evoquant_core.portfolio.backtest import Backtest
from evoquant_core.portfolio.policies import partial_trading
from evoquant_core.protocol import configure
from evoquant_core.simulation.market import simulate


@pytest.fixture(scope="module")
def walk():
    market = hazards.with_halts(hazards.with_columns(simulate(60, 720, 3), 3, 4, total=3), 3)
    return walked(market.prices, {"books.shorting": False}, sectors=market.sectors)


@pytest.fixture(scope="module")
def sample(walk):
    return build_sample(walk[0].book, walk[1].vocabulary.inputs, InProcess())


class Elsewhere:
    """Three workers with two threads, which get their context as read-only copies."""

    width, processors = 3, ()

    def map(self, work, context, items):
        buffers = []
        text = pickle.dumps(context, 5, buffer_callback=buffers.append)
        copy = pickle.loads(text, buffers=[bytes(buffer) for buffer in buffers])
        with threadpool_limits(2):
            return [work(copy, item) for item in reversed(items)][::-1]


def test_no_result_depends_on_the_workers(walk):
    here, protocol = walk
    there = walk_model(here.book.panel, protocol, Elsewhere())
    assert all(part.text for part in here.trees)
    assert fitted_models(there, protocol) == fitted_models(here, protocol)
    for one, other in zip(there.baseline, here.baseline, strict=True):
        assert_array_equal(one, other)


def test_stored_trees_give_the_same_walk_without_lightgbm(walk):
    first, protocol = walk
    with patch("evoquant_core.alpha.trees.load_lightgbm", side_effect=AssertionError):
        again = walk_model(first.book.panel, protocol, InProcess(), fitted_models(first, protocol))
    assert_array_equal(again.baseline.scores, first.baseline.scores)


def test_a_refit_learns_from_the_same_rows_alone_and_in_a_run(sample, monkeypatch):
    monkeypatch.setattr(learners, "_MOST_ROWS", 5000)
    usable, mix = np.ones(len(sample.ranks), bool), np.full((2, 2), 0.25)
    tasks = [
        learners.RefitTask("lightgbm", bar - 11, slice(bar, bar + 20), mix, usable, 0, None)
        for bar in (200, 400, 700)
    ]
    together = learners.refit_all(sample, tasks, InProcess())
    for task, shared in zip(tasks, together, strict=True):
        (alone,) = learners.refit_all(sample, [task], InProcess())
        assert alone.text == shared.text
        assert_array_equal(alone.values, shared.values)
        root = lightgbm.Booster(model_str=alone.text).dump_model()["tree_info"][0]["tree_structure"]
        assert 3300 < root["internal_count"] < 5050


@pytest.mark.parametrize("rows", [60, 9000])
def test_trees_predict_as_lightgbm_does(rows):
    """Sixty rows are too few for any split."""
    random = np.random.default_rng(0)
    ranks = random.integers(-127, 128, (6, rows), dtype=np.int8)
    y = (np.sin(ranks[0] / 40) * (ranks[1] > 0) + random.normal(size=rows)).astype(np.float32)
    trees = BinnedRanks(ranks).fit(np.arange(rows), y)
    theirs = lightgbm.Booster(model_str=trees.text)
    ranks[random.random(ranks.shape) < 0.1] = GAP
    assert_allclose(trees.predict(ranks), theirs.predict(as_rows(ranks)), rtol=0, atol=1e-12)
    assert_allclose(trees.gains(6), theirs.feature_importance("gain"), rtol=1e-5)


@pytest.mark.parametrize("hedged", [False, True])
def test_running_sums_are_those_of_the_neutral_inputs(sample, hedged):
    x = sample.book.risk.neutral(as_rows(sample.ranks).T, hedged).astype(float)
    gram, products = running_sums(sample, [150, 400], InProcess())[hedged][1].before(1, purged=10)
    seen, known = sample.starts[[400, 390]]
    assert_allclose(gram, x[:, :seen] @ x[:, :seen].T / seen, atol=1e-6)
    expected = x[:, :known] @ sample.labels[int(hedged), 1, :known] / known
    assert_allclose(products.sum(axis=0), expected, atol=1e-6)


def test_the_noise_of_overlapping_labels_comes_from_longer_spans():
    products = np.random.default_rng(0).normal(1, 1, (100, 3))
    spans = [(products - products.mean(axis=0))[t : t + 10].sum(axis=0) for t in range(1, 91)]
    assert_allclose(_noise(products, 5), np.square(spans).mean(axis=0) * 10)


@given(
    seed=st.integers(0, 2**32), in_sessions=st.booleans(), chosen=SETTINGS, period=st.integers(1, 3)
)
def test_slow_books_equal_the_backtest_on_every_bar(seed, in_sessions, chosen, period):
    panel, due = troubled_market(seed, in_sessions), np.arange(BARS) % period == 0
    with patch("evoquant_core.portfolio.backtest.rebalancing_bars", return_value=due):
        backtest = Backtest(panel, configure("ashare-daily", chosen))
    aims = np.where(panel.universe, np.nan_to_num(panel.fields["x"]), 0)
    for speed, fast in zip((1, 7), slow_books(backtest, aims, panel.universe, (1, 7)), strict=True):
        plain = backtest.run(partial_trading(aims, np.full(BARS, 1 / speed), panel.universe))
        assert plain.turnover.sum() > 1
        assert_allclose(fast.gross, plain.gross, atol=1e-12)
        assert_allclose(fast.turnover, plain.turnover, atol=1e-12)
        assert_allclose(fast.charges, plain.charges, atol=1e-12)
