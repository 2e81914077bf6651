"""A whole study of each kind of market, from its files to its child."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from evoquant_core.data import Join, ReadOptions
from evoquant_core.errors import DataError
from evoquant_core.executor import InProcess
from evoquant_core.live.rolling import roll
from evoquant_core.live.signals import issue_signals
from evoquant_core.market import MarketView
from evoquant_core.outer_loop.patches import apply
from evoquant_core.protocol import PRESETS, Protocol
from evoquant_core.simulation.market import simulate
from evoquant_core.simulation.planting import Planted
from evoquant_core.study.holdout.opening import open_holdout
from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.records.snapshot import reading_of
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run.cohorts import context_of
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.study.run.submitting import submit
from evoquant_core.study.verify.verification import verify
from live.markets import PRICES, bars, deliver, panel_in
from support import LENIENT, PLANTED, new_study

SETTINGS = LENIENT | {"search.population": 12, "search.generations": 2, "task.max_cycles": 1}


def daily():
    rows = simulate(assets=40, bars=640, seed=2, planted=Planted(PLANTED, sharpe=12)).prices
    return rows, PLANTED


def a_shares():
    """Three times as volatile, and held to 10% a day."""
    rows, formula = daily()
    moves = (3 * rows.groupby("symbol")["close"].pct_change().fillna(0)).clip(-0.1, 0.1)
    close = 50 * (1 + moves).groupby(rows["symbol"]).cumprod()
    return rows.drop(columns=PRICES).assign(close=close.where(rows["close"].notna())), formula


def exchange_hours():
    """Seven bars on each weekday."""
    rows, formula = daily()
    days, hours = np.divmod(pd.factorize(rows["timestamp"], sort=True)[0], 7)
    dates = pd.bdate_range("2024-01-01", periods=days.max() + 1)[days]
    return rows.assign(timestamp=dates + pd.to_timedelta(10 + hours, unit="h")), formula


def daily_perpetuals():
    rows, formula = daily()
    days = pd.factorize(rows["timestamp"], sort=True)[0]
    funding = np.random.default_rng(0).normal(3e-4, 2e-4, len(rows))
    stamps = pd.Timestamp("2022-01-01") + pd.to_timedelta(days, unit="D")
    return rows.assign(timestamp=stamps, funding_rate=funding), formula


def hourly():
    rows, _ = daily()
    random, hours = np.random.default_rng(0), pd.factorize(rows["timestamp"], sort=True)[0]
    taken = rows["volume"] * random.uniform(0.3, 0.7, len(rows))
    funding = np.where(hours % 8, np.nan, random.normal(0, 1e-4, len(rows)))
    stamps = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, unit="h")
    return rows.assign(timestamp=stamps, taker_buy_volume=taken, funding_rate=funding), PLANTED


def quotes():
    """Two an hour, for 110 days in Hong Kong. The last imbalance leads the hour after next."""
    random, clock = np.random.default_rng(0), [9.6, 10.4, 10.6, 11.4, 11.6, 11.9]
    clock += [13.1, 13.9, 14.1, 14.9, 15.1, 15.9]
    days = pd.bdate_range("2024-01-01", periods=110)
    stamps = days.repeat(len(clock)) + pd.to_timedelta(np.tile(clock, len(days)), unit="h")
    lean = random.uniform(-0.9, 0.9, (len(stamps), 30))
    steps = random.normal(0, 0.004, lean.shape) + 0.001 * np.roll(lean, 3, axis=0)
    bid = (150 * np.exp(steps.cumsum(axis=0))).round(1).ravel()
    keys = {"timestamp": stamps.repeat(30), "symbol": np.tile(np.arange(30), len(stamps))}
    sizes = {"bid_size": 1 + lean.ravel(), "ask_size": 1 - lean.ravel()}
    return pd.DataFrame(keys | sizes | {"bid": bid, "ask": bid + 0.1}), "book_last_imbalance"


def characteristics(delay):
    """200 columns, of which the first pays after `delay` months."""
    random, months = np.random.default_rng(0), pd.date_range("1990-01", periods=320, freq="ME")
    rows = pd.DataFrame(random.normal(size=(320 * 60, 200)), columns=[f"c{n}" for n in range(200)])
    lead = 0.008 * np.roll(rows["c0"], 60 * delay) + random.normal(0, 0.1, len(rows))
    keys = {"timestamp": months.repeat(60), "symbol": np.tile(np.arange(60), 320)}
    rows = pd.concat([pd.DataFrame(keys | {"ret": lead}), rows], axis=1)
    return rows[(rows["symbol"] > 5) | (rows.index < 2700 * (2 + rows["symbol"]))], "c0"


MARKETS = {
    "equity-daily": (daily, {}),
    "ashare-daily": (a_shares, {}),
    "india-daily": (daily, {}),
    "equity-hourly": (exchange_hours, {"portfolio.smoothing": 5}),
    "crypto-daily": (daily_perpetuals, {}),
    "crypto-hourly": (hourly, {"market.liquid": 30, "portfolio.smoothing": 5}),
    "book-hourly": (quotes, {"portfolio.cost_bps": 0}),
    "equity-monthly": (partial(characteristics, delay=1), {}),
    "seads-monthly": (partial(characteristics, delay=0), {"evidence.references": ()}),
}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_study_finds_what_was_planted_and_goes_on_with_new_bars(preset, tmp_path):
    market, own = MARKETS[preset]
    (rows, formula), reading = market(), ReadOptions.parse({"lead_return": "ret"})
    source = {"reading": reading} if "ret" in rows else {}
    cut = rows["timestamp"].nunique() * 9 // 10
    settings = SETTINGS | own | {"checks.leakage": 0.3}
    study = new_study(tmp_path / "a", bars(rows, stop=cut), settings, source, preset=preset)
    submit(study, {formula: ""})
    record = run_cycle(study, InProcess())
    (verdict,) = (one for one in record.verdicts if one.expression == formula)
    assert verdict.check("selection").verdict == "pass"
    assert record.books
    assert open_holdout(study).factors[0].holdout.ir > 0

    # The trials' figures are those of their signed formulas, even where selling is not buying.
    context = context_of(study, 0)
    for trial in read_ledger(study).query("world == 0").dropna(subset="ir").itertuples():
        net = context.book.track(context.evaluator.values(context.parse(trial.expression)))
        net = net.net(context.splits.development)
        year = context.protocol.task.bars_per_year
        assert trial.ir == pytest.approx(net.mean() / net.std(ddof=1) * year**0.5, abs=1e-4)

    assert deliver(study, bars(rows, cut - 12)).ingestion.corrected == 0
    whole = panel_in(new_study(tmp_path / "whole", rows, settings, source, preset=preset))
    returns = (MarketView.of(panel).returns for panel in (panel_in(study), whole))
    np.testing.assert_allclose(*returns, atol=1e-6)
    np.testing.assert_array_equal(panel_in(study).universe, whole.universe)
    assert issue_signals(study)[1]["weight"].abs().sum() > 0.5
    child = roll(study, tmp_path / "child", min_holdout=20)
    assert (child.protocol(0).market, reading_of(child)) == (
        context.protocol.market,
        reading_of(study),
    )
    assert verify(study.location, replay="monthly" not in preset).problems == ()


def test_a_study_with_no_hedge_is_not_given_its_presets_later(noise, tmp_path):
    unhedged = {"portfolio.beta_window": 0}
    study = new_study(tmp_path / "a", noise.prices, unhedged, preset="ashare-daily")
    patched = apply(StudyStore.open(study.location).protocol(0), [])
    assert patched.portfolio.beta_window == 0
    assert Protocol.model_validate_json(patched.canonical()).portfolio.beta_window == 0


def test_ingest_takes_the_joined_tables_too(noise, tmp_path):
    days = pd.DataFrame({"date": noise.prices["timestamp"].unique()[::5]})
    joins = [Join.parse({"data": days.assign(mood=days.index), "lag": "1d", "stale": "9d"})]
    study = new_study(tmp_path, bars(noise.prices, stop=380), source={"joins": joins})
    with pytest.raises(DataError, match=r"no mood column, and the study has. Add it, or give the"):
        deliver(study, bars(noise.prices, 370))
    assert deliver(study, bars(noise.prices, 370), joins=joins).ingestion.bars == 20
    assert np.nanmax(panel_in(study).fields["mood"][-1]) == 79
