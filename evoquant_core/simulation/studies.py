"""Runs a study on a simulated market, and compares its findings with the truth."""

from collections.abc import Mapping
from dataclasses import replace
from tempfile import TemporaryDirectory

from ..alpha.records import ModelVerdict
from ..data import Bars, Panel
from ..evidence.analysis import position_correlation
from ..evidence.context import CheckContext
from ..evidence.finalists import ShortlistEntry, score_finalist
from ..evidence.luck import p_value
from ..executor import InProcess
from ..progress import directly, unobserved
from ..protocol import Document, Settings
from ..search import REAL
from ..study.records.ledger import read_ledger
from ..study.records.store import StudyStore
from ..study.run.advice import Advisers
from ..study.run.cohorts import CohortRunner, context_of
from ..study.run.cycle import run_cycle
from ..study.run.fitting import fitted_on
from ..study.setup.drafting import commit_first_protocol, draft_protocol

ALIKE = 0.7
"""The position correlation at which a factor is taken for the planted one."""
_PLAIN_T = 1.96
_NOBODY = Advisers()


class SearchOutcome(Document):
    admitted: tuple[bool, ...]
    """Whether each cycle's library had anything."""
    plain: bool
    """Whether the best trial has a t above 1.96 and, with a planted factor, is like it."""
    recovered: bool = False
    ceiling: bool = False
    """Whether the planted formula itself beats the same null worlds."""


class ModelOutcome(Document):
    verdict: ModelVerdict
    ir: float | None
    p_predicts: float | None
    p_pays: float | None

    @property
    def predicts(self) -> bool:
        return self.verdict in ("predicts", "pays")

    @property
    def pays(self) -> bool:
        return self.verdict == "pays"


def fit_simulated_model(
    bars: Bars, preset: str, settings: Settings, extensions: Mapping[str, str] | None = None
) -> ModelOutcome:
    """What `fit` would say of a study of these bars."""
    panel = Panel.from_bars(replace(bars, market=settings.market))
    protocol = draft_protocol(panel, preset, settings, extensions).protocol
    model = fitted_on(panel.compact(), protocol, InProcess())
    ir = model.walk_forward.ir if model.walk_forward else None
    return ModelOutcome(
        verdict=model.verdict, ir=ir, p_predicts=model.p_predicts, p_pays=model.p_pays
    )


def run_simulated_study(
    bars: Bars,
    preset: str,
    settings: Settings,
    cycles: int,
    planted: str | None,
    advisers: Advisers = _NOBODY,
    extensions: Mapping[str, str] | None = None,
) -> SearchOutcome:
    """Of the search alone, on `bars` with no holdout. It never calls the study's language model."""
    settings = settings.changing("alpha", models=())
    with TemporaryDirectory(prefix="evoquant-simulation-") as folder:
        study, bars = StudyStore(folder), replace(bars, market=settings.market)
        draft = draft_protocol(Panel.from_bars(bars), preset, settings, extensions)
        commit_first_protocol(study, draft.protocol, bars, {})
        records = [run_cycle(study, InProcess(), advisers=advisers) for _ in range(cycles)]
        context, last = context_of(study, cycles - 1), records[-1]
        positions = CheckContext(context).positions

        def alike(text: str) -> bool:
            return not planted or position_correlation(positions(text), positions(planted)) >= ALIKE

        ledger = read_ledger(study)
        best = ledger[ledger["world"] == REAL].nlargest(1, "ir").iloc[0]
        outcome = SearchOutcome(
            admitted=tuple(bool(record.library) for record in records),
            plain=bool(best["ir"] > _PLAIN_T * context.protocol.ir_error)
            and alike(best["expression"]),
        )
        if not planted:
            return outcome
        ir = score_finalist(context, ShortlistEntry(planted)).ir
        runner = CohortRunner(study, context, last.cycle, InProcess(), directly, unobserved)
        p = p_value(context.protocol, ir, list(runner.null_winners(ir, last.matched)["ir"]))
        recovered = any(alike(verdict.expression) for verdict in last.admitted)
        return outcome.model_copy(update={"recovered": recovered, "ceiling": p <= settings.level})
