"""New bars, signals and decay, for a terminal."""

from typing import TYPE_CHECKING

from ...live.segment import bars_to_roll
from ...study.records.baskets import PREFIX
from ...study.records.exposures import ingestions_of, roll_of, signal_exposures, signal_readings
from ...study.records.live import Decay, Ingestion, SignalReading
from ...study.records.store import StudyStore
from .layout import Lines, ir_with_error, notes, number, table

if TYPE_CHECKING:
    from ...live.ingestion import IngestReceipt

_QUARTERS = 8


def delivery(receipt: "IngestReceipt") -> str:
    one = receipt.ingestion
    if not receipt.recorded:
        return f"Nothing new: the study has every bar to {one.last}."
    parts = [f"Added {one.bars:,} bar(s) in {one.rows:,} row(s), to {one.last}."]
    if not one.rows:
        parts = [f"No row is new: the bars run to {one.last}."]
    if one.renames:
        parts.append(f"Renamed {len(one.renames):,} symbol(s).")
    if "spells" in one.tables:
        parts.append("The membership is noted.")
    if one.warm_up:
        parts.append(f"{one.warm_up:,} late row(s) fill windows, and enter no past universe.")
    if one.rebased:
        parts.append(f"The vendor re-based {one.rebased:,} symbol(s).")
    if one.corrected:
        parts.append(f"{one.corrected:,} corrected row(s) make data version {one.data_version}.")
    if one.suspect:
        parts.append(f"{one.suspect:,} row(s) that look wrong are recorded as accepted.")
    return " ".join(parts)


def reading(issue: SignalReading) -> str:
    if issue.verdict:
        return (
            f"Signals of {issue.as_of}: the alpha model on {issue.assets:,} assets. This is "
            "recorded as an exposure of the holdout."
        )
    if not issue.factors:
        return f"The library is empty, so there is no signal for {issue.as_of}."
    return (
        f"Signals of {issue.as_of}: {len(issue.factors)} factor(s) on {issue.assets:,} assets, in "
        f"the {issue.book} book. This is recorded as an exposure of the holdout."
    )


DECAY_HEADERS = ("Id", "Holdout IR", "Live IR", "Bars", "State", "Quarters")


def decay_row(one: Decay) -> tuple[str, ...]:
    return (
        one.expression if one.expression.startswith(PREFIX) else one.id,
        ir_with_error(one.holdout),
        ir_with_error(one.live),
        f"{one.live.bars:,}",
        one.state + ", lapsed" * (not one.in_library),
        ", ".join(number(ir, ".1f") for ir in one.quarters[-_QUARTERS:]),
    )


def decay(issue: SignalReading) -> Lines:
    if issue.decay:
        rows = table(*DECAY_HEADERS)
        for one in issue.decay:
            rows.add_row(*decay_row(one))
        yield rows


def outlook(study: StudyStore) -> Lines:
    """For `status`."""
    if ingestions := ingestions_of(study):
        yield _segment(study, ingestions[-1])
    yield from notes(
        f"Data version {one.data_version} corrected {one.corrected:,} row(s): {one.reason}"
        for one in ingestions
        if one.corrected
    )
    yield from notes(
        f"{one.suspect:,} suspect row(s) were accepted, to {one.last}: {one.suspect_reason}"
        for one in ingestions
        if one.suspect
    )
    for issue in signal_readings(study)[-1:]:
        yield f"The last signals are of {issue.as_of}."
        yield from decay(issue)


def holdout_state(study: StudyStore) -> str:
    if rolled := roll_of(study):
        return f"spent, by the roll into {rolled.child}"
    lineage, openings = study.lineage(), len(study.commits("opening"))
    signals = signal_exposures(study) + (lineage.exposures if lineage else 0)
    state = f"opened {openings} time(s)" if openings else "not opened" if signals else "sealed"
    return state + f", and read for signals {signals} time(s)" * bool(signals)


def _segment(study: StudyStore, last: Ingestion) -> str:
    text = f"Live segment: {last.live_bars:,} bar(s), to {last.last}."
    if roll_of(study):
        return text
    more = bars_to_roll(study)
    return text + (f" A roll takes {more:,} more." if more else " That is enough to `roll`.")
