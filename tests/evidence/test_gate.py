"""Gate 1's statuses, flags and layers, each from a market and a formula."""

import numpy as np
import pytest
from evidence.finalists import (
    CLOCK,
    EDGE,
    LATE,
    NOISE,
    SHAPE,
    A,
    B,
    context_on,
    judge,
    kept,
    market,
    verdicts_on,
)

from evoquant_core.evidence.ablation import promotions
from evoquant_core.evidence.checks import CHECKS, checks_of
from evoquant_core.evidence.checks.registry import Measurement, check
from evoquant_core.evidence.scorecard import diagnose
from evoquant_core.protocol.checks import BINDING, Thresholds

BEATEN = (2.0,) * 18 + (99.0,)


@pytest.fixture(scope="module")
def context():
    return context_on(market(leak=NOISE + B))


@pytest.fixture(scope="module")
def two_edges():
    return context_on(market(EDGE * (A + 0.7 * B), b=0.7 * B))


def summary(verdict):
    return verdict.status, verdict.outcome, verdict.stopped_by.name, verdict.flags[0]


def test_a_true_edge_passes_with_nothing_to_review(context):
    (verdict,) = verdicts_on(context, "a")
    assert (verdict.status, verdict.outcome, verdict.p_value) == ("Pass", "admitted", 0.05)
    assert (verdict.flags, verdict.review, diagnose([verdict])) == ((), (), "Pass")
    assert [check.name for check in verdict.checks] == list(checks_of({}))


def test_an_edge_that_reverses_out_of_period_is_an_overfit_model():
    verdict = judge("a", market(np.where(CLOCK < 75, -EDGE, EDGE) * A))
    assert summary(verdict) == ("Overfit-Model", "rejected", "generalisation", "sign_reversal")


def test_nothing_is_admitted_while_it_could_still_be_matched(context):
    with pytest.raises(AssertionError, match="stopped too soon"):
        verdicts_on(context, "a", null_bests=(1.0,) * 12)


def test_a_score_that_a_null_world_matches_is_overfit_selection(context):
    (verdict,) = verdicts_on(context, "a", null_bests=BEATEN)
    assert summary(verdict) == ("Overfit-Selection", "rejected", "selection", "ordinary_under_null")
    assert (verdict.p_value, verdict.review) == (0.1, ("L2",))


@pytest.mark.parametrize("settings", [{}, LATE], ids=["earned", "skipped by the delay"])
def test_one_leak_makes_every_finalist_suspect(settings):
    leak, honest = verdicts_on(context_on(market(leak=NOISE + B), settings), "leak", "a")
    for verdict in (leak, honest):
        assert summary(verdict) == ("Suspect-Leakage", "rejected", "leakage", "too_good_to_be_true")
        assert verdict.review[0] == "L0"
    assert leak.stopped_by.sentence.startswith("Its IC of 0.")
    assert honest.stopped_by.sentence.startswith(f"{leak.id}'s IC of 0.")


def test_an_edge_that_costs_consume_is_metric_fragile():
    verdict = judge(settings={"portfolio.cost_bps": 30}, null_bests=(-9.0,) * 19)
    assert summary(verdict) == ("Metric-Fragile", "rejected", "profit", "does_not_pay")
    assert verdict.development.gross_ir > 10


def test_a_binding_check_that_lacks_data_is_insufficient():
    verdict = judge(settings={"admission.binding": ("selection", "sectors")})
    assert (verdict.status, verdict.outcome) == ("Insufficient", "rejected")
    assert (verdict.stopped_by.name, verdict.stopped_by.verdict) == ("sectors", "lacks_data")
    assert (verdict.flags, verdict.review) == ((), ("L4",))


def test_a_strong_formula_is_rejected_for_unnecessary_complexity(context):
    (verdict,) = verdicts_on(context, "add(a, mul(0.01, ts_mean(junk, 5)))")
    assert summary(verdict) == ("Overfit-Model", "rejected", "lift", "unnecessary_complexity")
    assert verdict.stopped_by.statistic == pytest.approx(0, abs=0.1)
    for name in ("selection", "folds", "delay", "residual"):
        assert verdict.check(name).verdict == "pass"


def test_a_formula_can_pass_and_still_be_redundant_with_the_library(two_edges):
    first, second = verdicts_on(two_edges, kept("a"), "add(a, b)")
    assert first.outcome == "admitted"
    assert summary(second) == ("Pass", "rejected", "redundancy", "redundant")
    assert second.stopped_by.statistic == pytest.approx(1 / np.hypot(1, 0.7), abs=0.03)
    assert (second.check("lift").verdict, second.review[0]) == ("pass", "L5")


def test_two_separate_edges_are_both_admitted(two_edges):
    first, second = verdicts_on(two_edges, kept("a"), "b", rivals=(("a", "b"),))
    assert (first.outcome, second.outcome, second.flags) == ("admitted", "admitted", ())
    for name in ("duplicate", "redundancy", "novelty", "partial_ic", "fama_macbeth"):
        assert second.check(name).verdict == "pass"


def test_a_spoiled_copy_of_a_library_factor_adds_nothing():
    spoiled = np.where(np.random.default_rng(0).random(SHAPE) < 0.2, -A, A)
    _, verdict = verdicts_on(context_on(market(spoiled=spoiled)), kept("a"), "spoiled")
    assert summary(verdict) == ("Pass", "rejected", "partial_ic", "nothing_new")


def test_a_rejected_formula_makes_no_other_redundant(context):
    first, second = verdicts_on(context, kept("mul(2, a)"), "a")
    assert (first.outcome, second.outcome) == ("lapsed", "admitted")


def test_what_stops_a_formula_is_reviewed_before_what_only_informs():
    settings = {"admission.binding": ("selection", "lift"), "checks.delay": 0.99}
    verdict = judge("mul(2, a)", settings=settings, overfitting=0.9)
    informing = ("winners_do_not_persist", "delay_sensitive", "tied_with_simpler")
    assert verdict.flags == ("unnecessary_complexity", *informing)
    assert (verdict.status, verdict.review) == ("Overfit-Model", ("L3", "L2", "L4"))


def test_a_failure_that_only_informs_stops_nothing(context):
    (verdict,) = verdicts_on(context, "a", overfitting=0.9)
    assert (verdict.status, verdict.outcome) == ("Pass", "admitted")
    assert verdict.flags == ("winners_do_not_persist",)


def test_the_best_finalist_speaks_for_a_cycle_that_admits_nothing(context):
    flat, losing, dressed = verdicts_on(context, "mul(0, a)", "neg(a)", "mul(2, a)")
    assert diagnose([flat, losing, dressed]) == "Overfit-Model"
    assert diagnose([flat, losing]) == "Overfit-Selection"
    assert diagnose([flat]) == diagnose(verdicts_on(context)) == "Insufficient"


@pytest.mark.parametrize(
    ("wrapped", "core"),
    [
        ("a + 0.5 * ts_mean(junk, 5)", "a"),
        ("cs_zscore(a - junk) + sign(b)", "a"),
        ("junk - a", "a"),
    ],
)
def test_a_true_signal_is_found_inside_junk(context, wrapped, core):
    assert promotions(context, (wrapped, 2.0))[-1] == core


def test_promotion_keeps_the_parts_that_earn_their_place(two_edges):
    assert promotions(two_edges, ("a + b", 2.0)) == []
    assert promotions(two_edges, ("a + 0.4 * junk + b", 2.0)) == ["add(a, b)"]


def test_a_formula_below_the_bar_promotes_nothing(context):
    assert promotions(context, ("a + 9 * junk", 6.0)) == []


def test_every_check_is_described_and_every_threshold_has_a_check():
    assert all(rule.meaning.endswith(".") for rule in CHECKS.values())
    assert set(BINDING) <= set(CHECKS)
    own = {name for name, rule in CHECKS.items() if rule.threshold is not None}
    assert set(Thresholds.model_fields) | own == set(CHECKS) - {
        "units",
        "selection",
        "duplicate",
        "stated_sign",
    }


@pytest.mark.parametrize(("least", "outcome"), [(0.5, "pass"), (2, "fail")])
def test_a_check_may_carry_its_own_threshold(least, outcome, monkeypatch):
    monkeypatch.setitem(CHECKS, "one", None)  # so that it is removed afterwards

    @check(">=", "Metric-Fragile", "too_low", "L4", threshold=least)
    def one(factor):
        return Measurement(1, "It is 1.")

    (verdict,) = verdicts_on(context_on(market()), "a")
    assert (verdict.check("one").verdict, verdict.check("one").threshold) == (outcome, least)
