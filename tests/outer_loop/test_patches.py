"""Gate 2, and the rules that review by default."""

from dataclasses import replace

import hazards
import numpy as np
import pytest

from evoquant_core.evidence.checks import CHECKS
from evoquant_core.executor import InProcess
from evoquant_core.expr import OPERATORS
from evoquant_core.outer_loop.figures import ReviewCase, validate
from evoquant_core.outer_loop.patch_trials import PatchTrial
from evoquant_core.outer_loop.patches import ROUTES, apply, decide, patchable
from evoquant_core.outer_loop.reviewers import hold_review
from evoquant_core.protocol import Patch, values_of
from evoquant_core.simulation.market import simulate
from evoquant_core.study.run.cohorts import context_of
from model_server import patch
from support import new_study

FIGURES = {
    "search.best_ir": 1.0,
    "search.family_share": 0.3,
    "search.family_entropy": 0.8,
    "search.invalid_share": 0.0,
    "search.nodes": 6.0,
    "search.turnover": 0.2,
    "worlds.median_best_ir": 1.5,
    "library.size": 0.0,
}


@pytest.fixture(scope="module")
def case(noise, tmp_path_factory):
    protocol = new_study(tmp_path_factory.mktemp("gate"), noise.prices).protocol(0)
    return ReviewCase(0, protocol, protocol, "Overfit-Selection", ("L2", "L1"), FIGURES)


def decided(case, *drafts):
    return decide(case, [Patch(id="", **draft) for draft in drafts])


@pytest.mark.parametrize(
    ("draft", "reason"),
    [
        (patch(evidence=[]), "no evidence"),
        (patch(evidence=["search.best_ir", "holdout.ir"]), "does not exist: holdout.ir"),
        (patch(validation=None), "no validation plan"),
        (patch(validation={"figure": "luck", "expect": "rise"}), "no cycle records"),
        (patch(value=0.9), "out of bounds: 0.05 to 0.7"),
        (patch(value="many"), "out of bounds"),
        (patch(value=0.5), "changes nothing"),
        (patch(layer="L6"), "belongs to L2"),
        (patch("search.max_nodes", 12.5), "out of bounds"),
        (patch("operators.windows", [20], "L1"), "3 to 12 different windows"),
        (patch("operators.windows", [5, 20, 9000], "L1"), "out of bounds: 2 to 120"),
        (patch("loop.redirect_below", 1.6), "out of bounds: 0 to 1.5"),
        (patch("fitness.node_penalty", 0.1), "the diagnosis, Overfit-Selection, does not call"),
        (patch("checks.profit", "-1", "L6"), "loosens"),
        (patch("checks.profit", 5, "L6"), "out of bounds"),
        (patch("admission.level", 0.5), "loosens"),
        (patch("admission.binding", ["selection"]), "loosens"),
        (patch("cycles.0.diagnosis", "Pass"), "finished cycle"),
        (patch("contract.development_start", 1), "immutable"),
    ],
)
def test_a_patch_is_refused_with_its_reason(case, draft, reason):
    assert reason in decided(case, draft)[0].refusal


def test_every_threshold_can_tighten_a_little_and_none_can_loosen(case):
    for name, value in case.protocol.checks:
        rule, step = CHECKS[name], 0.001 if CHECKS[name].passes[0] == ">" else -0.001
        looser, tighter = (patch(f"checks.{name}", value + s, rule.layer) for s in (-step, step))
        refusals = [decision.refusal for decision in decided(case, looser, tighter)]
        assert refusals[0] == "it loosens an admission gate"
        assert refusals[1] is None or name == "metrics"  # which is already 1 of 1


def test_a_tightened_gate_cannot_go_back(case):
    tight = apply(case.protocol, [Patch(id="", **patch("checks.profit", 0.2, "L6"))])
    assert "checks.profit" in tight.provenance.departures
    assert "loosens" in decided(replace(case, protocol=tight), patch("checks.profit", 0))[0].refusal


def test_all_that_defines_the_test_is_immutable(case):
    fixed = ("seed", "task.", "portfolio.", "nulls.", "llm.", "evidence.", "books.", "terminals.")
    paths = [path for path in values_of(case.protocol) if path.startswith(fixed)]
    paths += ["search.population", "search.generations", "loop.paired_gain", "fitness.metric"]
    refusals = {decision.refusal for decision in decided(case, *(patch(p, 2) for p in paths))}
    assert refusals == {"its path is immutable"}


def test_patches_follow_the_route_and_three_are_taken(case):
    drafts = [patch("loop.proposals", 4, "L1"), patch(), patch(value=0.4)]
    drafts += [patch("search.tournament", 6), patch("search.crossover", 0.6)]
    assert [(d.patch.id, d.patch.path, d.refusal) for d in decided(case, *drafts)] == [
        ("p0-1", "search.immigrants", None),
        ("p0-2", "search.immigrants", "an earlier patch sets the same path"),
        ("p0-3", "search.tournament", None),
        ("p0-4", "search.crossover", None),
        ("p0-5", "loop.proposals", "a cycle takes 3 patches"),
    ]


@pytest.mark.parametrize(("gains", "admitted"), [((0.2, 0.1, 0.3), True), ((2, 2, -0.1), False)])
def test_a_patch_must_gain_under_every_paired_seed(case, gains, admitted):
    (decision,) = decide(case, [Patch(id="", **patch())], trial=lambda _: gains)
    assert (decision.gains, decision.refusal is None) == (gains, admitted)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_patch_is_judged_on_bars_that_its_searches_did_not_see(tmp_path, sign):
    """The edge takes a delay of 10, which only the patch offers. Later it may reverse."""
    prices = hazards.with_columns(simulate(32, 700, 3), 3, 15, weak=1, total=1, memory=0).prices
    early = prices["timestamp"] < prices["timestamp"].unique()[408]
    tip = prices.pop("x00") * np.where(early, 1, sign)
    prices = prices.assign(tip=tip.groupby(prices["symbol"]).shift(-10).fillna(0))
    settings = {"operators.windows": [4, 8, 12], "loop.patch_seeds": 3, "portfolio.cost_bps": 0}
    settings |= {
        "operators.exclude": sorted(OPERATORS.keys() - {"delay", "neg"}),
        "portfolio.smoothing": 1,
    }
    context, wide = context_of(new_study(tmp_path, prices, settings), 0), InProcess()
    trial, wide.width = PatchTrial(context, 0, InProcess()), 3
    gains = trial(offered := Patch(id="", **patch("operators.windows", [4, 8, 10], "L1")))
    assert len(gains) == (3 if sign > 0 else 1)
    assert min(sign * gain for gain in gains) > 0
    assert PatchTrial(context, 0, wide)(offered) == gains
    assert trial(Patch(id="", **patch("loop.proposals", 4, "L1"))) == ()


def test_the_child_names_its_patches_and_changes_nothing_else(case):
    (decision,) = decided(case, patch())
    child = apply(case.protocol, [decision.patch])
    assert child.patches == (decision.patch,)
    assert values_of(child) == values_of(case.protocol) | {"search.immigrants": 0.3}


@pytest.mark.parametrize(
    ("symptom", "path", "value"),
    [
        ({"search.family_share": 0.556}, "loop.family_cap", 0.5),
        ({"leader.fails.lift": 1}, "fitness.node_penalty", 0.03),
        ({"leader.fails.folds": 1}, "search.max_nodes", 16),
        ({"leader.fails.costs": 1}, "operators.windows", (5, 10, 20, 40, 60, 120)),
        ({"search.invalid_share": 0.4}, "operators.windows", (3, 5, 10, 20, 40, 60)),
    ],
)
def test_each_symptom_has_a_remedy_that_gate_2_admits(case, symptom, path, value):
    assert hold_review(case, None) == ([], None)
    diagnosis = "Overfit-Model" if path in ROUTES["Overfit-Model"] else case.diagnosis
    (decision,), _ = hold_review(
        replace(case, figures=FIGURES | symptom, diagnosis=diagnosis), None
    )
    assert (decision.patch.path, decision.patch.value, decision.refusal) == (path, value, None)
    assert path in patchable(case)


@pytest.mark.parametrize(("nodes", "met", "penalty"), [(5, True, 0.045), (7, False, 0.02)])
def test_a_remedy_that_misses_its_plan_is_undone(case, nodes, met, penalty):
    ill = replace(case, diagnosis="Overfit-Model", figures=FIGURES | {"leader.fails.lift": 1})
    patches = [decision.patch for decision in hold_review(ill, None)[0]]
    validations = validate(patches, FIGURES, FIGURES | {"search.nodes": nodes})
    assert [(found.before, found.after, found.met) for found in validations] == [(6, nodes, met)]
    later = replace(ill, cycle=1, protocol=apply(case.protocol, patches), validations=validations)
    (decision,), _ = hold_review(later, None)
    assert (decision.patch.value, decision.refusal) == (penalty, None)
