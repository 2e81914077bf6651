"""Each archive is what the product wrote in one format, on a simulated market. None is made again.

1. A cycle, an opening, half of a second cycle, and a formula in the inbox.
2. A rolled study with the copy of its parent, a cycle, ten new bars and their signals.
3. A round of agents, a walk-forward, a strategy and an opening. Beside it, a month of ratings.
4. A cycle whose book is neutral to beta, and an opening.
5. A cycle on A-shares with the preset's costs and a long-only alpha model, and an opening.

`halts` is in format 4. Its library lives on falls during halts, which that arithmetic left out.
"""

import json
import tarfile

import pandas as pd
import pytest
from analysts.scripts import staff
from cli.conftest import cli
from scripted_team import INTERACTION, asked, script
from strategies.evaluations import written

from evoquant_core.discovery.records import Factor
from evoquant_core.executor import InProcess
from evoquant_core.live.rolling import roll
from evoquant_core.live.signals import issue_signals
from evoquant_core.protocol import FORMAT, PortfolioSettings, values_of
from evoquant_core.report.html import study_page
from evoquant_core.report.views.status import status
from evoquant_core.simulation.market import simulate
from evoquant_core.simulation.planting import Planted
from evoquant_core.study.records.cycles import has_begun, notes_of, walk_forward_of
from evoquant_core.study.records.exposures import openings_of, signal_readings
from evoquant_core.study.records.inputs import Submission
from evoquant_core.study.records.ledger import read_ledger, trials_in
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.study.run.fitting import fit
from evoquant_core.study.run.inbox import waiting
from evoquant_core.study.verify.verification import verify
from live.markets import bars, deliver
from support import PLANTED, ROOT, copy_of, crashing_at_every_write

__all__ = ["cli"]

HEADS = {
    1: "672d1c4368d6ad788a9bfa36ac158d26d3d8e255e0817fb8d268d0fc99604d2c",
    2: "1f9d798535437219f5c1b103725d93fd6dcd19e233eb4ce8dd231d9bc6efcc85",
    3: "013eee94a92ac7625932384adc4813ce82141df08727829bd4f91ac953b50d48",
    4: "9d2ba820ff1456340fea4fa09e163cb069a6f79e0bc2829d3cd494ac8d41f90c",
    5: "3fb643347d7b913231b20685e378aed6579c1964f3b61a32cc25267353d69f01",
}
AS_THEN = PortfolioSettings(delay=0, smoothing=1)


@pytest.fixture
def stored(tmp_path):
    def unpack(version):
        name = version if isinstance(version, str) else f"format-{version}"
        with tarfile.open(ROOT / f"tests/store/{name}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
        return StudyStore.open(tmp_path / "study")

    return unpack


def sets(server):
    return [f"--set={key}={value}" for key, value in server.settings.items()]


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_each_format_verifies_replays_and_reports(stored, version):
    study = stored(version)
    assert max(commit.format for commit in study.history.commits) == version
    assert verify(study.location, head=HEADS[version], replay=True).problems == ()
    assert study.library()[0].id in study_page(study, InProcess())


def test_format_1_opens_whole(stored):
    study = stored(1)
    assert (study.completed, has_begun(study), len(read_ledger(study))) == (1, True, 148)
    assert [verdict.expression for verdict in study.library()] == [PLANTED, "returns"]
    assert openings_of(study)[0].factors[0].holdout.ir == pytest.approx(6.92508294)
    assert [mail.formulas for mail in waiting(study, Submission).values()] == [("neg(returns)",)]
    assert "Release 0.1.0" in verify(study.location, replay=True).notes[0]


def test_format_1_resumes_and_can_be_rolled(stored, tmp_path):
    study = stored(1)
    run_cycle(study, InProcess())
    later = simulate(
        assets=20, bars=480, seed=3, planted=Planted(PLANTED, sharpe=15), rules=AS_THEN
    ).prices
    deliver(study, bars(later, 400), correction="another market")
    child = roll(study, tmp_path / "child")
    run_cycle(child, InProcess())
    assert PLANTED in {verdict.expression for verdict in child.record(0).verdicts}
    assert issue_signals(child)[0].as_of == f"{later['timestamp'].max():%Y-%m-%d}"
    assert verify(study.location, head=HEADS[1]).problems == verify(child.location).problems == ()


def test_format_2_opens_whole_and_goes_on(stored):
    study = stored(2)
    assert (study.parent.completed, len(read_ledger(study))) == (1, 294)
    assert [verdict.expression for verdict in study.library()] == ["volume_surprise_20"]
    assert [(issue.as_of, issue.assets) for issue in signal_readings(study)] == [("2001-10-19", 16)]
    run_cycle(study, InProcess())
    later = simulate(
        assets=20, bars=600, seed=3, planted=Planted(PLANTED, sharpe=15), rules=AS_THEN
    ).prices
    deliver(study, bars(later, 470, 475))
    assert issue_signals(study)[0].as_of == "2001-10-26"
    assert verify(study.location, head=HEADS[2]).problems == ()


def test_format_3_opens_whole_and_goes_on(stored, cli, server):
    study = stored(3)
    assert [verdict.expression for verdict in study.library()] == [INTERACTION]
    assert walk_forward_of(study).proposers[0].winner_ir.mean == pytest.approx(-0.96922334)
    assert openings_of(study)[0].factors[0].holdout.ir == pytest.approx(6.94433866)

    script(server, "buzz debt")
    assert cli("run", "study", "--in-process", *sets(server))[0] == 0
    assert "Try another partner for cheap." in asked(server, "Agenda")[0]
    rule = written("s.toml", {"entry": "cs_rank(debt) > 0.8", "max_hold": 2})
    assert json.loads(cli("strategy", rule, "--study", "study", "--json")[1])["trials"] == 2
    assert verify(study.location, head=HEADS[3]).problems == ()


def test_format_4_opens_whole_and_goes_on(stored):
    study = stored(4)
    assert (study.library()[0].expression, len(read_ledger(study))) == ("volume_surprise_20", 100)
    assert openings_of(study)[0].factors[0].holdout.ir == pytest.approx(6.63260583)
    for digest in run_cycle(study, InProcess()).library.values():
        assert study.objects.get_document(digest, Factor).portfolio.beta_window == 60
    assert study.library()
    assert verify(study.location, head=HEADS[4]).problems == ()


def test_format_5_opens_whole_and_goes_on(stored, monkeypatch):
    study = stored(5)
    assert (study.library()[0].expression, len(read_ledger(study))) == ("volume_trend_20", 240)
    model = study.alpha_model()
    assert (model.baseline.ir, model.walk_forward.ir) == pytest.approx((2.09535564, 3.61665505))
    assert [one.picks for one in model.past_worlds] == [5, 7, 12]
    assert len(status(study)["baskets"]) == 1
    assert openings_of(study)[0].alpha_model.holdout.ir == pytest.approx(6.13260216)
    run_cycle(study, InProcess())
    assert study.alpha_model().baseline == model.baseline
    assert issue_signals(study)[0].book == "alpha_model"
    monkeypatch.setattr("evoquant_core.study.verify.replay.processor_kind", lambda: "another")
    assert verify(study.location, head=HEADS[5], replay=True).problems == ()


def test_an_older_study_is_migrated_by_a_fit_and_its_library_still_warns(stored):
    study = stored(4)
    assert fit(study, InProcess()).verdict == "insufficient"
    assert len(study.protocol(1).vocabulary.inputs) > 50
    assert any("older arithmetic" in note for note in notes_of(study))
    assert verify(study.location, head=HEADS[4], replay=True).problems == ()


@pytest.mark.parametrize("version", [1, 2, 4, "halts"])
def test_a_migration_changes_nothing_stored_and_its_cycles_replay(stored, version, monkeypatch):
    study = stored(version)
    before, ledger, settings = status(study), read_ledger(study), values_of(study.protocol(1))
    assert any("older arithmetic" in note for note in before["notes"])
    run_cycle(study, InProcess())
    run_cycle(study, InProcess())
    after = status(study)
    assert len(study.commits("migration")) == 1
    assert values_of(study.protocol(1)) == settings
    assert after["cycles"][0] == before["cycles"][0]
    assert [one["parent"] for one in after["cycles"][1:]] == [
        one["protocol"] for one in after["cycles"][:-1]
    ]
    assert len(read_ledger(study).merge(ledger)) == len(ledger)
    assert not any("older arithmetic" in note for note in after["notes"])
    assert any("portfolio.delay=0" in note for note in after["notes"])

    found = verify(study.location, head=before["head"], replay=True)
    assert (found.problems, found.notes[1]) == ((), "Replayed 2 cycle(s), with their searches.")
    monkeypatch.setattr("evoquant_core.study.verify.replay.processor_kind", lambda: "another")
    assert verify(study.location, replay=True).problems == ()


def test_a_factor_that_lived_on_a_fault_lapses_and_the_null_worlds_are_scored_again(stored):
    study = stored("halts")
    library = {verdict.id: verdict.development.ir for verdict in study.library()}
    assert min(library.values()) > 5
    assert "older arithmetic" in issue_signals(study)[0].notes[-1]
    record = run_cycle(study, InProcess())
    lapsed = {v.id: v.development.ir for v in record.verdicts if v.outcome == "lapsed"}
    assert lapsed.keys() == library.keys()
    assert max(lapsed.values()) < 2

    leaders = trials_in(study, study.commits("migration")[0], "leaders")
    assert leaders.set_index(["world", "id"])["ir"][0][list(lapsed)].to_dict() == pytest.approx(
        lapsed, abs=1e-4
    )
    bests = pd.concat([leaders, read_ledger(study, 1)]).groupby("world")["ir"].max()
    assert record.null_bests == tuple(bests[1:])
    assert record.null_bests != tuple(read_ledger(study).groupby("world")["ir"].max()[1:])


def test_a_migration_survives_a_crash_at_every_write(stored, tmp_path):
    study = stored(1)
    calm = run_cycle(copy_of(study, tmp_path / "calm"), InProcess())

    def resume():
        if (again := StudyStore.open(study.location)).completed < 2:
            run_cycle(again, InProcess())

    assert crashing_at_every_write(resume) > 5
    assert StudyStore.open(study.location).record(1) == calm


def test_stored_ratings_are_not_asked_for_again(stored, cli, server):
    stored(3)
    staff(server)
    line = "rate analyst.toml --store rated --data prices.csv --start 2016-04-01 --every month"
    options = "--runs=1", "--in-process", "--out=scores.csv"
    assert cli(*line.split(), *options, *sets(server))[0] == 0
    assert len(pd.read_csv("scores.csv").dropna(subset="score")) == 6
    assert [prompt.count("today is 2016-05-02") for prompt in server.prompts] == [1, 1, 1]
