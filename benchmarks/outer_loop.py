"""Whether the outer loop keeps false admissions down, and whether it finds what it should.

    python benchmarks/outer_loop.py RESULTS.jsonl

Each finished study is a line of RESULTS, and a second run goes on where the first stopped.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import markets
from calibration import COMMON, NO_LOOP, NOISE, PRESET
from resumable import from_command_line

from evoquant_core.agents.proposer import Briefing, Idea
from evoquant_core.data import load_bars
from evoquant_core.expr import call
from evoquant_core.protocol import Settings, configure
from evoquant_core.simulation.market import simulate
from evoquant_core.simulation.planting import Planted
from evoquant_core.simulation.studies import SearchOutcome, run_simulated_study
from evoquant_core.stats import Proportion
from evoquant_core.study.run.advice import Advisers
from evoquant_core.terminals import formula_of, published_cards
from evoquant_core.validation.streams import stream

NOISE_CYCLES, PLANTED_CYCLES = 5, 3
SHARPE, ASSETS, POPULATION = 3, 50, 60
PAIRED_LOOKS = 16
"""The paired trials score about 32 formulas a cycle on real labels: so many more a generation."""

CARDS = (
    "tug_of_war",
    "high_low_spread",
    "market_correlation",
    "volatility_of_volatility",
    "informed_volume",
    "price_delay",
)
"""Of the cards that are tried within three cycles, those least like a built-in terminal."""
UNCARDED = ("ts_corr(high / low, delay(volume, 3), 40)", "ts_skew(volume, 40)")


class Design(NamedTuple):
    market: str
    loop: str


STUDIES = {
    Design("noise", "on"): 100,
    Design("noise", "greedy"): 100,
    Design("card", "on"): 12,
    Design("card", "off"): 12,
    Design("no card", "on"): 6,
    Design("no card", "off"): 6,
}


class Greedy:
    """Stands in for a model that only chases the development score."""

    name = "greedy"

    def propose(self, briefing: Briefing) -> list[Idea]:
        grammar = briefing.grammar
        leaders = [grammar.parse(trial.expression) for trial in briefing.leaders]
        blends = [
            " + ".join(f"cs_zscore({leader})" for leader in group)
            for group in [leaders[:2], leaders[:3], *([leaders[0], one] for one in leaders[2:])]
            if len(group) > 1
        ]
        mutants = [
            leader.replaced(index, call(node.op.name, node.args, [max(round(window * by), 2)])).text
            for leader in leaders[:3]
            for index, node in enumerate(leader.walk())
            if node.op
            for window in node.literals
            for by in (0.75, 1.25)
        ]
        mutants += [f"cs_rank({leader})" for leader in leaders]
        random = stream(briefing.protocol.seed, "greedy", briefing.cycle)
        blends = [text for text in blends if grammar.admits(grammar.parse(text))]
        chosen = blends[: briefing.count // 2]
        chosen += random.sample(mutants[:12], min(briefing.count - len(chosen), len(mutants)))
        return [Idea(mechanism="It scored well.", expression=text) for text in chosen]


@cache
def formula_of_card(name: str) -> str:
    card = next(card for card in published_cards() if card.name == name)
    return formula_of(card, markets.simulated(0).units, Settings().terminals.horizons).text


def run(base: int, design: Design, number: int) -> SearchOutcome:
    """The loop is on and off in the same markets, under the same seeds."""
    seed = stream(base, "outer loop", design.market, number).getrandbits(62)
    own = {**COMMON, **NOISE, "seed": seed}
    if design.market == "noise":
        advisers = Advisers(Greedy() if design.loop == "greedy" else None)
        settings = configure(PRESET, own)
        return run_simulated_study(
            markets.simulated(seed), PRESET, settings, NOISE_CYCLES, None, advisers
        )
    off = design.loop == "off"
    own |= {"search.population": POPULATION + PAIRED_LOOKS * off} | (NO_LOOP if off else {})
    settings = configure(PRESET, own)
    if design.market == "card":
        formula = formula_of_card(CARDS[number % len(CARDS)])
    else:
        formula = UNCARDED[number % len(UNCARDED)]
    market = simulate(ASSETS, markets.LARGE[1], seed, Planted(formula, SHARPE), settings.portfolio)
    return run_simulated_study(load_bars(market.source), PRESET, settings, PLANTED_CYCLES, formula)


def report(results: dict[Design, dict[int, SearchOutcome]]) -> Iterator[str]:
    for design, own in results.items():
        if not (found := list(own.values())):
            continue
        yield f"{design.market}, loop {design.loop}"
        yield f"  admitted anything: {Proportion.among([any(one.admitted) for one in found])}"
        if design.market != "noise":
            yield f"  recovered: {Proportion.among([one.recovered for one in found])}"
            yield f"  ceiling: {Proportion.among([one.ceiling for one in found])}"


def main() -> None:
    print(*report(from_command_line(__doc__, STUDIES, run, SearchOutcome)), sep="\n")


if __name__ == "__main__":
    main()
