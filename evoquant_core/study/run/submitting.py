"""Checks a researcher's formulas before they join the inbox."""

from collections.abc import Mapping

from ... import extensions
from ...errors import FormulaError, StudyError
from ...expr import OPERATORS, Dialect, Expr, parse
from ...protocol import Protocol, printable
from ...terminals import Names, alpha158_on, leaves_of, names_a_set
from ..records.cycles import cycles_to_run, has_begun
from ..records.inputs import Submission
from ..records.store import StudyStore
from .inbox import post

MOST_FORMULAS = 1000
MOST_NODES = 100
MOST_EARLIER_TRIALS = 100_000


def submit(
    study: StudyStore,
    texts: Mapping[str, str],
    earlier_trials: int = 0,
    dialect: Dialect = "native",
) -> Submission:
    """Checks every formula, then queues all of them for the next cycle to begin.

    `texts` gives each one's place in a file, if it has one, for an error to name.
    """
    if not 1 <= len(texts) <= MOST_FORMULAS:
        raise FormulaError(f"Submit from 1 to {MOST_FORMULAS:,} formulas, not {len(texts):,}.")
    if not 0 <= earlier_trials <= MOST_EARLIER_TRIALS:
        raise StudyError(f"--earlier-trials must be from 0 to {MOST_EARLIER_TRIALS:,}.")
    cycle = study.completed + has_begun(study)
    cycles_to_run(study, cycle + 1)
    protocol = study.protocol(study.completed)
    typed: list[tuple[str, str]] = []
    mistakes = []
    for text, place in texts.items():
        try:
            typed += ((text, expr.text) for expr in accepted_formulas(text, protocol, dialect))
        except FormulaError as error:
            mistakes.append(f"{place}: {error}" if place else str(error))
    if len(mistakes) > 1:
        mistakes.insert(0, f"{len(mistakes):,} formulas are refused, so none is queued.")
    if mistakes:
        raise FormulaError("\n".join(mistakes))
    submission = Submission(
        cycle=cycle,
        formulas=tuple(dict.fromkeys(formula for _, formula in typed)),
        earlier_trials=earlier_trials,
        typed=tuple((printable(text), formula) for text, formula in typed),
    )
    post(study, submission)
    return submission


def accepted_formulas(text: str, protocol: Protocol, dialect: Dialect = "native") -> list[Expr]:
    """One formula, or a named set without those of it that read a quarantined field."""
    names, gaps = Names(protocol.contract.units, leaves_of(protocol)), protocol.contract.gaps
    if names_a_set(text):
        return [one for one in alpha158_on(names).values() if one.parts().isdisjoint(gaps)]
    return [_accepted(parse(text, names, dialect), protocol)]


def _accepted(expr: Expr, protocol: Protocol) -> Expr:
    used, gaps = expr.parts(), set(protocol.contract.gaps)
    if expr.size > MOST_NODES:
        raise FormulaError(f"A formula has {expr.size} nodes, and a study takes {MOST_NODES}.")
    if not expr.leaves():
        raise FormulaError(f"{expr} reads no data. Give it a field or a terminal.")
    if alien := used.difference(protocol.contract.units) & extensions.foreign(
        protocol.contract.extensions
    ):
        raise FormulaError(
            f"{min(alien)} is from an extension that this study was created without."
        )
    by_sector = any("sectors" in OPERATORS[name].context for name in used & OPERATORS.keys())
    if by_sector and not protocol.contract.sectors:
        raise FormulaError(f"{expr} needs sectors, and this study was created without --sectors.")
    if barred := gaps & used:
        raise FormulaError(
            f"{expr} uses {min(barred)}, which is quarantined because its gaps predict returns."
        )
    return expr
