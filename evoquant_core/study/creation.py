"""Creates a study. Everything is checked before anything is written."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from .. import __version__
from ..data import (
    Bars,
    Panel,
    Source,
    Splits,
    load_bars,
    measure_spacing,
    show_date,
)
from ..errors import DataError, StudyError
from ..evidence import LEAST_BARS, Gap
from ..protocol import Overrides, Settings, configure
from ..protocol.models import worlds_for
from .drafting import Draft, draft_protocol, found
from .records import Charter, Span
from .state import Study


@dataclass(frozen=True)
class Plan:
    """What the user chose."""

    source: Source
    preset: str | None = None
    overrides: Overrides = field(default_factory=dict)
    holdout_start: pd.Timestamp | None = None
    vault: str | None = None
    simulated: bool = False


def settings_for(
    calendar: pd.DatetimeIndex, preset: str | None, overrides: Overrides
) -> tuple[str, Settings, str]:
    """The preset, the settings, and a sentence on how the preset was chosen."""
    spacing = measure_spacing(calendar)
    chosen = preset or spacing.preset
    settings = configure(chosen, {"task.bars_per_year": spacing.bars_per_year, **overrides})
    why = "as asked, on" if preset else "chosen for"
    year = f"{settings.task.bars_per_year:,.0f} a year"
    return chosen, settings, f"Preset {chosen}, {why} {spacing.name} bars ({year})."


def create_study(location: str | Path, plan: Plan) -> Study:
    study = Study(location)
    if study.exists:
        raise StudyError(
            f"A study already exists at {study.location}. Continue it with `run`, or choose "
            "another place."
        )
    vault = study.vault(plan.vault)
    if vault.bucket.url == study.bucket.url:
        raise StudyError("The vault must be apart from the study's own objects. Change --vault.")

    # The cut comes first: whatever follows sees nothing dated after it.
    holdout_share = configure(plan.preset or "equity-daily", plan.overrides).task.holdout_share
    before, holdout = _cut(load_bars(plan.source), plan.holdout_start, holdout_share)
    preset, settings, choice = settings_for(before.calendar, plan.preset, plan.overrides)
    panel = Panel.from_bars(before)
    draft = draft_protocol(panel, preset, settings)
    if len(holdout.calendar) < (least := settings.portfolio.reach + 2):
        raise DataError(
            f"Too few bars: the holdout has {len(holdout.calendar)} and needs {least}. "
            "Give an earlier --holdout-start."
        )
    notes = [choice, *before.notes, *map(_gap_note, draft.gaps), *_cautions(plan, draft)]
    start = draft.protocol.contract.development_start

    charter = Charter(
        version=__version__,
        simulated=plan.simulated,
        assets=int(panel.universe.any(axis=0).sum()),
        train=Span.of(panel.timestamps[: max(start, 1)]),
        development=Span.of(panel.timestamps[start:]),
        holdout=Span.of(holdout.calendar),
        vault=vault.bucket.url if plan.vault else None,
        sealed=vault.put_table(holdout.rows),
        gaps=draft.gaps,
        notes=tuple(notes),
    )
    found(study, draft.protocol, before, {"charter": study.objects.put_document(charter)})
    return study


def _cut(bars: Bars, start: pd.Timestamp | None, share: float) -> tuple[Bars, Bars]:
    calendar = bars.calendar
    if start is None:
        start = calendar[-max(round(len(calendar) * share), 1)]
    elif not calendar[0] < start <= calendar[-1]:
        raise DataError(
            f"--holdout-start {show_date(start)} is outside the data, which runs from "
            f"{show_date(calendar[0])} to {show_date(calendar[-1])}. Give a date within it."
        )
    before, holdout = bars.cut(start)
    if "close" not in before.units:
        raise DataError("Too few bars: there is no close before the holdout. Bring more history.")
    return before, holdout


def _gap_note(gap: Gap) -> str:
    consequence = (
        "Volume may be on another basis there, so distrust factors that use money traded"
        if gap.source == "factor"
        else "It is quarantined: the search will not use it"
    )
    return (
        f"Warning: the gaps in {gap.source} ({gap.share:.1%} of the universe) predict returns "
        f"(t = {gap.t:.1f}), a sign of survivorship bias. {consequence}."
    )


def _cautions(plan: Plan, draft: Draft) -> list[str]:
    protocol, cautions = draft.protocol, []
    if draft.sparse:
        cautions.append(f"Too few values to search with: {', '.join(draft.sparse)}.")
    if undeclared := [
        name for name, unit in protocol.contract.units.items() if unit == f"[{name}]"
    ]:
        cautions.append(
            f"Taken as comparable across assets: {', '.join(undeclared)}. If one is a price or a "
            "share count, declare it with --units."
        )
    if plan.source.universe is None and not plan.simulated:
        cautions.append(
            "No --universe: if the symbols were chosen with hindsight, factors will profit from it."
        )
    if plan.preset == "ashare-daily":
        cautions.append(
            "Warning: price limits are not modelled, so a factor may profit from trades at a "
            "limit that could not have been filled."
        )
    if protocol.most_nulls < (needed := worlds_for(protocol.level)):
        cautions.append(
            f"Warning: nothing can be admitted. p <= {protocol.level:.3g} takes {needed} null "
            f"worlds, and nulls.max is {protocol.most_nulls}. Raise it, or lower task.max_cycles: "
            "a study of one cycle takes 19."
        )
    if (train := Splits.of(protocol).train.stop) < LEAST_BARS:
        cautions.append(
            f"Warning: the train split has {train} bars, and the checks on it take {LEAST_BARS}. "
            "Raise task.train_share."
        )
    if departures := protocol.provenance.departures:
        cautions.append(
            f"The published error rates are for other values of {', '.join(departures)}. Measure "
            "this study's with `calibrate`."
        )
    return cautions
