"""The designs of the calibration benchmark, and its results as Markdown tables."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tables import table

from evoquant_core.simulation.studies import SearchOutcome
from evoquant_core.stats import Proportion


class Design(NamedTuple):
    market: str
    cycles: int = 1
    sharpe: float = 0


Results = dict[Design, dict[int, SearchOutcome]]
"""Each design's studies by number. Study `n` plants formula `n`, counting round."""


def report(results: Results) -> Iterator[str]:
    noise = {design: own for design, own in results.items() if own and not design.sharpe}
    planted = {design: own for design, own in results.items() if own and design.sharpe}
    yield _false_admissions(noise)
    yield _power(planted)


def _false_admissions(noise: Results) -> str:
    rows = (
        (
            design.market,
            design.cycles,
            _rate(any(one.admitted) for one in own.values()),
            _rate(one.plain for one in own.values()),
        )
        for design, own in noise.items()
    )
    return table(["Market", "Cycles", "Ever admit anything", "Plain rule"], rows)


def _power(planted: Results) -> str:
    rows = (
        (
            design.sharpe,
            _rate(one.recovered for one in own.values()),
            _rate(one.ceiling for one in own.values()),
            sum(one.admitted[-1] for one in own.values()),
            sum(one.plain for one in own.values()),
        )
        for design, own in planted.items()
    )
    return table(["Sharpe", "Recovered", "Ceiling", "Admit anything", "Plain rule"], rows)


def _rate(outcomes: Iterable[bool]) -> str:
    return str(Proportion.among(list(outcomes)))
