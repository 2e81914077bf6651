import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from strategies.evaluations import EDGE, TERMS, judged, logic_of

import evoquant
from evoquant_core.data import Source, load_bars
from evoquant_core.errors import DataError
from evoquant_core.protocol import MarketSettings
from evoquant_core.strategies.artifacts import read_artifact, sealed
from evoquant_core.strategies.backtest import Backtester
from evoquant_core.strategies.ledger import cautions_of
from evoquant_core.strategies.logic import StrategyError
from evoquant_core.strategies.signals import panel_for, signals_of
from evoquant_core.study.records.store import StudyStore
from live.markets import bars
from support import ROOT


@pytest.fixture(scope="module")
def earlier(edged):
    """Gated before the last 30 bars came."""
    return judged([EDGE], evoquant.load(bars(edged, stop=470)))


@pytest.fixture
def filed(tmp_path):
    def read(content):
        (tmp_path / "a.json").write_text(json.dumps(content))
        return read_artifact(tmp_path / "a.json")

    return read


def test_an_artifact_that_names_no_price_bands_goes_on_without_them(passed, edged):
    indian = load_bars(Source(edged.assign(symbol=edged["symbol"].astype(str) + ".NS")))
    older = passed.model_copy(
        update={"terms": passed.terms.model_copy(update={"market": MarketSettings()})}
    )
    assert (indian.kind, panel_for(older, indian).locks) == ("indian", None)


def test_an_artifact_survives_a_program_that_lays_it_out_again(passed, filed):
    assert filed(dict(reversed(sealed(passed).items()))) == passed


def test_an_artifact_survives_a_program_that_drops_the_point_from_whole_numbers(passed, filed):
    def number(text):
        return int(float(text)) if text.endswith(".0") else float(text)

    assert filed(json.loads(json.dumps(sealed(passed)), parse_float=number)) == passed


def unpack(path, folder):
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")


def test_an_artifact_of_an_earlier_format_passes_its_seal_and_gives_signals(cli, filed):
    """The archive has prices, and the artifact and signals that format 3 wrote for them."""
    unpack(Path(__file__).with_name("format-3.tar.xz"), ".")
    code, out, errors = cli("strategy-signals", "artifact.json", "--data", "prices.csv", "--json")
    assert (code, "Give the same market" in errors) == (0, False)
    assert json.loads(out) == json.loads(Path("signals.json").read_text())
    content = json.loads(Path("artifact.json").read_text())
    assert filed(content).terms == TERMS
    for terms in ({"cost_bps": 4}, {"costs": {"impact": 1}}):
        with pytest.raises(StrategyError, match="edited since the gate sealed it"):
            filed(content | {"terms": content["terms"] | terms})


def test_a_study_of_an_earlier_format_vouches_for_its_artifact(filed, tmp_path):
    unpack(ROOT / "tests/store/format-3.tar.xz", tmp_path)
    study = StudyStore.open(tmp_path / "study")
    seal = study.commits("strategies")[0].objects["artifact"]
    artifact = filed(json.loads(study.objects.get(seal)) | {"seal": seal})
    last = pd.Timestamp(study.manifest().development.last)
    assert "past the study's" in cautions_of(study, artifact, last + pd.Timedelta(days=1))[-1]
    with pytest.raises(StrategyError, match="no record of this artifact"):
        cautions_of(study, artifact.model_copy(update={"trials": 99}), last)


def test_an_edited_artifact_is_refused(passed, filed):
    content = sealed(passed)
    logic = passed.logic.model_copy(update={"stop_loss": 0.2})
    looser = {"logic": logic.model_dump(mode="json")}
    rejected = sealed(passed.model_copy(update={"verdict": "rejected"}))
    for edited, message in [
        (content | looser, "no longer matches its hash"),
        (content | looser | {"hash": logic.digest()}, "edited since the gate sealed it"),
        (rejected | {"verdict": "passed"}, "edited since the gate sealed it"),
        (content | {"trials": "few"}, "is no artifact now"),
        ([content], "not an artifact"),
        ({"seal": "0", "format": "3"}, "artifact"),
    ]:
        with pytest.raises(StrategyError, match=message):
            filed(edited)


def test_a_rejected_strategy_gives_no_signals(noise):
    panel = evoquant.load(noise.prices)
    with pytest.raises(StrategyError, match="only a strategy that passed"):
        signals_of(judged([EDGE], panel), panel)


@pytest.mark.parametrize("stop", [470, 481, 499])
def test_signals_are_what_the_backtest_goes_on_to_do(earlier, edged, stop):
    panel = evoquant.load(edged)
    start = 470 * 70 // 100
    trades = Backtester(panel, TERMS).run(logic_of(EDGE, panel), start).trades
    signals = signals_of(earlier, evoquant.load(bars(edged, 100, stop)))
    said = signals.orders.groupby("action")["symbol"].agg(set)

    def symbols(wanted):
        return {panel.symbols[trade.asset] for trade in trades if wanted(trade)}

    assert said["buy"] == symbols(lambda t: t.entry_bar == stop)
    assert said["sell"] == symbols(lambda t: t.exit_bar == stop and t.reason == "max_hold")
    assert said["hold"] | said["sell"] == symbols(lambda t: t.entry_bar < stop <= t.exit_bar)
    bought = signals.orders[signals.orders["action"] == "buy"]
    assert bought["weight"].tolist() == pytest.approx([1 / 20] * len(bought), rel=1e-3)
    assert bought["stop_loss"].tolist() == pytest.approx((0.92 * bought["close"]).tolist())
    assert signals.warnings == ()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda prices: bars(prices, first=340), r"must reach from \d+ bar\(s\) before 2001-05-07"),
        (lambda prices: bars(prices, stop=490), "must reach"),
        (lambda prices: prices.drop(columns="volume"), "gated on other fields"),
        (lambda prices: prices[prices["timestamp"].dt.day_of_week != 2], "judged on 150 bars"),
    ],
)
def test_data_that_cannot_continue_the_run_is_refused(passed, edged, change, message):
    with pytest.raises(DataError, match=message):
        signals_of(passed, evoquant.load(change(edged)))


def test_another_market_and_an_unfinished_bar_are_pointed_out(earlier, edged):
    other = edged.assign(volume=edged["volume"].to_numpy()[::-1]).sort_values("timestamp")[:-15]
    market, newest = signals_of(earlier, evoquant.load(other)).warnings
    assert "Give the same market" in market
    assert "the newest bar has" in newest
