"""Price limits, the liquidity universe and lead returns."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import evoquant
from evoquant_core.data import Panel, Source, load_bars
from evoquant_core.data.markets import NO_BUYING, NO_SELLING
from evoquant_core.errors import DataError
from evoquant_core.market import MarketView
from evoquant_core.portfolio.backtest import Backtest
from evoquant_core.portfolio.fast.book import FastBacktest
from evoquant_core.protocol import MarketSettings, PortfolioSettings, Settings
from support import NAN, long_table


@pytest.mark.parametrize(
    ("symbol", "day", "bar", "lock"),
    [
        ("600000.SH", "2024-01-03", {"close": 11}, NO_BUYING),
        ("sz.000001", "2024-01-03", {"close": 9}, NO_SELLING),
        ("600000.SH", "2024-01-03", {"close": 10.99, "factor": 1}, 0),
        ("600000.SH", "2024-01-03", {"close": 10.99, "high": 11}, 0),
        ("600000.SH", "2024-01-03", {"close": 13}, 0),
        ("600000.SH", "1995-01-03", {"close": 11}, 0),
        ("SZ300750", "2020-08-21", {"close": 11}, NO_BUYING),
        ("SZ300750", "2020-08-24", {"close": 11}, 0),
        ("SZ300750", "2020-08-24", {"close": 12}, NO_BUYING),
        ("688981", "2024-01-03", {"close": 8}, NO_SELLING),
        ("830799.BJ", "2024-01-03", {"close": 13}, NO_BUYING),
        ("600300.SH", "2024-01-03", {"close": 11}, NO_BUYING),
        ("600000.SH", "2024-01-03", {"close": 10.5, "high": 10.5, "low": 10}, 0),
        ("600000.SH", "2024-01-03", {"close": 10.5, "high": 10.5, "low": 10.5}, NO_BUYING),
        ("600000.SH", "2024-01-03", {"close": 9.5, "is_st": 1}, NO_SELLING),
    ],
)
def test_the_limit_follows_the_board_and_the_date(symbol, day, bar, lock):
    first = dict.fromkeys(bar, 10) | {name: 1 for name in ("factor", "is_st") if name in bar}
    rows = pd.DataFrame([first, bar]).assign(date=pd.date_range(end=day, periods=2), symbol=symbol)
    assert list(evoquant.load(rows, preset="ashare-daily").locks[:, 0]) == [0, lock]
    assert evoquant.load(rows, preset="equity-daily").locks is None


@pytest.mark.parametrize("symbol", ["M&M.NS", "500325.BO", "NSE:INFY", "RIL IN Equity"])
def test_an_indian_close_is_locked_only_at_a_band_and_at_the_end_of_its_range(symbol):
    close = 100 * np.cumprod([1, 1.05, 1.05, 1.07, 0.9, 1.199])
    bars = {"close": close, "high": close * [1, 1, 1.001, 1, 1, 1], "low": close}
    rows = pd.DataFrame(bars).assign(date=pd.bdate_range("2024-01-01", periods=6), symbol=symbol)
    panel = evoquant.load(rows)
    assert list(panel.locks[:, 0]) == [0, NO_BUYING, 0, 0, NO_SELLING, NO_BUYING]
    assert panel.same_bar_sales
    assert not evoquant.load(rows.drop(columns=["high", "low"])).locks.any()


@pytest.mark.parametrize(("factor", "lock"), [(1, NO_BUYING), (0.01, 0)])
def test_a_cheap_indian_stocks_band_is_rounded_to_its_tick(factor, lock):
    """8.90 times 1.05 is 9.345, and the band 9.30. At 890 rupees, that rise is no lock."""
    rows = long_table(**dict.fromkeys(("close", "high", "low"), (8.9, 9.3)), factor=[factor] * 2)
    assert evoquant.load(rows, preset="india-daily").locks[1, 0] == lock


@pytest.mark.parametrize("symbol", ["BSE:830799", "NSE:NIFTY24JANFUT", "THYAO.IS", "INFY"])
def test_other_symbols_are_not_taken_for_indian_stocks(symbol):
    assert evoquant.load(long_table(close=[8, 9]).assign(symbol=symbol)).preset != "india-daily"


@pytest.mark.parametrize(("step", "preset"), [("B", "india-daily"), ("ME", "equity-monthly")])
def test_indian_stocks_pay_their_tax_and_are_held_long_at_any_length_of_bar(step, preset):
    days = pd.date_range("2024-01-01", periods=6, freq=step)
    panel = evoquant.load(pd.DataFrame({"date": days, "symbol": "TCS.NS", "close": 100.0}))
    costs, books = panel.settings.costs, panel.settings.books
    assert (panel.preset, costs.buy_tax_bps, costs.sell_tax_bps) == (preset, 11.5, 10)
    assert not books.shorting


def test_a_cheap_stocks_limit_is_rounded_to_its_tick():
    """1.24 times 1.1 is 1.364, and the limit 1.36."""
    rows = long_table(close=[124, 136], factor=[100, 100])
    assert evoquant.load(rows, preset="ashare-daily").locks[1, 0] == NO_BUYING


@pytest.mark.parametrize(
    ("close", "wanted", "filled"),
    [(11, 0.5, False), (11, -0.5, True), (9, 0.5, True), (9, -0.5, False)],
    ids=["a buy at limit-up", "a sale at limit-up", "a buy at limit-down", "a sale at limit-down"],
)
@pytest.mark.parametrize("delay", [0, 1])
def test_a_limit_blocks_one_side_alone(close, wanted, filled, delay):
    closes = [[10, 10]] * (1 + delay) + [[close, 10], [close * 1.02, 10]]
    panel = evoquant.load(long_table(close=closes), preset="ashare-daily")
    weights = np.zeros(panel.shape, np.float32)
    weights[1] = wanted, -wanted
    settings = Settings(portfolio=PortfolioSettings(smoothing=1, delay=delay))
    track = FastBacktest(panel, settings).track(weights)
    assert track.gross[1] == pytest.approx(wanted * 0.02 * filled, abs=1e-6)
    assert track.turnover[1] == 0.5 + 0.5 * filled
    held, _ = Backtest(panel, settings).positions(weights)
    assert list(held[1]) == [wanted * filled, -wanted]


def liquid(rows, **market):
    return Panel.from_bars(replace(load_bars(Source(rows)), market=MarketSettings(**market)))


def test_the_most_traded_are_chosen_each_day_from_what_is_known():
    random = np.random.default_rng(0)
    volume = random.lognormal(0, 2, (96, 6))
    rows = long_table(close=np.ones((96, 6)), volume=volume)
    rows["timestamp"] = pd.date_range("2024-01-01", periods=96, freq="h").repeat(6)
    universe = liquid(rows, liquid=3, liquidity_window=30).universe
    ranks = pd.DataFrame(volume).rolling(30, min_periods=1).sum().rank(axis=1, ascending=False)
    assert_array_equal(universe, (ranks[::24] <= 3).to_numpy().repeat(24, axis=0))
    assert len(set(map(tuple, universe))) > 1

    newcomer = rows.query("symbol == 'S00'").tail(24).assign(symbol="Z", volume=1e9)
    later = liquid(pd.concat([rows, newcomer]), liquid=3, liquidity_window=30).universe
    assert_array_equal(later[:72, :6], universe[:72])
    assert later[72:, 6].all()


def test_the_universe_is_narrowed_only_under_a_preset_that_was_asked_for():
    rows = long_table(close=np.ones((2, 101)), volume=np.tile(np.arange(1, 102), (2, 1)))
    rows["timestamp"] = pd.date_range("2024-01-01", periods=2, freq="h").repeat(101)
    assert evoquant.load(rows).universe.all()
    assert list(evoquant.load(rows, preset="crypto-hourly").universe[1]) == [False] + [True] * 100


LEADS = pd.DataFrame(
    [
        (10001, 202001, 0.1, 1, 7),
        (10001, 202002, -0.2, 2, 7),
        (10001, 202003, 0.3, 3, 7),
        (10002, 202001, -1, 4, 7),
    ],
    columns=["permno", "yyyymm", "RET", "size", "close"],
)


def test_a_lead_return_is_the_label_and_is_known_a_bar_later():
    panel = evoquant.load(LEADS, columns={"lead_return": "ret"})
    assert (panel.symbols, set(panel.fields)) == (("10001", "10002"), {"close", "size"})
    assert_allclose(
        MarketView.of(panel).forward_returns(0).T, [[0.1, -0.2, NAN], [-1, NAN, NAN]], atol=1e-5
    )
    assert_array_equal(panel.universe.T, [[1, 1, 1], [1, 0, 0]])
    assert panel.fields["close"][0].tolist() == [1, 1]
    cut = evoquant.load(LEADS, columns={"lead_return": "ret"}, end="2020-02-15")
    assert_array_equal(cut.fields["close"], panel.fields["close"][:2])


def test_a_lead_return_that_is_not_declared_is_no_field():
    assert "ret_exc_lead1m" not in evoquant.load(LEADS.assign(ret_exc_lead1m=0.1)).fields


def test_returns_in_percent_are_refused():
    with pytest.raises(
        DataError, match=r"row 2: the lead return is -20. Write returns as fractions"
    ):
        evoquant.load(LEADS.assign(RET=LEADS["RET"] * 100), columns={"lead_return": "ret"})


def test_lead_returns_on_dates_that_symbols_do_not_share_are_refused():
    days = ["2020-01-31", "2020-02-28", "2020-03-31", "2020-01-31", "2020-02-27", "2020-03-31"]
    rows = pd.DataFrame({"date": days, "symbol": list("AAABBB"), "lead_return": 0.1})
    with pytest.raises(DataError, match="both 2020-02-27 and 2020-02-28"):
        evoquant.load(rows)
