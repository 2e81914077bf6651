"""What a holder earns through gaps, reused tickers, funding and price limits, by hand."""

import numpy as np
import pandas as pd
import pytest
from market.books import DAYS, PLAIN, beside_idle, earned, evaluated, rows_of, said
from numpy.testing import assert_allclose

import evoquant
from evoquant_core.market import MarketView
from support import NAN, panel_of

A_SHARES = {"names": ("601002.SH", "002003.SZ", "002004.SZ")}
JUMP = "open / delay(close, 1) - 1"


@pytest.mark.parametrize("absent", [1, 4, 120])
def test_a_held_stock_takes_its_fall_across_a_gap(cli, absent):
    closes = [80, 80, *[None] * absent, 56, 56]
    assert earned(cli, beside_idle(rows_of("HALT", closes), stamps=DAYS[: len(closes)])) == -0.15


@pytest.mark.parametrize(("absent", "price"), [(300, 4), (70, 90), (70, 0.3)])
def test_a_reused_ticker_earns_nothing_and_says_so(cli, absent, price):
    closes = [3, 3, *[None] * absent, price, price]
    rows = beside_idle(rows_of("TWICE", closes), stamps=DAYS[: len(closes)])
    assert earned(cli, rows) == 0
    assert said(evaluated(cli, rows), "Warning", "another company", "TWICE")


def test_a_position_is_written_off_after_a_year_with_no_close():
    view = MarketView.of(evoquant.load(beside_idle(rows_of("GONE", [5, 5]), stamps=DAYS)))
    assert DAYS[view.written_off[:, 0].argmax()] == pd.Timestamp("2023-05-04")


@pytest.mark.parametrize("mover", ["STOCK", "COIN"])
def test_a_stock_and_a_coin_both_keep_their_move_over_a_weekend(cli, mover):
    week = pd.date_range("2022-05-05", periods=6)
    coin = rows_of("COIN", [50, 50, 50, 60, 60, 60] if mover == "COIN" else [50] * 6, week)
    stock = rows_of("STOCK", [10, 10, None, None, 12, 12], week)
    first, second = (coin, stock) if mover == "COIN" else (stock, coin)
    assert earned(cli, beside_idle(first, second, stamps=week[week.day_of_week < 5])) == 0.1


def test_a_long_pays_funding_and_a_short_receives_it(cli):
    hours = pd.date_range("2022-05-02 05:00", periods=20, freq="h")
    rates = np.where(hours.hour % 8 == 0, 0.002, NAN)
    rows = beside_idle(rows_of("XUSDT", [7] * 20, hours, funding_rate=rates))
    assert earned(cli, rows) == 0.999**3 - 1
    short = evaluated(cli, rows, formula="-tip")
    assert short["cumulative_return"] == pytest.approx(1.001**3 - 1)
    assert short["costs"]["funding"] == pytest.approx(-0.003 / 19 * 8760)
    assert evaluated(cli, rows, "--set=market.funding=false")["cumulative_return"] == 0


def test_funding_that_is_joined_or_repeated_is_not_paid_many_times(cli):
    hours = pd.date_range("2022-05-02", periods=48, freq="h")
    rates = rows_of("XUSDT", [7] * 48, hours, funding_rate=np.arange(48) // 8 / 1e3)
    repeated = beside_idle(rates, funding_rate=0)
    with pytest.raises(evoquant.EvoQuantError, match=r"repeats on most.*market.funding=true"):
        evoquant.load(repeated)
    paid = evaluated(cli, repeated, "--set=market.funding=true")["cumulative_return"]
    assert paid == pytest.approx((1 - rates["funding_rate"][1:] / 2).prod() - 1, abs=1e-6)
    assert evaluated(cli, repeated, "--set=market.funding=false")["cumulative_return"] == 0
    rates[::8].drop(columns="close").to_csv("rates.csv", index=False)
    prices = beside_idle(rates.drop(columns="funding_rate"))
    joined = evaluated(cli, prices, "--join=rates.csv,lag=0,stale=8h")
    assert (joined["cumulative_return"], said(joined, "Warning", "is not paid")) == (0, True)


def test_returns_over_several_bars_compound_and_count_as_far_as_prices_go():
    panel = panel_of(close=[[10, 10, 10], [11, NAN, 8], [11, 12, NAN], [22, 12, NAN]])
    expected = [[0.1, 0.2, -0.2], [1, 0.2, NAN], [NAN] * 3, [NAN] * 3]
    assert_allclose(MarketView.of(panel).forward_returns(0, 2), expected, atol=1e-6)


def one_price_days(symbol, closes, stamps=DAYS):
    rows = rows_of(symbol, closes, stamps)
    return rows.assign(open=rows["close"], high=rows["close"], low=rows["close"])


@pytest.mark.parametrize("spelling", ["601001.SH", "SH601001", "sh.601001", "601001.XSHG"])
def test_a_shares_are_known_by_their_symbols_and_not_bought_at_their_limit(cli, spelling):
    rows = beside_idle(one_price_days(spelling, [30, 30, 33, 36.3, 36.3]), **A_SHARES)
    rows["open"] = rows["open"].fillna(rows["close"])
    found = evaluated(cli, rows, formula=JUMP)
    assert (found["settings"]["preset"], found["cumulative_return"]) == ("ashare-daily", 0)
    free = evaluated(cli, rows, "--preset=equity-daily", formula=JUMP)
    assert free["cumulative_return"] == pytest.approx(0.05)


def test_a_new_listing_is_not_bought_until_it_leaves_its_limit(cli):
    closes = [None, None, 7.2, 7.92, 8.71, 8.71, 9.581]
    assert (
        earned(cli, beside_idle(one_price_days("601001.SH", closes), stamps=DAYS[:7], **A_SHARES))
        == 0.05
    )


def test_prices_adjusted_by_subtraction_are_locked_on_days_of_one_price_and_warned_of(cli):
    traded = np.array([20, 20, 22, 24.2, 24.2])
    locked = one_price_days("601001.SH", traded - 5).assign(volume=100, amount=100 * traded)
    rows = beside_idle(locked, **A_SHARES)
    rows["open"] = rows["open"].fillna(rows["close"])
    found = evaluated(cli, rows, formula=JUMP)
    assert found["cumulative_return"] == 0
    assert said(found, "Warning", "subtraction", "601001.SH on 2022-05-04")
    assert np.count_nonzero(evoquant.load(rows).locks) == 2


def test_a_book_is_flat_over_a_break_whatever_its_delay_and_smoothing(cli):
    stamps = pd.DatetimeIndex([f"2022-05-0{d} {h}:00" for d in (2, 3) for h in (10, 11, 12, 13)])
    rows = beside_idle(rows_of("LONG", [10, 10, 11, 11, 20, 20, 20, 20], stamps))
    slow = PLAIN | {"portfolio.delay": 1, "portfolio.smoothing": 3, "market.breaks": True}
    assert evaluated(cli, rows, settings=slow)["cumulative_return"] == pytest.approx(0.05)
