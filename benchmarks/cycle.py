"""The time of whole cycles as a user runs them, beside another release's in the same run.

    python benchmarks/cycle.py RESULTS.jsonl DATA --earlier OTHER/.venv/bin/evoquant

DATA is the folder of the S&P 500's files. Each figure is that of one `evoquant run`, with its
servers and its report. It resumes, and `--steps CASE` shows where this release's work goes.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from tables import table

from evoquant_core.executor import InProcess
from evoquant_core.protocol import Document
from evoquant_core.simulation.market import simulate
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run.cycle import run_cycle

OURS = str(Path(sys.executable).with_name("evoquant"))
CYCLES = {"S&P 500": 1, "S&P 500, with a leader": 1, "The paper's size": 11}
TIP_STRENGTH, TIP_BARS = 0.06, 20


class Timing(Document):
    seconds: float
    trials: int
    """The real world's, in all cycles."""
    null_worlds: int
    """The most that a cycle ran."""
    admitted: int
    head: str


def with_tip(prices: pd.DataFrame) -> pd.DataFrame:
    """Adds a slow column that knows a little of later returns, so that a finalist must pass."""
    close = prices.pivot(index="timestamp", columns="symbol", values="close")
    later = (close.shift(-1 - TIP_BARS) / close.shift(-1)).rank(axis=1, pct=True)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=close.shape), *close.axes)
    tip = noise.rolling(TIP_BARS, min_periods=1).sum() / TIP_BARS**0.5
    tip += TIP_STRENGTH * 12**0.5 * (later - 0.5).fillna(0)
    return prices.merge(tip.stack().rename("tip").reset_index())


def options_of(case: str, data: Path, folder: Path) -> list[str]:
    """Of `init`."""
    own, prices = folder / "prices.parquet", data / "us_sp500_daily.parquet"
    if case == "The paper's size":
        simulate(assets=482, bars=270, seed=0).prices.to_parquet(own)
        return ["--data", str(own)]
    if case != "S&P 500":
        with_tip(pd.read_parquet(prices)).to_parquet(prices := own)
    files = {"data": prices, "universe": data / "us_sp500_membership.csv"}
    files["sectors"] = data / "us_sp500_sectors.csv"
    return [*(f"--{name}={path}" for name, path in files.items()), "--holdout-start=2022-03-01"]


def call(*words: object) -> None:
    """Outside the checkout, which Ray's workers would otherwise import from."""
    command, elsewhere = list(map(str, words)), tempfile.gettempdir()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=elsewhere)


def timing(command: str, case: str, workers: int, data: Path) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        location = Path(folder, "study")
        call(command, "init", location, *options_of(case, data, Path(folder)))
        started = time.perf_counter()
        call(command, "run", location, "--cycles", CYCLES[case], "--workers", workers)
        seconds, study = time.perf_counter() - started, StudyStore.open(location)
        return Timing(
            seconds=seconds,
            trials=sum(record.trials for record in study.records()),
            null_worlds=max(len(record.null_bests) for record in study.records()),
            admitted=len(study.library()),
            head=study.history.head,
        )


def steps_table(case: str, data: Path) -> str:
    """Processor time by step, in one process."""
    seconds = Counter()

    def step(name, work):
        started, result = time.process_time(), work()
        seconds[re.sub(r" \d+( to \d+)?", "", name)] += time.process_time() - started
        return result

    with tempfile.TemporaryDirectory() as folder:
        call(OURS, "init", location := Path(folder, "study"), *options_of(case, data, Path(folder)))
        for _ in range(CYCLES[case]):
            run_cycle(StudyStore.open(location), InProcess(), step)
    return table(["Step", "Seconds"], [[name, f"{x:.1f}"] for name, x in seconds.most_common()])


def report(found: dict[tuple[str, str, int], Timing]) -> str:
    def row(case: str, release: str, workers: int) -> list[str]:
        one, base = found[case, release, workers], found.get((case, "this", 2))
        ratio = f"{one.seconds / base.seconds:.2f}" if base else ""
        counts = f"{one.trials:,}", one.null_worlds, one.admitted
        return list(map(str, (case, release, workers, *counts, f"{one.seconds:.0f}", ratio)))

    headers = ["Study", "Release", "Workers", "Real trials", "Null worlds", "Admitted", "Seconds"]
    return table([*headers, "Ratio"], [row(*key) for key in sorted(found)])


def read(path: Path) -> dict[tuple[str, str, int], Timing]:
    lines = map(json.loads, path.read_text().splitlines())
    return {tuple(key): Timing.model_validate(one) for key, one in lines}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--earlier", help="the full path of another release's `evoquant`")
    parser.add_argument("--cases", nargs="+", choices=CYCLES, default=list(CYCLES))
    parser.add_argument("--steps", choices=CYCLES)
    parser.add_argument("--report", action="store_true", help="show what is there; run nothing")
    given = parser.parse_args()
    if given.report:
        sys.exit(print(report(read(given.results))))
    if given.steps:
        sys.exit(print(steps_table(given.steps, given.data)))
    given.results.touch()
    commands = {"this": OURS, "earlier": given.earlier}
    runs = [(case, name, 2) for case in given.cases for name in commands if commands[name]]
    for case, release, workers in [*runs, *[("S&P 500", "this", 1)] * ("S&P 500" in given.cases)]:
        if (case, release, workers) not in read(given.results):
            one = timing(commands[release], case, workers, given.data)
            with given.results.open("a") as file:
                print(json.dumps([(case, release, workers), one.model_dump()]), file=file)
    print(report(read(given.results)))
