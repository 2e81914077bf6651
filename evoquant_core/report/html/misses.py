"""Explains which rejected finalists came nearest to admission, and what they lacked."""

from typing import NamedTuple

from ...discovery.records import CycleRecord
from ...evidence.verdicts import CheckResult, Verdict

_SHOWN = 3
_OF_LUCK = ("selection", "profit", "net_t", "rank_ic", "deflated_sharpe")


class Miss(NamedTuple):
    verdict: Verdict
    stops: list[CheckResult]
    costs: str
    data: str


def nearest_misses(record: CycleRecord, weakest: float | None, years: float) -> list[Miss]:
    """By p-value, then by the fewest checks that stop them. `weakest` is the true IR that `years`
    of development data reveal.
    """
    stopped = [(v, [check for check in v.checks if check.stops]) for v in record.verdicts]
    stopped.sort(key=lambda pair: (pair[0].p_value, len(pair[1]), -(pair[0].development.ir or 0)))
    return [
        Miss(verdict, stops, _costs(verdict), _data(verdict, stops, weakest, years))
        for verdict, stops in stopped
        if stops
    ][:_SHOWN]


def _costs(verdict: Verdict) -> str:
    figures = verdict.development
    if figures.gross_ir is None or figures.ir is None:
        return "It has no returns for costs to change."
    return (
        f"Free trading would take its IR from {figures.ir:.2f} to {figures.gross_ir:.2f}. "
        f"{verdict.check('costs').sentence}"
    )


def _data(verdict: Verdict, stops: list[CheckResult], weakest: float | None, years: float) -> str:
    """Its IR on the train split is the one estimate that the search left alone."""
    train = verdict.train
    if verdict.status == "Suspect-Leakage":
        return "More of this data would not help: first mend the fault that the check names."
    if short := [c.name for c in stops if c.verdict == "lacks_data" and c.name != "selection"]:
        return f"It lacked the data for {', '.join(short)}, so it has not been fully tested."
    if train.ir is None:
        return "It has no record on the train split to judge that by."
    told = f"On the train split, which the search never scored, its net IR was {train.ir:.2f}"
    told += f" ± {train.ir_error or 0:.2f}"
    if train.ir <= 0:
        return f"{told}. If that is its true worth, no amount of data will admit it."
    if weakest is None:
        return f"{told}. This study has too few null worlds to say more."
    if not (verdict.undecided or any(check.name in _OF_LUCK for check in stops)):
        return f"{told}. No test against luck stopped it, so length alone may not help."
    if train.ir >= weakest:
        return f"{told}. An edge that strong would usually have shown in this much data."
    needed = years * (weakest / train.ir) ** 2
    about = "more than 100" if needed > 100 else f"about {needed:.2g}" if needed < 99 else "100"
    return f"{told}. If that is its true worth, it takes {about} years to show, not {years:.1f}."
