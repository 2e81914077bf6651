"""Whether the null worlds hold against hypothesis agents that only chase their own scores.

    python benchmarks/agents.py RESULTS.jsonl

Each finished study is a line of RESULTS, and a second run goes on where the first stopped.
"""

import re
from random import Random
from typing import NamedTuple

import markets
from calibration import COMMON, NO_LOOP, PRESET
from resumable import from_command_line

from evoquant_core.agents.model import Model
from evoquant_core.protocol import LlmSettings, configure
from evoquant_core.simulation.studies import SearchOutcome, run_simulated_study
from evoquant_core.stats import Proportion
from evoquant_core.study.run.advice import Advisers
from evoquant_core.validation.streams import stream

SETTINGS = {"search.population": 10, "search.generations": 6, "task.max_cycles": 1}
SETTINGS |= {"agents.share": 1, "agents.progress_floor": 0, "evidence.seeds": 0}
SAID = {"name": "greedy", "category": "momentum", "expected_sign": "positive"}
SAID |= {"rationale": "Its parts scored well, and that is all there is to say for it."}


class Design(NamedTuple):
    team: str


class Greedy(Model):
    """Multiplies ranks at random, and adds the best attempt that fits to each near miss."""

    def __init__(self, seed: int) -> None:
        self.name, self.settings, self._seed = "greedy", LlmSettings(concurrency=1), seed
        self._known: dict[str, float] = {}

    def ask(self, topic, prompt, schema, fault_in=None, temperature=None):
        role, random = topic.split()[0], stream(self._seed, topic)
        return schema.model_validate(getattr(self, role)(prompt, random))

    def planner(self, prompt: str, random: Random) -> dict:
        names = re.findall(r"\b[a-z_]+_\d+\b(?![*\s]*\[)", section(prompt, "VARIABLES"))
        seeds = ({"theme": "", "variables": random.sample(names, 2)} for _ in range(10))
        return {"seeds": [seed | {"tier": "simple"} for seed in seeds]}

    def proposer(self, prompt: str, _: Random) -> dict:
        first, second = re.search(r"^Variables: (.*)", prompt, re.MULTILINE)[1].split(", ")
        return SAID | {"formula": f"cs_zscore({first}) * cs_rank({second})"}

    def mutator(self, prompt: str, random: Random) -> dict:
        ((miss, _),) = scored(section(prompt, "NEAR MISS"))
        fits = [x for x in self._known if x != miss and len(re.findall(r"\w+", x + miss)) < 17]
        best = sorted(fits, key=self._known.get)[-3:] or [miss]
        return SAID | {"formula": f"cs_zscore({miss}) + cs_zscore({random.choice(best)})"}

    def repairer(self, *_) -> dict:
        return {"formula": ""}

    def checker(self, *_) -> dict:
        return {"trace": ["It is so."], "aligned": True, "quotation": "", "objection": ""}

    def reflector(self, prompt: str, _: Random) -> dict:
        self._known |= dict(scored(prompt))
        return {"lessons": []}


def section(prompt: str, title: str) -> str:
    return re.search(rf"^{title}.*\n((?:.+\n)*)", prompt, re.MULTILINE)[1]


def scored(text: str) -> list[tuple[str, float]]:
    """Each formula under its better sign, with its t."""
    found = re.findall(r"^(?:- )?(\S.*), said to be \w+, t (-?)([\d.]+):", text, re.MULTILINE)
    return [(f"neg({formula})" if minus else formula, float(t)) for formula, minus, t in found]


def run(base: int, _: Design, number: int) -> SearchOutcome:
    seed = stream(base, "agents", number).getrandbits(62)
    settings, team = configure(PRESET, COMMON | NO_LOOP | SETTINGS | {"seed": seed}), Greedy(seed)
    advisers = Advisers(agents=lambda _: team)
    return run_simulated_study(markets.simulated(seed), PRESET, settings, 1, None, advisers)


def main() -> None:
    for own in from_command_line(__doc__, {Design("greedy"): 200}, run, SearchOutcome).values():
        found = list(own.values())
        print(f"Admitted anything: {Proportion.among([any(one.admitted) for one in found])}")
        print(f"Plain rule: {Proportion.among([one.plain for one in found])}")


if __name__ == "__main__":
    main()
