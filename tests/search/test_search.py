import tracemalloc
from functools import partial
from random import Random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain_book import default_net

import evoquant
from evoquant_core.data import Panel
from evoquant_core.executor import InProcess
from evoquant_core.expr import names_in
from evoquant_core.protocol.settings import SearchSettings
from evoquant_core.search import (
    World,
    archive,
    evolve,
    from_table,
    to_table,
    unsigned,
)
from evoquant_core.search.breeding import BreedingTask, breed
from evoquant_core.search.selection import select
from evoquant_core.search.sketch import no_sketches, similarity
from evoquant_core.search.variation import mutate
from evoquant_core.study.records.inputs import Policies
from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.records.snapshot import development_bars
from evoquant_core.study.run.cohorts import context_of
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.validation.splits import Splits
from support import finished_study, new_study, values_on

WIDER = {"search.population": 80, "search.generations": 5}


@pytest.fixture(scope="module")
def study(noise, tmp_path_factory):
    options = {"overrides": WIDER, "source": {"sectors": noise.sectors}}
    return finished_study(tmp_path_factory.mktemp("search"), noise.prices, cycles=2, **options)


@pytest.fixture(scope="module")
def ledger(study):
    return read_ledger(study)


def test_every_world_spends_the_same_budget(ledger):
    assert set(ledger.groupby(["cycle", "world", "generation"]).size()) == {80}
    assert len(ledger) == 2 * 3 * 5 * 80
    assert ledger["nodes"].max() <= 20
    assert set(ledger["origin"]) == {"sweep", "immigrant", "mutation", "crossover", "elite"}


def test_parents_and_elites_come_from_the_worlds_own_past(ledger, study):
    (commit,) = study.commits("policies", 1)
    policies = study.objects.get_document(commit.objects["policies"], Policies).worlds
    policies, inherited = {0: study.protocol(1).policy, **policies}, []
    for world, rows in ledger.groupby("world"):
        earlier = set()
        for _, generation in rows.groupby(["cycle", "generation"]):
            assert set(" ".join(generation["parents"]).split()) <= earlier
            earlier |= set(generation["id"])
        (best,) = from_table(rows[rows["cycle"] == 0].nlargest(1, "fitness"))
        inherited.append(best.id in set(rows[rows["origin"] == "elite"]["id"]))
        # The best is handed on unless the world's own review has since retired a part of it.
        assert inherited[-1] == policies[world].allows(names_in(best.expression))
    assert any(inherited)


def test_only_elites_are_tried_twice(ledger):
    fresh = ledger[ledger["origin"] != "elite"]
    unsigned = fresh["expression"].str.replace(r"^neg\((.*)\)$", r"\1", regex=True)
    assert not fresh.assign(unsigned=unsigned).duplicated(["world", "unsigned"]).any()


def test_fitness_is_the_worst_fold_less_the_penalty(ledger, study):
    worst = ledger[["fold_0", "fold_1", "fold_2"]].min(axis=1)
    penalties = [study.protocol(cycle).fitness.node_penalty for cycle in range(study.completed)]
    penalty = ledger["cycle"].map(dict(enumerate(penalties)))
    assert_allclose(ledger["fitness"], worst - penalty * ledger["nodes"])


def test_fold_scores_are_the_net_ir_of_the_signed_expression(study, ledger):
    panel, splits = Panel.from_bars(development_bars(study)), Splits.of(study.protocol(0))
    frame = partial(pd.DataFrame, index=panel.timestamps, dtype=float)
    close, volume = frame(panel.fields["close"]), frame(panel.fields["volume"])
    best, year = ledger[ledger["world"] == 0].nlargest(10, "fitness"), 260  # the weekdays of 2000
    for trial in from_table(best):
        net = default_net(frame(values_on(panel, trial.expression)), close, volume, year)
        parts = [net.iloc[bars] for bars in (*splits.folds, splits.development)]
        irs = [part.mean() / part.std() * year**0.5 for part in parts]
        assert_allclose([*trial.folds, trial.ir], irs, atol=1e-3)


def test_offspring_beat_the_random_formulas_beside_them(ledger):
    bred = ledger[ledger["generation"] >= 2]
    for _, rows in bred.groupby("world"):
        fitness = rows.groupby("origin")["fitness"].median()
        assert min(fitness["crossover"], fitness["mutation"]) > fitness["immigrant"] + 0.5


def rescaled(prices, scale):
    factor = np.where(prices["symbol"] == "SIM0001", scale, 1.0)
    moved = {name: prices[name] * factor for name in ("open", "high", "low", "close")}
    return prices.assign(**moved, volume=prices["volume"] / factor)


def test_rescaling_one_assets_prices_changes_no_trial(noise, ledger, tmp_path):
    """By a power of two that stays one under nested roots, so floating point is exact."""
    options = {"overrides": WIDER, "source": {"sectors": noise.sectors}}
    other = finished_study(tmp_path, rescaled(noise.prices, 2**16), cycles=2, **options)
    pd.testing.assert_frame_equal(read_ledger(other), ledger, check_exact=True)


def test_rescaling_by_any_number_leaves_the_best_factors_as_they_were(noise, ledger):
    best = ledger[ledger["world"] == 0].nlargest(40, "fitness")["expression"]
    tables = noise.prices, rescaled(noise.prices, 37.3)
    scores = [evoquant.score(best, evoquant.load(table, sectors=noise.sectors)) for table in tables]
    assert_allclose(scores[0]["ic"], scores[1]["ic"], atol=1e-4)


def test_a_sketch_tells_clones_from_relatives(study):
    context = context_of(study, 0)
    texts = ["momentum_60", "neg(cs_rank(momentum_60))", "momentum_20", "volume_surprise_20"]
    scores = context.evaluator.each(map(context.grammar.parse, texts))
    sketches = context.sketch([context.sketch.sample(values) for values in scores])
    _, clone, relative, stranger = similarity(np.stack(sketches))[0]
    assert clone > 0.99
    assert 0.3 < relative < 0.8
    assert stranger < 0.2


def test_the_less_fit_of_two_clones_goes_and_thin_families_keep_a_place(ledger):
    template = from_table(ledger.head(1))[0]
    specs = [("a", 1.0), ("a", 2.0), ("a", 1.5), ("a", 1.4), ("a", 1.3), ("b", -1.0)]
    trials = [
        template._replace(id=f"f-{i}", family=family, fitness=fitness, ir=fitness, clone_of="")
        for i, (family, fitness) in enumerate(specs)
    ]
    sketches = np.random.default_rng(0).integers(-31, 32, (6, no_sketches().shape[1]), np.int8)
    sketches[0] = -sketches[1]
    rules = SearchSettings(population=4, elites_per_family=1)
    world, marked = select(World(0), trials, sketches, rules)
    assert [trial.clone_of for trial in marked] == ["f-1", "", "", "", "", ""]
    assert [trial.id for trial in world.survivors] == ["f-1", "f-2", "f-3", "f-5"]
    assert [trial.id for trial in archive(world.survivors, rules)] == ["f-1", "f-5"]
    assert world.clones == 1


def test_clones_are_replaced_by_immigrants_from_thin_families(study, ledger):
    context = context_of(study, 0)
    crowd = tuple(from_table(ledger[ledger["family"] == "volatility"].dropna().head(80)))
    candidates = breed(context, BreedingTask(World(0, survivors=crowd, clones=25), 0, 1))
    immigrants = [context.grammar.parse(c.text) for c in candidates if c.origin == "immigrant"]
    assert len(immigrants) >= 48
    assert np.mean([context.grammar.family(expr) == "volatility" for expr in immigrants]) < 0.1


def test_a_sign_flip_turns_whole_blocks_of_demeaned_labels(study):
    context = context_of(study, 0)
    bars, block = context.splits.development, study.protocol(0).contract.block
    real = context.labels(0)[bars]
    members = np.where(context.panel.universe[bars], real, np.nan)
    centred = real - np.nanmean(members, axis=1, keepdims=True)
    signs = np.sign(np.nansum(context.labels(1)[bars] * centred, axis=1))
    assert_allclose(context.labels(1)[bars], centred * signs[:, None], atol=1e-7)
    assert_array_equal(signs, np.repeat(signs[::block], block)[: len(signs)])
    assert set(signs) == {-1, 1}
    assert not np.array_equal(context.labels(1), context.labels(2), equal_nan=True)
    later = context_of(study, 1)
    assert_array_equal(later.labels(1), context.labels(1))


def test_a_null_worlds_trial_earns_the_real_returns_under_its_signs_and_pays_the_real_costs(
    study, ledger
):
    context, trial = context_of(study, 0), ledger.query("world == 2").nlargest(1, "ir").iloc[0]
    bars, real = context.splits.development, context.labels(0)
    members = np.where(context.panel.universe, real, np.nan)[bars]
    centred = real[bars] - np.nanmean(members, axis=1, keepdims=True)
    signs = np.sign(np.nansum(context.labels(2)[bars] * centred, axis=1))
    result = context.book.in_full(context.evaluator.values(context.parse(trial["expression"])))
    net = pd.Series(signs * result.gross[bars] - sum(result.charges)[bars])
    net = net[result.held(bars).start - bars.start :]
    year = study.protocol(0).task.bars_per_year
    assert trial["ir"] == pytest.approx(net.mean() / net.std() * year**0.5, abs=1e-3)


def test_worlds_share_their_blind_formulas_and_each_is_evaluated_once(study, ledger):
    class Counting(InProcess):
        formulas = 0

        def map(self, work, context, items):
            self.formulas += sum(len(getattr(item, "formulas", ())) for item in items)
            return super().map(work, context, items)

    context, executor = context_of(study, 0), Counting()
    worlds, first = evolve(context, [World(n) for n in (-1, 0, 1, 2)], 0, 0, executor)
    assert executor.formulas < 2 * 80
    _, second = evolve(context, worlds, 0, 1, executor)
    blind = {n: set() for n in (-1, 0, 1)}
    for trial in (x for x in second if x.origin == "immigrant" and x.world < 2):
        blind[trial.world].add(unsigned(context.parse(trial.expression)))
    assert len(blind[0] & blind[1]) > len(blind[0]) / 2
    assert len(blind[0] & blind[-1]) < len(blind[0]) / 10
    _, alone = evolve(context, [World(2)], 0, 0, InProcess())
    assert to_table(alone).equals(to_table([trial for trial in first if trial.world == 2]))


def test_a_permutation_moves_whole_blocks(noise, tmp_path):
    study = finished_study(tmp_path, noise.prices, overrides={"nulls.scheme": "permutation"})
    context, block = context_of(study, 0), study.protocol(0).contract.block
    real, null = (context.labels(world)[context.splits.development] for world in (0, 1))
    centred = np.nan_to_num(real - np.nanmean(real, axis=1, keepdims=True))
    origin = np.abs(np.nan_to_num(null)[:, None] - centred).sum(axis=2).argmin(axis=1)
    assert sorted(origin) == list(range(len(real))) != list(origin)
    assert (np.diff(origin)[origin[1:] % block != 0] == 1).all()


@pytest.mark.parametrize("metric", ["ic", "rank_ic"])
def test_the_ic_metrics_steer_by_the_ic(metric, planted, tmp_path):
    study = finished_study(tmp_path, planted.prices, overrides={"fitness.metric": metric})
    verdict = study.record(0).verdicts[0]
    trial = read_ledger(study).query("world == 0").set_index("id").loc[verdict.id]
    mean = trial[["fold_0", "fold_1", "fold_2"]].mean()
    assert mean == pytest.approx(100 * getattr(verdict.development, metric), abs=0.2)
    assert mean > 5


def test_a_tiny_vocabulary_still_spends_its_budget(noise, tmp_path):
    study = new_study(tmp_path / "a", noise.prices)
    vocabulary = study.protocol(0).vocabulary
    families = {terminal.family for terminal in vocabulary.terminals} - {"reversal"}
    operators = [name for name in vocabulary.operators if name != "pct_change"]
    overrides = {"terminals.exclude": families, "operators.exclude": operators}
    ledger = read_ledger(finished_study(tmp_path / "b", noise.prices, overrides=overrides))
    assert len(ledger) == 3 * 90


def test_memory_is_flat_over_a_hundred_generations(noise, tmp_path):
    overrides = {"search.population": 10, "search.generations": 100, "nulls.count": 1}
    study, held = new_study(tmp_path, noise.prices, overrides), []
    tracemalloc.start()
    try:
        run_cycle(
            study, InProcess(), observe=lambda _: held.append(tracemalloc.get_traced_memory()[0])
        )
    finally:
        tracemalloc.stop()
    assert min(held[90:]) < 1.25 * max(held[:11])


def test_neither_the_cache_nor_the_size_of_batches_changes_a_trial(noise, tmp_path):
    class Wide(InProcess):
        width = 50

    overrides = {"search.population": 60, "nulls.count": 1}
    cached = new_study(tmp_path / "cached", noise.prices, overrides)
    plain = new_study(tmp_path / "plain", noise.prices, overrides | {"compute.cache_mb": 0})
    verdicts = [run_cycle(*case).verdicts for case in ((cached, InProcess()), (plain, Wide()))]
    assert read_ledger(cached).equals(read_ledger(plain))
    assert verdicts[0] == verdicts[1]


def test_a_formula_with_operators_that_the_search_lacks_can_be_mutated(study):
    context = context_of(study, 0)
    parent = context.parse("qlib: Quantile($close, 20, 0.8) / ($high - $low + 1e-12)")
    children = {mutate(context.grammar, Random(seed), parent).text for seed in range(200)}
    assert len(children) > 50
