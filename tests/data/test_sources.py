"""The same bars in every container and layout."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import evoquant
from evoquant_core.data.reading import frames, places
from evoquant_core.errors import DataError
from support import NAN

DAYS = pd.to_datetime(["2024-01-02", "2024-01-03", "2024-01-15"])
CLOSE = pd.DataFrame({"000001": [10.5, 11, 12], "NA": [NAN, 20.25, 21]}, DAYS.rename("Date"))
VOLUME = CLOSE * 100
BOTH = pd.concat({"Close": CLOSE, "Volume": VOLUME}, axis=1, names=["Price", "Ticker"])
LONG = BOTH.stack().dropna().reset_index().rename_axis(columns=None)
EACH = {symbol: own.drop(columns="Ticker") for symbol, own in LONG.groupby("Ticker")}


def assert_read(source, volume=True, **options):
    panel = evoquant.load(source, **options)
    assert (panel.symbols, list(panel.timestamps)) == (tuple(CLOSE), list(DAYS))
    assert_array_equal(panel.fields["close"], CLOSE)
    assert_array_equal(panel.fields.get("volume", NAN), VOLUME if volume else NAN)
    return panel


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "all").mkdir()


@pytest.mark.parametrize(
    ("name", "writer"),
    [
        *((f"bars.{end}", "to_csv") for end in ("csv.gz", "CSV.bz2", "txt.xz", "csv.zip", "dat")),
        ("bars [1].parquet", "to_parquet"),
        ("bars.feather", "to_feather"),
        ("bars.xlsx", "to_excel"),
    ],
)
def test_each_format(name, writer):
    getattr(LONG, writer)(name)
    assert_read(name)


@pytest.mark.parametrize("place", ["all", "all/", "all/*.csv", "all/**/*.csv", "all.zip"])
def test_a_file_for_each_symbol(tmp_path, place):
    with zipfile.ZipFile("all.zip", "w") as archive:
        for symbol, own in EACH.items():
            own.to_csv(f"all/{symbol}.csv", index=False)
            archive.write(f"all/{symbol}.csv")
        archive.writestr("__MACOSX/all/._NA.csv", b"\xff")
    (tmp_path / "all/.~lock.NA.csv").write_bytes(b"\xff")
    assert_read(place)


def test_a_folder_may_mix_formats_and_hold_its_side_files(tmp_path):
    EACH["000001"].to_parquet("all/000001.parquet")
    EACH["NA"].to_csv("all/NA.csv", sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    (tmp_path / "all/members.csv").write_text("symbol,start,end\nNA,2024-01-15,\n")
    (tmp_path / "all/GONE.csv").write_text("Date,Close\n")
    (tmp_path / "all/README.txt").write_text("Prices")
    panel = assert_read("all", universe="all/members.csv")
    assert panel.universe.sum() == 1
    assert (
        "2 file(s) or sheet(s) hold no bars, such as all/README.txt, all/GONE.csv." in panel.notes
    )
    with pytest.raises(DataError, match=r"all/members\.csv has no timestamp or close column"):
        evoquant.load("all")


def test_partitions_name_their_symbols():
    LONG.rename(columns={"Ticker": "symbol"}).to_parquet("parts", partition_cols=["symbol"])
    assert_read("parts")
    EACH["NA"].assign(ticker="BRK/B").to_parquet("other", partition_cols=["ticker"])
    assert evoquant.load("other").symbols == ("BRK/B",)


def test_one_file_settles_day_and_month_for_the_others(tmp_path):
    (tmp_path / "all/A.csv").write_text("date,close\n02/01/2024,1\n")
    (tmp_path / "all/B.csv").write_text("date,close\n15/01/2024,1\n")
    assert list(evoquant.load("all").timestamps) == list(DAYS[[0, 2]])


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ("B,2024-01-03,-1", r"all/2\.csv, line 3: B on 2024-01-03 has a close of -1"),
        ("B,never,1", r"all/2\.csv, line 3: the timestamp 'never'"),
        ("A,2024-01-02,7", r"all/2\.csv, line 3 duplicates all/1\.csv, line 2"),
    ],
)
def test_a_fault_is_traced_to_its_file_and_line(tmp_path, second, said):
    (tmp_path / "all/1.csv").write_text("symbol,date,close\nA,2024-01-02,1\n")
    (tmp_path / "all/2.csv").write_text(f"symbol,date,close\nB,2024-01-02,1\n{second}\n")
    with pytest.raises(DataError, match=said):
        evoquant.load("all")


def test_a_file_with_no_adj_close_keeps_its_prices_beside_one_with(tmp_path):
    (tmp_path / "all/A.csv").write_text("date,close,adj_close\n2024-01-02,10,5\n")
    (tmp_path / "all/B.csv").write_text("date,close\n2024-01-02,7\n")
    assert_array_equal(evoquant.load("all").fields["close"], [[5, 7]])


def test_a_workbook_with_titles_notes_and_a_sheet_for_each_symbol():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"Source": ["a vendor"]}).to_excel(book, sheet_name="About")
        for symbol, own in EACH.items():
            own.to_excel(book, sheet_name=symbol, startrow=3, index=False)
            book.sheets[symbol]["A1"] = "Daily prices"
    assert "book.xlsx, sheet About" in assert_read("book.xlsx").notes[0]


@pytest.mark.parametrize("table", [CLOSE, CLOSE.rename_axis(None), BOTH, BOTH.swaplevel(axis=1)])
@pytest.mark.parametrize("how", ["frame", "csv", "parquet", "excel"])
def test_wide_tables(table, how):
    name = f"prices.{how.replace('excel', 'xlsx')}"
    if how != "frame":
        getattr(table, f"to_{how}")(name)
    assert_read(table if how == "frame" else name, volume=table.columns.nlevels == 2)


def test_a_wide_file_for_each_field():
    CLOSE.to_csv("all/Close.csv")
    VOLUME.to_csv("all/volume.csv", sep=";", decimal=",")
    assert_read("all")


def test_a_fault_in_a_wide_table_names_its_line_and_symbol():
    CLOSE.replace(21, -21).to_csv("prices.csv")
    with pytest.raises(DataError, match="line 4: NA on 2024-01-15 has a close of -21"):
        evoquant.load("prices.csv")


@pytest.mark.parametrize(
    "header",
    ["Date,Last,Turnover", "DATE,PX_LAST,PX_VOLUME", "Date,apple,ibm", "date,收盘价,成交量"],
)
def test_words_are_not_taken_for_symbols_unless_declared(tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}\n2024-01-02,1,2\n", encoding="utf-8")
    with pytest.raises(DataError, match=r"no close column.*--columns close=NAME"):
        evoquant.load("a.csv")
    assert evoquant.load("a.csv", columns={"close": "*"}).shape == (1, 2)


def test_qlibs_folder_with_its_instruments(tmp_path):
    files = {"calendars/day.txt": "\n".join(DAYS.strftime("%Y-%m-%d")).encode()}
    files["instruments/all.txt"] = b"000001\t2024-01-02\t2024-01-15\nNA\t2024-01-03\t2024-01-03\n"
    files["instruments/csi300.txt"] = b"NA\t2024-01-15\t2024-01-15\n"
    for (field, symbol), values in BOTH.items():
        own = [values.isna().sum(), *values.dropna()]
        files[f"features/{symbol.lower()}/{field.lower()}.day.bin"] = np.array(own, "<f4").tobytes()
    for name, content in files.items():
        (tmp_path / "all" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "all" / name).write_bytes(content)
    assert_array_equal(assert_read("all").universe.T, [[1, 1, 1], [0, 1, 0]])
    assert assert_read("all", universe="all/instruments/csi300.txt").universe.sum() == 1
    with pytest.raises(DataError, match="both calendars and features"):
        evoquant.load("all/features")
    (tmp_path / "all/features/na/close.day.bin").write_bytes(np.ones(9, "<f4").tobytes())
    with pytest.raises(DataError, match=r"close\.day\.bin does not fit its calendar"):
        evoquant.load("all")


@pytest.mark.parametrize("other", ["B", "A"], ids=["another symbol", "the same symbol"])
def test_daily_and_minute_files_together_are_refused(other):
    for name, symbol, step in (("daily", "A", "B"), ("minutes", other, "min")):
        stamps = pd.date_range("2024-01-01", periods=30, freq=step)
        pd.DataFrame({"date": stamps, "symbol": symbol, "close": 1}).to_csv(f"all/{name}.csv")
    with pytest.raises(DataError, match=r"minutes\.csv has 1-minute bars, and A in .* has daily"):
        evoquant.load("all")


def test_a_thinly_traded_symbol_is_no_other_spacing():
    stamps = pd.date_range("2024-01-01", periods=500, freq="min")
    rare = stamps[np.cumsum(np.arange(5, 25))]
    rows = [
        pd.DataFrame({"date": x, "symbol": n, "close": 1}) for n, x in enumerate([stamps, rare])
    ]
    assert evoquant.load(pd.concat(rows)).shape == (500, 2)


@pytest.mark.parametrize(
    ("module", "limit"), [(places, "MOST_FILES"), (places, "MOST_BYTES"), (frames, "MOST_ROWS")]
)
def test_the_limits_of_size(monkeypatch, module, limit):
    for symbol, own in EACH.items():
        own.to_parquet(f"all/{symbol}.parquet")
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(DataError, match="past the limit"):
        evoquant.load("all")


@pytest.mark.parametrize(
    ("place", "said"),
    [
        ("all", "is empty"),
        ("all/*.csv", "does not exist"),
        ("~no-such-user/all", "does not exist"),
        ("ftp://localhost/a", "or an s3:// URL"),
    ],
)
def test_a_place_with_nothing_to_read(place, said):
    with pytest.raises(DataError, match=said):
        evoquant.load(place)


def test_a_side_file_in_a_home_that_is_not_there():
    LONG.to_parquet("all/A.parquet")
    with pytest.raises(DataError, match=r"members\.csv does not exist"):
        evoquant.load("all", universe="~no-such-user/members.csv")


def test_an_unfinished_download_is_refused(tmp_path):
    LONG.to_parquet("all/A.parquet")
    (tmp_path / "all/fetch.json").write_text('{"finished": false}')
    with pytest.raises(DataError, match="did not finish"):
        evoquant.load("all")
    (tmp_path / "all/fetch.json").write_text('{"finished": true}')
    assert assert_read("all").notes == ()


def test_one_files_decimal_commas_settle_the_thousands_of_the_next(tmp_path):
    (tmp_path / "all/A.csv").write_text("date;close;volume\n2024-01-02;10,5;1.200\n")
    (tmp_path / "all/B.csv").write_text("date;close;volume\n2024-01-02;1.050;1.200\n")
    fields = evoquant.load("all").fields
    assert_array_equal([fields["close"][0], fields["volume"][0]], [[10.5, 1050], [1200, 1200]])


def test_a_column_of_numbers_is_not_dropped_in_one_file_alone(tmp_path):
    (tmp_path / "all/A.csv").write_text("date,close,pe\n2024-01-02,1,3\n")
    (tmp_path / "all/B.csv").write_text("date,close,pe\n2024-01-02,1,4\n2024-01-03,1,loss\n")
    with pytest.raises(DataError, match=r"B\.csv, line 3: pe is 'loss'"):
        evoquant.load("all")


def test_a_wide_file_of_adjusted_closes_adjusts():
    (2 * CLOSE).to_csv("all/close.csv")
    CLOSE.to_csv("all/adjclose.csv")
    assert list(assert_read("all", volume=False).fields) == ["close"]


def test_a_sheet_of_bars_that_cannot_be_read_is_not_passed_over():
    with pd.ExcelWriter("book.xlsx") as book:
        EACH["000001"].to_excel(book, sheet_name="A", index=False)
        EACH["NA"].rename(columns={"Close": "Last"}).to_excel(book, sheet_name="B", index=False)
    with pytest.raises(DataError, match="sheet B has no close column"):
        evoquant.load("book.xlsx")
