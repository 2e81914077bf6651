"""Neither the cache, nor the order of assets, nor the bars that are skipped change a value."""

import gc
import tracemalloc
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evoquant_core.engine import KERNELS, Evaluator, program
from evoquant_core.expr import OPERATORS, leaf, named, parse
from evoquant_core.expr.parser import recaller
from evoquant_core.terminals import Names
from support import panel_of

BARS, ASSETS = 90, 53
USED = ["add", "mul", "neg", "abs", "delay", "ts_mean", "ts_std", "ts_corr", "ts_rank", "ema"]
USED += ["cs_rank", "cs_zscore", "cs_mean", "sector_neutral"]


@pytest.fixture(scope="module")
def panel():
    """Assets join and leave, and some are never members."""
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, BARS, ASSETS))
    x[random.random(x.shape) < 0.1] = np.nan
    first, last = np.sort(random.integers(-40, BARS + 20, (2, ASSETS)), axis=0)
    bars = np.arange(BARS)[:, None]
    sectors = random.integers(-1, 3, ASSETS, dtype=np.int32)
    return replace(panel_of(x=x, y=y), universe=(first <= bars) & (bars < last), sectors=sectors)


@pytest.fixture(scope="module")
def family(panel):
    """Formulas that are built from one another, as offspring are."""
    chance, texts = Random(0), ["x", "y", "returns", "2"]
    while len(texts) < 150:
        op = OPERATORS[chance.choice(USED)]
        parts = [*chance.choices(texts, k=len(op.inputs)), *["5"] * len(op.literals)]
        texts.append(f"{op.name}({', '.join(parts)})")
    return [parse(text, Names(panel.units)) for text in texts + texts[::7]]


def node_by_node(panel, expr):
    """Each operator by itself, on matrices."""
    if not expr.args:
        return Evaluator(panel).values(expr)
    fields = {arg.text: node_by_node(panel, arg) for arg in expr.args}
    leaves = tuple(leaf(arg.text, arg.unit) for arg in expr.args)
    return Evaluator(replace(panel, fields=fields)).values(replace(expr, args=leaves))


@pytest.mark.parametrize("cache_mb", [0, 0.05, 100])
def test_the_cache_changes_no_value(panel, family, cache_mb):
    evaluator = Evaluator(panel, cache_mb=cache_mb)
    together = list(evaluator.each(family))
    for expr, scores in zip(family, together, strict=True):
        found = evaluator.layout.unpack(scores)[panel.universe]
        assert_array_equal(found, Evaluator(panel).values(expr)[panel.universe], expr.text)


def test_a_result_overwrites_nothing_that_is_still_wanted(panel):
    trend = named("trend", parse("ts_mean(x, 3)", Names(panel.units)))
    names = Names(panel.units, {"trend": trend})
    evaluator = Evaluator(panel, {"trend": next(Evaluator(panel).whole([trend]))})
    texts = ["cs_rank(x)", "cs_zscore(cs_rank(x))", "cs_zscore(trend)", "neg(trend)", "trend"]
    texts += ["ts_mean(cs_rank(y), 5)", "ts_corr(abs(cs_demean(y)), cs_demean(y), 5)"]
    formulas = [parse(text, names) for text in texts]
    for expr, scores in zip(formulas, list(evaluator.whole(formulas)), strict=True):
        found = evaluator.layout.unpack(scores)
        assert np.isfinite(found).any()
        assert_array_equal(found, node_by_node(panel, expr), expr.text)


def test_a_program_equals_its_operators_one_at_a_time(panel, family):
    for expr in family[::3]:
        assert_array_equal(Evaluator(panel).values(expr), node_by_node(panel, expr), expr.text)


@pytest.mark.parametrize(("cache_mb", "runs"), [(0, 3), (100, 1)])
def test_a_shared_part_is_worked_out_once(panel, monkeypatch, cache_mb, runs):
    added, add = [], program._Program.add
    monkeypatch.setattr(
        program._Program, "add", lambda own, e, *out: added.append(e.text) or add(own, e, *out)
    )
    texts = ["ts_std(x, 9) + y", "cs_rank(ts_std(x, 9))", "abs(ts_std(x, 9))"]
    list(Evaluator(panel, cache_mb=cache_mb).each(parse(t, Names(panel.units)) for t in texts))
    assert added.count("ts_std(x, 9)") == runs


@pytest.mark.parametrize("cache_mb", [0, 4])
def test_the_cache_stays_within_its_budget(cache_mb):
    panel = panel_of(x=np.random.default_rng(0).normal(size=(1024, 64)))
    formulas = [parse(f"ts_mean(x, {w})", Names(panel.units)) for w in range(2, 100)] * 2
    evaluator = Evaluator(panel, cache_mb=cache_mb)
    evaluator.values(formulas[0])
    gc.collect()
    tracemalloc.start()
    for _ in range(3):
        sum(1 for _ in evaluator.each(formulas))
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    assert cache_mb <= peak < cache_mb + 1


@pytest.mark.parametrize("level", ["x + ({})", "cs_demean(x) + ({})", "cs_demean({})"])
def test_the_deepest_formula_runs_in_little_memory(panel, level):
    text = "y"
    for _ in range(95 if "+" in level else 195):
        text = level.format(text)
    evaluator, names = Evaluator(panel, cache_mb=0), Names(panel.units)
    once = evaluator.values(parse(level.format("y"), names))
    step = once - panel.fields["y"] if "+" in level else 0
    assert_allclose(evaluator.values(parse(text, names)), once + 94 * step, atol=2e-3)
    assert len(evaluator._stock._spare) < 16


def test_recalling_a_formula_equals_parsing_it(panel, family):
    names = Names(panel.units)
    odd = ["ts_quantile(x * -1.5e-7, 9, 0.25)", "where(x > 0, -2, y)", "guard(x, 1e-12)"]
    recall = recaller(names)
    for expr in family + [parse(text, names) for text in odd]:
        assert (recall(expr.text), recall(expr.text).unit) == (expr, expr.unit)
        assert [n.literals for n in recall(expr.text).walk()] == [n.literals for n in expr.walk()]


@pytest.mark.parametrize("name", ["add", "ts_mean", "cs_zscore", "sector_neutral"])
def test_an_operator_with_no_kernel_runs_on_its_twin(panel, name, monkeypatch):
    text = "neg(sector_neutral(cs_zscore(ts_mean(x + y, 5))))"
    formula = parse(text, Names(panel.units))
    compiled = Evaluator(panel).values(formula)
    monkeypatch.delitem(KERNELS, name)
    plain = Evaluator(replace(panel)).values(formula)
    assert np.isfinite(plain[panel.universe]).any()
    assert_allclose(plain[panel.universe], compiled[panel.universe], atol=1e-5)
