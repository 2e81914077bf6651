import numpy as np
import pytest
from evidence.finalists import kept, verdicts_on

import evoquant
from evoquant_core.engine import Evaluator
from evoquant_core.evidence.scorecard import diagnose
from evoquant_core.expr import parse
from evoquant_core.simulation.market import simulate
from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.run.cohorts import context_of
from evoquant_core.terminals import Names
from support import LENIENT, finished_study, new_study

LOW, HIGH = (0.0,) * 19, (0.0,) * 18 + (99.0,)


@pytest.fixture(scope="module")
def context(admitting):
    return context_of(admitting, 0)


def judged(context, null_bests, *entries):
    return verdicts_on(context, *entries, null_bests=null_bests, rivals=())


def test_the_planted_factor_is_admitted(admitting):
    record = admitting.record(0)
    assert (record.diagnosis, record.p_selection) == ("Pass", 0.05)
    assert "volume" in record.admitted[0].expression
    assert record.books["equal_weight"].ir > 2


def test_p_is_the_rank_among_null_bests_over_all_cycles_so_far(admitting):
    ledger = read_ledger(admitting)
    for record in admitting.records():
        so_far = ledger[(ledger["cycle"] <= record.cycle) & (ledger["world"] > 0)]
        bests = so_far.groupby("world")["ir"].max()
        assert list(bests) == list(record.null_bests)
        for verdict in record.verdicts:
            assert verdict.p_value == (1 + (bests >= verdict.development.ir).sum()) / 20
        real = ledger[(ledger["cycle"] == record.cycle) & (ledger["world"] == 0)]
        assert (record.best_ir, record.trials) == (real["ir"].max(), len(real))


def test_a_library_factor_keeps_its_seal_in_the_next_cycle(admitting):
    first, second = admitting.records()
    name = first.admitted[0].id
    assert second.library[name] == first.library[name]
    assert (first.parent, second.parent) == (None, first.protocol)


def test_the_later_of_two_alike_is_redundant(context):
    first, second = judged(context, LOW, kept("volume_surprise_20"), "ts_zscore(volume, 20)")
    assert (first.outcome, second.outcome) == ("admitted", "rejected")
    assert second.stopped_by.name == "redundancy"
    assert first.id in second.stopped_by.sentence
    positions = [
        context.book.targets(context.evaluator.values(context.parse(v.expression)))
        for v in (first, second)
    ]
    flat = [x[context.splits.development].ravel() for x in positions]
    assert second.stopped_by.statistic == pytest.approx(np.corrcoef(flat)[0, 1], abs=1e-5)


def test_a_factor_lapses_when_the_bar_rises_past_it(context):
    (verdict,) = judged(context, HIGH, kept("volume_surprise_20"))
    assert (verdict.outcome, verdict.stopped_by.name) == ("lapsed", "selection")
    assert diagnose([verdict]) == "Overfit-Selection"


def test_beating_the_nulls_at_a_loss_is_not_enough(context):
    (verdict,) = judged(context, (-99.0,) * 19, "neg(volume_surprise_20)")
    assert verdict.stopped_by.name == "profit"


def test_too_few_null_worlds_admit_nothing_and_say_so(planted, tmp_path):
    study = finished_study(tmp_path, planted.prices)
    assert (study.record(0).diagnosis, study.record(0).library) == ("Insufficient", {})
    assert any("nothing can be admitted" in note for note in study.manifest().notes)


@pytest.mark.parametrize("delay", [0, 1])
def test_a_field_that_holds_the_next_return_is_never_admitted(noise, tmp_path, delay):
    """The next that the book can earn, which is the one that a search would find."""
    close = noise.prices.groupby("symbol")["close"]
    prices = noise.prices.assign(sentiment=close.shift(-1 - delay) / close.shift(-delay) - 1)
    record = finished_study(
        tmp_path, prices, overrides=LENIENT | {"portfolio.delay": delay}
    ).record(0)
    assert (record.diagnosis, record.library) == ("Suspect-Leakage", {})
    assert "sentiment" in record.verdicts[0].stopped_by.sentence


def test_gaps_that_know_the_future_are_quarantined(noise, tmp_path):
    prices, random = noise.prices.copy(), np.random.default_rng(0)
    failing = prices["symbol"] < "SIM0008"
    decay = np.where(failing, 0.995 ** prices.groupby("symbol").cumcount(), 1)
    prices[["open", "high", "low", "close"]] *= decay[:, None]
    values = random.normal(size=len(prices))
    prices["quality"] = np.where(failing, np.nan, values)
    prices["harmless"] = np.where(random.random(len(prices)) < 0.2, np.nan, values)
    study = new_study(tmp_path, prices, source={"sectors": noise.sectors[8:]})
    assert {gap.source for gap in study.manifest().gaps} == {"quality", "sectors"}
    vocabulary = study.protocol(0).vocabulary
    formulas = " ".join(terminal.formula for terminal in vocabulary.terminals)
    assert "harmless" in formulas
    assert "quality" not in formulas
    assert "sector_neutral" in vocabulary.operators
    scored = evoquant.load(prices, sectors=noise.sectors[8:])
    values = Evaluator(scored).values(parse("sector_neutral(close)", Names(scored.units)))
    assert np.isnan(values[:, :8]).all()
    assert not np.isnan(values[:, 8:][scored.universe[:, 8:]]).any()


def test_on_noise_the_real_world_ranks_like_any_null_world(tmp_path):
    """With 3 null worlds p is uniform on 1/4 ... 1. The bounds are 3.3 standard errors wide."""
    overrides = {"nulls.count": 3, "search.population": 20, "search.generations": 2}
    p_values = [
        finished_study(
            tmp_path / str(seed),
            simulate(assets=15, bars=300, seed=seed).prices,
            overrides={**overrides, "seed": seed},
        )
        .record(0)
        .p_selection
        for seed in range(40)
    ]
    assert 0.48 < np.mean(p_values) < 0.77
