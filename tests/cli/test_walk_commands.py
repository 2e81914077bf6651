"""`walk-forward` and `agents`, as they are typed."""

import json
from pathlib import Path

import pytest
from scripted_team import INTERACTION, monthly_market, script

from support import LENIENT, PLANTED, new_study


@pytest.fixture
def study(planted, tmp_path):
    return new_study(tmp_path / "study", planted.prices, LENIENT)


def test_a_file_of_formulas_walks_forward(cli, study):
    Path("Mine.txt").write_text("# ideas\n$volume / Mean($volume, 20)\nRef($close, 5) / $close\n")
    line = "walk-forward study --proposer Mine.txt --dialect qlib --decisions 2 --seeds 2"
    code, out, _ = cli(*line.split(), "--in-process", "--json")
    found = json.loads(out)
    (mine,) = found["proposers"]
    assert (code, mine["proposer"], len(found["dates"])) == (0, "Mine.txt", 2)
    assert mine["library_ir"]["mean"] > 3
    assert "volume" in mine["journeys"][1]["choices"][0]["library"]["expressions"][0]

    _, out, _ = cli(*line.split(), "--in-process")
    assert f"{mine['library_ir']['mean']:.2f} ± " in out
    brief = json.loads(cli("status", "study", "--json")[1])["walk_forward"]["proposers"][0]
    assert brief == {key: value for key, value in mine.items() if key != "journeys"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--date 2030-01-01", "before the holdout"),
        ("--date 1990-01-01", "must lie between 2000-01-03"),
        ("--date 2000-01-20", "No study can be made before 2000-01-20"),
        ("--date 01/02/2001", "YYYY-MM-DD"),
        ("--decisions 100", "fewer --decisions"),
        ("--cycles 12", "above the study's most"),
        ("--proposer alpha101", "nearest to 'alpha101' is 'alpha158'"),
        ("--proposer absent.txt", "Cannot read absent.txt"),
        ("--proposer bad.txt", "In bad.txt: "),
        ("--proposer bad.txt --proposer study/../bad.txt", "the same name"),
        ("--proposer agents", "need a model"),
        ("--model openai/x", "NAME=YYYY-MM-DD"),
        ("--model openai/x=2024-01-01", "No --model was released before"),
        ("--model openai/x=1999-01-01 --set search.population=200", "equal budget"),
        ("--set search.populaton=3", "search.population"),
    ],
)
def test_a_mistake_is_refused_before_any_work(refusal, study, options, cause):
    Path("bad.txt").write_text(f"{PLANTED}\nno_such_field\n")
    assert cause in refusal(f"walk-forward study {options}")


def test_a_study_with_agents_from_init_to_its_memory(cli, server):
    script(server, "cheap quality", "cheap debt")
    monthly_market().to_csv("panel.csv", index=False)
    sizes = {"search.population": 2, "search.generations": 1, "nulls.count": 2, "nulls.max": 2}
    sets = [f"--set={key}={value}" for key, value in sizes.items()]
    _, out, _ = cli("init", "s", "--data", "panel.csv", "--preset", "seads-monthly", *sets)
    assert "The agents have no model" in out
    model = [f"--set={key}={value}" for key, value in server.settings.items()]
    assert "The agents made 2 attempt(s)" in cli("run", "s", "--in-process", *model)[1]
    found = json.loads(cli("agents", "s", "--json")[1])
    assert found["memory"]["attempts"][0]["trial"] == INTERACTION
    assert "cs_rank(cheap)" in found["memory"]["blocks"]
    assert sum(found["stages"].values()) == 2
    assert "Try another partner for cheap." in cli("agents", "s")[1]


def test_a_study_without_agents_says_so(cli, study):
    assert "no agents" in cli("agents", "study")[1]
    assert json.loads(cli("agents", "study", "--json")[1])["rounds"] == []
