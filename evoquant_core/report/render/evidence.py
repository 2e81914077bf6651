"""A formula's evidence, and a study's measured error and power, for a terminal."""

from typing import TYPE_CHECKING

from rich.text import Text

from ...evidence.verdicts import CheckResult, Verdict
from ...study.records.calibration import Calibration
from .glossary import EXTERNAL, flag_meaning
from .layout import Lines, heading, ir_with_error, number, pairs, table

if TYPE_CHECKING:
    from ...study.records.lookup import FormulaRecord
    from ..views.submissions import SubmittedFormula

_WORDS = {"pass": "pass", "fail": "fail", "lacks_data": "no data", "not_applicable": "n/a"}


def explanation(found: "FormulaRecord") -> Lines:
    trial, verdict = found.trial, found.verdict
    yield heading(f"{trial.id}: {trial.expression}")
    origin = f"{trial.origin} in cycle {trial.cycle}, generation {trial.generation}"
    facts = {"Origin": origin + (f", from {trial.parents}" if trial.parents else "")}
    if found.hypothesis:
        facts["Hypothesis"] = f"{found.hypothesis} (a model's words, untested)"
    if verdict is None:
        scores = f"net IR {trial.ir:.2f}, fitness {trial.fitness:.2f}"
        yield pairs(facts | {"Development": scores if trial.valid else "too few values to score"})
        clone = f" It is a clone of {trial.clone_of}." if trial.clone_of else ""
        yield f"It was no finalist of cycle {found.cycle}, so it met no check.{clone}"
        yield "To put it through them, `submit` it."
        return
    yield from _conclusion(verdict, found.cycle)
    facts |= {
        "Status": verdict.status,
        "Net IR": f"{ir_with_error(verdict.development)} on development, "
        f"{ir_with_error(verdict.train)} on train",
        "Flags": "\n".join(map(flag_meaning, verdict.flags)) or "none",
        "Review": ", ".join(verdict.review) or "nothing",
    }
    yield pairs(facts)
    for title, binding in (("Binding check", True), ("Informing check", False)):
        rows = table(title, "Verdict", "Statistic", "Finding")
        for check in (check for check in verdict.checks if check.binding == binding):
            style = "red" if check.stops else "yellow" if check.verdict == "fail" else None
            rows.add_row(
                check.name, _WORDS[check.verdict], _test(check), check.sentence, style=style
            )
        yield rows


def _conclusion(verdict: Verdict, cycle: int) -> Lines:
    yield Text(f"{verdict.outcome.title()} in cycle {cycle}. {why_stopped(verdict)}".strip())
    if reversed_note := reversal_of(verdict):
        yield reversed_note
    if verdict.external:
        yield EXTERNAL


def why_stopped(verdict: Verdict) -> str:
    """The decisive check and its finding, then the names of the others that would stop it too."""
    if not verdict.reasons:
        return ""
    first, *others = verdict.reasons
    failed, untested = (
        ", ".join(check.name for check in others if check.verdict == outcome)
        for outcome in ("fail", "lacks_data")
    )
    text = f"Stopped by {first.name}: {first.sentence}"
    text += f" It also fails {failed}." * bool(failed)
    return text + f" There is too little data for {untested}." * bool(untested)


def reversal_of(verdict: Verdict) -> str:
    if verdict.reversed_from is None:
        return ""
    return (
        f"You submitted {verdict.reversed_from}. The opposite sign did better on development, so "
        f"it was judged as {verdict.expression}, under the id {verdict.id}."
    )


def fate(submitted: "SubmittedFormula") -> str:
    if not (verdict := submitted.verdict):
        return f"It waits for cycle {submitted.cycle}."
    turned = (
        f"The opposite sign did better on development, so it was judged as {verdict.expression}."
    )
    parts = f"{verdict.outcome.title()}.", turned * submitted.reversed, why_stopped(verdict)
    return " ".join(filter(None, parts))


def _test(check: CheckResult) -> str:
    return "" if check.statistic is None else f"{check.statistic:.3g}\nneeds {requirement(check)}"


def requirement(check: CheckResult) -> str:
    """An extension's check always asks for a least value, so its file need not be at hand."""
    from ...evidence.checks import CHECKS

    rule = CHECKS.get(check.name)
    return f"{rule.passes if rule else '>='} {number(check.threshold, '.3g')}"


def calibration(measured: Calibration) -> Lines:
    changes = "".join(f", {key}={value}" for key, value in measured.overrides.items())
    changes += " (GP stood in for the agents)" * ("agents.share" in measured.overrides)
    studies = f", in studies of {measured.cycles} cycle(s)" * bool(measured.cycles)
    yield f"Calibrated on this data, reshuffled{studies}{changes}."
    if rates := measured.alpha_model:
        rows = table("Gross Sharpe", "The alpha model predicts", "It pays")
        rows.add_row("0, noise", str(rates.false_predicts), str(rates.false_pays))
        for one in rates.power:
            rows.add_row(f"{one.sharpe:g}", str(one.predicts), str(one.pays))
        yield rows
    if measured.false_admissions:
        yield f"Noise admitted, with its 95% interval: {measured.false_admissions}."
    if measured.power:
        rows = table("Gross Sharpe", "Planted factor recovered", "Ceiling: its own formula")
        for power in measured.power:
            rows.add_row(f"{power.sharpe:g}", str(power.recovered), str(power.ceiling))
        yield rows
