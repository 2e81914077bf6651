"""Finds what became of each formula that a researcher submitted."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...evidence.verdicts import Verdict
from ...study.records.inputs import Submission
from ...study.records.store import StudyStore
from ...study.run.inbox import received, waiting


class SubmittedFormula(NamedTuple):
    typed: str
    formula: str
    """As the study reads it."""
    cycle: int
    """The last that judged it, or the one that it waits for."""
    verdict: Verdict | None

    @property
    def reversed(self) -> bool:
        return bool(self.verdict and self.verdict.expression != self.formula)


def judged_formulas(study: StudyStore, last: int) -> list[SubmittedFormula]:
    """Those that were submitted to any cycle up to `last`, each with its latest verdict by then."""
    found: dict[tuple[str, str], SubmittedFormula] = {}
    for cycle in range(last + 1):
        for submission in received(study, cycle, Submission):
            found |= {own[:2]: own for own in _entries(submission, cycle)}
        verdicts = {one.expression: one for one in study.record(cycle).verdicts} if found else {}
        for key, own in found.items():
            if verdict := _under_either_sign(own.formula, verdicts):
                found[key] = own._replace(cycle=cycle, verdict=verdict)
    return list(found.values())


def waiting_formulas(study: StudyStore) -> list[SubmittedFormula]:
    """Those that a cycle under way has taken in, then those in the inbox."""
    cycle = study.completed
    taken = (own for one in received(study, cycle, Submission) for own in _entries(one, cycle))
    queued = waiting(study, Submission).values()
    return [*taken, *(own for one in queued for own in _entries(one, max(one.cycle, cycle)))]


def _entries(submission: Submission, cycle: int) -> Iterator[SubmittedFormula]:
    for typed, formula in submission.typed or ((text, text) for text in submission.formulas):
        yield SubmittedFormula(typed, formula, cycle, None)


def _under_either_sign(formula: str, verdicts: Mapping[str, Verdict]) -> Verdict | None:
    opposite = formula[4:-1] if formula.startswith("neg(") else f"neg({formula})"
    return verdicts.get(formula) or verdicts.get(opposite)
