"""The flows that need no vault. They run in the search's work pool."""

import math
import time
import warnings
from typing import Annotated, Any

from prefect import State, flow, get_run_logger
from pydantic import Field

from evoquant_core.errors import EvoQuantError
from evoquant_core.expr import Dialect
from evoquant_core.notes import WarningNote
from evoquant_core.protocol import read_overrides
from evoquant_core.report.render import alpha, evidence, markdown
from evoquant_core.report.render.guidance import next_step
from evoquant_core.simulation import calibration
from evoquant_core.simulation.calibration import CalibrationRequest
from evoquant_core.study.records.cycles import cycles_to_run
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run import fitting
from evoquant_core.study.run.advice import advisers_of
from evoquant_core.study.run.submitting import MOST_EARLIER_TRIALS, MOST_FORMULAS, submit
from evoquant_tasks import turns
from evoquant_tasks.artifacts import (
    ProgressBar,
    publish,
    publish_cycle,
    publish_model,
    publish_report,
)
from evoquant_tasks.services import ClusterOptions, services
from evoquant_tasks.site import Site
from evoquant_tasks.steps import as_task

from .forms import Minutes, Workers, answered, done, plainly
from .study import Runtime, cycle_flow, running_on

_SEARCH = 0.9
"""The share of a cycle's progress bar that its generations fill."""


@flow(name="list-studies", flow_run_name="list the studies")
@plainly
def list_studies() -> State[Any]:
    """Shows every study, with its dates, its verdict and what to do next, in an artifact."""
    site = Site.here()
    found: dict[str, StudyStore | str] = {}
    for name in site.names():
        try:
            found[name] = site.open(name)
        except EvoQuantError as error:
            found[name] = str(error)
    publish("all", "studies", markdown.studies(found))
    return done(f"{len(found)} study(ies):", ", ".join(found) or "none yet")


@flow(name="fit", flow_run_name="{study}: fit")
@plainly
def fit(study: str, workers: Workers = 0) -> State[Any]:
    """Walks the alpha model forward to its verdict, with no search.

    Args:
        study: The study's name.
        workers: The most Ray actors. 0 is the study's cap.
    """
    site = Site.here()
    opened = site.open(study)
    with services(
        ClusterOptions.of(opened.protocol(0), workers, site.ray_address), prefect=False
    ) as pool:
        model = fitting.fit(opened, pool, as_task)
        publish_model(study, opened)
        publish_report(study, opened, pool)
    return answered(study, alpha.verdict(model), next_step(opened), *model.notes)


@flow(name="run-cycles", flow_run_name="{study}: run cycles")
@plainly
def run_cycles(
    study: str,
    cycles: Annotated[int, Field(ge=0, le=200)] = 0,
    workers: Workers = 0,
    budget_minutes: Minutes = 0,
) -> State[Any]:
    """Searches, tests and admits. It resumes a cycle that was cut short.

    Args:
        study: The study's name.
        cycles: Completed cycles to reach. 0 is one more than it has.
        workers: The most Ray actors. 0 is the study's cap.
        budget_minutes: Stop at the first checkpoint after so long. 0 is no limit.
    """
    site, deadline = Site.here(), deadline_after(budget_minutes)
    site.open(study)
    with turns.queued_for(study) as turn:
        while others := turn.ahead():
            other = others[0]
            if time.monotonic() > deadline:
                return done(f"The budget passed while waiting for {other}.", name="OutOfTime")
            get_run_logger().info("Waiting for the run %r, which has this study.", other)
            time.sleep(turns.PULSE)
        finished, outcome = advance(site, study, cycles or None, workers, deadline)
    return answered(
        study, outcome, next_step(site.open(study)), name="Completed" if finished else "OutOfTime"
    )


def deadline_after(minutes: float) -> float:
    return time.monotonic() + (60 * minutes or math.inf)


def advance(
    site: Site, name: str, target: int | None, workers: int, deadline: float
) -> tuple[bool, str]:
    """Whether the study reached its target in time, and a sentence on how it stands."""
    study = site.open(name)
    if not (cycles := cycles_to_run(study, target)):
        return True, f"It has {study.completed} cycle(s) already."
    advisers_of(study, study.protocol(0).llm)  # a wrong setting shows before Ray is asked
    bar = ProgressBar(name, len(cycles))
    cluster = ClusterOptions.of(study.protocol(0), workers, site.ray_address, deadline)
    with services(cluster, prefect=False) as pool:
        for part, cycle in enumerate(cycles):
            with running_on(Runtime(pool, bar.observer(part, _SEARCH), deadline)):
                cycle_flow(study.bucket.url, cycle)
            study.history.load()
            if study.completed == cycle:
                return False, f"The budget is spent in cycle {cycle}. The next run resumes it."
            publish_cycle(name, study, cycle, pool)
            outcome = markdown.verdict(study, cycle)
            if (model := study.alpha_model()) and model.walk_forward:
                outcome = f"{alpha.verdict(model)} {outcome}"
            bar.show(part + 1, outcome)
            if cycle < cycles[-1] and time.monotonic() > deadline:
                return False, f"The budget is spent. {outcome}"
    return True, outcome


@flow(name="submit-formulas", flow_run_name="{study}: submit formulas")
@plainly
def submit_formulas(
    study: str,
    formulas: Annotated[list[str], Field(min_length=1, max_length=MOST_FORMULAS)],
    earlier_trials: Annotated[int, Field(ge=0, le=MOST_EARLIER_TRIALS)] = 0,
    dialect: Dialect = "native",
) -> State[Any]:
    """Enters your own formulas in the study's next cycle, to meet the same checks.

    Args:
        study: The study's name.
        formulas: Such as cs_rank(-momentum_20). If one is refused, none is queued.
        earlier_trials: How many others you tried on these dates before choosing these.
        dialect: The language that they are written in.
    """
    texts = dict.fromkeys((text for text in formulas if text.strip()), "")
    opened = Site.here().open(study)
    with warnings.catch_warnings(record=True) as caught:
        queued = submit(opened, texts, earlier_trials, dialect)
    publish(study, "submitted", markdown.submitted(study, opened))
    outcome = (
        f"{len(queued.formulas)} formula(s) wait for cycle {queued.cycle}. Next: Start it with "
        "`run`. That run's `submitted` artifact and its report then give each one's verdict."
    )
    return done(outcome, *(WarningNote(str(one.message)) for one in caught))


@flow(name="calibrate", flow_run_name="{study}: calibrate")
@plainly
def calibrate(
    study: str,
    noise: Annotated[int, Field(ge=1, le=10_000)] = 20,
    planted: Annotated[int, Field(ge=0, le=10_000)] = 6,
    sharpes: tuple[float, ...] = (),
    cycles: Annotated[int, Field(ge=0, le=200)] = 1,
    settings: tuple[str, ...] = (),
    workers: Workers = 0,
) -> State[Any]:
    """Measures false verdicts and power on the study's own data, reshuffled. It resumes.

    Args:
        study: The study's name.
        noise: Studies with nothing planted. Each costs as much as a real one.
        planted: Studies at each strength.
        sharpes: The strengths to plant. With none, three that suit the data.
        cycles: Cycles in each study. 0 measures the alpha model alone.
        settings: Departures from the study's own, each as KEY=VALUE.
        workers: The most Ray actors. 0 is the study's cap.
    """
    site = Site.here()
    opened = site.open(study)
    overrides = {key: str(value) for key, value in read_overrides(None, settings).items()}
    request = CalibrationRequest(
        noise=noise, planted=planted, sharpes=sharpes, cycles=cycles, overrides=overrides
    )
    request.settings(opened.protocol(0))
    cluster = ClusterOptions.of(opened.protocol(0), workers, site.ray_address)
    observe = ProgressBar(study, 1).observer(0)
    with services(cluster, prefect=False) as pool:
        measured = calibration.calibrate(opened, request, pool, as_task, observe)
    printed = markdown.blocks(evidence.calibration(measured))
    publish(study, "calibration", markdown.page(f"{study}: calibration", printed))
    rates, admitted = measured.alpha_model, measured.false_admissions
    return done(
        f"The alpha model paid on noise in {rates.false_pays}." if rates else "",
        f"False admissions: {admitted}." if admitted else "",
    )
