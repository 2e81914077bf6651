"""format-1.tar.xz is a study as the first release wrote it, on a simulated market: a cycle, an
opening, half of a second cycle, and a formula in the inbox. It is never made again.
"""

import tarfile
from pathlib import Path

import pytest

from evoquant_core.experiments import Planted, simulate
from evoquant_core.live import issue_signals, roll
from evoquant_core.search import InProcess
from evoquant_core.study import Study, Submission, run_cycle, verify, waiting
from live.markets import bars, deliver
from support import PLANTED

HEAD = "672d1c4368d6ad788a9bfa36ac158d26d3d8e255e0817fb8d268d0fc99604d2c"


@pytest.fixture
def study(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Study.open(tmp_path / "study")


def test_it_opens_whole(study):
    assert verify(study.location, head=HEAD).problems == ()
    assert (study.completed, study.begun, len(study.ledger())) == (1, True, 148)
    assert [verdict.expression for verdict in study.library()] == [PLANTED, "returns"]
    assert study.openings()[0].factors[0].holdout.ir == pytest.approx(6.92508294)
    assert [mail.formulas for mail in waiting(study, Submission).values()] == [("neg(returns)",)]
    assert study.protocol(1).digest() == study.protocol_hash(1)


def test_it_resumes_in_its_own_format_and_can_be_rolled(study, tmp_path):
    run_cycle(study, InProcess())
    assert {commit.format for commit in study.history.commits} == {1}
    later = simulate(assets=20, bars=480, seed=3, planted=Planted(PLANTED, sharpe=15)).prices
    deliver(study, bars(later, 400), correction="another market")
    assert study.history.commits[-1].format == 2
    child = roll(study, tmp_path / "child")
    run_cycle(child, InProcess())
    assert PLANTED in {verdict.expression for verdict in child.record(0).verdicts}
    assert issue_signals(child)[0].as_of == f"{later['timestamp'].max():%Y-%m-%d}"
    assert verify(study.location, head=HEAD).problems == verify(child.location).problems == ()


def test_its_trials_score_as_they_did(study):
    found = verify(study.location, replay=True)
    assert found.problems == ()
    assert "scored again" in found.notes[0]
