"""The `submit`, `explain` and `calibrate` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..output import show, show_json
from ..running import cluster_for, run_resumable
from . import options as opt


def submit(
    location: opt.Location,
    formulas: Annotated[
        list[str] | None,
        Argument(metavar="FORMULA...", help="Formulas, files of them, or alpha158."),
    ] = None,
    file: Annotated[
        Path | None, Option(help="A text file with a formula on each line; # starts a comment.")
    ] = None,
    earlier_trials: Annotated[
        int, Option(min=0, help="How many others you tried on these dates before choosing these.")
    ] = 0,
    dialect: opt.Dialect = "native",
) -> None:
    """Enter your own formulas in the next cycle, to meet the same checks."""
    from evoquant_core.expr import identify, read_formulas
    from evoquant_core.study.run import submitting

    places = (read_formulas(file) if file else {}) | opt.formulas_in(formulas or [], "submit")
    submission = submitting.submit(opt.open_study(location), places, earlier_trials, dialect)
    show([f"{identify(text)}  {text}" for text in submission.formulas])
    show([f"Queued for cycle {submission.cycle}. After it has run, `explain` takes these ids."])
    show(
        [
            "Each is judged under the sign that does better on development. If that is the "
            "opposite of yours, it gets a new id, and `status` and `explain` say so."
        ]
    )


def explain(
    location: opt.Location,
    name: Annotated[str, Argument(metavar="ID", help="A trial's id, or the start of one.")],
    cycle: Annotated[int | None, Option(help="By default, the latest that judged it.")] = None,
    as_json: opt.Json = False,
) -> None:
    """Show a factor's evidence, and what stopped it."""
    from evoquant_core.report.render import evidence
    from evoquant_core.report.views import status
    from evoquant_core.study.records.lookup import look_up

    formula_record = look_up(opt.open_study(location), name, cycle)
    if as_json:
        show_json(status.explanation(formula_record))
    else:
        show(evidence.explanation(formula_record))


def calibrate(
    location: opt.Location,
    noise: Annotated[int, Option(min=1, max=10_000, help="Studies with nothing planted.")] = 20,
    planted: Annotated[int, Option(min=0, max=10_000, help="Studies at each strength.")] = 6,
    sharpe: Annotated[
        list[float] | None,
        Option(help="A strength to plant; may be repeated. By default, three that suit the data."),
    ] = None,
    cycles: Annotated[
        int, Option(min=0, help="Cycles in each study; 0 for the alpha model alone.")
    ] = 1,
    settings: opt.Set = None,
    workers: opt.Workers = None,
    in_process: opt.InProcess = False,
    ray_address: opt.RayAddress = None,
    as_json: opt.Json = False,
) -> None:
    """Measure false verdicts and power on the study's own data, reshuffled. It resumes.

    If none admits anything, 20 studies of noise bound the rate of false admissions below 17%, and
    72 below 5%. The studies use no language model and none of your cards. Larger counts add to
    those already done.
    """
    from evoquant_core.report.render import evidence
    from evoquant_core.report.views import status
    from evoquant_core.simulation import calibration
    from evoquant_core.study.records.cycles import calibration_of

    study = opt.open_study(location)
    request = calibration.CalibrationRequest(
        noise=noise,
        planted=planted,
        sharpes=tuple(sharpe or ()),
        cycles=cycles,
        overrides=opt.overrides(settings),
    )
    request.settings(study.protocol(0))
    run_resumable(
        calibration.calibrate, study, request, cluster_for(study, in_process, workers, ray_address)
    )
    measured = calibration_of(study)
    assert measured is not None
    if as_json:
        show_json(status.calibration(measured))
    else:
        show(evidence.calibration(measured))
