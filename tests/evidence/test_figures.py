"""The checks' statistics, worked out again with pandas and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from evidence.finalists import (
    COLUMN,
    JUNK,
    SHAPE,
    A,
    B,
    context_on,
    frames,
    kept,
    market,
    verdicts_on,
)

from evoquant_core.evidence.context import _two_components
from evoquant_core.evidence.rank_ics import rank_ics
from evoquant_core.risk import centred_ranks

SECTORS = COLUMN % 3
FORMULA = "add(b, mul(0.5, a))"


@pytest.fixture(scope="module")
def context():
    gappy = np.where(np.random.default_rng(0).random(SHAPE) < 0.1, np.nan, B)
    panel = market(0.15 * A + 0.05 * B + 0.1 * JUNK, b=gappy, sectors=SECTORS)
    return context_on(panel, {"portfolio.cost_bps": 3})


@pytest.fixture(scope="module")
def verdict(context):
    *library, verdict = verdicts_on(context, kept("a"), kept("junk"), FORMULA)
    assert [factor.outcome for factor in library] == ["admitted"] * 2
    return verdict


def ranks(frame):
    ranked = frame.rank(axis=1, pct=True)
    return ranked.sub(ranked.mean(axis=1), axis=0)


def weights(scores):
    centred = scores.sub(scores.mean(axis=1), axis=0)
    return centred.div(centred.abs().sum(axis=1), axis=0).fillna(0)


def ir(returns):
    return returns.mean() / returns.std() * np.sqrt(252)


def hac_t(series):
    model = sm.OLS(np.asarray(series), np.ones(len(series)))
    return model.fit(cov_type="HAC", cov_kwds={"maxlags": 5, "use_correction": False}).tvalues[0]


def fits(explained, columns, where, fixed=None):
    """One regression for each bar, over the assets that `where` has."""
    fixed = np.ones((SHAPE[1], 1)) if fixed is None else fixed
    y, x = explained.to_numpy(), np.stack([c.fillna(0) for c in columns], axis=-1)
    for t, rows in enumerate(where.notna().to_numpy()):
        yield rows, sm.OLS(y[t, rows], np.hstack([x[t], fixed])[rows]).fit()


def residuals(explained, columns, fixed=None):
    left = np.full(explained.shape, np.nan)
    for t, (rows, fit) in enumerate(fits(explained, columns, explained, fixed)):
        left[t, rows] = fit.resid
    return pd.DataFrame(left)


def test_partial_ic(context, verdict):
    labels, own, *library = frames(context, FORMULA, "a", "junk")
    left = residuals(ranks(own), list(map(ranks, library)))
    ics = left.corrwith(ranks(labels.where(own.notna())), axis=1)
    assert verdict.check("partial_ic").statistic == pytest.approx(hac_t(ics), abs=1e-3)


def test_fama_macbeth(context, verdict):
    known = [*context.protocol.vocabulary.carriers.values(), "a", "junk"]
    labels, own, *others = frames(context, FORMULA, *known)
    own, others = ranks(own), list(map(ranks, others))
    likeness = [abs(own.corrwith(other, axis=1).mean()) for other in others]
    controls = [others[i] for i in np.argsort(likeness)[-5:]]
    slopes = [fit.params[0] for _, fit in fits(labels, [own, *controls], own)]
    assert verdict.check("fama_macbeth").statistic == pytest.approx(hac_t(slopes), abs=1e-3)
    assert verdict.check("novelty").statistic == pytest.approx(max(likeness), abs=1e-5)


def test_residual(context, verdict):
    labels, own, *carriers = frames(
        context, FORMULA, *context.protocol.vocabulary.carriers.values()
    )
    left = residuals(ranks(own), list(map(ranks, carriers)), np.eye(3)[SECTORS])
    expected = hac_t((weights(left) * labels).sum(axis=1))
    assert verdict.check("residual").statistic == pytest.approx(expected, abs=1e-3)


def test_the_figures_of_its_own_book(context, verdict):
    labels, own, earlier = frames(context, FORMULA, f"delay({FORMULA}, 1)")
    earned = weights(own) * labels.sub(labels.mean(axis=1), axis=0)
    (last_returns,) = frames(context, "returns")[1:]
    grown = weights(earlier) * last_returns
    drifted = (weights(earlier) + grown).div(1 + grown.sum(axis=1), axis=0)
    gross, traded = earned.sum(axis=1), (weights(own) - drifted).abs().sum(axis=1)
    borrow = 0.5 * 50e-4 / 252  # half of the capital is short
    net, by_asset = gross - 3e-4 * traded - borrow, earned.sum()
    without = [ir(earned.loc[:, code != SECTORS].sum(axis=1)) for code in range(3)]
    later = [(weights(own) * labels.shift(-k)).sum(axis=1)[:-k] for k in (81, 108, 162)]
    expected = {
        "profit": ir(net) - 2.5,
        "net_t": hac_t(net),
        "rank_ic": hac_t(ranks(own).corrwith(ranks(labels.where(own.notna())), axis=1)),
        "folds": min(ir(net[first:last]) for first, last in [(0, 107), (108, 215), (216, 324)]),
        "costs": 1e4 * (gross - borrow).sum() / traded.sum(),
        "delay": ir((weights(earlier) * labels).sum(axis=1)) / ir(gross),
        "dates": np.sort(gross)[3:-3].sum() / gross.sum(),
        "assets": np.sort(by_asset)[2:-2].sum() / gross.sum(),
        "sectors": min(without) / ir(gross),
        "placebo": np.mean(list(map(ir, later))) / ir(gross),
        "coverage": min(own[i : i + 107 + i // 216].notna().mean(axis=None) for i in (0, 108, 216)),
    }
    found = {name: verdict.check(name).statistic for name in expected}
    assert found == pytest.approx(expected, abs=1e-3)
    paid = verdict.development.cost_bps
    assert round(paid, 12) == 3
    assert verdict.check("costs").threshold == paid * context.protocol.checks.costs


def test_a_wide_universe_has_the_components_that_a_full_decomposition_gives():
    moves = np.random.default_rng(0).normal(size=(60, 1200))
    expected = np.linalg.svd(moves, full_matrices=False)[2][[1, 0]].T
    assert np.abs(_two_components(moves)) == pytest.approx(np.abs(expected), abs=1e-6)


def test_a_long_and_wide_universe_has_them_too(monkeypatch):
    monkeypatch.setattr("evoquant_core.evidence.context._SMALL", 20)
    for shape in ((60, 90), (90, 60)):
        moves = np.random.default_rng(0).normal(size=shape)
        expected = np.linalg.svd(moves, full_matrices=False)[2][[1, 0]].T
        assert np.abs(_two_components(moves)) == pytest.approx(np.abs(expected), abs=1e-6)


@pytest.mark.filterwarnings("ignore:An input array is constant")
def test_rank_ics_are_spearmans_within_each_group_with_ties_and_gaps():
    random = np.random.default_rng(1)
    x, y = random.normal(size=(2, 30, 40)).round(1).astype(np.float32)
    x[random.random(x.shape) < 0.2], y[random.random(x.shape) < 0.2] = np.nan, np.nan
    x[0], y[1], x[2, 3:] = 1, np.nan, np.nan
    universe, groups = random.random(x.shape) < 0.9, random.integers(-1, 4, 40, dtype=np.int16)
    ranks = [centred_ranks(values, universe) for values in (x, y)]
    found = [*rank_ics(*ranks), *rank_ics(*ranks, groups)]
    for ics, inside in zip(found, [True, *(groups == n for n in range(4))], strict=True):
        pairs = (pd.DataFrame({"x": x[t], "y": y[t]})[universe[t] & inside] for t in range(len(x)))
        expected = [pair.corr("spearman", min_periods=3).iloc[0, 1] for pair in pairs]
        np.testing.assert_allclose(ics, expected, atol=1e-12)
