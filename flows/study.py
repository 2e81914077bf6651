"""A study is a flow, each cycle a subflow, and each of its steps a task."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

from prefect import flow
from prefect.runtime import flow_run

from evoquant_core.executor import Executor
from evoquant_core.progress import OutOfTimeError, Progress, unobserved, until
from evoquant_core.protocol import LlmSettings
from evoquant_core.simulation.calibration import CalibrationRequest, calibrate
from evoquant_core.study.records.cycles import cycles_to_run
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run.advice import advisers_of
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.walk_forward.plan import WalkForwardPlan
from evoquant_core.walk_forward.running import walk_forward
from evoquant_tasks.artifacts import publish_cycle
from evoquant_tasks.steps import as_task


@dataclass(frozen=True)
class Runtime:
    """What a flow uses but cannot take as a parameter, since Prefect stores those."""

    executor: Executor
    observe: Callable[[Progress], None] = unobserved
    deadline: float = math.inf


_RUNTIME: ContextVar[Runtime] = ContextVar("runtime")


@contextmanager
def running_on(runtime: Runtime) -> Iterator[None]:
    token = _RUNTIME.set(runtime)
    try:
        yield
    finally:
        _RUNTIME.reset(token)


def _named(work: str) -> Callable[[], str]:
    """A run is named for its study, and not for the folder or the bucket that holds it."""

    def name() -> str:
        given = flow_run.parameters
        return f"{given['study'].rstrip('/').rpartition('/')[2]}: {work.format(**given)}"

    return name


@flow(name="study", flow_run_name=_named("to {cycles} cycle(s)"), persist_result=False)
def study_flow(study: str, cycles: int, llm: LlmSettings | None = None) -> None:
    """Brings the study to this many completed cycles. `llm` stands in for the study's own."""
    for cycle in cycles_to_run(StudyStore.open(study), cycles):
        cycle_flow(study, cycle, llm)
        opened = StudyStore.open(study)
        publish_cycle(opened.name, opened, cycle, _RUNTIME.get().executor)


@flow(name="calibrate", flow_run_name=_named("calibration"), persist_result=False)
def calibration_flow(study: str, request: CalibrationRequest) -> None:
    """Whole studies on reshuffled data."""
    runtime = _RUNTIME.get()
    calibrate(StudyStore.open(study), request, runtime.executor, as_task, runtime.observe)


@flow(name="walk-forward", flow_run_name=_named("walk-forward"), persist_result=False)
def walk_forward_flow(study: str, plan: WalkForwardPlan) -> None:
    """Whole studies at past dates."""
    runtime = _RUNTIME.get()
    walk_forward(StudyStore.open(study), plan, runtime.executor, as_task, runtime.observe)


FLOW_OF: dict[object, Callable[..., None]] = {
    calibrate: calibration_flow,
    walk_forward: walk_forward_flow,
}


@flow(name="cycle", flow_run_name=_named("cycle {cycle}"), persist_result=False)
def cycle_flow(study: str, cycle: int, llm: LlmSettings | None = None) -> None:
    """The alpha model, every world's generations, admission, the portfolio, review and barrier.

    Past the runtime's deadline it ends at a checkpoint, with the cycle incomplete.
    """
    runtime, opened = _RUNTIME.get(), StudyStore.open(study)
    if opened.completed == cycle:
        advisers = advisers_of(opened, llm) if llm else None
        step = until(runtime.deadline, as_task)
        with suppress(OutOfTimeError):
            run_cycle(opened, runtime.executor, step, runtime.observe, advisers)
