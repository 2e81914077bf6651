"""`orders` and `mandate`, on a study that has had only a `fit`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import evoquant
from evoquant_core.data import ReadOptions
from evoquant_core.orders.holdings import read_holdings
from evoquant_core.orders.symbols import SymbolMatcher
from evoquant_core.study.records.exposures import exposure_count
from evoquant_core.study.records.store import StudyStore
from live.markets import PRICES, bars, deliver
from support import BRIEF

STOP = 590
FACTOR = 2.5


@pytest.fixture(scope="module")
def prices(planted):
    return planted.prices.assign(factor=FACTOR)


@pytest.fixture(scope="module")
def fitted(prices, planted, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("fitted") / "s", BRIEF | {"alpha.models": "ridge"}
    data = bars(prices, stop=STOP)
    evoquant.Study.create(folder, data, sectors=planted.sectors, settings=settings).fit()
    return folder


@pytest.fixture
def study(fitted, tmp_path):
    return evoquant.Study(shutil.copytree(fitted, tmp_path / "s"))


def closes(prices, stop):
    return bars(prices, stop - 1, stop).set_index("symbol")["close"].astype(float)


def signed(orders):
    return orders.set_index("symbol").eval("shares * (2 * (side == 'buy') - 1)")


def test_from_cash_to_the_signals_weights_and_then_next_to_nothing(cli, study, prices):
    code, out, errors = cli("orders", "s", "--capital", "1e6", "--out", "o.csv", "--json")
    summary, orders = json.loads(out), pd.read_csv("o.csv")
    assert code == 0
    assert "Ingest newer bars before you send these orders" in errors
    assert list(orders) == ["symbol", "side", "shares", "price", "value", "cost"]
    assert orders["shares"].dtype == np.int64
    assert orders["side"].is_monotonic_decreasing
    traded = closes(prices, STOP) / FACTOR
    np.testing.assert_allclose(orders["price"], traded[orders["symbol"]], rtol=1e-6)
    assert summary["cost"] == pytest.approx(orders["cost"].sum())

    held = signed(orders)
    held.rename("shares").to_csv("held.csv")
    left = 1e6 - summary["cost"]
    _, out, _ = cli(
        "orders", "s", "--capital", left, "--holdings", "held.csv", "--out", "p.parquet"
    )
    assert "Wrote p.parquet" in out
    assert pd.read_parquet("p.parquet")["value"].sum() < 0.002 * left
    assert len(StudyStore.open("s").commits("signals")) == 1, "the same bar is one exposure"

    cli("signals", "s", "--out", "w.csv")
    wanted = pd.read_csv("w.csv", index_col="symbol")["weight"] * 1e6 / traded
    assert wanted.sub(held, fill_value=0).abs().max() < 1
    assert cli("verify", "s")[0] == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_after_a_split_prices_are_the_vendors_new_ones_and_the_target_is_the_new_bars(
    study, prices
):
    before = study.orders(1e6)
    split, feed = before["symbol"][0], bars(prices, STOP - 5, STOP + 1)
    feed.loc[feed["symbol"] == split, PRICES] /= 4
    feed.loc[feed["symbol"] == split, "volume"] *= 4
    deliver(StudyStore.open(study.location), feed)
    after = study.orders(1e6)
    assert after.attrs["as_of"] > before.attrs["as_of"]
    traded = feed.groupby("symbol")["close"].last() / FACTOR
    assert split in set(after["symbol"])
    np.testing.assert_allclose(after["price"], traded[after["symbol"]], rtol=1e-5)
    assert len(StudyStore.open(study.location).commits("signals")) == 2


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_prices_are_not_the_adjusted_ones_before_or_after_a_dividend(planted, tmp_path):
    raw = planted.prices.assign(adj_close=0.8 * planted.prices["close"])
    settings = BRIEF | {"alpha.models": "ridge"}
    study = evoquant.Study.create(tmp_path / "s", bars(raw, stop=STOP), settings=settings)
    study.fit()
    orders = study.orders(1e6)
    np.testing.assert_allclose(orders["price"], closes(raw, STOP)[orders["symbol"]], rtol=1e-6)
    feed = bars(raw, STOP - 5, STOP + 1)
    feed.loc[feed["timestamp"] < feed["timestamp"].max(), "adj_close"] *= 0.97
    deliver(StudyStore.open(study.location), feed)
    orders = study.orders(1e6)
    np.testing.assert_allclose(orders["price"], closes(raw, STOP + 1)[orders["symbol"]], rtol=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("fault", ["corrected", "re-based"])
def test_prices_follow_a_later_word_on_the_newest_bar(planted, tmp_path, fault):
    raw = planted.prices.assign(adj_close=0.8 * planted.prices["close"])
    settings = BRIEF | {"alpha.models": "ridge"}
    study = evoquant.Study.create(tmp_path / "s", bars(raw, stop=STOP), settings=settings)
    study.fit()
    feed = bars(raw, STOP - 5, STOP + 1)
    wrong = (feed["timestamp"] == feed["timestamp"].max()) | (fault == "re-based")
    deliver(
        StudyStore.open(study.location),
        feed.assign(adj_close=feed["adj_close"] * (1 + 0.1 * wrong)),
    )
    deliver(StudyStore.open(study.location), feed, correction="the vendor's second file")
    orders = study.orders(1e6)
    np.testing.assert_allclose(orders["price"], closes(raw, STOP + 1)[orders["symbol"]], rtol=1e-5)


def test_holdings_follow_a_rename_and_cash_is_never_guessed():
    matcher = SymbolMatcher(["META", "CASH"], a_shares=False, renamed={"FB": "META"})

    def held(**shares):
        table = pd.DataFrame(shares.items(), columns=["symbol", "shares"])
        return read_holdings(table, matcher, ReadOptions())

    found = held(**{"FB": 10, "$CASH": 500, "CASH US Equity": 3})
    assert (found.shares, found.cash) == ({"META": 10, "CASH": 3}, 500)
    with pytest.raises(evoquant.EvoQuantError, match="also a symbol of this study"):
        held(CASH=250_000)


@pytest.mark.filterwarnings("ignore:the holdings give")
def test_a_holding_with_no_price_is_named_and_one_with_a_price_is_set_aside(study, prices):
    symbol = closes(prices, STOP).index[0]
    held = {symbol: 100, "SPY": 1000, "Cash": 5e5}
    with pytest.warns(UserWarning, match="Ingest newer|no known price") as caught:
        orders = study.orders(1e6, held)
    assert any("get no order: SPY" in str(one.message) for one in caught)
    assert orders.attrs["unpriced"] == ["SPY"]
    assert orders.attrs["cash_before"] == pytest.approx(5e5)
    with pytest.raises(evoquant.EvoQuantError, match=r"how much is cash: SPY\. Add a row of CASH"):
        study.orders(1e6, {symbol: 100, "SPY": 1000})
    with pytest.warns(UserWarning, match="Ingest newer"):
        orders = study.orders(holdings=held, prices={"SPY": 500, symbol: 10})
    assert (orders.attrs["capital"], orders.attrs["unpriced"]) == (501_000, [])
    assert "SPY" not in set(orders["symbol"])


def test_a_benchmark_makes_a_long_book_that_keeps_near_it(cli, study, prices):
    traded = closes(prices, STOP) / FACTOR
    index = pd.Series(np.linspace(1, 4, len(traded)), traded.index, name="weight")
    index.to_csv("index.csv")
    line = "orders s --capital 1e6 --benchmark index.csv --set orders.max_active=0.005 --out o.csv"
    code, out, _ = cli(*line.split())
    assert code == 0
    assert "orders.max_active" in out
    weights = signed(pd.read_csv("o.csv")) * traded / 1e6
    assert 0.004 < weights.fillna(0).sub(index / index.sum()).abs().max() <= 0.005
    assert 0.98 < weights.sum() < 1


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "Give --capital"),
        ("--capital 0", "must be above 0"),
        ("--capital nan", "must be above 0"),
        ("--capital 1e6 --set portfolio.delay=0", "portfolio.delay is frozen"),
        ("--capital 1e6 --set orders.turnover=0.1", "The nearest is 'orders.max_turnover'"),
        ("--capital 1e6 --set orders.max_weight=5", "less than or equal to 1"),
        ("--capital 1e6 --holdings absent.csv", "absent.csv does not exist"),
    ],
)
def test_a_mistake_writes_nothing_and_exposes_nothing(refusal, study, line, said):
    assert said in refusal(f"orders s --out o.csv {line}")


def test_the_holdings_are_never_overwritten(refusal, study, tmp_path):
    (tmp_path / "held.csv").write_text("symbol,shares\n")
    assert "is an input" in refusal("orders s --capital 1 --holdings held.csv --out held.csv")


def test_the_walk_of_a_mandate_stands_beside_the_models_own_record(cli, study):
    line = "mandate s --set orders.min_trade=200 --returns r.csv --json"
    record = json.loads(cli(*line.split())[1])["record"]
    own = study.status()["alpha_model"]
    assert record["period"] == own["period"]
    assert record["model"]["ir"] == pytest.approx(own["walk_forward"]["ir"], rel=1e-5)
    assert record["mandate"]["turnover"] != record["model"]["turnover"]
    net = pd.read_csv("r.csv")["net"]
    ir = net.mean() / net.std() * np.sqrt(StudyStore.open("s").protocol(0).task.bars_per_year)
    assert record["mandate"]["ir"] == pytest.approx(ir, rel=5e-3)
    assert not StudyStore.open("s").commits("opening")


def test_a_mandate_on_the_holdout_is_recorded_as_an_opening(cli, study):
    returns = study.mandate(settings={"books.shorting": False}, holdout=True)
    assert returns.attrs["long_only"]
    assert "benchmark" in returns
    assert returns.attrs["holdout"]["period"]["last"] == f"{returns.index[-1]:%Y-%m-%d}"
    assert exposure_count(StudyStore.open("s")) == 1
    assert "opened 1 time(s)" in cli("status", "s")[1]
    assert cli("report", "s", "--out", "r.html")[0] == cli("verify", "s")[0] == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_closes_that_look_adjusted_are_never_ordered_at(planted, tmp_path):
    data = bars(planted.prices, stop=STOP).eval("amount = close * volume / 4")
    study = evoquant.Study.create(tmp_path / "s", data, settings={"alpha.models": ""})
    study.choose("mine", "momentum_20")
    with pytest.raises(evoquant.EvoQuantError, match=r"look adjusted.*--prices"):
        study.orders(1e6, book="basket:mine")
    traded = (closes(planted.prices, STOP) / 4).iloc[::2]
    orders = study.orders(1e6, prices=traded.to_dict(), book="basket:mine")
    assert len(orders)
    np.testing.assert_allclose(orders["price"], traded[orders["symbol"]], rtol=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_shares_come_in_lots_even_with_no_price_limits(planted, tmp_path):
    data = bars(planted.prices, stop=STOP)
    data["symbol"] = [f"{600000 + n}.SH" for n in pd.factorize(data["symbol"])[0]]
    settings = {"alpha.models": "", "market.price_limits": False}
    study = evoquant.Study.create(tmp_path / "s", data, settings=settings)
    study.choose("mine", "momentum_20")
    assert set(study.orders(1e7, book="basket:mine")["shares"] % 100) == {0}
