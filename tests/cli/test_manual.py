"""The manual's examples, as they are written, and its links."""

import glob
import re
import runpy
import shlex
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
import typer

import evoquant
from evoquant.cli import app
from evoquant_core.protocol import configure, read_overrides
from support import LENIENT, ROOT, SMALL, finished_study

PAGES = {path.name: path for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}
MEASURED = {"benchmarks.md", "results.md", "speed.md"}
"""Their commands take hours, or real data."""
ELSEWHERE = re.compile(r"evoquant (fetch|serve|deploy|doctor|rate)\b|llm\.model")
"""These need a vendor, a server or a language model, so they are only parsed."""
SIZE = SMALL | LENIENT | {"nulls.max": 3, "search.generations": 1, "search.population": 60}
SIZE |= {"books.kinds": "alpha_model,equal_weight", "alpha.models": "ridge", "alpha.refit": 500}
SIZE |= {"alpha.horizons": 5, "pool.sweep": 0.5}
QUICKER = {
    "init": [word for key, value in SIZE.items() for word in ("--set", f"{key}={value}")],
    "run": ["--in-process"],
    "calibrate": ["--in-process", "--noise=1", "--planted=0", "--cycles=0"],
    "walk-forward": ["--in-process", "--seeds=1", "--decisions=1", "--set=search.population=8"],
    "mandate": ["--set=orders.max_weight=1", "--set=orders.max_turnover=9"],
    "roll": ["--min-holdout", "20"],
}


def blocks(page, language):
    text = PAGES[page].read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def shell_lines(page):
    """Of a session, only what follows a prompt."""
    typed = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    return typed + "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()


def commands(page):
    return [line for line in shell_lines(page) if line.startswith("evoquant ")]


def runnable(page):
    starts = () if page in MEASURED else ("evoquant ", "python examples/", "printf ")
    return [x for x in shell_lines(page) if x.startswith(starts) and not ELSEWHERE.search(x)]


@pytest.fixture(scope="module")
def tutorial_folder(tmp_path_factory):
    """The files that the pages name, with 30 of the tutorial's stocks, and a study of one cycle."""
    folder = tmp_path_factory.mktemp("tutorial")
    with chdir(folder):
        runpy.run_path(ROOT / "examples/market.py")
        for name in ("latest.csv", "prices.csv"):
            bars = pd.read_csv(name, parse_dates=["Date"]).query("Ticker < 'S030'")
            bars.to_csv(name, index=False)
        bars.to_parquet("csi500.parquet")
        Path("examples").symlink_to(ROOT / "examples")
        Path("prices").mkdir()
        shutil.copy("prices.csv", "prices")
        Path("ideas.txt").write_text("-returns\nvolume_trend_60\n")
        Path("held.csv").write_text("symbol,shares\nS001,400\nS002,-300\n")
        Path("my-cards.toml").write_text(blocks("search.md", "toml")[0])
        Path("dip.toml").write_text(blocks("strategies.md", "toml")[0])
        write_tables(bars)
        finished_study("my-study", "prices.csv", overrides=SIZE, source={"universe": "members.csv"})
    return folder


@pytest.fixture
def in_tutorial_folder(tutorial_folder, tmp_path, monkeypatch):
    shutil.copytree(tutorial_folder, tmp_path, symlinks=True, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def write_tables(bars):
    months = bars[bars["Date"].dt.is_month_end].set_axis(
        ["timestamp", "symbol", "a", "b", "c", "close", "score"], axis=1
    )
    months[["timestamp", "symbol", "score"]].to_csv("scores.csv", index=False)
    filed = {"period_end": months["timestamp"] - pd.Timedelta(days=30), "equity": months["a"]}
    accounts = months[["symbol"]].assign(filing_date=months["timestamp"], **filed)
    accounts[months["timestamp"].dt.month % 3 == 0].to_csv("accounts.csv", index=False)
    symbols = months[["symbol"]].drop_duplicates()
    symbols.assign(sector="s" + symbols["symbol"].str[-1]).to_csv("sectors.csv", index=False)
    by_month = bars.groupby([pd.Grouper(key="Date", freq="ME"), "Ticker"])[["Close", "Volume"]]
    last = by_month.last()
    lead = last["Close"].groupby("Ticker").shift(-1) / last["Close"] - 1
    panel = pd.DataFrame({"turnover_1m": last["Volume"] / 1e7, "ret_exc_lead1m": lead})
    panel.reset_index().to_parquet("panel.parquet")


@pytest.mark.usefixtures("in_tutorial_folder")
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_a_page_s_commands_run_in_order(page, cli):
    for line in runnable(page):
        program, *words = shlex.split(line, comments=True)
        if program == "python":
            runpy.run_path(words[0])
        elif program == "printf":
            subprocess.run(["sh", "-c", line], check=True)
        else:
            words = [found for word in words for found in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
            if words[0] == "init":
                shutil.rmtree(words[1], ignore_errors=True)
            code, _, errors = cli(*words, *QUICKER.get(words[0], ()))
            assert code == (2 if "only if it passed" in line else 0), f"{line}\n{errors}"
            assert "--out" not in words or Path(words[words.index("--out") + 1]).stat().st_size


@pytest.mark.usefixtures("in_tutorial_folder")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_python_examples_run_in_order(capsys):
    Path("example.py").write_text("".join(x for page in PAGES for x in blocks(page, "python")))
    runpy.run_path("example.py")
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("cs_rank(momentum_60)", "p_adjusted", "shares"))


def test_the_formulas_that_the_manual_shows_are_sound(tutorial_folder):
    panel = evoquant.load(tutorial_folder / "prices.csv")
    table = evoquant.score(blocks("formulas.md", "text")[0].splitlines(), panel)
    assert table["ir"].notna().tolist() == [True, True]


def test_the_scripts_that_the_manual_names_exist():
    text = "".join(path.read_text("utf-8") for path in PAGES.values())
    named = set(re.findall(r"\b(?:benchmarks|examples|tests)/[\w/]+\.py", text))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("line", [line for page in PAGES for line in commands(page)])
def test_every_command_has_the_options_and_settings_that_it_is_given(line):
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    given = command.make_context(command.name, words).params
    assert configure("equity-daily", read_overrides(None, list(given.get("settings") or ())))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "code", PAGES[page].read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else ()
        anchors = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
        assert not anchor or anchor in anchors, f"{name}#{anchor}"
