"""Binds settings to the bars before the holdout, as a study's first protocol."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...alpha.learners import BUILT_IN, LEARNERS
from ...data import Bars, Panel
from ...discovery.vocabulary import check_known, choose_vocabulary, with_model_vocabulary
from ...errors import SettingsError
from ...evidence.checks import checks_of
from ...evidence.gaps import screen_gaps
from ...evidence.verdicts import Gap
from ...extensions import foreign
from ...outer_loop.queue import first_queue
from ...protocol import ARITHMETIC, Contract, Protocol, Provenance, Settings
from ...protocol.checks import BINDING, CALIBRATED_ON, Thresholds
from ...protocol.settings import cycle_level
from ...validation.splits import Splits, plan_development
from ..records.store import StudyStore
from .memory import within_memory


@dataclass(frozen=True)
class ProtocolDraft:
    protocol: Protocol
    """Its snapshot is blank until the study is founded."""
    gaps: tuple[Gap, ...]
    sparse: tuple[str, ...]
    """The terminals that were left out for having too few values."""


def draft_protocol(
    panel: Panel, preset: str, settings: Settings, extensions: Mapping[str, str] | None = None
) -> ProtocolDraft:
    """`extensions` holds the hash of each file that the study is to use."""
    known = checks_of(extensions or {}, agents=True)
    check_known("admission.binding", settings.admission.binding, known)
    checks = checks_of(extensions or {}, agents=bool(settings.round_size))
    check_known(
        "alpha.models", settings.alpha.models, {*BUILT_IN, *LEARNERS} - foreign(extensions or {})
    )
    if "selection" not in settings.admission.binding:
        raise SettingsError("admission.binding must include selection: without it, luck passes.")
    settings = within_memory(settings, panel)
    start, block = plan_development(panel, settings)
    bars, gaps = len(panel.timestamps), screen_gaps(panel, settings.portfolio.delay)
    contract = Contract(
        preset=preset,
        snapshot="",
        units=dict(panel.units),
        bars=bars,
        development_start=start,
        block=block,
        sectors=panel.sectors is not None,
        gaps=tuple(gap.source for gap in gaps),
        extensions=dict(extensions or {}),
    )
    splits = Splits.at(start, bars, settings.task.folds, settings.portfolio.purge_bars)
    vocabulary, sparse = choose_vocabulary(panel, settings, splits, contract)
    queue = first_queue(settings, contract, vocabulary)
    # What is derived by default is written down, so that no later release can change it.
    binding = tuple(name for name in settings.admission.binding if name in checks)
    binding += tuple(name for name, rule in checks.items() if rule.binds and name not in binding)
    resolved = settings.changing("admission", level=settings.level, binding=binding)
    protocol = Protocol(
        **dict(resolved.changing("nulls", max=settings.most_nulls)),
        contract=contract,
        vocabulary=vocabulary.model_copy(update={"queue": queue}),
        provenance=Provenance(calibrated_on=CALIBRATED_ON, departures=_departures(settings)),
        arithmetic=ARITHMETIC,
        check_names=tuple(checks),
    )
    return ProtocolDraft(with_model_vocabulary(protocol), tuple(gaps), tuple(sparse))


def commit_first_protocol(
    study: StudyStore, protocol: Protocol, bars: Bars, objects: Mapping[str, str]
) -> None:
    """Makes the first commit."""
    snapshot = study.objects.put_table(bars.rows)
    first = protocol.changing("contract", snapshot=snapshot)
    stored = {**objects, "protocol": study.objects.put_document(first), "snapshot": snapshot}
    study.history.append("init", stored)


def _departures(settings: Settings) -> tuple[str, ...]:
    usual = dict(Thresholds())
    changed = [f"checks.{name}" for name, value in settings.checks if value != usual[name]]
    if set(settings.admission.binding) - {"stated_sign"} != set(BINDING):
        changed.append("admission.binding")
    if settings.level != cycle_level(settings.task.max_cycles):
        changed.append("admission.level")
    return tuple(changed)
