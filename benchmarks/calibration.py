"""How often whole studies admit noise, and how often they recover a true factor.

    python benchmarks/calibration.py RESULTS.jsonl PRICES --end DATE

PRICES is a real daily panel, whose returns are reshuffled into noise. Each finished study is a line
of RESULTS, and a second run goes on where the first stopped. The outer loop is off; outer_loop.py
measures it.
"""

import argparse
from functools import cache, partial
from pathlib import Path

import markets
from calibration_report import Design, report
from resumable import outcomes

from evoquant_core.data import Bars, DateRange, Source, load_bars
from evoquant_core.protocol import Settings, configure
from evoquant_core.simulation.planting import Planted, plantable
from evoquant_core.simulation.studies import SearchOutcome, run_simulated_study
from evoquant_core.validation.streams import stream

PRESET = "equity-daily"
COMMON = {"books.kinds": (), "evidence.seeds": 0, "search.generations": 2}
NO_LOOP = {"loop.lifecycle": False, "loop.review": False, "loop.knowledge": False}
NOISE = {"search.population": 30, "portfolio.cost_bps": 0}
POWER = {"search.population": 150, "portfolio.cost_bps": 0}


STUDIES = {
    Design("simulated"): 50,
    Design("real"): 50,
    Design("break-even"): 50,
    Design("survivors"): 50,
    Design("simulated", cycles=5): 50,
    Design("planted", sharpe=3): 24,
    Design("planted", sharpe=2): 24,
}


def settings_of(design: Design, seed: int, cost_bps: float = 0) -> Settings:
    """Noise of one cycle meets the loosest level, 0.05. All else meets the default, 0.02."""
    own: dict[str, object] = dict(POWER if design.sharpe else NOISE)
    if design.cycles == 1 and not design.sharpe:
        own["task.max_cycles"] = 1
    if design.market == "break-even":
        # A borrow fee on top of that cost would turn breaking even into a loss.
        own |= {"portfolio.smoothing": 1, "portfolio.cost_bps": cost_bps, "books.borrow_bps": 0}
    return configure(PRESET, {**COMMON, **NO_LOOP, **own, "seed": seed})


@cache
def real_bars(prices: Path, end: str | None) -> Bars:
    return load_bars(Source(prices, period=DateRange.parse(None, end)))


def formulas() -> list[str]:
    return plantable(markets.simulated(0).units, Settings().terminals.horizons)


def run(given: argparse.Namespace, design: Design, number: int) -> SearchOutcome:
    seed = stream(given.seed, *design, number).getrandbits(62)
    settings, formula = settings_of(design, seed), None
    match design.market:
        case "simulated":
            bars = markets.simulated(seed)
        case "real":
            bars = markets.from_real(real_bars(given.prices, given.end), settings)
        case "survivors":
            bars = markets.survivors(seed)
        case "break-even":
            bars, cost_bps = markets.break_even(settings)
            settings = settings_of(design, seed, cost_bps)
        case _:
            formula = (choices := formulas())[number % len(choices)]
            bars = markets.planted(Planted(formula, design.sharpe), settings)
    return run_simulated_study(bars, PRESET, settings, design.cycles, formula)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("prices", type=Path)
    parser.add_argument("--end", help="the last day of PRICES to read")
    parser.add_argument("--seed", type=int, default=0, help="use another to tune anything")
    parser.add_argument("--report", action="store_true", help="show what is there; run nothing")
    given = parser.parse_args()
    results = outcomes(
        given.results, STUDIES, None if given.report else partial(run, given), SearchOutcome
    )
    print(*report(results), sep="\n\n")


if __name__ == "__main__":
    main()
