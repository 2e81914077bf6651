"""Time at ten times the assets, the bars and the fields, and a worker's memory against its budget.

    python benchmarks/scaling.py
    python benchmarks/scaling.py --memory 5000 5000 --set 5600
    python benchmarks/scaling.py --generations

Memory is read from Linux's /proc.
"""

import argparse
import ctypes
import multiprocessing
import pickle
import re
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from markets import random_walks
from tables import table

from evoquant_core.alpha.walk import walk_model
from evoquant_core.data import Panel
from evoquant_core.engine import processor_kind
from evoquant_core.evidence.admission import admit, examine
from evoquant_core.evidence.finalists import ShortlistEntry
from evoquant_core.evidence.selection import SelectionStats
from evoquant_core.evidence.tearsheet import TearsheetBuilder
from evoquant_core.executor import InProcess
from evoquant_core.pool.context import PoolContext, blind_protocol
from evoquant_core.pool.scoring import Entrant, look_at, trade
from evoquant_core.pool.sweep import bar_quantities, first_looks, sweep
from evoquant_core.protocol import configure
from evoquant_core.report.html.formula import sheet
from evoquant_core.search import Candidate, SearchContext, World, evolve
from evoquant_core.study.setup.drafting import draft_protocol
from evoquant_core.study.setup.memory import budget_mb

SIZES = [(500, 2000, 20), (5000, 2000, 20), (500, 20_000, 20), (500, 2000, 200)]
"""Assets, bars and fields."""
POPULATION, GENERATIONS, FIELDS = 20, 2, 12
"""A worker keeps at most twelve fields laid out, so more cost it nothing."""
FINALISTS = ("ts_mean(momentum_20, 10)", "cs_zscore(volatility_20) + cs_zscore(momentum_60)")
RIVALS = tuple(f"ts_mean(momentum_20, {window})" for window in (2, 5, 20, 40, 60))
FEW_LABELS = {"alpha.horizons": [20], "alpha.refit": 250}
"""A worker has one label and one refit at a time, so fewer of them save only time."""


def context_of_size(assets: int, bars: int, fields: int, settings: dict) -> SearchContext:
    panel, random = random_walks(assets, bars), np.random.default_rng(1)
    names = [f"field_{number}" for number in range(fields - len(panel.fields))]
    panel = replace(
        panel,
        fields=panel.fields | {name: random.random(panel.shape, np.float32) for name in names},
        units=panel.units | dict.fromkeys(names, "number"),
        sectors=np.arange(assets, dtype=np.int32) % 10,
        sector_names=tuple("ABCDEFGHIJ"),
    )
    usual = {"search.population": POPULATION, "admission.binding": ["selection", "duplicate"]}
    chosen = configure("equity-daily", usual | settings)
    return SearchContext.build(
        draft_protocol(panel, "equity-daily", chosen).protocol, panel.compact()
    )


def search(context: SearchContext, executor) -> None:
    worlds = [World(1)]
    for generation in range(GENERATIONS):
        worlds, _ = evolve(context, worlds, 0, generation, executor)


def checks(context: SearchContext, executor) -> None:
    """The null worlds are so weak that the first finalist is admitted, and so is compared with."""
    weak = (-99.0,) * context.protocol.most_nulls
    selection = SelectionStats(weak, weak, POPULATION, 1.0, 0.5, (RIVALS,))
    entries = [ShortlistEntry(context.parse(text).text) for text in FINALISTS]
    admit(context, examine(context, entries, selection, executor), selection, executor)


def tear_sheet(context: SearchContext, executor) -> None:
    known, bars = context.protocol.vocabulary.carriers, context.splits.development
    builder = TearsheetBuilder(context.panel, context.protocol, bars, known)
    executor.map(sheet, builder, [context.parse(FINALISTS[1]).expanded().text])


def past_worlds(context: SearchContext, executor) -> None:
    """The sweep, and then the last world, which has all the bars."""
    protocol = blind_protocol(context.protocol, context.protocol)
    pool = PoolContext(protocol, context.panel, context.book.forward_returns)
    formulas = sweep(pool, bar_quantities(pool), 0)[: 2 * POPULATION]
    first_looks(pool, formulas, executor)
    entrants = [Entrant(Candidate(text, "sweep")) for text in formulas[:10]]
    trade(pool, look_at(pool, (0, len(pool.cuts) - 1, 0), entrants, executor), executor)


def every_field(context: SearchContext, names: list[str]) -> None:
    """Lays them out, as a search of more trials would have."""
    for name in names:
        context.evaluator.scores(context.parse(name))


def status_mb(key: str) -> float:
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _adopt(context: object) -> None:
    """As on Ray: the arrays are shared and read-only, and the worker builds all else again."""
    global _context, _shared_mb  # noqa: PLW0603
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    _shared_mb, arrays = status_mb("VmRSS"), []
    text = pickle.dumps(context, 5, buffer_callback=arrays.append)
    _context = pickle.loads(text, buffers=[array.raw().toreadonly() for array in arrays])


def _run(work, item) -> tuple[bytes, float]:
    result = pickle.dumps(work(_context, item), 5)
    return result, status_mb("VmHWM") - _shared_mb


class MeasuredWorker:
    """An executor with one forked worker for each context. It notes the worker's resident peak."""

    width, processors = 1, ()

    def __init__(self) -> None:
        self.peaks: dict[str, float] = {}
        """By the module that the work is in, beyond what was resident at the fork."""
        self._context, self._pool = None, None

    def map(self, work, context, items):
        if context is not self._context:
            self.close()
            forking = multiprocessing.get_context("fork")
            self._context, self._pool = context, ProcessPoolExecutor(1, forking, _adopt, (context,))
        results = []
        for item in items:
            result, peak = self._pool.submit(_run, work, item).result()
            self.peaks[work.__module__] = max(peak, self.peaks.get(work.__module__, 0))
            results.append(pickle.loads(result))
        return results

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._context = self._pool = None


STAGES = {
    "Search": "evoquant_core.search",
    "Checks, after the search": "evoquant_core.evidence",
    "Tear sheet": "evoquant_core.report",
    "Past worlds": "evoquant_core.pool",
    "Risk model": "evoquant_core.risk",
    "Inputs and labels": "evoquant_core.alpha.sample",
    "Ridge": ("evoquant_core.alpha.ridge", "evoquant_core.alpha.walk"),
    "LightGBM, after ridge": "evoquant_core.alpha.learners",
}


def every_stage(assets: int, bars: int, settings: dict, executor) -> tuple[Panel, object]:
    context = context_of_size(assets, bars, FIELDS, FEW_LABELS | settings)
    panel, protocol = context.panel, context.protocol
    executor.map(every_field, context, [list(panel.fields)])
    for stage in (search, checks, tear_sheet, past_worlds):
        stage(context, executor)
    del context
    walk_model(panel, protocol, executor)
    return panel, protocol


def memory(assets: int, bars: int, stated: int | None) -> None:
    every_stage(32, 800, {}, InProcess())  # loads the libraries and the kernels
    python, worker = status_mb("VmRSS"), MeasuredWorker()
    panel, protocol = every_stage(assets, bars, {"compute.memory_mb": stated}, worker)
    worker.close()
    budget, matrix = budget_mb(protocol, panel), panel.fields["close"].nbytes / 2**20
    peaks = {
        stage: max(peak for module, peak in worker.peaks.items() if module.startswith(modules))
        for stage, modules in STAGES.items()
    }
    print(f"Budget {budget:,} MB, caches {protocol.compute.cache_mb} MB, Python {python:.0f} MB")
    rows = ([stage, f"{python + x:,.0f} MB", f"{x / matrix:.0f}"] for stage, x in peaks.items())
    print(table(["Stage", "Peak", "Matrices"], rows))
    if python + max(peaks.values()) > budget:
        sys.exit("A worker went over its budget.")


def seconds(stage, context: SearchContext) -> str:
    started = time.process_time()
    stage(context, InProcess())
    return f"{time.process_time() - started:.1f} s"


def times(assets: int, bars: int, fields: int) -> list[str]:
    context = context_of_size(assets, bars, fields, {})
    return [
        f"{assets:,}",
        f"{bars:,}",
        str(fields),
        *(seconds(x, context) for x in (search, checks)),
    ]


def over_generations() -> None:
    context, worlds = context_of_size(500, 300, 5, {"search.population": 100}), [World(1)]
    tracemalloc.start()
    print("| Generations | Nodes | Time | Memory |")
    for first in range(0, 100, 10):
        started, nodes = time.process_time(), []
        tracemalloc.reset_peak()
        for generation in range(first, first + 10):
            worlds, trials = evolve(context, worlds, 0, generation, InProcess())
            nodes += (trial.nodes for trial in trials)
        spent, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1] / 2**20
        print(f"| {first} to {first + 9} | {np.mean(nodes):.1f} | {spent:.1f} s | {peak:.0f} MB |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", type=int, nargs=2, metavar=("ASSETS", "BARS"))
    parser.add_argument("--set", type=int, metavar="MB", help="compute.memory_mb")
    parser.add_argument("--generations", action="store_true")
    given = parser.parse_args()
    print(processor_kind())
    if given.memory:
        memory(*given.memory, given.set)
    elif given.generations:
        over_generations()
    else:
        times(500, 2000, 20)  # loads the kernels
        headers = ["Assets", "Bars", "Fields", "Search", "Checks"]
        print(table(headers, (times(*size) for size in SIZES)))
