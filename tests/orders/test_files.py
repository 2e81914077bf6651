"""Holdings, benchmarks and prices as brokers, index providers and spreadsheets save them."""

import pandas as pd
import pytest

from evoquant_core.data import ReadOptions
from evoquant_core.errors import DataError
from evoquant_core.orders.benchmark import read_benchmark
from evoquant_core.orders.holdings import read_holdings
from evoquant_core.orders.prices import read_prices
from evoquant_core.orders.symbols import SymbolMatcher

US, CHINA = ("AAPL", "BRK-B", "NA"), ("000001.SZ", "600000.SH", "688001.SH")
MATCHERS = {US: SymbolMatcher(US, False), CHINA: SymbolMatcher(CHINA, True)}
PLAIN = ReadOptions()


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "file.csv").write_bytes(text.encode(encoding))
        return tmp_path / "file.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "symbol,shares\nAAPL,1200\nBRK-B,-30\n",
        '\ufeffTicker,Qty\r\naapl,"1,200"\r\nBRK.B,(30)\r\n,\r\n',
        "Symbol;Quantity;Last\nAAPL;1.200;189,5\nBRK/B;-30;410,25\nTotal;1.170;\n",
        '"Positions as of 4 PM"\n\n"Symbol","Qty (Quantity)","Price","Gain"\n'
        '"AAPL","1,200","$189.50","+1.2%"\n"BRK/B","-30","$410.25","--"\n'
        '"Cash & Cash Investments","--","--","--"\n"Account Total","--","--","--"\n',
        "Account,Symbol,Quantity\nA1,AAPL,1000\nA2,AAPL,200\nA1,BRK B,-30\n\n"
        '"The data is for information, and is no advice."\n',
        "Financial Instrument,Position\nAAPL US Equity,1200\nBRK/B US Equity,-30\nNA,0\n",
        "symbol,shares\nAAPL,1200.000\nBRK-B,-30.000\n",
        "symbol,shares\nAAPL,1200\nBRK-B,30-\n",
        "symbol,side,quantity\nAAPL,Long,1200\nBRK-B,Short,30\n",
    ],
)
def test_a_brokers_export_gives_the_same_holdings(saved, text):
    assert read_holdings(saved(text), MATCHERS[US], PLAIN).shares == {"AAPL": 1200, "BRK-B": -30}


@pytest.mark.parametrize(
    "codes",
    [
        ("1", "600000"),
        ('="000001"', "'600000"),
        ("sz000001", "SH600000"),
        ("000001.XSHE", "600000.SS"),
    ],
)
def test_a_chinese_brokers_export(saved, codes):
    text = "证券代码\t证券名称\t股票余额\t可用余额\n"
    text += "{}\t甲\t300\t0\n{}\t乙\t150\t150\n合计\t\t450\t150\n"
    file = saved(text.format(*codes), "gbk")
    held = read_holdings(file, MATCHERS[CHINA], ReadOptions.parse(encoding="gbk"))
    assert held.shares == {"000001.SZ": 300, "600000.SH": 150}


def test_a_workbook_with_a_title_and_a_row_of_cash(tmp_path):
    rows = [["My account", None], ["Code", "Shares"], [1, 300], [688001, 250], ["Cash", 1234.5]]
    pd.DataFrame(rows).to_excel(tmp_path / "held.xlsx", header=False, index=False)
    held = read_holdings(tmp_path / "held.xlsx", MATCHERS[CHINA], PLAIN)
    assert (held.shares, held.cash) == ({"000001.SZ": 300, "688001.SH": 250}, 1234.5)


def test_a_code_of_another_exchange_or_that_fits_twice_is_not_matched():
    assert [MATCHERS[CHINA].match(code) for code in ("000001.SH", "00001")] == [None, None]
    assert SymbolMatcher(["000001.SZ", "000001.SH"], True).match("000001") is None


def test_an_indian_brokers_spellings_fit_only_an_indian_study():
    matcher = SymbolMatcher(["INFY.NS", "BAJAJ-AUTO.NS", "TCS"], False, indian=True)
    spelled = "infy", "NSE:INFY-EQ", "BSE:INFY", "BAJAJ-AUTO-EQ", "TCS.BO", "TCS IN Equity"
    fitting = ["INFY.NS", "INFY.NS", None, "BAJAJ-AUTO.NS", "TCS", "TCS"]
    assert list(map(matcher.match, spelled)) == fitting
    assert SymbolMatcher(["INFY"], False).match("INFY.NS") is None


def test_a_header_alone_is_all_cash_and_columns_can_be_named(saved):
    assert read_holdings(saved("symbol,shares\n"), MATCHERS[US], PLAIN).shares == {}
    named = ReadOptions.parse(["symbol=Papier", "shares=Anzahl"])
    assert read_holdings(saved("Papier,Anzahl\nNA,5\n"), MATCHERS[US], named).shares == {"NA": 5}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("symbol,worth\nAAPL,5\n", "has no shares column.*--columns shares=NAME"),
        ("symbol,shares\nAAPL,5\nNA,\n", "line 3 has no shares"),
        ("symbol,shares\nAAPL,5\n,7\n", "line 3 has no symbol"),
        ("symbol,shares\nAAPL,five\n", "line 2: shares is 'five'"),
        ("Ticker;Qty\nNA;7\nAAPL;1.000\n", "line 3: shares is '1.000', where the point could"),
        ("symbol;shares\nAAPL;1,200\n", "decimals or thousands"),
        ("symbol,shares\nUS01,1\nUS02,1\nUS03,1\n", "No symbol in .* is in the study"),
    ],
)
def test_faulty_holdings_are_refused_with_their_line(saved, text, said):
    with pytest.raises(DataError, match=said):
        read_holdings(saved(text), MATCHERS[US], PLAIN)


def test_a_benchmark_holds_from_each_date_to_the_next(saved):
    text = "Date,Ticker,Weight (%)\n2024-01-31,AAPL,60%\n2024-01-31,NA,20%\n2024-01-31,X,20%\n"
    index = read_benchmark(saved(text + "2024-02-29,BRK.B,100%\n"), US, MATCHERS[US], PLAIN)
    assert list(index.on(pd.Timestamp("2024-02-28"))) == [0.75, 0, 0.25]
    assert list(index.on(pd.Timestamp("2024-02-29"))) == [0, 1, 0]
    assert "up to 20.0% of the benchmark" in index.notes[0]
    with pytest.raises(DataError, match="begins on 2024-01-31"):
        index.on(pd.Timestamp("2024-01-30"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("symbol,weight\nAAPL,1\nNA,-1\n", "line 3 has a weight below 0"),
        ("symbol,weight\nAAPL,1\naapl,2\n", "line 3 gives aapl a second weight"),
        ("symbol,weight\nAAPL,1\nX,2\n", "Less than half of the weight"),
        ("symbol,weight\nAAPL,0\n", "Less than half of the weight"),
    ],
)
def test_a_faulty_benchmark_is_refused(saved, text, said):
    with pytest.raises(DataError, match=said):
        read_benchmark(saved(text), US, MATCHERS[US], PLAIN)


def test_prices(saved):
    found = read_prices(saved("Symbol,Last Price\nBRK.B,$410.25\nSPY,500\n"), MATCHERS[US], PLAIN)
    assert found.to_dict() == {"BRK-B": 410.25, "SPY": 500}
    with pytest.raises(DataError, match="line 2 gives AAPL a price that is not above 0"):
        read_prices(saved("symbol,price\nAAPL,0\n"), MATCHERS[US], PLAIN)
