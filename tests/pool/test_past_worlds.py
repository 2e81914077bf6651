"""The past worlds as a user meets them: cycles, the lead, the holdout and a replay."""

import json
from contextlib import suppress

import hazards
import numpy as np
import pandas as pd
import pytest

import evoquant
from evoquant_core.alpha.describing import weights_table
from evoquant_core.alpha.records import Pick, Pool
from evoquant_core.data import Panel
from evoquant_core.executor import InProcess
from evoquant_core.live.rolling import roll
from evoquant_core.live.signals import issue_signals
from evoquant_core.pool.searching import search_world
from evoquant_core.progress import OutOfTimeError, directly, until
from evoquant_core.protocol import PortfolioSettings
from evoquant_core.simulation.market import simulate
from evoquant_core.simulation.planting import Planted
from evoquant_core.study.holdout.opening import open_holdout
from evoquant_core.study.holdout.vault import unsealed_bars
from evoquant_core.study.records.ledger import past_ledger
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.study.run.fitting import fit, walk_on
from evoquant_core.study.run.past_worlds import model_with_picks
from evoquant_core.study.run.submitting import submit
from evoquant_core.study.verify.verification import verify
from live.markets import deliver
from support import BRIEF, command, copy_of, finished_study, new_study

HIDDEN = "abs(cs_zscore(momentum_20))"
QUICK = BRIEF | {"alpha.models": ["ridge"], "portfolio.cost_bps": 1, "nulls.count": 1}
QUICK |= {"search.generations": 1, "admission.finalists": 1, "pool.sweep": 15, "pool.tuning": 1}


@pytest.fixture(scope="module")
def prices():
    rules = PortfolioSettings(smoothing=1, weights="rank")
    return simulate(32, 640, 5, Planted(HIDDEN, sharpe=10), rules).prices


@pytest.fixture(scope="module")
def study(prices, tmp_path_factory):
    return finished_study(tmp_path_factory.mktemp("past") / "study", prices, 2, overrides=QUICK)


def models(folder, prices, cycles, overrides=(), **plan):
    """Only the part of each cycle that makes the model's record."""
    study = new_study(folder, prices, QUICK | dict(overrides), **plan)
    baseline = fit(study, InProcess())
    return study, [model_with_picks(study, n, baseline, (), InProcess()) for n in range(cycles)]


def table(study, model, role):
    return study.objects.get_table(model.tables[role])


def test_the_search_finds_what_no_input_resembles_and_the_lead_is_that_of_the_records(study):
    model = study.alpha_model()
    ours, theirs = (table(study, one, "returns")["net"] for one in (model, study.baseline()))
    year = study.protocol(0).task.bars_per_year
    irs = [x.mean() / x.std() * year**0.5 for x in (ours, theirs)]
    assert (model.walk_forward.ir, model.baseline.ir) == pytest.approx(irs)
    assert model.lead == pytest.approx(irs[0] - irs[1])
    assert model.lead > 2 * model.lead_error > 0
    assert model.verdict == "pays"
    assert model.inputs[0].origin == "search"
    assert sum(one.share for one in model.inputs) == pytest.approx(1)


def test_neither_the_search_for_single_formulas_nor_a_submission_changes_the_record(
    study, prices, tmp_path
):
    alone, found = models(tmp_path / "alone", prices, 2)
    assert found[-1].tables == study.alpha_model().tables

    told = new_study(tmp_path / "told", prices, QUICK)
    submit(told, {"ts_mean(abs(cs_zscore(momentum_20)), 2)": ""})
    run_cycle(told, InProcess())
    assert told.alpha_model().tables == found[0].tables
    ledger = past_ledger(told)
    assert set(ledger[ledger["origin"] == "external"]["world"]) == {ledger["world"].max()}
    assert "external" not in set(past_ledger(alone)["origin"])


@pytest.mark.parametrize(("bar", "shorting"), [(299, True), (399, False), (455, True)])
def test_no_weight_depends_on_a_later_bar_over_five_cycles(prices, tmp_path, bar, shorting):
    dates = np.sort(prices["timestamp"].unique())
    other = hazards.with_halts(simulate(32, 640, 6), 6).prices
    closes = (
        x[x["timestamp"] <= dates[bar]].groupby("symbol")["close"].last() for x in (prices, other)
    )
    scale = other["symbol"].map(pd.Series.div(*closes)).fillna(1)
    other = other.assign(**{name: other[name] * scale for name in ("open", "high", "low", "close")})
    changed = pd.concat(
        [prices[prices["timestamp"] <= dates[bar]], other[other["timestamp"] > dates[bar]]]
    )
    settings = {"books.shorting": shorting, "pool.sweep": 5}
    weights = []
    for name, own in {"same": prices, "changed": changed}.items():
        study, found = models(tmp_path / name, own, 5, settings)
        weights.append(table(study, found[-1], "weights"))
        baseline = table(study, study.baseline(), "weights")
    before = [x[x["timestamp"] <= dates[bar]].reset_index(drop=True) for x in (*weights, baseline)]
    pd.testing.assert_frame_equal(before[0], before[1], rtol=0, atol=1e-7)
    assert not before[1].equals(before[2])
    assert not weights[0].equals(weights[1])


def test_picks_that_have_earned_nothing_leave_the_baseline_as_it_is(tmp_path):
    study, (model,) = models(tmp_path, simulate(32, 640, 7).prices, 1, {"portfolio.cost_bps": 10})
    assert sum(one.picks for one in model.past_worlds) > 0
    assert (model.lead, model.lead_error, model.verdict) == (0, 0, "none")
    assert model.tables == study.baseline().tables


@pytest.mark.parametrize("unit", ["number", "price"])
def test_no_pick_reads_a_column_that_knows_the_future(prices, tmp_path, unit):
    close = prices.groupby("symbol")["close"]
    tip = (close.shift(-2) / close.shift(-1)).fillna(1) * (
        prices["close"] if unit == "price" else 1
    )
    study, (model,) = models(tmp_path, prices.assign(tip=tip), 1, source={"units": {"tip": unit}})
    looks = study.objects.get_table(study.commits("sweep")[0].objects["looks"])
    assert looks[looks["expression"].str.contains("tip")]["t_0"].abs().max() > 5
    picks = [x for pool in study.documents("past world", "pool", Pool) for x in pool.picks]
    assert picks
    assert not [pick for pick in picks if "tip" in pick.formula]
    assert model.walk_forward.ir < 12


def test_the_holdout_and_the_signals_trade_the_last_worlds_picks(study, tmp_path):
    plain, opened = (copy_of(study, tmp_path / name) for name in ("plain", "opened"))
    result = open_holdout(opened).alpha_model
    panel = Panel.from_bars(unsealed_bars(plain)).compact()
    with_picks, without = (
        walk_on(plain, x, panel, InProcess()) for x in (plain.alpha_model(), plain.baseline())
    )
    record = table(plain, plain.alpha_model(), "weights")
    again = weights_table(panel, with_picks.targets, with_picks.book.backtest.schedule)
    pd.testing.assert_frame_equal(
        again[: len(record)], record, check_dtype=False, rtol=0, atol=1e-6
    )
    later = slice(plain.protocol(0).contract.bars, without.book.backtest.labelled.stop)
    assert result.holdout.ir > without.book.record(without.targets, later, False)[0].ir + 2
    weights = issue_signals(opened)[1].set_index("symbol")["weight"]
    expected = pd.Series(with_picks.targets[-1, : len(panel.symbols)], panel.symbols)
    np.testing.assert_allclose(weights, expected[weights.index])


def test_a_rolled_study_trades_its_picks_once_it_has_run_a_cycle(study, tmp_path):
    parent = copy_of(study, tmp_path / "parent")
    later = simulate(32, 70, 9).prices
    prices = unsealed_bars(parent).rows
    last = prices[prices["timestamp"] == prices["timestamp"].max()].set_index("symbol")
    later = later[later["symbol"].isin(last.index)].copy()
    scale = later["symbol"].map(last["close"] / later.groupby("symbol")["close"].first())
    later = later.assign(**{name: later[name] * scale for name in ("open", "high", "low", "close")})
    days = pd.bdate_range(prices["timestamp"].max(), periods=71)[1:]
    deliver(parent, later.assign(timestamp=days[pd.factorize(later["timestamp"], sort=True)[0]]))
    child = roll(parent, tmp_path / "child", min_holdout=50)
    before = issue_signals(child)[1]["weight"]
    run_cycle(child, InProcess())
    assert child.alpha_model().past_worlds[-1].share > 0.5
    assert (issue_signals(child)[1]["weight"] - before).abs().sum() > 0.5


def test_a_later_cycles_model_is_not_shown_with_an_earlier_ones_holdout(study, tmp_path):
    study = copy_of(study, tmp_path / "study")
    open_holdout(study)
    assert "holdout" in evoquant.Study(study.location).status()["alpha_model"]
    run_cycle(study, InProcess())
    assert "holdout" not in evoquant.Study(study.location).status()["alpha_model"]


def test_the_commands_show_the_lead_by_cycle_and_the_trials(study, tmp_path):
    status = json.loads(command("status", study.location, "--json").stdout)
    assert [one["alpha_model"]["lead"] for one in status["cycles"]] == [
        study.alpha_model(n).lead for n in (0, 1)
    ]
    page = evoquant.Study(study.location).report(tmp_path / "page.html").read_text()
    for model in map(study.alpha_model, (0, 1)):
        assert f"{model.lead:.2f} ± {model.lead_error:.2f}" in page
    assert model.past_worlds[-1].leader in page
    command("trials", study.location, "--past", "--out", tmp_path / "past.csv")
    ledger = pd.read_csv(tmp_path / "past.csv")
    assert set(ledger["world"]) == set(range(len(model.past_worlds)))
    assert set(ledger["origin"]) >= {"sweep", "elite", "mutation"}


def test_a_run_with_no_time_gains_a_past_world_and_the_study_is_the_same(study, prices, tmp_path):
    hurried, worlds = new_study(tmp_path, prices, QUICK), set()
    while not hurried.completed:
        with suppress(OutOfTimeError):
            run_cycle(hurried, InProcess(), until(0, directly))
        worlds.add(len(hurried.commits("past world")))
    assert worlds == set(range(len(study.alpha_model().past_worlds) + 1))
    assert hurried.history.head in study.history.hashes


def test_a_replay_repeats_the_past_worlds_and_finds_a_pick_that_was_slipped_in(
    study, prices, tmp_path, monkeypatch
):
    assert verify(study.location, replay=True).problems == ()
    pick = Pick(expression=HIDDEN, formula="returns", family="momentum", ir=9, t=9, weight=1)

    def forged(*given):
        found = search_world(*given)
        return found._replace(pool=found.pool.model_copy(update={"picks": (pick,)}))

    with monkeypatch.context() as patch:
        patch.setattr("evoquant_core.study.run.past_worlds.search_world", forged)
        finished_study(tmp_path, prices, overrides=QUICK)
    (problem,) = verify(tmp_path, replay=True).problems
    assert "past world 0 has another pool" in problem


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        (["close"], {}),
        (["close"], {"operators.exclude": ["div", "ts_corr", "mul"], "operators.windows": [2]}),
        (None, {"search.evolve": False, "pool.tuning": 0, "task.folds": 1, "pool.size": 1}),
        (None, {"pool.sweep": 0.01, "fitness.min_coverage": 1, "portfolio.delay": 3}),
    ],
)
def test_thin_data_and_settings_still_give_each_world_a_pool(prices, tmp_path, columns, settings):
    own = prices[["timestamp", "symbol", *columns]] if columns else prices
    study, found = models(tmp_path, own, 2, {"pool.sweep": 3} | settings)
    assert [one.after for one in found[-1].past_worlds][-1] == study.manifest().development.last
    assert max(one.picks for one in found[-1].past_worlds) <= study.protocol(0).pool.size
