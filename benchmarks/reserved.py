"""The system, its parts and two peers, on dates that were kept out of all development.

    python benchmarks/reserved.py search --data FOLDER [--markets NAME ...]
    python benchmarks/reserved.py open --yardstick SCRIPT [--markets NAME ...]
    python benchmarks/reserved.py --report

`search` creates the studies, which seals their holdouts, and runs their cycles. `open` opens the
holdouts, which cannot be undone. Both resume, and both pass over a market that another process is
working on. `--rehearse` runs either on earlier dates, with a tiny search, and keeps its studies and
its results apart. reserved_plan.py has the plan, and alpha_markets.py describes the yardstick.
"""

import argparse
import fcntl
import json
import resource
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from reserved_data import read_market
from reserved_plan import CONTENDERS, CYCLES, MARKETS, REHEARSALS, MarketPlan
from reserved_report import report
from reserved_scoring import Holdout, PublishedSplit, brief

import evoquant
from evoquant_core.study.records.store import StudyStore

RESULTS = Path(__file__).parent / "results/reserved.jsonl"
Step = tuple[str, Callable[[], dict]]


def read_results(path: Path) -> dict[tuple[str, str], dict]:
    """By market and step."""
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else ())
    return {(line["market"], line["step"]): line for line in lines}


def search_steps(plan: MarketPlan, folder: Path, data: Path) -> Iterator[Step]:
    yield "data", partial(_create, plan, folder, data)
    yield "record", partial(_search, folder)
    if plan.split:
        split = cache(lambda: PublishedSplit(_searched(folder), plan.split))
        for name in PublishedSplit.CONTENDERS:
            yield f"split {name}", lambda name=name: split().score(name)


def open_steps(plan: MarketPlan, folder: Path, yardstick: Path) -> Iterator[Step]:
    holdout = cache(lambda: Holdout(_searched(folder), plan, yardstick))
    yield "opening", lambda: holdout().describe()
    books = folder.with_name(f"{folder.name}-books")
    for name in CONTENDERS:
        yield f"holdout {name}", lambda name=name: holdout().score(name, books)


def _create(plan: MarketPlan, folder: Path, data: Path) -> dict[str, object]:
    prices, members, set_aside = read_market(data, plan)
    if not StudyStore(folder).exists:
        options = {"holdout_start": plan.holdout, "preset": plan.preset, "settings": plan.settings}
        evoquant.Study.create(folder, prices, universe=members, **options)
    return {"set_aside": set_aside}


def _search(folder: Path) -> dict[str, object]:
    study = evoquant.Study.open(folder).run(CYCLES, in_process=True)
    model = _searched(folder).alpha_model()
    return {
        **model.model_dump(include={"verdict", "p_predicts", "p_pays", "lead", "lead_error"}),
        **model.period.model_dump(),
        "record": brief(model.walk_forward),
        "baseline_ir": model.baseline.ir,
        "picks": model.past_worlds[-1].picks,
        "proven": study.library()["expression"].tolist(),
    }


def _searched(folder: Path) -> StudyStore:
    if (study := StudyStore.open(folder)).completed != CYCLES:
        raise ValueError(f"{folder} has {study.completed} of {CYCLES} cycles. Run `search` first.")
    return study


def _identity(folder: Path) -> str | None:
    """It changes with the study's bars and its settings."""
    return StudyStore.open(folder).protocol_hash(0)[:12] if StudyStore(folder).exists else None


def run_steps(market: str, steps: Iterator[Step], folder: Path, results: Path) -> list[str]:
    """Runs those that the file lacks, and names those that failed. The first is needed by all."""
    done = {step: line for (name, step), line in read_results(results).items() if name == market}
    if any(line["study"] != _identity(folder) for line in done.values()):
        sys.exit(
            f"{results} has {market} from another study than {folder}. Give that study's --work, "
            "or a new file for --results."
        )
    failed = []
    for number, (step, work) in enumerate(steps):
        if step in done:
            continue
        began = time.process_time()
        try:
            line = {"market": market, "step": step, **work(), "study": _identity(folder)}
        except Exception:  # the others go on, and the next run tries it again
            traceback.print_exc()
            failed.append(f"{market} {step}")
            if number:
                continue
            break
        line["cpu_seconds"] = round(time.process_time() - began)
        line["peak_gb"] = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 1)
        with results.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(json.dumps(line) + "\n")
        print(f"{market} {step}: {line['cpu_seconds']} s, {line['peak_gb']} GB", file=sys.stderr)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("stage", nargs="?", choices=("search", "open"))
    parser.add_argument("--data", type=Path, help="the folder of the real markets")
    parser.add_argument("--yardstick", type=Path)
    parser.add_argument("--markets", nargs="+", choices=MARKETS, default=list(MARKETS))
    parser.add_argument("--work", type=Path, default=Path("studies/reserved"))
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--rehearse", action="store_true", help="read nothing that is reserved")
    parser.add_argument("--report", action="store_true", help="print the tables of what is there")
    given = parser.parse_args()
    if not (given.stage or given.report):
        parser.error("give a stage, or --report")
    if given.stage == "search" and not (given.data and given.data.is_dir()):
        parser.error("search needs a folder for --data")
    if given.stage == "open" and not (given.yardstick and given.yardstick.is_file()):
        parser.error("open needs a script for --yardstick")

    plans, work, results, failed = MARKETS, given.work, given.results, []
    if given.rehearse:
        plans, work = REHEARSALS, work / "rehearsal"
        results = work / RESULTS.name
    for market in given.markets if given.stage else ():
        work.mkdir(parents=True, exist_ok=True)
        results.touch()
        with (work / f"{market}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"{market}: another process has it", file=sys.stderr)
                continue
            stage, source = {
                "search": (search_steps, given.data),
                "open": (open_steps, given.yardstick),
            }[given.stage]
            steps = stage(plans[market], work / market, source)
            failed += run_steps(market, steps, work / market, results)
    if given.report:
        print(report(read_results(results), plans))
    if failed:
        sys.exit(f"These failed, and the next run tries them again: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
