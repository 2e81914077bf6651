"""Who has read the holdout and the bars after it. The commits say so, with no need of the vault."""

from ...errors import StudyError
from .holdout import HoldoutResult
from .live import Ingestion, Roll, SignalReading
from .store import StudyStore


def openings_of(study: StudyStore) -> list[HoldoutResult]:
    return study.documents("opening", "opening", HoldoutResult)


def ingestions_of(study: StudyStore) -> list[Ingestion]:
    return study.documents("ingest", "ingestion", Ingestion)


def signal_readings(study: StudyStore) -> list[SignalReading]:
    return study.documents("signals", "issue", SignalReading)


def roll_of(study: StudyStore) -> Roll | None:
    return study.newest("roll", "roll", Roll)


def require_current(study: StudyStore) -> None:
    """Refuses a study that has been rolled into another."""
    if rolled := roll_of(study):
        raise StudyError(
            f"{study.location} was rolled into {rolled.child}. Continue there or, if it is not "
            "there yet, run `roll` again."
        )


def signal_exposures(study: StudyStore) -> int:
    """The readings that showed anything. One with nothing to trade reveals nothing of the bars."""
    return sum(one.exposed for one in signal_readings(study))


def exposure_count(study: StudyStore) -> int:
    """How often the holdout has been seen. A roll shows all of it."""
    shown = sum(one.exposed for one in openings_of(study))
    shown += signal_exposures(study)
    shown += sum("mandate" in commit.objects for commit in study.commits("opening"))
    inherited = lineage.exposures if (lineage := study.lineage()) else 0
    return shown + inherited + bool(study.commits("roll"))
