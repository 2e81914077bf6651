"""What a study's commits say of its cycles, and of the measurements made beside them."""

from ... import extensions
from ...agents.records import Round
from ...alpha.records import FittedCombiners
from ...discovery.records import CycleRecord, Factor
from ...errors import StudyError
from ...notes import WarningNote
from ...outer_loop.records import Review
from ...protocol import ARITHMETIC, LlmSettings, Overrides, llm_from
from .calibration import Calibration
from .exposures import require_current
from .inputs import Hypotheses
from .manifest import Migration
from .store import StudyStore
from .walk_forward import WalkForwardResult

OUTDATED = WarningNote(
    "this study was scored by an older arithmetic, under which gaps, funding or splits "
    "could pass for an edge. Its next cycle, or a `roll`, judges its library again."
)


def has_begun(study: StudyStore) -> bool:
    """Whether the next cycle has committed anything."""
    kinds = ("intake", "inheritance", "hypotheses", "round", "policies", "generation")
    return any(study.commits(kind, study.completed) for kind in kinds)


def is_outdated(study: StudyStore) -> bool:
    """Whether its next cycle must first migrate it to this release's arithmetic."""
    return study.protocol(study.completed).arithmetic < ARITHMETIC


def cycles_to_run(study: StudyStore, target: int | None) -> range:
    """The cycles that bring the study to `target` completed ones; by default one more."""
    target = study.completed + 1 if target is None else target
    if target > study.completed:
        require_current(study)
        extensions.require(study.protocol(0).contract.extensions)
    if target > (most := study.protocol(0).task.max_cycles):
        raise StudyError(
            f"This study declared at most {most} cycle(s) and has run {study.completed}. Every "
            "cycle is another look at the same data; for more, `roll` it once new bars have "
            "come, or start a study with a higher task.max_cycles."
        )
    return range(study.completed, target)


def llm_settings(study: StudyStore, overrides: Overrides) -> LlmSettings:
    """The study's own. How a model is reached may differ from one command to the next."""
    return llm_from(overrides, "was frozen at `init`", study.protocol(0))


def completed_record(study: StudyStore, cycle: int | None) -> CycleRecord:
    """The record of a cycle that a user named; by default the latest."""
    if not study.completed:
        raise StudyError(f"{study.location} has no complete cycle yet. Finish one with `run`.")
    if cycle is not None and not 0 <= cycle < study.completed:
        raise StudyError(f"Cycle {cycle} is not complete. Give 0 to {study.completed - 1}.")
    return study.record(study.completed - 1 if cycle is None else cycle)


def frozen_library(
    study: StudyStore, record: CycleRecord | None
) -> tuple[list[Factor], FittedCombiners | None]:
    """A cycle's admitted factors, in the order that their combiners take them."""
    if record is None:
        return [], None
    get = study.objects.get_document
    factors = [get(record.library[verdict.id], Factor) for verdict in record.admitted]
    return factors, get(record.combiners, FittedCombiners) if record.combiners else None


def review_of(study: StudyStore, cycle: int) -> Review:
    return study.documents("cycle", "review", Review, cycle)[0]


def hypotheses_of(study: StudyStore, cycle: int) -> Hypotheses | None:
    return study.newest("hypotheses", "hypotheses", Hypotheses, cycle)


def rounds_of(study: StudyStore, cycle: int | None = None) -> list[Round]:
    """The agents' rounds in a cycle. With no cycle, all, from the first study of a rolled line."""
    earlier = rounds_of(study.parent) if cycle is None and study.parent else []
    return earlier + study.documents("round", "round", Round, cycle)


def trials_so_far(study: StudyStore, cycles: int | None = None) -> int:
    """The real world's trials, with those declared and those of the studies before it.

    `cycles` counts only so many of the study's own.
    """
    own = sum(record.trials + record.declared for record in study.records()[:cycles])
    return own + (lineage.trials if (lineage := study.lineage()) else 0)


def notes_of(study: StudyStore) -> list[str]:
    """The notes from its creation, and on the arithmetic that scored it."""
    migrations = study.documents("migration", "migration", Migration)
    notes = [*study.manifest().notes, *(note for one in migrations for note in one.notes)]
    last = study.protocol(max(study.completed - 1, 0))
    return list(dict.fromkeys(notes)) + [OUTDATED] * (last.arithmetic < ARITHMETIC)


def calibration_of(study: StudyStore) -> Calibration | None:
    return study.newest("calibration", "calibration", Calibration)


def walk_forward_of(study: StudyStore) -> WalkForwardResult | None:
    return study.newest("walk", "walk", WalkForwardResult)


def founder_of(study: StudyStore) -> tuple[StudyStore, str]:
    """The first study of its line, as it or its copy stands, and where that was."""
    url = study.bucket.url
    while (lineage := study.lineage()) and study.parent:
        study, url = study.parent, lineage.parent
    return study, url
