"""The experiment on reserved dates can be run only once, so its parts are tried on made-up bars."""

import importlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evoquant
from evoquant_core.simulation.market import simulate
from evoquant_core.simulation.planting import Planted

DAYS = pd.bdate_range("2020-01-01", periods=80)
SEAM, PRICES = DAYS[60], ["open", "high", "low", "close"]


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module


def wealth(company):
    """What a holder has, dividends included."""
    return pd.Series(np.exp(np.random.default_rng(company).normal(0, 0.02, 80).cumsum()), DAYS)


def bars(symbol, close, volume, **others):
    columns = {"symbol": symbol, **dict.fromkeys(PRICES, close), "volume": volume, **others}
    return pd.DataFrame(columns).rename_axis("timestamp").reset_index()


def spells(*rows):
    table = pd.DataFrame(rows, columns=["symbol", "start", "end"])
    return table.assign(start=pd.to_datetime(table["start"]), end=pd.to_datetime(table["end"]))


@pytest.fixture
def joined(benchmark):
    """SPLIT later splits ten for one, WAS becomes NOW, and another company takes up GONE."""
    data, paid = benchmark("reserved_data"), np.where(DAYS[30] > DAYS, 0.9, 0.95)
    old = [
        bars("SPLIT", 100 * wealth(1) / paid, 1000.0, adj_close=100 * wealth(1)),
        bars("WAS", 50 * wealth(2), 2000.0, adj_close=50 * wealth(2)),
        bars("GONE", 20 * wealth(3), 500.0, adj_close=20 * wealth(3))[:40],
    ]
    new = [
        bars("SPLIT", 9 * wealth(1), np.where(DAYS[59] == DAYS, 13_000.0, 10_000.0))[10:],
        bars("NOW", 48 * wealth(2), 2000.0)[10:],
        bars("GONE", 70 * wealth(4), 300.0)[65:],
        bars("ENTERS", 30 * wealth(5), 400.0)[20:],
    ]
    earlier = spells(
        ("SPLIT", DAYS[0], None), ("WAS", DAYS[0], DAYS[62]), ("GONE", DAYS[0], DAYS[39])
    )
    later = spells(
        ("SPLIT", DAYS[10], DAYS[75]),
        ("NOW", DAYS[10], None),
        ("GONE", DAYS[70], None),
        ("ENTERS", DAYS[66], None),
    )
    panels = data.MarketData(pd.concat(old), earlier, 0), data.MarketData(pd.concat(new), later, 0)
    whole = data.join_panels(*panels, SEAM)
    return evoquant.load(whole.prices, universe=whole.members)


def column(panel, values, symbol):
    return values[:, panel.symbols.index(symbol)]


def test_joined_panels_keep_each_holders_returns_across_the_seam(joined):
    assert joined.symbols == ("ENTERS", "GONE", "GONE.NEW", "SPLIT", "WAS")
    close = joined.fields["close"]
    np.testing.assert_allclose(column(joined, close, "SPLIT"), 100 * wealth(1), rtol=1e-6)
    np.testing.assert_allclose(column(joined, close, "WAS"), 50 * wealth(2), rtol=1e-6)
    np.testing.assert_allclose(column(joined, close, "ENTERS")[20:], 30 * wealth(5)[20:], rtol=1e-6)
    assert np.isnan(column(joined, close, "GONE")[40:]).all()


def test_a_later_split_changes_no_money_traded(joined):
    money = column(joined, joined.fields["close"] * joined.fields["volume"], "SPLIT")
    np.testing.assert_allclose(money[30:], 1000 * 100 * wealth(1)[30:] / 0.95, rtol=1e-6)


def test_membership_passes_from_one_panel_to_the_other_at_the_seam(joined):
    spans = {"SPLIT": (0, 76), "WAS": (0, 80), "GONE": (0, 40), "GONE.NEW": (70, 80)}
    for symbol, span in (spans | {"ENTERS": (66, 80)}).items():
        assert np.flatnonzero(column(joined, joined.universe, symbol)).tolist() == [*range(*span)]


def test_the_top_names_are_swapped_a_few_at_a_time(benchmark):
    rising = [1, 2, 3, 4, 5.0]
    scores = np.array([rising[::-1], rising, rising, rising, [1, 2, 3, 4, np.nan]])
    halted = np.zeros(scores.shape, bool)
    halted[2, 1] = True
    weights = benchmark("reserved_peers").top_with_dropout(scores, halted, top=2, dropped=1)
    assert [np.flatnonzero(row).tolist() for row in weights] == [
        [0, 1],
        [1, 4],
        [1, 4],
        [3, 4],
        [2, 3],
    ]


def test_a_rehearsal_stops_before_the_reserved_dates(benchmark):
    plans = benchmark("reserved_plan")
    for name, real in plans.MARKETS.items():
        assert plans.REHEARSALS[name].before == real.holdout
        assert (real.start, real.before, real.settings, real.one_name_in) == (None, None, None, 1)


def spoiled(prices, first):
    """From the date `first`: an impossible price, a repeated row, a name that stops, a new name."""
    late = prices[prices["timestamp"] >= first]
    bad, stops, twin = late["symbol"].value_counts().index[:3]
    prices = prices.drop(late.index[late["symbol"] == stops][20:])
    prices.loc[late.index[late["symbol"] == bad][5], "close"] = 0
    enters = late[late["symbol"] == twin][10:].assign(symbol="ENTERS")
    return pd.concat([prices, enters, enters[:1].assign(volume=1.0)])


def test_both_stages_run_on_faulty_bars_and_resume(benchmark, tmp_path):
    script, plans = benchmark("reserved"), benchmark("reserved_plan")
    prices = simulate(30, 700, 0, Planted("-returns", 12)).prices
    days = pd.DatetimeIndex(prices["timestamp"].unique()).sort_values().strftime("%F")
    spoiled(prices, days[600]).to_parquet(tmp_path / "made_up_daily.parquet")
    settings = plans.TINY_SEARCH | {"task.max_cycles": 2, "alpha.warm_up": 250, "pool.size": 5}
    settings |= {"books.shorting": False, "portfolio.cost_bps": 1, "portfolio.smoothing": 1}
    split = plans.Split(*days[[60, 300, 400, 500]])
    plan = plans.MarketPlan("Made up", "USD", "equity-daily", ("made_up",), days[600], False)
    plan = plan._replace(settings=settings, split=split)
    folder, file, missing = tmp_path / "study", tmp_path / "results.jsonl", tmp_path / "missing.py"

    def run(steps, source):
        return script.run_steps("csi300", steps(plan, folder, source), folder, file)

    assert run(script.search_steps, tmp_path) == []
    assert evoquant.Study(folder).status()["holdout_reads"] == 0
    assert run(script.open_steps, missing) == ["csi300 holdout yardstick"]

    # Without its line, the baseline is scored again from a walk of its own.
    first = script.read_results(file)
    lines = (json.dumps(line) for key, line in first.items() if key[1] != "holdout baseline")
    file.write_text("\n".join(lines) + "\n")
    run(script.open_steps, missing)
    found = {step: line for (_, step), line in script.read_results(file).items()}
    assert found["holdout baseline"]["ir"] == first["csi300", "holdout baseline"]["ir"]

    status = evoquant.Study(folder).status()
    assert (status["holdout_reads"], found["data"]["set_aside"]) == (1, 2)
    assert found["holdout full"]["ir"] == pytest.approx(status["alpha_model"]["holdout"]["ir"])
    assert found["holdout full"]["record_changed_by"] < 1e-7
    opening = benchmark("reserved_scoring").openings_of(script.StudyStore.open(folder))[0]
    assert found["holdout formulas"]["ir"] == pytest.approx(opening.books["long_only"].ir)
    for name in ("formulas", "alpha158", "alpha158_top"):
        own = found[f"holdout {name}"]
        assert own["ir"] > 0
        assert own["difference"] == pytest.approx(own["ir"] - found["holdout full"]["ir"])
    assert "| Made up | Baseline |" in script.report(script.read_results(file), {"csi300": plan})


def test_alpha158_reads_no_later_bar(benchmark):
    peers, scoring = benchmark("reserved_peers"), benchmark("reserved_scoring")
    prices = simulate(30, 500, 0, Planted("-returns", 12)).prices
    late = prices["timestamp"] > np.sort(prices["timestamp"].unique())[400]
    noise = np.where(late, np.random.default_rng(0).uniform(0.9, 1.1, len(prices)), 1)
    books = []
    for rows in (prices, prices.assign(**{name: prices[name] * noise for name in PRICES})):
        panel, fit = evoquant.load(rows), peers.fit_before(400, 500, 252)
        book = scoring.model_book(panel.compact(), panel.settings)
        forecast = peers.alpha158_forecast(book, fit)
        ways = peers.as_the_model_trades, peers.as_qlib_trades
        books.append(np.array([way(book, forecast, fit) for way in ways]))
    assert books[0][:, 400].any(axis=1).all()
    np.testing.assert_array_equal(books[0][:, :401], books[1][:, :401])
    assert (books[0][:, 401:] != books[1][:, 401:]).any()
