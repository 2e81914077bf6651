"""What a rejection says is true."""

import re

import numpy as np
from evidence.finalists import CLOCK, EDGE, NOISE, A, judge, market

from evoquant_core.evidence.checks import CHECKS
from evoquant_core.report.render.evidence import why_stopped
from evoquant_core.report.render.glossary import FLAGS

SLOW = "delay(a, 55)"
AGED = np.roll(A, 55, axis=0)


def test_a_loss_after_costs_comes_before_the_test_of_luck():
    verdict = judge(settings={"portfolio.cost_bps": 200})
    assert verdict.check("selection").stops
    assert why_stopped(verdict).startswith("Stopped by profit: It earns nothing after costs")
    assert "It also fails selection" in why_stopped(verdict)


def test_a_failure_comes_before_a_lack_of_data():
    verdict = judge(panel=market(np.where(CLOCK < 75, -EDGE, EDGE) * A), settings={"nulls.max": 5})
    assert [check.name for check in verdict.reasons] == ["generalisation", "selection"]


def test_a_window_that_eats_the_train_split_is_no_evidence_and_the_advice_works():
    # In the train split it loses a little, on average, against returns that alternate in sign.
    panel = market(
        np.where(CLOCK < 75, 0.2 * (-1) ** CLOCK - 0.02, EDGE) * AGED, NOISE * (CLOCK >= 75)
    )
    verdict = judge(SLOW, panel)
    assert (verdict.train.bars, verdict.train.gross_ir < 0) == (19, True)
    check = verdict.check("generalisation")
    assert (check.verdict, verdict.outcome) == ("lacks_data", "rejected")
    assert "sign_reversal" not in verdict.flags
    assert "look back 55" in check.sentence
    share = float(re.search(r"train_share=(0\.\d+)", check.sentence)[1])
    assert judge(SLOW, panel, {"task.train_share": share}).check("generalisation").verdict == "pass"


def test_a_clear_loss_on_few_train_bars_is_still_a_failure():
    verdict = judge(SLOW, market(np.where(CLOCK < 75, -1, EDGE) * AGED))
    assert verdict.check("generalisation").verdict == "fail"


def test_every_flag_is_explained():
    assert set(FLAGS) == {rule.flag for rule in CHECKS.values()}
