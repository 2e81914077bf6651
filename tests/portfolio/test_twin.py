"""The fast twin equals the backtest, through everything that a market can do to a book."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import evoquant
from evoquant_core.arrays import read_only
from evoquant_core.data.markets import NO_BUYING, NO_SELLING
from evoquant_core.engine import Evaluator
from evoquant_core.expr import parse
from evoquant_core.portfolio.fast.book import FastBacktest
from evoquant_core.protocol import configure
from evoquant_core.terminals import Names
from support import NAN, long_table

BARS, ASSETS = 60, 70
SETTINGS = st.fixed_dictionaries(
    {
        "portfolio.delay": st.integers(0, 2),
        "portfolio.smoothing": st.sampled_from([1, 4, 200]),
        "portfolio.weights": st.sampled_from(["score", "rank"]),
        "portfolio.beta_window": st.sampled_from([0, 8]),
        "costs.quoted_spread": st.booleans(),
        "costs.buy_tax_bps": st.sampled_from([0, 50]),
        "costs.impact": st.sampled_from([0, 0.5]),
    }
)


def troubled_market(seed, in_sessions):
    """Whole strips join and leave. Its bars are so far apart that long gaps end a listing."""
    random = np.random.default_rng(seed)
    x, moves, rates = random.normal(size=(3, BARS, ASSETS))
    close, volume = np.exp(moves.cumsum(axis=0) / 20), random.lognormal(14, 1, x.shape)
    bars, cohort = np.arange(BARS)[:, None], random.permutation(ASSETS) // 18
    close[(random.random(x.shape) < 0.05) | ((bars > 8) & (bars < 45) & (cohort == 0))] = NAN
    x[random.random(x.shape) < 0.1], volume[random.random(x.shape) < 0.05] = NAN, 0
    rows = long_table(x=x, close=close, volume=volume, funding_rate=rates / 1e3)
    rows["book_spread"] = random.uniform(0, 0.01, len(rows))
    rows["timestamp"] = pd.date_range("2022-06-01", periods=BARS, freq="14D").repeat(ASSETS)
    panel = evoquant.load(rows)
    locks = random.choice([0, NO_BUYING, NO_SELLING], x.shape).astype(np.uint8)
    locks[18:45, cohort == 1] = NO_BUYING | NO_SELLING
    members = (bars // 10 == cohort) | (bars // 10 == 5 - cohort)
    sessions = (np.arange(BARS, dtype=np.int32) // 7) if in_sessions else None
    return replace(panel, universe=panel.universe & members, locks=locks, sessions=sessions)


@given(seed=st.integers(0, 2**32), in_sessions=st.booleans(), chosen=SETTINGS)
def test_both_signs_equal_the_backtest_on_every_bar(seed, in_sessions, chosen):
    assert_twins(troubled_market(seed, in_sessions), chosen)


@given(
    seed=st.integers(0, 2**32),
    in_sessions=st.booleans(),
    chosen=SETTINGS,
    period=st.sampled_from([2, 5, 11]),
)
def test_they_are_equal_on_a_schedule_too(seed, in_sessions, chosen, period):
    panel = troubled_market(seed, in_sessions)
    due = read_only(np.arange(BARS) % period == 0)
    with patch("evoquant_core.portfolio.backtest.rebalancing_bars", return_value=due):
        assert_twins(panel, chosen | {"portfolio.horizon": 3})


def assert_twins(panel, chosen):
    book = FastBacktest(panel, configure("ashare-daily", chosen))
    assert book.backtest.written_off.any()
    scores = Evaluator(panel).scores(parse("x * 2", Names(panel.units)))
    for sign, fast in zip((1, -1), book.both_ways(scores), strict=True):
        plain = book.backtest.run(book.targets(sign * panel.fields["x"]))
        assert plain.turnover.sum() > 1
        assert_allclose(fast.gross, plain.gross, atol=1e-7)
        assert_allclose(fast.turnover, plain.turnover, atol=3e-6)
        assert_allclose(fast.charges, plain.charges, atol=1e-8, rtol=1e-5)


def test_one_side_is_the_first_of_both():
    panel = troubled_market(0, in_sessions=False)
    book = FastBacktest(panel, configure("ashare-daily", {}))
    alone, (first, _) = book.track(panel.fields["x"]), book.both_ways(panel.fields["x"])
    assert alone.after_costs.tolist() == first.after_costs.tolist()
