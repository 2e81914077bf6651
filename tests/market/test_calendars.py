"""Bars in a year, presets, and rows that are off the calendar."""

import json

import numpy as np
import pandas as pd
import pytest
from market.books import DAYS, beside_idle, earned, evaluated, rows_of, said

import evoquant
from evoquant_core.data import measure_spacing

HOURS = pd.DatetimeIndex([day + pd.Timedelta(hours=9.5 + h) for day in DAYS[:15] for h in range(7)])
YEARS = pd.bdate_range("2018-01-01", "2020-12-31")


def wobbling(stamps, symbol="LONG"):
    moves = np.random.default_rng(0).normal(0.001, 0.01, len(stamps))
    return rows_of(symbol, 50 * np.cumprod(1 + moves), stamps)


@pytest.mark.parametrize(
    ("stamps", "preset", "year"),
    [
        (HOURS, "equity-hourly", 7 * 252),
        (pd.date_range("2022-05-02", periods=40), "crypto-daily", 365),
        (pd.date_range("2022-05-02", periods=100, freq="h"), "crypto-hourly", 8760),
        (pd.date_range("2022-05-02", periods=900, freq="15min"), "crypto-hourly", 35040),
        (DAYS[:60], "equity-daily", 252),
        (YEARS[YEARS.month != 2], "equity-daily", 241),
        (pd.date_range("2020-01-31", periods=30, freq="ME"), "equity-monthly", 12),
        (pd.date_range("2020-01-03", periods=80, freq="7D"), "equity-monthly", 52.2),
    ],
)
def test_the_calendar_gives_the_preset_and_the_bars_in_a_year(cli, stamps, preset, year):
    long = wobbling(stamps)
    found, half = evaluated(cli, beside_idle(long)), long["close"].pct_change() / 2
    assert (found["settings"]["preset"], found["settings"]["bars_per_year"]) == (preset, year)
    assert found["ir"] == pytest.approx(half.mean() / half.std() * year**0.5, abs=1e-3)


def test_a_funding_column_says_crypto_even_on_weekdays():
    panel = evoquant.load(beside_idle(wobbling(DAYS[:9]), funding_rate=0.0))
    assert (panel.preset, "preset crypto-daily" in repr(panel)) == ("crypto-daily", True)


def test_one_saturday_adds_no_days_to_a_year():
    assert measure_spacing(HOURS.union([pd.Timestamp("2022-05-07 09:30")])).bars_per_year == 1764


@pytest.mark.parametrize("preset", [None, "crypto-hourly", "ashare-daily"])
def test_python_scores_as_the_command_line_does(cli, noise, preset):
    found = evaluated(
        cli, noise.prices, *[f"--preset={preset}"] * bool(preset), formula="-returns", settings={}
    )
    scored = evoquant.score("-returns", evoquant.load("market.csv", preset=preset)).iloc[0]
    assert found["settings"]["delay"] == 1
    assert found["ir"] < found["gross_ir"]
    for name in ("ic", "ir", "turnover", "ir_error"):
        assert scored[name] == pytest.approx(found[name], abs=1e-5)


@pytest.mark.parametrize("day", ["2022-05-07", "2022-05-10"])
def test_one_symbols_row_on_a_closed_day_is_set_aside_and_named(cli, day):
    stamps = DAYS[:8].drop("2022-05-10")
    rows = beside_idle(rows_of("LONG", [10] * 5 + [11, 13.2], stamps))
    rows = pd.concat([rows, rows_of("IDLE2", [22.0], pd.DatetimeIndex([day]), tip=0)])
    assert earned(cli, rows) == 1.05 * 1.1 - 1
    assert list(evoquant.load(rows).timestamps) == list(stamps)
    assert said(evaluated(cli, rows), "set aside", f"IDLE2 on {day}")


def test_a_market_that_has_really_shrunk_keeps_its_bars():
    rows = beside_idle(wobbling(DAYS[:40]), stamps=DAYS[:10])
    assert list(evoquant.load(rows).timestamps) == [*DAYS[:10], *DAYS[15:40]]


def test_a_live_quote_after_the_last_close_is_set_aside(cli):
    quote = rows_of("LONG", [12.0], pd.DatetimeIndex(["2022-05-05 15:07"]), tip=1)
    rows = pd.concat([beside_idle(rows_of("LONG", [10] * 4)), quote])
    assert earned(cli, rows) == 0
    assert said(evaluated(cli, rows), "live quote", "LONG on 2022-05-05 15:07")


def test_one_midnight_written_in_two_zones_is_one_date():
    rows = beside_idle(wobbling(DAYS[:5].tz_localize("Asia/Seoul")))
    in_utc = rows["timestamp"].dt.tz_convert("UTC").map(pd.Timestamp.isoformat)
    texts = in_utc.where(rows["symbol"] == "IDLE1", rows["timestamp"].map(pd.Timestamp.isoformat))
    panel = evoquant.load(rows.assign(timestamp=texts))
    assert list(panel.timestamps) == list(DAYS[:5])
    assert panel.universe.all()


def test_dated_and_timed_daily_bars_ask_for_the_zone():
    rows = pd.concat([wobbling(DAYS[:5]), wobbling(DAYS[:5] - pd.Timedelta(hours=9), "LATE")])
    with pytest.raises(evoquant.EvoQuantError, match=r"those of LATE have a time.*--timezone"):
        evoquant.load(rows)


def test_membership_that_ends_before_the_prices_is_warned_of_and_ends_the_record(cli):
    rows = beside_idle(wobbling(DAYS[:12]))
    spells = pd.DataFrame({"symbol": rows["symbol"].unique(), "start": DAYS[0], "end": DAYS[6]})
    spells.to_csv("members.csv", index=False)
    assert evaluated(cli, rows, "--universe=members.csv")["bars"] == 7
    inspected = json.loads(cli("inspect", "market.csv", "--universe=members.csv", "--json")[1])
    assert said(inspected, "Warning", "universe is empty after 2022-05-10")


@pytest.mark.parametrize("stamps", [HOURS, pd.date_range("2020-01-31", periods=30, freq="ME")])
def test_a_shares_cannot_be_sold_short_at_any_length_of_bar(stamps):
    rows = pd.concat(rows_of(f"60000{n}.SH", [10.0] * len(stamps), stamps) for n in range(5))
    books = evoquant.load(rows).settings.books
    assert (books.shorting, books.borrow_bps) == (False, 850)
    assert evoquant.load(rows, settings={"books.shorting": True}).settings.books.shorting
