"""Null worlds that are added while a finalist leads."""

import pandas as pd
import pytest

from evoquant_core.executor import InProcess
from evoquant_core.protocol import configure
from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.study.run.submitting import submit
from evoquant_core.study.verify.verification import verify
from support import BLIND, PLANTED, finished_study

GROWING = {"nulls.count": 9, "nulls.max": 20, "admission.level": 0.05, "search.generations": 2}
GROWING |= {"loop.review": False}  # a patch may quote the median of the worlds that always run


@pytest.fixture(scope="module")
def overtaken(planted, tmp_path_factory):
    """A cycle in which nothing leads, then one in which a submitted formula does: with null worlds
    added as needed, and with all of them from the start.
    """
    studies = []
    for count in (9, 20):
        folder, settings = tmp_path_factory.mktemp("cohorts"), {"nulls.count": count}
        study = finished_study(folder, planted.prices, overrides=GROWING | BLIND | settings)
        submit(study, {PLANTED: ""}, earlier_trials=2)
        run_cycle(study, InProcess())
        studies.append(study)
    return studies


@pytest.mark.parametrize(
    ("cycles", "level", "worlds"), [(1, 0.05, 19), (2, 0.025, 39), (11, 0.02, 49), (22, 0.01, 99)]
)
def test_the_level_follows_the_declared_cycles(cycles, level, worlds):
    settings = configure("equity-daily", {"task.max_cycles": cycles})
    assert (settings.level, settings.most_nulls) == (pytest.approx(level), worlds)


def test_worlds_are_added_only_while_a_finalist_leads(overtaken):
    first, second = overtaken[0].records()
    assert first.best_ir <= max(first.null_bests)
    assert [len(record.null_bests) for record in (first, second)] == [9, 20]
    assert second.p_selection == 1 / 21


def test_added_worlds_catch_up_to_the_same_trials_and_verdicts(overtaken):
    added, all_along = overtaken
    pd.testing.assert_frame_equal(read_ledger(added), read_ledger(all_along), check_exact=True)
    assert added.record(1).verdicts == all_along.record(1).verdicts
    assert added.record(0).library == all_along.record(0).library == {}
    assert added.record(1).admitted


def test_a_leader_that_another_check_stops_needs_no_more_worlds(planted, tmp_path):
    settings = {"nulls.max": 49, "evidence.seeds": 2, "checks.generalisation": 99}
    study = finished_study(tmp_path, planted.prices, overrides=settings)
    record = study.record(0)
    leader = max(record.verdicts, key=lambda verdict: verdict.development.ir)
    assert record.best_ir > max(record.null_bests)
    assert set(read_ledger(study, repeats=True)["world"]) == {0, 1, 2}
    assert (leader.outcome, leader.stopped_by.name) == ("rejected", "generalisation")
    assert {leader.check(name).verdict for name in ("selection", "seeds")} == {"not_applicable"}
    assert leader.p_value == record.p_selection == 1 / 3


def test_the_search_is_repeated_under_other_seeds_once_a_finalist_passes(planted, tmp_path):
    settings = GROWING | BLIND | {"evidence.seeds": 2}
    study = finished_study(tmp_path, planted.prices, overrides=settings)
    assert read_ledger(study, repeats=True)["world"].min() == 0
    submit(study, {PLANTED: ""})
    record = run_cycle(study, InProcess())
    repeats = read_ledger(study, repeats=True).query("world < 0")
    assert set(repeats.groupby(["cycle", "world"]).size()) == {24}
    assert len(repeats) == 4 * 24
    assert record.admitted[0].check("seeds").statistic is not None
    assert verify(study.location, replay=True).problems == ()


def test_a_study_with_added_worlds_and_a_submission_replays(overtaken):
    assert verify(overtaken[0].location, replay=True).problems == ()
