"""Each archive is what the product wrote in one format, on a simulated market. None is made again.

1. A cycle, an opening, half of a second cycle, and a formula in the inbox.
2. A rolled study with the copy of its parent, a cycle, ten new bars and their signals.
3. A round of agents, a walk-forward, a strategy and an opening. Beside it, a month of ratings.
4. A cycle whose book is neutral to beta, and an opening.
"""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from cli.conftest import cli
from ratings.scripts import staff
from scripted_team import INTERACTION, asked, script
from strategies.desk import written

from evoquant_core.experiments import Planted, simulate
from evoquant_core.live import issue_signals, roll
from evoquant_core.protocol.document import FORMAT
from evoquant_core.report.html import study_page
from evoquant_core.search import InProcess
from evoquant_core.study import Factor, Study, Submission, run_cycle, verify, waiting
from live.markets import bars, deliver
from support import PLANTED

__all__ = ["cli"]

HEADS = {
    1: "672d1c4368d6ad788a9bfa36ac158d26d3d8e255e0817fb8d268d0fc99604d2c",
    2: "1f9d798535437219f5c1b103725d93fd6dcd19e233eb4ce8dd231d9bc6efcc85",
    3: "013eee94a92ac7625932384adc4813ce82141df08727829bd4f91ac953b50d48",
    4: "9d2ba820ff1456340fea4fa09e163cb069a6f79e0bc2829d3cd494ac8d41f90c",
}


@pytest.fixture
def stored(tmp_path):
    def unpack(version):
        with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.xz")) as archive:
            archive.extractall(tmp_path, filter="data")
        return Study.open(tmp_path / "study")

    return unpack


def sets(server):
    return [f"--set={key}={value}" for key, value in server.settings.items()]


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_each_format_verifies_replays_and_reports(stored, version):
    study = stored(version)
    assert max(commit.format for commit in study.history.commits) == version
    assert verify(study.location, head=HEADS[version], replay=True).problems == ()
    assert study.protocol(1).digest() == study.protocol_hash(1)
    assert study.library()[0].id in study_page(study, InProcess())


def test_format_1_opens_whole(stored):
    study = stored(1)
    assert (study.completed, study.begun, len(study.ledger())) == (1, True, 148)
    assert [verdict.expression for verdict in study.library()] == [PLANTED, "returns"]
    assert study.openings()[0].factors[0].holdout.ir == pytest.approx(6.92508294)
    assert [mail.formulas for mail in waiting(study, Submission).values()] == [("neg(returns)",)]
    assert "scored again" in verify(study.location, replay=True).notes[0]


def test_format_1_resumes_in_its_own_format_and_can_be_rolled(stored, tmp_path):
    study = stored(1)
    run_cycle(study, InProcess())
    assert {commit.format for commit in study.history.commits} == {1}
    later = simulate(assets=20, bars=480, seed=3, planted=Planted(PLANTED, sharpe=15)).prices
    deliver(study, bars(later, 400), correction="another market")
    assert study.history.commits[-1].format == 2
    child = roll(study, tmp_path / "child")
    run_cycle(child, InProcess())
    assert PLANTED in {verdict.expression for verdict in child.record(0).verdicts}
    assert issue_signals(child)[0].as_of == f"{later['timestamp'].max():%Y-%m-%d}"
    assert verify(study.location, head=HEADS[1]).problems == verify(child.location).problems == ()


def test_format_2_opens_whole_and_goes_on(stored):
    study = stored(2)
    assert (study.parent.completed, len(study.ledger())) == (1, 294)
    assert [verdict.expression for verdict in study.library()] == ["volume_surprise_20"]
    assert [(issue.as_of, issue.assets) for issue in study.issues()] == [("2001-10-19", 16)]
    run_cycle(study, InProcess())
    later = simulate(assets=20, bars=600, seed=3, planted=Planted(PLANTED, sharpe=15)).prices
    deliver(study, bars(later, 470, 475))
    assert issue_signals(study)[0].as_of == "2001-10-26"
    assert verify(study.location, head=HEADS[2]).problems == ()


def test_format_3_opens_whole_and_goes_on(stored, cli, server):
    study = stored(3)
    assert [verdict.expression for verdict in study.library()] == [INTERACTION]
    assert study.walk().proposers[0].winner_ir.mean == pytest.approx(-0.96922334)
    assert study.openings()[0].factors[0].holdout.ir == pytest.approx(6.94433866)

    script(server, "buzz debt")
    assert cli("run", "study", "--in-process", *sets(server))[0] == 0
    assert "Try another partner for cheap." in asked(server, "Agenda")[0]
    rule = written("s.toml", {"entry": "cs_rank(debt) > 0.8", "max_hold": 2})
    assert json.loads(cli("strategy", rule, "--study", "study", "--json")[1])["trials"] == 2
    assert verify(study.location, head=HEADS[3]).problems == ()


def test_format_4_opens_whole_and_goes_on(stored):
    study = stored(4)
    assert (study.library()[0].expression, len(study.ledger())) == ("volume_surprise_20", 100)
    assert study.openings()[0].factors[0].holdout.ir == pytest.approx(6.63260583)
    for digest in run_cycle(study, InProcess()).library.values():
        factor = study.objects.get_document(digest, Factor)
        assert (factor.format, factor.portfolio.beta_window) == (4, 60)
    assert study.library()
    assert verify(study.location, head=HEADS[4]).problems == ()


def test_stored_ratings_are_not_asked_for_again(stored, cli, server):
    stored(3)
    staff(server)
    line = "rate analyst.toml --store rated --data prices.csv --start 2016-04-01 --every month"
    options = "--runs=1", "--in-process", "--out=scores.csv"
    assert cli(*line.split(), *options, *sets(server))[0] == 0
    assert len(pd.read_csv("scores.csv").dropna(subset="score")) == 6
    assert [prompt.count("today is 2016-05-02") for prompt in server.prompts] == [1, 1, 1]
