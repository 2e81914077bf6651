import numpy as np
import pandas as pd
import pytest

import evoquant
from evoquant_core.errors import StudyError
from evoquant_core.executor import InProcess
from evoquant_core.live.signals import issue_signals
from evoquant_core.report.render.live import holdout_state
from evoquant_core.report.views.status import holdout_reads
from evoquant_core.simulation.market import simulate
from evoquant_core.simulation.planting import Planted
from evoquant_core.study.holdout.opening import open_holdout
from evoquant_core.study.records.exposures import exposure_count, signal_readings
from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.study.run.submitting import submit
from live.markets import PRICES, bars, day, deliver
from support import BLIND, LENIENT, PLANTED, copy_of, finished_study, new_study


@pytest.fixture(scope="module")
def prices():
    return simulate(assets=40, bars=800, seed=2, planted=Planted(PLANTED, sharpe=12)).prices


@pytest.fixture(scope="module")
def admitted(prices, tmp_path_factory):
    """Its library is the planted formula alone, and its holdout ends at bar 600."""
    study = new_study(tmp_path_factory.mktemp("signals"), bars(prices, stop=600), LENIENT | BLIND)
    submit(study, {PLANTED: ""})
    assert [verdict.expression for verdict in run_cycle(study, InProcess()).admitted] == [PLANTED]
    return study


@pytest.fixture
def study(admitted, tmp_path):
    return copy_of(admitted, tmp_path / "study")


def test_scores_and_weights_are_those_of_plain_pandas(study, prices):
    deliver(study, bars(prices, 590, 650))
    issue, table = issue_signals(study)

    volume = bars(prices, stop=650).pivot(index="timestamp", columns="symbol", values="volume")
    scores = volume.astype(float) / volume.rolling(20, min_periods=10).mean() - 1
    demeaned = scores.sub(scores.mean(axis=1), axis=0).fillna(0)
    smoothed = demeaned.div(demeaned.abs().sum(axis=1), axis=0).tail(5).mean()
    wanted = smoothed / smoothed.abs().sum()
    longs, shorts = wanted.clip(0, 0.1), (-wanted).clip(0, 0.1)
    each = min(longs.sum(), shorts.sum())
    weights = longs * each / longs.sum() - shorts * each / shorts.sum()

    found = table.set_index("symbol")
    assert (issue.as_of, set(table["timestamp"])) == ("2002-06-28", {day(prices, 649)})
    assert set(found.index) >= set(scores.iloc[-1].dropna().index)
    np.testing.assert_allclose(found[issue.factors[0]], scores.iloc[-1][found.index], atol=1e-5)
    np.testing.assert_allclose(found["weight"], weights[found.index], atol=1e-6)
    assert found["score"].corr(found[issue.factors[0]], method="spearman") == pytest.approx(1)


def test_each_book_has_its_own_weights(study):
    assert issue_signals(study, "Long_Only")[1]["weight"].min() >= 0
    assert issue_signals(study, "ridge")[1]["weight"].sum() == pytest.approx(0, abs=1e-6)
    with pytest.raises(StudyError, match="Choose from equal_weight"):
        issue_signals(study, "best")


def test_the_decile_book_holds_the_ends_of_the_ridge_book(prices, tmp_path):
    settings = LENIENT | BLIND | {"books.kinds": ("ridge_decile", "ridge"), "books.max_position": 1}
    study = new_study(tmp_path, bars(prices, stop=600), settings)
    submit(study, {PLANTED: ""})
    run_cycle(study, InProcess())
    issue, table = issue_signals(study)
    order = issue_signals(study, "ridge")[1]["weight"].sort_values().index
    each = table["in_universe"].sum() // 10
    wanted = np.repeat([-0.5 / each, 0, 0.5 / each], [each, len(table) - 2 * each, each])
    assert issue.book == "ridge_decile"
    np.testing.assert_allclose(table["weight"][order], wanted)


def test_signals_are_an_exposure_that_marks_what_follows(study):
    issue_signals(study)
    assert run_cycle(study, InProcess()).exposures == 1
    assert open_holdout(study).exposures == 1


def test_an_empty_library_gives_no_row_and_exposes_nothing(noise, tmp_path):
    study = finished_study(tmp_path, noise.prices)
    table = issue_signals(study)[1]
    assert (list(table), len(table)) == (
        ["timestamp", "symbol", "score", "weight", "in_universe"],
        0,
    )
    assert (len(signal_readings(study)), exposure_count(study)) == (1, 0)
    assert (holdout_state(study), holdout_reads(study)) == ("sealed", 0)


def test_decay_is_tracked_only_once_the_holdout_is_open(study, prices):
    deliver(study, bars(prices, 590))
    assert issue_signals(study)[0].decay == ()
    (opened,) = open_holdout(study).factors
    (decay,) = issue_signals(study)[0].decay
    assert (decay.holdout, decay.live.bars, len(decay.quarters)) == (opened.holdout, 198, 3)
    assert not decay.decayed
    # A book that begins with the live segment differs only until its windows have filled.
    fresh = evoquant.score(PLANTED, evoquant.load(bars(prices, 591)))
    assert decay.live.ir == pytest.approx(fresh["ir"][0], abs=0.5)


def test_a_factor_that_turns_round_has_decayed(study, prices):
    open_holdout(study)
    later = bars(prices, 599)
    first = later.groupby("symbol")["close"].transform("first")
    mirrored = later.assign(
        **{name: later[name] * (first / later["close"]) ** 2 for name in PRICES}
    )
    deliver(study, mirrored)
    (decay,) = issue_signals(study)[0].decay
    assert decay.live.ir < 0 < decay.holdout.ir
    assert decay.change == pytest.approx(decay.live.ir - decay.holdout.ir)
    assert decay.change_error == pytest.approx(
        np.hypot(decay.live.ir_error, decay.holdout.ir_error)
    )
    assert decay.decayed


def test_a_cycle_goes_on_beside_ingest_and_signals_and_counts_the_exposure(admitted, study, prices):
    other = StudyStore.open(study.location)
    interruptions = {
        "generation 1": lambda: deliver(other, bars(prices, 590, 610)),
        "barrier": lambda: issue_signals(other),
    }

    def interrupted(name, work):
        interruptions.get(name, lambda: None)()
        return work()

    assert run_cycle(study, InProcess(), interrupted).exposures == 1
    assert StudyStore.open(study.location).record(1).exposures == 1
    alone = copy_of(admitted, f"{study.location}-alone")
    run_cycle(alone, InProcess())
    pd.testing.assert_frame_equal(read_ledger(study), read_ledger(alone))


def test_two_ingests_at_once_cannot_both_build_on_the_same_bars(study, prices):
    other = StudyStore.open(study.location)
    deliver(study, bars(prices, 590, 610))
    with pytest.raises(StudyError, match="Another process"):
        deliver(other, bars(prices, 590, 620))


@pytest.mark.parametrize("lacking", ["volumes", "rows"])
def test_an_unfinished_bar_gives_no_signal_until_the_rest_comes(study, prices, lacking):
    feed = bars(prices, 590, 610)
    late = (feed["timestamp"] == day(prices, 609)) & (feed["symbol"] > "SIM0022")
    part = feed[~late] if lacking == "rows" else feed.assign(volume=feed["volume"].mask(late))
    assert " values of " in deliver(study, part).notes[0]
    with pytest.raises(StudyError, match="Ingest the rest of that bar"):
        issue_signals(study)
    assert not signal_readings(study)
    thin = issue_signals(study, thin=True)[1]
    assert thin["in_universe"].all()
    assert deliver(study, feed).ingestion.data_version == 1
    assert issue_signals(study)[1]["score"].count() > 1.5 * thin["score"].count()


@pytest.mark.parametrize("padded", [False, True], ids=["its rows end", "its close is repeated"])
def test_a_delisted_stock_gets_no_weight_and_is_named_outside_the_store(study, prices, padded):
    feed = bars(prices, 590, 610)
    dead = (feed["symbol"] == "SIM0001") & (feed["timestamp"] > day(prices, 603))
    last = feed.loc[(feed["symbol"] == "SIM0001") & ~dead, "close"].iloc[-1]
    repeated = {name: feed[name].mask(dead, last) for name in PRICES}
    idle = feed.assign(**repeated, volume=feed["volume"].mask(dead, 0))
    deliver(study, idle if padded else feed[~dead])
    issue, table = issue_signals(study)
    assert "SIM0001" not in set(table["symbol"])
    assert table["weight"].sum() == pytest.approx(0, abs=1e-6)
    assert any("have stopped" in note and "SIM0001" in note for note in issue.notes)
    stored = " ".join(signal_readings(study)[-1].notes)
    assert ("have stopped" in stored, "SIM" in stored) == (True, False)


def test_a_renamed_stock_has_the_weight_that_it_would_have_had(admitted, study, prices, tmp_path):
    feed = bars(prices, 590, 610)
    deliver(unchanged := copy_of(admitted, tmp_path / "unchanged"), feed)
    renamed = (feed["symbol"] == "SIM0001") & (feed["timestamp"] >= day(prices, 608))
    deliver(study, feed.assign(symbol=feed["symbol"].mask(renamed, "ZEBRA")))
    deliver(study, renames=(("SIM0001", "ZEBRA"),))
    found, wanted = (
        issue_signals(one)[1].set_index("symbol")["weight"] for one in (study, unchanged)
    )
    assert wanted["SIM0001"] != 0
    assert found.rename({"ZEBRA": "SIM0001"}).to_dict() == pytest.approx(wanted.to_dict(), abs=1e-7)
