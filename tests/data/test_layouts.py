"""The same two bars as exchanges, terminals and spreadsheets write them."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import evoquant
from evoquant_core.errors import DataError
from evoquant_core.market import MarketView

DAYS = list(pd.to_datetime(["2023-11-13", "2023-11-14"]))
BARS = {"open": [7, 8], "high": [9, 9.5], "low": [6, 7.5], "close": [8, 9], "volume": [300, 400]}
ONE, TWO = "7,9,6,8", "8,9.5,7.5,9"
TERMINAL = (
    "600007 某某股份 日线 前复权\n"
    "      日期\t    开盘\t    最高\t    最低\t    收盘\t    成交量\t    成交额\n"
    f"2023/11/13,{ONE},300,2400\n2023/11/14,{TWO},400,3600\n#数据来源:通达信\n"
)
NSE = "SYMBOL,SERIES,OPEN,HIGH,LOW,CLOSE,LAST,PREVCLOSE,TOTTRDQTY,TOTTRDVAL,TIMESTAMP,ISIN,\n"
UDIFF = (
    "TradDt,Src,FinInstrmId,TckrSymb,SctySrs,StrkPric,OpnPric,HghPric,LwPric,ClsPric,SttlmPric,"
    "TtlTradgVol,TtlTrfVal,NewBrdLotQty,Rsvd1\n"
)
BSE = "SC_CODE,SC_NAME,SC_TYPE,OPEN,HIGH,LOW,CLOSE,LAST,PREVCLOSE,NO_OF_SHRS,NET_TURNOV,TDCLOINDI\n"
ROWS = f"2023-11-13,{ONE},300,2400\n2023-11-14,{TWO},400,3600\n"
AKSHARE = f"日期,开盘,最高,最低,收盘,成交量,成交额\n{ROWS}"
TUSHARE = (
    "ts_code,trade_date,open,high,low,close,pct_change,vol,amount\n"
    f"X,20231113,{ONE},1,300,2400\nX,20231114,{TWO},1,400,3600\n"
)
JOINQUANT = (
    ",open,high,low,close,volume,money,paused,high_limit\n"
    f"2023-11-13,{ONE},300,2400,0,9\n2023-11-14,{TWO},400,3600,0,9\n"
)
PLAIN = f"Date,Open,High,Low,Close,Volume,Amount\n{ROWS}"
LAYOUTS = {
    "JoinQuant": ("600007.XSHG", {"600007.XSHG.csv": JOINQUANT}),
    "an index saved twice": ("A", {"A.csv": "Unnamed: 0" + JOINQUANT}),
    "TongDaXin with commas": ("600007", {"SH#600007.txt": TERMINAL}),
    "TongDaXin with tabs": ("600007", {"600007.txt": TERMINAL.replace(",", "\t")}),
    "TongDaXin with no header, beside an empty file": (
        "600007",
        {
            "SH#600007.txt": TERMINAL.split("\n", 2)[2],
            "SH#600008.txt": "\n".join(TERMINAL.split("\n")[i] for i in (0, 1, 4)),
        },
    ),
    "NSE, where a share changes its series": (
        "M&M",
        {
            "cm13NOV2023bhav.csv": f"{NSE}M&M,N2,1,1,1,1,1,1,1,1,13-NOV-2023,IN2,\n"
            f"M&M,BE,2,2,2,2,2,2,2,2,13-NOV-2023,IN1,\nM&M,EQ,{ONE},8,7,300,2400,13-NOV-2023,IN1,\n",
            "cm14NOV2023bhav.csv": f"{NSE}M&M,BE,{TWO},9,8,400,3600,14-NOV-2023,IN1,\n",
        },
    ),
    "NSE before and after UDiFF": (
        "A",
        {
            "old.csv": f"{NSE}A,EQ,{ONE},8,7,300,2400,13-NOV-2023,IN1,\n",
            "new.csv": f"{UDIFF}2023-11-14,NSE,5,A,EQ,,{TWO},9,400,3600,1,\n"
            "2023-11-14,NSE,6,718GS2033,GS,,1,1,1,1,1,1,1,1,\n",
        },
    ),
    "NSE with deliveries": (
        "A",
        {
            "full.csv": "SYMBOL, SERIES, DATE1, PREV_CLOSE, OPEN_PRICE, HIGH_PRICE, LOW_PRICE, "
            f"CLOSE_PRICE, TTL_TRD_QNTY, TURNOVER_LACS\nA, EQ, 13-Nov-2023, 7, {ONE}, 300, 0.024\n"
            f"A, EQ, 14-Nov-2023, 8, {TWO}, 400, 0.036\n"
        },
    ),
    "BSE": (
        "500007",
        {
            "EQ131123.CSV": f"{BSE}500007,A LTD ,Q,{ONE},8,7,300,2400,\n9,B,B,1,1,1,1,1,1,1,1,\n",
            "eq141123.csv": f"{BSE}500007,A LTD ,Q,{TWO},9,8,400,3600,XD\n",
        },
    ),
    "BSE's UDiFF": (
        "A",
        {
            "b.csv": f"{UDIFF}2023-11-13,BSE,5,A,X,,{ONE},8,300,2400,1,\n"
            f"2023-11-14,BSE,5,A,XT,,{TWO},9,400,3600,1,\n2023-11-14,BSE,6,B,F,,1,1,1,1,1,1,1,1,\n"
        },
    ),
    "AkShare in Hong Kong": ("00007", {"00007.csv": AKSHARE}),
    "AkShare in the US": ("106.BRK_B", {"106.BRK_B.csv": AKSHARE}),
    "Tushare in Hong Kong": ("00007.HK", {"x.csv": TUSHARE.replace("X", "00007.HK")}),
    "Tushare in the US": ("BRK.B", {"x.csv": TUSHARE.replace("X", "BRK.B")}),
    "serial dates": (
        "A",
        {"A.csv": PLAIN.replace("2023-11-13", "45243").replace("2023-11-14", "45244.0")},
    ),
    "totals and a source": ("A", {"A.csv": PLAIN + "Total:,,,,,700,6000\n\nSource: X, Inc.\n"}),
}


@pytest.fixture
def load(tmp_path):
    def load_files(files, codec="utf-8", **options):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode(codec))
        return evoquant.load(tmp_path, **options)

    return load_files


def assert_bars(panel, symbol, **more):
    assert (panel.symbols, list(panel.timestamps)) == ((symbol,), DAYS)
    assert {name: x.ravel().tolist() for name, x in panel.fields.items()} == BARS | more


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_bars(load, layout):
    symbol, files = LAYOUTS[layout]
    panel = load(files)
    assert_bars(panel, symbol, amount=[2400, 3600])
    assert (panel.preset == "ashare-daily") == symbol.startswith("600007")
    assert (panel.preset == "india-daily") == layout.startswith(("NSE", "BSE"))


def test_krakens_files_have_no_header_and_are_known_by_their_names(load):
    text = f"1699833600,{ONE},300,12\n1699920000,{TWO},400,15\n"
    assert_bars(load({"1INCHEUR_1440.csv": text}), "1INCHEUR", trades=[12, 15])
    with pytest.raises(DataError, match=r"other\.csv has no timestamp.*needs a header"):
        load({"other.csv": text})


def test_tongdaxins_minutes_in_its_own_encoding(load):
    text = "日期\t时间\t收盘\t成交量\n2023/11/13\t0935\t8\t300\n2023/11/13\t0940\t9\t400\n"
    panel = load({"SZ#000007.txt": text}, "gbk", encoding="gbk")
    assert list(panel.timestamps.strftime("%d %H:%M")) == ["13 09:35", "13 09:40"]
    assert (panel.symbols, panel.fields["volume"].sum()) == (("000007",), 700)


def test_one_table_may_hold_lots_of_a_shares_and_shares_from_abroad(load):
    home = TUSHARE.replace("X", "000007.SZ")
    fields = load({"x.csv": home + TUSHARE.replace("X", "00007.HK").split("\n", 1)[1]}).fields
    assert_array_equal([fields["volume"][0], fields["amount"][0]], [[30_000, 300], [2.4e6, 2400]])


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_names_the_encoding(load, codec):
    text = "\ufeff" + PLAIN.replace(",", "\t").replace("\n", "\r\n")
    assert_bars(load({"A.txt": text}, codec), "A", amount=[2400, 3600])


def test_a_serial_dates_fraction_is_its_time(load):
    panel = load({"A.csv": "date,close\n45243.3958333333,1\n45243.4375,2\n"})
    assert list(panel.timestamps.astype(str)) == ["2023-11-13 09:30:00", "2023-11-13 10:30:00"]


def test_a_workbooks_totals_are_skipped_with_a_note(tmp_path):
    rows = [(DAYS[0], "A", 8), (DAYS[1], "A", 9), (None, "Grand Total", 17)]
    pd.DataFrame(rows, columns=["Date", "Symbol", "Close"]).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    panel = evoquant.load(tmp_path / "a.xlsx")
    assert (panel.symbols, list(panel.timestamps)) == (("A",), DAYS)
    assert panel.notes[0].endswith("a.xlsx, row 4 ('Grand Total').")


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("A.csv", "date,close\n23327,1\n", "'23327' is not a date"),  # as Stata counts days
        ("A.csv", ",day,close\n0,2023-11-13,1\n", "no timestamp column"),
        ("A.csv", PLAIN + "2023-1\n", "line 4: the timestamp '2023-1'"),
        ("A.csv", PLAIN + "Nov 15 23,1\n", "line 4: the timestamp 'Nov 15 23'"),
        ("A.csv", PLAIN + "Total,1\n2023-11-15,1\n", "line 4: the timestamp 'Total'"),
        ("A.csv", "symbol,date,close\nA,2023-11-13,1\nTOTAL,2023-11-13,x\n", "line 3: close is"),
        ("today.csv", f"{BSE}500007,A,Q,{ONE},8,7,300,2400,\n", "name, as in EQ311224"),
        ("fo.csv", f"{UDIFF}2023-11-13,NSE,5,A,,50,{ONE},8,3,2,1,\n", "no rows of shares"),
        ("SH#600007.txt", TERMINAL.replace(",6,", ",-6,"), "low of -6.*raw or as hfq"),
    ],
)
def test_what_only_looks_like_such_a_layout_is_refused(load, name, text, said):
    with pytest.raises(DataError, match=said):
        load({name: text})


@pytest.mark.parametrize(
    ("close", "high", "halted"),
    [("Close/Last", 5, True), ("Close/Last", 6, True), ("Close", 5, True), ("Close", 6, False)],
)
def test_a_bar_with_no_volume_on_which_nothing_traded(load, close, high, halted):
    text = f"Date,{close},Volume,High,Low\n11/14/2023,$6,90,$6,$5\n11/13/2023,$5,N/A,${high},$5\n"
    market = MarketView.of(load({"A.csv": text}))
    assert market.no_buying.ravel().tolist() == [halted, False]
    assert_allclose(market.returns[1], 0.2)


def test_prices_that_never_have_a_volume_can_be_traded(load):
    panel = load({"A.csv": "date,high,low,close,volume\n2023-11-13,5,5,5,\n"})
    assert not MarketView.of(panel).halted.any()
