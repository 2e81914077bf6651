"""A check that lacks data says so. It neither passes nor blames the factor."""

import math

import numpy as np
import pytest
from evidence.finalists import (
    CLOCK,
    COLUMN,
    LATE,
    NOISE,
    A,
    B,
    context_on,
    judge,
    kept,
    market,
    verdicts_on,
)

from evoquant_core.evidence.checks import checks_of
from evoquant_core.search import SearchContext

NAN = math.nan
GAPS = [
    ("size", "no market_cap", judge),
    ("liquidity", "no volume", judge),
    ("sectors", "--sectors", judge),
    ("size", "Under half", lambda: judge("a", market(market_cap=np.where(CLOCK < 9, 1, NAN)))),
    ("size", "all into one", lambda: judge("a", market(market_cap=5))),
    ("liquidity", "Under half", lambda: judge("a", market(volume=np.where(COLUMN < 6, 1, NAN)))),
    ("sectors", "Under half", lambda: judge("a", market(sectors=np.where(COLUMN < 2, COLUMN, -1)))),
    ("selection", "nulls.max is 5", lambda: judge(settings={"nulls.count": 5, "nulls.max": 5})),
    ("profit", "No null world", lambda: judge(null_gross=(NAN,) * 19)),
    ("deflated_sharpe", "no valid trial", lambda: judge(trial_deviation=NAN)),
    ("backtest_overfitting", "no valid trial", lambda: judge(overfitting=NAN)),
    ("seeds", "evidence.seeds", lambda: judge(rivals=())),
    ("generalisation out_of_period", "on 4 bar", lambda: judge("delay(a, 70)")),
    ("generalisation", "do not vary", lambda: judge("a", still_in_train())),
    ("out_of_period", "no rank IC on the train", lambda: judge("a", still_in_train())),
    ("assets residual fama_macbeth", "assets", lambda: judge("a", market(shape=(400, 5)))),
    ("rolling_windows regimes placebo", "bars", lambda: judge("a", market(shape=(50, 30)), LATE)),
    ("neighbours delay wrong_entity", "gain", lambda: judge("neg(ts_mean(a, 4))")),
    ("leakage", "No finalist has an IC", lambda: judge("mul(0, a)")),
    ("metrics", "undefined", lambda: judge("a", market(a=np.where(COLUMN < 2, A, NAN)))),
]


def still_in_train():
    return market((CLOCK >= 75) * A / 10, (CLOCK >= 75) * NOISE)


@pytest.mark.parametrize(("names", "words", "case"), GAPS, ids=[gap[0] for gap in GAPS])
def test_what_is_lacking_is_named(names, words, case):
    verdict = case()
    for check in map(verdict.check, names.split()):
        assert (check.verdict, check.statistic) == ("lacks_data", None), check
        assert words in check.sentence


@pytest.mark.parametrize("formula", ["mul(0, a)", "div(a, 0)", "delay(a, 1000)", "cs_mean(a)"])
def test_a_formula_with_no_position_is_judged_on_its_coverage_alone(formula):
    context = context_on(market(sectors=COLUMN % 3, volume=np.exp(B), spacing="h"))
    _, verdict = verdicts_on(
        context, kept("a"), formula, null_bests=(-1.0,) * 19, null_gross=(-1.0,) * 19
    )
    judged = {c.name: c.verdict for c in verdict.checks if c.verdict in ("pass", "fail")}
    apart_from_returns = dict.fromkeys(["leakage", "units", "backtest_overfitting"], "pass")
    assert judged == apart_from_returns | {"coverage": "fail"}
    assert (verdict.status, verdict.flags) == ("Insufficient", ("low_coverage",))


def three_assets():
    """Fewer than `init` accepts."""
    return SearchContext.build(context_on(market()).protocol, market(shape=(400, 3)).compact())


def one_empty_fold():
    close = np.where((CLOCK > 180) & (CLOCK < 292), NAN, market().fields["close"])
    return context_on(market(close=close))


CONTEXTS = {
    "three assets": three_assets,
    "close only": lambda: context_on(market(a=None, b=None, junk=None)),
    "monthly": lambda: context_on(market(shape=(48, 6), spacing="ME"), LATE, "equity-monthly"),
    "one fold": lambda: context_on(market(shape=(40, 5)), LATE | {"task.folds": 1}),
    "no train": lambda: context_on(market(shape=(90, 9)), {"task.train_share": 0.001}),
    "delayed": lambda: context_on(market(shape=(120, 9), spacing="h"), LATE, "crypto-hourly"),
    "still prices": lambda: context_on(market(0, 0 * NOISE, shape=(90, 9))),
    "one empty fold": one_empty_fold,
}


@pytest.mark.parametrize("name", CONTEXTS)
def test_every_check_reports_on_a_small_or_odd_market(name):
    formulas = ["returns", "sign(returns)", "sub(returns, ts_mean(returns, 3))", "close"]
    for verdict in verdicts_on(CONTEXTS[name](), *formulas, rivals=(("returns",),)):
        assert [check.name for check in verdict.checks] == list(checks_of({}))
        for check in verdict.checks:
            assert (check.statistic is None) == (check.verdict not in ("pass", "fail"))
            assert not {"nan", "inf"} & set(check.sentence.replace("%", " ").strip(".").split())
        assert verdict == type(verdict).model_validate_json(verdict.model_dump_json())
