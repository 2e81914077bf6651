import json

import pytest

from support import copy_of, new_study


def test_report_and_export(cli, admitting, tmp_path):
    copy_of(admitting, tmp_path / "study")
    assert cli("report", "study", "--out", "r.html", "--cycle", 0)[:2] == (0, "Wrote r.html.\n")
    assert "<title>study, cycle 0" in (tmp_path / "r.html").read_text()
    rejected = next(one for one in admitting.record(1).verdicts if one.outcome == "rejected")
    code, _, errors = cli(
        "export", "study", "--out", "q.json", "--format", "QLIB", "--id", rejected.id[2:9]
    )
    assert (code, errors.splitlines()[-1]) == (0, f"Warning: {rejected.id} was not admitted.")
    written = json.loads((tmp_path / "q.json").read_text())
    assert [*written["feature"][1], *written["left_out"]] == [rejected.id]


def test_each_cycle_leaves_a_report_and_an_empty_library_exports(cli, noise, tmp_path):
    new_study(tmp_path / "study", noise.prices)
    _, out, _ = cli("run", "study", "--cycles", 2, "--in-process")
    assert out.endswith("Report: study/reports/cycle-1.html\n")
    assert {p.name for p in (tmp_path / "study/reports").iterdir()} == {
        "cycle-0.html",
        "cycle-1.html",
    }
    for name in ("a.json", "a.py", "a.yaml", "a.parquet"):
        assert cli("export", "study", "--out", name) == (
            0,
            f"Wrote {name}.\n",
            "Warning: The library is empty.\n",
        )


def test_evals_tear_sheet_has_its_figures(cli, noise, tmp_path):
    noise.prices.to_parquet("prices.parquet")
    _, out, _ = cli(
        "eval", "-momentum_20", "--data", "prices.parquet", "--report", "t.html", "--json"
    )
    figures, page = json.loads(out), (tmp_path / "t.html").read_text()
    for words in (
        f">{figures['ir']:.2f}<",
        f">{figures['rank_ic']:.4f}<",
        "Winners keep winning.",
    ):
        assert words in page


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("report study --out r.pdf", "End it in .html"),
        ("report study --out nowhere/r.html", "create the folder"),
        ("report study --out r.html --cycle 2", "Give 0 to 1"),
        ("report absent --out r.html", "There is no study"),
        ("export study --out library", ".py for pandas"),
        ("export study --out a.json --format audit", "End it in .zip"),
        ("export study --out a.zip --id f-1", "whole study"),
        ("export study --out a.py --id zz", "0 finalists of cycle 1"),
        ("serve-reports --studies .", "Set PREFECT_API_AUTH_STRING"),
    ],
)
def test_mistakes(refusal, admitting, tmp_path, arguments, words):
    (tmp_path / "study").symlink_to(admitting.location)
    assert words in refusal(arguments)
