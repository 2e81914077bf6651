"""The engine beside its peers: evaluate and score the same formulas, in one run, on one thread.

    python benchmarks/engine.py [FILE] [--alpha-lib PYTHON] [--trace]

FILE has one formula on each line. Without it, 200 random ones are drawn. PYTHON is an
interpreter, of 3.12 or later, that has py-alpha-lib and bottleneck. `--trace` finds where each
disagreement begins.
"""

import argparse
import pickle
import platform
import random
import subprocess
import time
import warnings
from collections import Counter, defaultdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
from disagreements import trace
from kunquant_peer import KunQuant
from markets import random_walks
from numpy_peer import OPERATORS as SHARED
from numpy_peer import Numpy
from pandas_peer import Pandas
from polars_peer import Polars
from sides import Side

from evoquant_core.engine import Evaluator, processor_kind
from evoquant_core.expr import OPERATORS, parse, read_formulas
from evoquant_core.market import MarketView
from evoquant_core.portfolio.fast.book import FastBacktest
from evoquant_core.protocol import PortfolioSettings, Settings
from evoquant_core.terminals import Names

FIELDS = ("open", "high", "low", "close", "volume")
ROUND = 10
"""The sides take turns at so many formulas, so that a noisy neighbour slows all alike."""
RULES = PortfolioSettings(smoothing=1, delay=0)
"""The book that the peers hold too."""
PACKAGES = ("pandas", "numpy", "bottleneck", "polars", "KunQuant")


class Engine(Side):
    def __init__(self, panel) -> None:
        evaluator = Evaluator(panel, cache_mb=0)
        self.evaluate, self.matrix = evaluator.scores, evaluator.values
        self._book = FastBacktest(panel, Settings(portfolio=RULES))

    def score(self, values):
        track = self._book.track(values)
        return track.ic, track.gross, track.turnover


class AlphaLib:
    """Passes each call to the peer's own process, which times itself and ends with this one."""

    def __init__(self, python: Path, *data) -> None:
        command = [python, Path(__file__).with_name("alpha_lib_peer.py")]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.version = self._ask(data)

    def timed(self, expr):
        return self._ask(("timed", self._tree(expr)))

    def matrix(self, expr):
        return self._ask(("matrix", self._tree(expr)))

    def _tree(self, expr):
        arguments = list(map(self._tree, expr.args))
        return (expr.op.name, arguments, expr.literals) if expr.op else expr.text

    def _ask(self, question):
        pickle.dump(question, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)


def draw(chance: random.Random, depth: int) -> str:
    if depth == 0 or (depth < 4 and chance.random() < 0.2):
        return chance.choice(FIELDS)
    op = OPERATORS[chance.choice(list(SHARED))]
    arguments = [draw(chance, depth - 1) for _ in op.inputs]
    windows = [str(chance.choice((5, 10, 20, 60))) for _ in op.literals]
    return f"{op.name}({', '.join(arguments + windows)})"


def race(sides, formulas, matrix):
    """Seconds to evaluate and to score, and each formula's figures past every warm-up."""
    evaluating, scoring, figures, spare = Counter(), Counter(), defaultdict(list), matrix.copy()
    for first in range(0, len(formulas), ROUND):
        for name, side in sides.items():
            for expr in formulas[first : first + ROUND]:
                first_part, second_part, series = side.timed(expr)
                evaluating[name] += first_part
                scoring[name] += second_part
                late = [one[-len(matrix) // 2 : -1] for one in series]
                figures[name].append(
                    [np.nan_to_num(one, posinf=0, neginf=0).mean() for one in late]
                )
        started = time.process_time()
        for _ in formulas[first : first + ROUND]:
            np.copyto(spare, matrix)
        evaluating["copy"] += time.process_time() - started
    return evaluating, scoring, figures


def print_causes(sides, formulas, agreed) -> None:
    print("\n| Peer | Operator | The peer's result | Formulas | Ours is the twin's | Shortest |")
    for name, side in sides.items():
        causes = defaultdict(list)
        for expr, same in zip(formulas, agreed[name], strict=True):
            if not same:
                causes[trace(expr, sides["EvoQuantLab"], side)].append(expr.text)
        for (operator, how, right), texts in sorted(causes.items()):
            row = name, operator, how, len(texts), "yes" if right else "no", min(texts, key=len)
            print("|", " | ".join(map(str, row)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--bars", type=int, default=2000)
    parser.add_argument("--assets", type=int, default=500)
    parser.add_argument("--compiled", type=Path, default=Path("build/kunquant"))
    parser.add_argument("--alpha-lib", type=Path, metavar="PYTHON")
    parser.add_argument("--trace", action="store_true")
    options = parser.parse_args()
    chance = random.Random(0)
    texts = (
        list(read_formulas(options.file)) if options.file else [draw(chance, 6) for _ in range(200)]
    )

    warnings.simplefilter("ignore")  # the peers divide by 0
    panel = random_walks(options.assets, options.bars)
    formulas, data = (
        [parse(text, Names(panel.units)) for text in texts],
        (dict(panel.fields), MarketView.of(panel).forward_returns(RULES.delay)),
    )
    sides = {
        "EvoQuantLab": Engine(panel),
        "pandas": Pandas(*data),
        "polars": Polars(*data),
        "NumPy with bottleneck": Numpy(*data),
        "KunQuant": KunQuant(*data, formulas, options.compiled.resolve()),
    }
    versions = {name: version(name) for name in PACKAGES}
    if options.alpha_lib:
        sides["py-alpha-lib"] = AlphaLib(options.alpha_lib, *data)
        versions["py-alpha-lib"] = sides["py-alpha-lib"].version
    race({"": sides["EvoQuantLab"]}, formulas, panel.fields["close"])  # compiles or loads kernels
    evaluating, scoring, figures = race(sides, formulas, panel.fields["close"])

    each, total = 1000 / len(formulas), evaluating + scoring
    print(f"{len(formulas)} formulas on {options.bars:,} bars by {options.assets:,} assets")
    print(f"{processor_kind()}, Python {platform.python_version()}")
    print(", ".join(f"{name} {number}" for name, number in versions.items()))
    print("\n| | Evaluate | Score | Ratio | Ratio, evaluating only | Agree |")
    agreed = {
        name: np.isclose(own, figures["EvoQuantLab"], rtol=0.01, atol=(1e-4, 1e-5, 0)).all(axis=1)
        for name, own in figures.items()
    }
    for name in sides:
        print(
            f"| {name} | {each * evaluating[name]:.1f} ms | {each * scoring[name]:.1f} ms "
            f"| {total[name] / total['EvoQuantLab']:.1f} "
            f"| {evaluating[name] / evaluating['EvoQuantLab']:.1f} | {agreed[name].sum()} |"
        )
    operators = sum(1 for expr in formulas for node in expr.walk() if node.op) / len(formulas)
    print(
        f"\nA formula has {operators:.1f} operators, and takes the engine as long as "
        f"{total['EvoQuantLab'] / total['copy']:.0f} copies of one matrix."
    )
    if options.trace:
        print_causes(sides, formulas, agreed)


if __name__ == "__main__":
    main()
