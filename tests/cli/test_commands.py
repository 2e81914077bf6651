import json

import pandas as pd
import pytest

from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.records.store import StudyStore
from support import SHARED, SMALL, command, copy_of, long_table, needs_shared

SETTINGS = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]


@pytest.fixture
def prices(noise, tmp_path):
    noise.prices.to_csv(tmp_path / "prices.csv", index=False)
    return "prices.csv"


def test_a_study_from_init_to_verify(cli, prices):
    code, out, _ = cli("init", "[bold]s", "--data", prices, *SETTINGS)
    assert code == 0
    assert "Created [bold]s" in out
    assert "Preset equity-daily, chosen for daily bars" in out
    assert cli("run", "[bold]s", "--in-process")[0] == 0
    code, out, progress = cli("run", "[bold]s", "--in-process")
    assert code == 0
    assert "Nothing admitted" in out
    assert "Estimate, from the null bests" in out
    assert "Cycle 1: 3/3 generations" in progress
    assert cli("run", "[bold]s", "--cycles", 2)[1] == out

    assert json.loads(cli("holdout", "[bold]s", "--json")[1])["factors"] == []
    status = json.loads(cli("status", "[bold]s", "--json")[1])
    first, second = status["cycles"]
    assert (status["holdout_reads"], status["library"]) == (1, [])
    promoted = read_ledger(StudyStore.open("[bold]s"), 0).query("origin == 'promoted'")
    assert (first["cycle"], first["trials"], first["admitted"]) == (0, 90 + len(promoted), [])
    assert (first["parent"], second["parent"]) == (None, first["protocol"])

    for name, read in (("t.csv", pd.read_csv), ("t.parquet", pd.read_parquet)):
        assert cli("trials", "[bold]s", "--out", name)[0] == 0
        trials = read(name)
        assert len(trials) == 3 * (first["trials"] + second["trials"])
        assert {"cycle", "world", "generation", "expression", "fitness"} <= set(trials)
    assert cli("verify", "[bold]s", "--head", status["head"], "--replay")[0] == 0
    assert cli("verify", "[bold]s", "--head", "0" * 64)[0] == 1


def test_an_admitted_factor_is_listed_and_can_be_pasted_into_eval(cli, admitting, planted):
    copy_of(admitting, "study")
    status = json.loads(cli("status", "study", "--json")[1])
    assert [factor["id"] for factor in status["library"]] == status["cycles"][-1]["admitted"] != []
    assert status["library"][0]["id"] in cli("status", "study")[1]
    assert "compounded" in cli("holdout", "study")[1]
    planted.prices.to_parquet("p.parquet")
    out = cli("eval", status["library"][0]["expression"], "--data", "p.parquet", "--json")[1]
    assert json.loads(out)["ir"] > 2


def test_eval_writes_values_even_for_one_asset_and_three_rows(cli):
    long_table(close=[1, 2, 3]).assign(symbol="=2+2").to_csv("p.csv", index=False)
    formula = "-decay_linear(close,3)"
    code, out, errors = cli("eval", formula, "--data", "p.csv", "--values", "v.csv", "--json")
    figures = json.loads(out)
    assert code == 0
    assert [figures[key] for key in ("ic", "icir", "rank_ic", "ir", "turnover")] == [None] * 5
    assert "not free of units" in errors
    assert "1 bps per unit traded, 4 bps of spread" in errors
    written = pd.read_csv("v.csv")
    assert list(written) == ["timestamp", "symbol", "value"]
    assert list(written["symbol"]) == ["'=2+2"] * 3
    assert list(written["value"]) == pytest.approx([float("nan"), -8 / 5, -14 / 6], nan_ok=True)


def test_eval_says_why_it_has_no_figures(cli, prices):
    assert "longer than the data" in cli("eval", "momentum_5000", "--data", prices)[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("init s --data absent.csv", "absent.csv does not exist"),
        ("init s --data prices.csv --end 2000-02-01", "Too few bars"),
        ("init s --data prices.csv --start 2030-01-01", "no bars between"),
        ("init s --data prices.csv --holdout-start 2030-01-01", "outside the data"),
        ("init s --data prices.csv --universe few.csv", "Too few assets"),
        ("init s --data few.csv", "no timestamp or close column"),
        ("init s --data prices.csv --set nuls.count=3", "nearest is 'nulls.count'"),
        ("init s --data prices.csv --set terminals.exclude=momentun", "nearest is 'momentum'"),
        ("init s --data prices.csv --preset daily", "Unknown preset"),
        ("init s --data prices.csv --units eps=price", "not a field"),
        ("init s --data prices.csv --vault s", "vault must be apart"),
        ("init few.csv --data prices.csv", "Cannot write"),
        ("run s", "no study at s"),
        ("status s --json", "no study at s"),
        ("verify s", "no study at s"),
        ("eval ts_mean(close --data prices.csv --values v.csv", "expected ')'"),
        ("eval returns --data prices.csv --values prices.csv", "is an input"),
        ("eval returns --data prices.csv --values v.xlsx", ".csv or .parquet"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(
    refusal, prices, tmp_path, arguments, message
):
    (tmp_path / "few.csv").write_text("symbol,start,end\nSIM0001,1999-01-01,\n")
    assert message in refusal(arguments)


def test_init_leaves_an_existing_study_alone(cli, prices, tmp_path):
    cli("init", "s", "--data", prices)
    before = set(tmp_path.rglob("*"))
    code, _, errors = cli("init", "s", "--data", prices, "--set", "seed=1")
    assert code == 2
    assert "already exists" in errors
    assert set(tmp_path.rglob("*")) == before


def test_the_demo_shows_an_admitted_factor_beside_a_rejected_one(cli):
    small = ["--set", "search.population=150", "--set", "search.generations=2"]
    code, out, _ = cli("demo", "--in-process", *small)
    holdout = out[out.index("Holdout of studies/demo-1 (simulated market)") :]
    assert code == 0
    assert " admitted " in holdout
    assert " rejected " in holdout


def test_light_commands_load_no_heavy_library(admitting):
    def imported(*arguments):
        log = command(*arguments, PYTHONPROFILEIMPORTTIME="1").stderr
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    assert not imported("--help") & {"pandas", "numba", "prefect", "ray"}
    assert {"pandas", "prefect", "ray"} & imported("status", admitting.location) <= {"pandas"}


@needs_shared
@pytest.mark.parametrize(
    ("data", "sides", "end", "said"),
    [
        ("us_sp500_daily", "us_sp500", "2022-02-28", "Preset equity-daily"),
        ("cn_csi500_daily", "cn_csi500", "2023-12-31", "the gaps in factor"),
        ("crypto_spot_1h_2024_2025", None, "2025-02-28", "Preset crypto-hourly"),
    ],
)
def test_real_markets(cli, data, sides, end, said):
    folder = SHARED / "data"
    options = ["--data", folder / f"{data}.parquet", "--end", end, *SETTINGS]
    if sides:
        options += ["--start", "2019-01-01"]
        options += ["--universe", folder / f"{sides}_membership.csv"]
        options += ["--sectors", folder / f"{sides}_sectors.csv"]
    assert said in cli("init", "s", *options)[1]
    assert cli("run", "s", "--in-process")[0] == 0
    cli("trials", "s", "--out", "t.parquet")
    trials = pd.read_parquet("t.parquet")
    assert trials["fitness"].notna().mean() > 0.9
    assert trials["ic"].abs().max() < 0.1
