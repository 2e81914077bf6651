"""What a researcher should do next with a study."""

from ...study.records.cycles import has_begun
from ...study.records.exposures import openings_of, roll_of
from ...study.records.store import StudyStore
from ..views.standing import tested
from . import alpha


def next_step(study: StudyStore) -> str:
    if rolled := roll_of(study):
        return f"Next: Go on with {rolled.child.rpartition('/')[2]}, into which it was rolled."
    if has_begun(study):
        return f"Next: Finish cycle {study.completed} with `run`, which resumes it."
    model, left = study.alpha_model(), study.protocol(0).task.max_cycles - study.completed
    if not (model or study.completed):
        quick = ", or get the alpha model's verdict alone with `fit`"
        return f"Next: Search with `run`{quick * bool(study.protocol(0).alpha.models)}."
    # Signals are of the library wherever the model has no edge.
    if model and (model.verdict in ("pays", "predicts") or not study.library()):
        step = alpha.next_step(study, model)
    else:
        step = _for_library(study)
    if left > 0:
        more = f"`run` can search for {left} more cycle(s)."
    else:
        more = "Its cycles are used up. To search again, `ingest` new bars and `roll` it."
    return f"Next: {step} {more}"


def _for_library(study: StudyStore) -> str:
    library, results = study.library(), tested(openings_of(study))
    if not library:
        return "There is nothing to trade. You can test formulas of your own with `submit`."
    if any(factor.id not in results for factor in library):
        return "Once you have finished searching, test the library with `holdout`."
    if all(results[factor.id].transfer.confirmed for factor in library):
        return "The holdout confirmed the library. `signals` gives its weights."
    return "The holdout did not confirm every factor. Follow them with `signals` before you trade."
