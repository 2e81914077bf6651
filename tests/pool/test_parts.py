"""The parts of a past world, each against a plain calculation."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.linalg import hadamard

import evoquant
from evoquant_core import stats
from evoquant_core.alpha.book import ModelBook
from evoquant_core.alpha.picks import PickBook, expected_gain
from evoquant_core.alpha.sample import scaled_returns
from evoquant_core.engine import Evaluator
from evoquant_core.executor import InProcess
from evoquant_core.pool.context import PoolContext, blind_protocol, cuts_of, residual_returns
from evoquant_core.pool.scoring import Entrant, PastTrial, Scored, look_at
from evoquant_core.pool.selection import choose_pool
from evoquant_core.pool.sweep import bar_quantities, first_looks, sweep
from evoquant_core.risk import RiskModel
from evoquant_core.search import Candidate, Trial
from evoquant_core.simulation.market import simulate
from evoquant_core.study.setup.drafting import draft_protocol
from support import BRIEF


@pytest.fixture(scope="module")
def model_book():
    panel = evoquant.load(simulate(32, 420, 1).prices, settings=BRIEF | {"search.population": 50})
    protocol = draft_protocol(panel, panel.preset, panel.settings).protocol
    panel = panel.compact()
    return ModelBook(panel, protocol, RiskModel(panel, protocol))


@pytest.fixture(scope="module")
def forecast(model_book):
    return model_book.neutral(
        np.random.default_rng(0).normal(size=len(model_book.risk.sections)).astype(np.float32)
    )


@pytest.fixture(scope="module")
def context(model_book, forecast):
    protocol = blind_protocol(model_book.settings, model_book.settings)
    return PoolContext(protocol, model_book.panel, residual_returns(model_book, forecast))


def test_each_world_sees_a_third_more_than_the_last_and_the_last_sees_all(context):
    protocol = context.protocol.changing("alpha", warm_up=500, refit=125)
    assert cuts_of(protocol.changing("contract", bars=2300)) == [500, 750, 1000, 1375, 1875, 2300]


def test_the_residual_is_that_of_a_regression_on_the_forecast(model_book, forecast, context):
    risk, bar = model_book.risk, 300
    rows = risk.sections.rows(slice(bar, bar + 1))
    returns = model_book.neutral(scaled_returns(model_book.panel, model_book.settings, risk, 1))
    expected = sm.OLS(returns[rows], forecast[rows]).fit().resid * risk.volatility[rows].mean()
    np.testing.assert_allclose(context.residuals[bar, risk.universe[bar]], expected, atol=1e-6)


def test_one_look_gives_each_world_the_t_of_its_own_bars(context):
    text = "ts_corr(returns, volume, 10)"
    (look,) = first_looks(context, [text], InProcess()).to_dict("records")
    values = Evaluator(context.panel).values(context.recall(text))
    frames = (context.panel.to_wide(x, slice(None)) for x in (values, context.residuals))
    ics = next(frames).corrwith(next(frames), axis=1)
    for world, cut in enumerate(context.cuts):
        known = ics[: cut - 2].dropna()
        assert look[f"t_{world}"] == pytest.approx(known.sum() / (known**2).sum() ** 0.5, abs=1e-3)
        (scored,) = look_at(
            context, (0, world, 0), [Entrant(Candidate(text, "sweep"))], InProcess()
        )
        assert scored.past.t == pytest.approx(abs(look[f"t_{world}"]), abs=1e-3)


def test_no_cycle_sweeps_a_formula_twice_and_all_are_free_of_units(context):
    quantities = bar_quantities(context)
    texts = [text for cycle in range(3) for text in sweep(context, quantities, cycle)]
    assert len(set(texts)) == len(texts) == 3 * 1.5 * 50 * 10
    assert not [text for text in texts if context.recall(text).unit_warning]


def offered(text, t, values, **figures):
    blank = Trial(0, 0, 0, 0, text, text, "sweep", "", "volatility", 1, 1.0, 1.0, 1.0, 0, 0, "", ())
    return Scored(PastTrial(blank._replace(**figures), t, edits=0), values.astype(np.int8), 1.0)


# Rows of a Hadamard matrix, so that they are exactly uncorrelated.
A, B, C, D = 20 * hadamard(1024)[1:5]


def test_a_pool_weighs_what_pays_by_its_evidence_and_copies_share_a_weight(context):
    scored = [
        offered("volatility_20", 9, A),
        offered("volatility_60", 9, A),
        offered("momentum_20", 9, B, ir=4.0, fitness=4.0),
        offered("momentum_60", 9, C, ir=0.1, fitness=-0.5),
        offered("skewness_60", 3, D),
    ]
    pool = choose_pool(context, 200, scored, looks=1000)
    sizes = {"momentum_20": 2, "volatility_20": 0.5, "volatility_60": 0.5}
    sizes["skewness_60"] = (1 + 4000 * np.exp(-4.5)) ** (-1 / 3)
    expected = {name: size / sum(sizes.values()) for name, size in sizes.items()}
    assert {x.expression: x.weight for x in pool.picks} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("t", [3, 4.5, 9])
def test_a_pool_claims_only_what_is_beyond_the_luck_of_its_looks(context, t):
    scored = [offered("volatility_20", t, A), offered("momentum_20", t, B)]
    scored.append(offered("volatility_60", t, A))  # a copy is no further evidence
    credence = choose_pool(context, 200, scored, looks=1000).credence
    assert credence == pytest.approx(1 / (1 + 4000 * np.exp(-t * t / 2)), abs=1e-4)


@pytest.mark.parametrize("earned", [None, -0.1, 0.1])
def test_picks_earn_their_weight_from_how_earlier_ones_did(earned):
    """Each claims 0.2 a bar, so 10,000 bars weigh 400, beside a prior of 1 with a weight of 11."""
    empty, added = np.empty(0), np.full(20_000, earned or 0.0)
    added[10_000:] = 9  # not known yet
    first = PickBook(0, slice(0, 10_000), empty, empty, 1, 0, 0.2, 0.01, added, added)
    second = replace(first, world=1, serves=slice(10_000, 20_000))
    weight = 1 / 0.09 + 400 * bool(earned)
    lasting = (1 / 0.09 + 400 * (earned or 0) / 0.2) / weight - weight**-0.5
    gain = expected_gain(second, [first, second] if earned else [second], known=10_000)
    assert gain == pytest.approx(lasting * 0.2 - 0.01)


def test_the_leads_error_is_the_spread_of_the_difference_between_two_irs():
    random = np.random.default_rng(0)
    shared, own = random.normal(0.05, 1, (2, 2000, 500))
    ours, theirs = shared + 0.5 * own, shared
    leads = [x.mean(axis=1) / x.std(axis=1) * 252**0.5 for x in (ours, theirs)]
    errors = [stats.paired_ratio_error(a, b, 252) for a, b in zip(ours, theirs, strict=True)]
    assert np.mean(errors) == pytest.approx((leads[0] - leads[1]).std(), rel=0.05)
