"""Whole studies with no model: the paper's cases, leaks and the ablations."""

from statistics import median

import numpy as np
import pandas as pd
import pytest

from evoquant_core.executor import InProcess
from evoquant_core.expr import names_in
from evoquant_core.protocol import LlmSettings, values_of
from evoquant_core.simulation.market import simulate
from evoquant_core.simulation.planting import Planted
from evoquant_core.study.records.cycles import review_of
from evoquant_core.study.records.inputs import Policies
from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.study.run.learning import learn
from evoquant_core.study.run.submitting import submit
from evoquant_core.study.verify.verification import verify
from support import LENIENT, finished_study, new_study

TRUE = "delay(volume, 1) / volume"
CARDS = f"""
[[card]]
name = "imbalance"
mechanism = "Prices drift once a burst of orders has passed."
fields = ["volume"]
formula = "{TRUE}"
example = {{ inputs = {{ volume = [30, 20] }}, expected = 1.5 }}

[[card]]
name = "tilt"
mechanism = "Large orders avoid thin markets."
fields = ["close", "volume"]
formula = "log(ts_max(volume * close, w))"
window = 100
example = {{ inputs = {{ volume = [10, 30], close = [1, 1] }}, expected = 3.401 }}
"""


def leaves_tried(study, cycle, world=0):
    ledger = read_ledger(study, cycle)
    return set().union(*map(names_in, ledger[ledger["world"] == world]["expression"]))


def test_case_1_a_failed_search_is_redirected(tmp_path):
    """Seventy flow fields that predict nothing crowd out the one family that does."""
    prices = simulate(40, 500, 3, Planted("skewness_60", sharpe=9)).prices
    flows = np.random.default_rng(0).normal(size=(len(prices), 70))
    prices = prices.join(pd.DataFrame(flows).add_prefix("flow_"))
    settings = LENIENT | {"search.population": 40, "search.generations": 1, "loop.knowledge": False}
    # Momentum is correlated with skewness, so it would predict too.
    settings |= {"portfolio.cost_bps": 0, "terminals.exclude": ["momentum"]}
    reviewed, left = (
        finished_study(tmp_path / str(on), prices, 2, overrides=settings | {"loop.review": on})
        for on in (True, False)
    )
    before, after = (review_of(reviewed, cycle) for cycle in (0, 1))
    assert not reviewed.record(0).admitted
    assert before.figures["search.family_share"] > 0.5 > after.figures["search.family_share"]
    assert before.figures["search.family_entropy"] < after.figures["search.family_entropy"]
    assert {v.patch.path: v.met for v in after.validations}["loop.family_cap"]
    assert len({name for name in leaves_tried(reviewed, 1) if name.startswith("flow_")}) <= 1
    assert reviewed.protocol(1).vocabulary == reviewed.protocol(0).vocabulary
    assert "skewness_60" in names_in(reviewed.record(1).admitted[0].expression)
    assert review_of(left, 1).figures["search.family_share"] > 0.5


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """One card is the planted factor. The other is nearly constant for each asset, so that it
    does as well shifted in time.
    """
    folder = tmp_path_factory.mktemp("taught")
    (folder / "cards.toml").write_text(CARDS)
    prices = simulate(40, 800, 4, Planted(TRUE, sharpe=10)).prices
    settings = LENIENT | {"portfolio.smoothing": 1, "portfolio.cost_bps": 0}
    settings |= {"search.population": 70, "search.generations": 1, "nulls.count": 5}
    study = new_study(folder / "study", prices, settings)
    learn(study, [folder / "cards.toml"], LlmSettings())
    for _ in range(3):
        run_cycle(study, InProcess())
    return study


def test_case_3_a_card_that_gains_too_little_is_kept_out_for_good(taught):
    proposal = review_of(taught, 0).proposals[1]
    assert (proposal.name, proposal.rejected_at) == ("tilt_100", "paired_seed")
    assert median(proposal.gains) < 0.25
    for cycle in (1, 2, 3):
        standing = taught.protocol(cycle).policy.of("tilt_100")
        assert (standing.state, standing.budget) == ("banned", 0)
    assert "tilt_100" not in leaves_tried(taught, None)


def test_a_true_card_acts_only_after_the_barrier_and_its_factor_is_external(taught):
    assert median(review_of(taught, 0).proposals[0].gains) >= 0.25
    assert "imbalance" not in leaves_tried(taught, 0)
    finalists = {verdict.expression: verdict for verdict in taught.record(1).verdicts}
    assert finalists["imbalance"].check("selection").verdict == "pass"
    assert all(v.external == ("imbalance" in text) for text, v in finalists.items())


@pytest.mark.parametrize(("needed", "external"), [(-99, True), (99, False)])
def test_an_accepted_operator_card_marks_what_follows(noise, tmp_path, needed, external):
    (tmp_path / "a.toml").write_text(
        'name = "lagged"\nkind = "operator"\nmechanism = "Mined."\nformula = "delay(x, 2)"\n'
        "example = { inputs = { x = [7, 8, 9] }, expected = 7 }"
    )
    settings = {"loop.paired_gain": needed, "search.generations": 1}
    study = new_study(tmp_path / "study", noise.prices, settings)
    learn(study, [tmp_path / "a.toml"], LlmSettings())
    marks = [{v.external for v in run_cycle(study, InProcess()).verdicts} for _ in range(2)]
    assert marks == [{False}, {external}]
    assert "leader.p" in review_of(study, 1).figures


def test_each_null_world_searches_under_a_policy_of_its_own(taught):
    (commit,) = taught.commits("policies", 2)
    policies = taught.objects.get_document(commit.objects["policies"], Policies).worlds
    assert list(policies) == [1, 2, 3, 4, 5]
    assert len({policy.model_dump_json() for policy in policies.values()}) == 5
    for world, policy in policies.items():
        barred = {name for name, own in policy.standings.items() if not own.budget}
        assert barred
        assert barred.isdisjoint(leaves_tried(taught, 2, world))


def test_a_study_with_cards_replays(taught):
    assert verify(taught.location, replay=True).problems == ()


def test_a_leaking_field_is_banned_and_stays_inadmissible(noise, tmp_path):
    close = noise.prices.groupby("symbol")["close"]
    earned = close.shift(-2) / close.shift(-1)
    study = finished_study(tmp_path, noise.prices.assign(tip=earned.fillna(1)), overrides=LENIENT)
    assert study.record(0).diagnosis == "Suspect-Leakage"
    assert study.protocol(1).vocabulary.leaks == ("tip",)
    submit(study, {"cs_zscore(tip) + 9 * cs_zscore(returns)": ""})
    verdicts = run_cycle(study, InProcess()).verdicts
    assert {v.external for v in verdicts} == {True, False}
    for verdict in verdicts:
        assert verdict.check("leakage").stops == verdict.external == ("tip" in verdict.expression)


def test_a_field_that_holds_the_return_that_the_delay_skips_is_banned_too(noise, tmp_path):
    skipped = noise.prices.groupby("symbol")["close"].shift(-1) / noise.prices["close"]
    study = new_study(tmp_path, noise.prices.assign(tip=skipped.fillna(1)), LENIENT)
    submit(study, {"tip": ""})
    assert run_cycle(study, InProcess()).diagnosis == "Suspect-Leakage"
    assert study.protocol(1).vocabulary.leaks == ("tip",)


def test_a_world_that_starts_afresh_may_try_its_old_formulas_again(noise, tmp_path):
    study = finished_study(tmp_path, noise.prices, 2, overrides={"loop.redirect_below": 99})
    first, second = (read_ledger(study, cycle).query("world == 0") for cycle in (0, 1))
    assert "elite" not in set(second["origin"])
    assert len(set(first["id"]) & set(second.query("origin == 'sweep'")["id"])) > 5


def test_without_gp_updates_every_trial_is_random(noise, tmp_path):
    ledger = read_ledger(
        finished_study(tmp_path, noise.prices, 2, overrides={"search.evolve": False})
    )
    assert set(ledger[ledger["generation"] < 3]["origin"]) == {"immigrant"}


def test_without_diversity_no_clone_is_dropped(noise, tmp_path):
    plain, usual = (
        read_ledger(
            finished_study(tmp_path / str(on), noise.prices, overrides={"search.diversity": on})
        )
        for on in (False, True)
    )
    assert (plain["clone_of"] != "").sum() == 0 < (usual["clone_of"] != "").sum()
    assert (plain["origin"] == "immigrant").sum() < (usual["origin"] == "immigrant").sum()


def test_without_the_loop_a_child_only_names_its_parent(noise, tmp_path):
    off = dict.fromkeys(["loop.lifecycle", "loop.review", "loop.knowledge"], False)
    study = finished_study(tmp_path, noise.prices, overrides=off)
    first = study.protocol(0)
    assert study.protocol(1) == first.model_copy(update={"parent": first.digest()})


def test_the_last_cycle_proposes_nothing(noise, tmp_path):
    study = finished_study(tmp_path, noise.prices, overrides={"task.max_cycles": 1})
    assert review_of(study, 0).decisions == review_of(study, 0).proposals == ()
    assert values_of(study.protocol(1)) == values_of(study.protocol(0))
