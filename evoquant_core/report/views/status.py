"""What the commands report, as plain data for JSON."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ... import stats
from ...agents.calls import CallLedger, Exchange
from ...alpha.records import AlphaModel
from ...discovery.records import CycleRecord
from ...evidence.luck import expected_critical_ir
from ...evidence.verdicts import Verdict
from ...live.segment import data_version
from ...study.records.calibration import Calibration
from ...study.records.comparison import Comparison
from ...study.records.cycles import (
    calibration_of,
    hypotheses_of,
    notes_of,
    review_of,
    rounds_of,
    trials_so_far,
    walk_forward_of,
)
from ...study.records.exposures import ingestions_of, roll_of, signal_exposures, signal_readings
from ...study.records.holdout import HoldoutResult
from ...study.records.inputs import Submission
from ...study.records.live import Ingestion, SignalReading
from ...study.records.store import StudyStore
from ...study.records.walk_forward import WalkForwardResult
from ...study.run.inbox import waiting
from .baskets import baskets_data
from .standing import model_opening

if TYPE_CHECKING:
    from ...study.records.lookup import FormulaRecord

_POWER_80 = 0.84
"""The standard normal's 80th percentile."""


def status(study: StudyStore) -> dict[str, Any]:
    records, manifest = study.records(), study.manifest()
    exchanges = CallLedger(study.objects).exchanges()
    return {
        "head": study.history.head,
        "holdout_reads": holdout_reads(study),
        "simulated": manifest.simulated,
        "notes": notes_of(study),
        "alpha_model": alpha_model(study.alpha_model(), model_opening(study, study.alpha_model())),
        "cycles": [_cycle(study, record) for record in records],
        "baskets": baskets_data(study),
        "library": [_factor(verdict) for verdict in study.library()],
        "waiting": [
            text for offer in waiting(study, Submission).values() for text in offer.formulas
        ],
        "estimated_weakest_sharpe": weakest_detectable(study, records[-1]) if records else None,
        "model": {"calls": len(exchanges), "cost": total_cost(exchanges)},
        "calibration": calibration(measured) if (measured := calibration_of(study)) else None,
        "walk_forward": walk(walked, brief=True) if (walked := walk_forward_of(study)) else None,
        "data_version": data_version(study),
        "ingestions": [ingestion(one) for one in ingestions_of(study)],
        "signals": issue(issues[-1]) if (issues := signal_readings(study)) else None,
        "rolled_from": lineage.parent if (lineage := study.lineage()) else None,
        "rolled_into": rolled.child if (rolled := roll_of(study)) else None,
    }


def holdout_reads(study: StudyStore) -> int:
    return len(study.commits("opening")) + signal_exposures(study)


def ingestion(one: Ingestion) -> dict[str, Any]:
    return one.model_dump(mode="json", exclude={"format", "tables"})


def issue(one: SignalReading) -> dict[str, Any]:
    return one.model_dump(mode="json", exclude={"format", "table"})


def holdout(study: StudyStore, opening: HoldoutResult) -> dict[str, Any]:
    return {
        "head": study.history.head,
        "holdout_reads": holdout_reads(study),
        "period": study.manifest().holdout.model_dump(),
        **opening.model_dump(mode="json", exclude={"format", "rejected"}),
        "alpha_model": alpha_model(study.alpha_model(), opening),
    }


def calibration(measured: Calibration) -> dict[str, Any]:
    return measured.model_dump(mode="json", exclude={"format"})


def walk(walked: WalkForwardResult, brief: bool = False) -> dict[str, Any]:
    """The fitted combiners stay in the store."""
    pick = {"combiners": True}
    runs = (
        True
        if brief
        else {
            "__all__": {"choices": {"__all__": {"format": True, "library": pick, "winner": pick}}}
        }
    )
    left_out: Any = {"format": True, "proposers": {"__all__": {"journeys": runs}}}
    return walked.model_dump(mode="json", exclude=left_out)


def explanation(found: "FormulaRecord") -> dict[str, Any]:
    trial, verdict = found.trial, found.verdict
    known: dict[str, Any] = {
        "id": trial.id,
        "expression": trial.expression,
        "cycle": found.cycle,
    }
    known |= {"origin": trial.origin, "parents": trial.parents.split(), "finalist": bool(verdict)}
    known |= {"hypothesis": found.hypothesis}
    if verdict is None:
        return known
    stopped_by = verdict.stopped_by.name if verdict.stopped_by else None
    return {**known, **verdict.model_dump(mode="json"), "stopped_by": stopped_by}


def difference(found: Comparison) -> dict[str, Any]:
    return {
        "cycles": found.cycles,
        "protocols": found.hashes,
        "settings": [change.model_dump(mode="json") for change in found.settings],
        "terminals": [change.model_dump(mode="json") for change in found.terminals],
        "inherits": found.inherits,
        "reviews": [
            {"cycle": cycle, **review.model_dump(mode="json", exclude={"format", "validations"})}
            for cycle, review in found.reviews.items()
        ],
        "validations": [one.model_dump(mode="json") for one in found.validations.values()],
    }


def calls(exchanges: Sequence[Exchange]) -> list[dict[str, Any]]:
    return [
        {
            **call.model_dump(mode="json", exclude={"format"}),
            "reply": reply.model_dump(mode="json", exclude={"format"}) if reply else None,
        }
        for call, reply in exchanges
    ]


def _cycle(study: StudyStore, record: CycleRecord) -> dict[str, Any]:
    review, hypotheses = review_of(study, record.cycle), hypotheses_of(study, record.cycle)
    shown = {"cycle", "protocol", "parent", "trials", "p_selection", "diagnosis", "best_ir"}
    shown |= {"null_bests", "optimism", "exposures", "books", "additions"}
    return {
        **record.model_dump(mode="json", include=shown),
        "alpha_model": alpha_model(study.alpha_model(record.cycle)),
        "admitted": [verdict.id for verdict in record.admitted],
        "effective_factors": record.effective_factors,
        "lapsed": [verdict.id for verdict in record.verdicts if verdict.outcome == "lapsed"],
        "family_share": review.figures.get("search.family_share"),
        "family_entropy": review.figures.get("search.family_entropy"),
        "patches": [patch.id for patch in review.admitted],
        "hypotheses": [idea.model_dump() for idea in hypotheses.ideas] if hypotheses else [],
        "fallbacks": fallbacks(study, record.cycle),
    }


def _factor(verdict: Verdict) -> dict[str, Any]:
    shown = {"id", "expression", "external", "p_value", "flags", "development"}
    return verdict.model_dump(mode="json", include=shown)


def alpha_model(
    model: AlphaModel | None, opening: HoldoutResult | None = None
) -> dict[str, Any] | None:
    """With its holdout figures, if an opening has scored it."""
    if model is None:
        return None
    data = model.model_dump(mode="json", exclude={"format"})
    if opening and opening.alpha_model:
        data |= opening.alpha_model.model_dump(mode="json", exclude={"returns"})
    return data


def fallbacks(study: StudyStore, cycle: int) -> list[str]:
    found, review, hypotheses = [], review_of(study, cycle), hypotheses_of(study, cycle)
    if hypotheses and hypotheses.fallback:
        found.append(f"{hypotheses.proposer} seeded nothing: {hypotheses.fallback}")
    rounds = rounds_of(study, cycle)
    if reasons := [held.fallback for held in rounds if held.fallback]:
        found.append(f"the agents lacked answers in {len(reasons)} round(s): {reasons[0]}")
    if empty := sum(not held.tried for held in rounds):
        found.append(f"GP bred {empty} generation(s) to which the agents brought no formula")
    if review.fallback:
        found.append(f"the rule-based reviewer stood in for {review.asked}: {review.fallback}")
    return found


def total_cost(exchanges: Sequence[Exchange]) -> float | None:
    known = [exchange.cost for exchange in exchanges if exchange.cost is not None]
    return sum(known) if len(known) == len(exchanges) else None


def weakest_detectable(study: StudyStore, record: CycleRecord) -> float | None:
    """An estimate of the true net IR that beats the null worlds four times in five."""
    protocol = study.protocol(record.cycle)
    bests = [-math.inf if best is None else best for best in record.null_bests]
    bar = expected_critical_ir(protocol, bests, trials_so_far(study, record.cycle + 1))
    bar = max(bar, record.optimism or 0)
    bars, year = study.manifest().development.bars, protocol.task.bars_per_year
    return (
        bar + _POWER_80 * stats.information_ratio_error(bar, bars, year) if bar < math.inf else None
    )
