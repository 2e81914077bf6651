"""Starts a child study whose development window has taken in the parent's holdout."""

from pathlib import Path

import pandas as pd

from .. import __version__
from ..data import BarHistory, Bars, Panel, show_date
from ..errors import DataError, StudyError
from ..evidence.gaps import screen_gaps
from ..evidence.verdicts import Gap
from ..inspection.summary import inspect
from ..notes import WarningNote
from ..protocol import ARITHMETIC, Era, Protocol
from ..store import ObjectStore
from ..study.holdout.vault import vault_at
from ..study.records.copying import copy_history
from ..study.records.cycles import has_begun, trials_so_far
from ..study.records.exposures import require_current, roll_of, signal_readings
from ..study.records.live import Lineage, Roll
from ..study.records.manifest import Span, StudyManifest
from ..study.records.snapshot import reading_of
from ..study.records.store import StudyStore
from ..study.run.inbox import forward
from ..study.run.migration import unsafe_settings, up_to_date
from ..study.setup.drafting import commit_first_protocol
from ..study.setup.memory import grown_to_fit
from .history import is_open_ended, live_from, read_history
from .segment import least_holdout


def latest_of(study: StudyStore) -> StudyStore:
    """The study itself, or the last of those rolled from it."""
    while (rolled := roll_of(study)) and StudyStore(rolled.child).exists:
        study = StudyStore.open(rolled.child)
    return study


def roll(
    study: StudyStore,
    location: str | Path,
    min_holdout: int | None = None,
    holdout_start: pd.Timestamp | None = None,
    vault_url: str | None = None,
) -> StudyStore:
    """The parent records that its holdout is spent before any of it leaves the vault. If the child
    is not finished after that, rolling again finishes it.
    """
    child = StudyStore(location)
    _check(study, child)
    history, old = read_history(study), study.manifest()
    if (begun := roll_of(study)) and holdout_start is None:
        start = pd.Timestamp(begun.holdout_start)
    else:
        start = _holdout_start(study, history.bars.calendar, min_holdout, holdout_start)
    before, holdout = history.bars.cut(start)
    panel = Panel.from_bars(before)
    gaps = screen_gaps(panel, study.protocol(0).portfolio.delay)
    protocol, grown = grown_to_fit(_inherited(study, panel, gaps), panel)
    vault = vault_at(child, vault_url or old.vault)
    manifest = _child_manifest(old, panel, protocol, holdout, gaps)
    unsafe = unsafe_settings(protocol, before) if study.protocol(0).arithmetic < ARITHMETIC else ()
    manifest = manifest.model_copy(
        update={
            "notes": tuple(dict.fromkeys([*manifest.notes, *panel.notes, *unsafe, *grown])),
            "vault": vault.bucket.url if vault_url or old.vault else None,
            "sealed": vault.put_table(holdout.rows),
        }
    )
    inspection = inspect(before, panel, gaps, reading_of(study))
    inspection = inspection.model_copy(update={"open_ended": is_open_ended(study)})
    objects = {"charter": child.objects.put_document(manifest)}
    objects |= {"inspection": child.objects.put_document(inspection)}

    record = Roll(child=child.bucket.url, holdout_start=show_date(start))
    if roll_of(study) != record:
        study.commit("roll", {"roll": study.objects.put_document(record)})
    copy_history(study, child.parent_copy())
    forward(study, child)
    objects["lineage"] = child.objects.put_document(_lineage(study, history, start, vault))
    commit_first_protocol(child, protocol, before, objects)
    return StudyStore.open(location)


def _check(study: StudyStore, child: StudyStore) -> None:
    if latest_of(study) is not study:
        require_current(study)
    if child.exists:
        raise StudyError(f"A study already exists at {child.location}. Choose another place.")
    if f"{child.bucket.url}/".startswith(f"{study.bucket.url}/"):
        raise StudyError(f"{child.location} is inside the parent study. Choose a place beside it.")
    if not study.completed or has_begun(study):
        raise StudyError(f"Finish a cycle of {study.location} with `run` before rolling it.")
    parent_copy = child.parent_copy()
    parent_copy.history.load()
    if parent_copy.history.hashes != study.history.hashes[: len(parent_copy.history.hashes)]:
        raise StudyError(f"{child.location} holds part of another study. Choose another place.")


def _holdout_start(
    study: StudyStore,
    calendar: pd.DatetimeIndex,
    min_holdout: int | None,
    asked: pd.Timestamp | None,
) -> pd.Timestamp:
    """The usual share of all bars, as far as they are fresh."""
    least, live = least_holdout(study, min_holdout), calendar[calendar >= live_from(study)]
    if len(live) < least:
        raise StudyError(
            f"A roll keeps a fresh holdout of {least:,} bars, and {len(live):,} have come since "
            f"{study.manifest().holdout.last}. Add more with `ingest`, or lower --min-holdout."
        )
    if asked is None:
        usual = round(len(calendar) * study.protocol(0).task.holdout_share)
        return live[-min(max(usual, least), len(live))]
    if not live_from(study) <= asked <= live[-least]:
        raise DataError(
            f"A fresh holdout of {least:,} bars starts from {show_date(live[0])} to "
            f"{show_date(live[-least])}. Give such a --holdout-start, or lower --min-holdout."
        )
    return live[live >= asked][0]


def _inherited(study: StudyStore, panel: Panel, gaps: list[Gap]) -> Protocol:
    """The protocol that the parent's next cycle would have had. Train and the blocks stay."""
    last = up_to_date(study.protocol(study.completed))
    first_bar = pd.Timestamp(study.manifest().development.first)
    window = {
        "bars": len(panel.timestamps),
        "development_start": int(panel.timestamps.searchsorted(first_bar)),
        "gaps": tuple(dict.fromkeys([*last.contract.gaps, *(gap.source for gap in gaps)])),
        "eras": (*last.contract.eras, Era(bars=last.contract.bars, cycles=study.completed)),
    }
    return last.model_copy(
        update={
            "parent": study.protocol_hash(study.completed),
            "patches": (),
            "policy": last.policy.model_copy(update={"inherits": True}),
            "vocabulary": last.vocabulary.model_copy(update={"newcomers": ()}),
            "contract": last.contract.model_copy(update=window),
        }
    )


def _child_manifest(
    old: StudyManifest, panel: Panel, protocol: Protocol, holdout: Bars, gaps: list[Gap]
) -> StudyManifest:
    new = [gap for gap in gaps if gap.source not in {known.source for known in old.gaps}]
    warnings = (
        WarningNote(
            f"on this window the gaps in {gap.source} predict returns (t = {gap.t:.1f}). Its "
            "terminals stay, and the `gaps` check stops a finalist that lives off them."
        )
        for gap in new
    )
    return old.model_copy(
        update={
            "version": __version__,
            "spells": None,
            "assets": int(panel.universe.any(axis=0).sum()),
            "development": Span.of(panel.timestamps[protocol.contract.development_start :]),
            "holdout": Span.of(holdout.calendar),
            "gaps": (*old.gaps, *new),
            "notes": (*old.notes, *warnings),
        }
    )


def _lineage(
    study: StudyStore, history: BarHistory, start: pd.Timestamp, vault: ObjectStore
) -> Lineage:
    shown = [
        one for one in signal_readings(study) if one.exposed and pd.Timestamp(one.as_of) >= start
    ]
    remembered = {"basis": history.basis, "spells": history.spells, "aliases": history.aliases}
    return Lineage(
        parent=study.bucket.url,
        head=study.history.hashes[-1],
        trials=trials_so_far(study),
        exposures=len(shown),
        seen=tuple(sorted({decay.id for issue in shown for decay in issue.decay})),
        tables={role: vault.put_table(x) for role, x in remembered.items() if x is not None},
    )
