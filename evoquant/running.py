"""Long work, with its progress shown, in this process or under Prefect and Ray."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from evoquant_core.alpha.records import AlphaModel
from evoquant_core.executor import InProcess
from evoquant_core.protocol import LlmSettings

from .output import progress_bars, show

if TYPE_CHECKING:
    from evoquant_core.study.records.store import StudyStore
    from evoquant_tasks.services import ClusterOptions


def cluster_for(
    study: "StudyStore", in_process: bool, workers: int | None, address: str | None = None
) -> "ClusterOptions | None":
    if in_process:
        return None
    from evoquant_tasks.services import ClusterOptions

    if not address and os.environ.get("RAY_ADDRESS"):
        show(["RAY_ADDRESS is not used. To join that cluster, give --ray-address."], stderr=True)
    return ClusterOptions.of(study.protocol(0), workers, address)


@contextmanager
def _under_prefect(cluster: "ClusterOptions") -> Iterator[None]:
    """Import flows inside it: Prefect reads its settings when it is first imported."""
    from evoquant_tasks.services import services

    with (
        progress_bars("Starting Prefect and Ray") as observe,
        services(cluster, meanwhile=_load_flows) as pool,
    ):
        from evoquant_flows import Runtime, running_on

        with running_on(Runtime(pool, observe)):
            yield


def _load_flows() -> None:
    from evoquant_tasks.worker import warm_up

    import_module("evoquant_flows")
    warm_up()


def run_resumable(
    work: Callable[..., object],
    study: "StudyStore",
    request: object,
    cluster: "ClusterOptions | None",
) -> None:
    """Runs a calibration or a walk-forward test. With no cluster, it runs in this process."""
    if cluster is None:
        with progress_bars("Starting") as observe:
            work(study, request, InProcess(), observe=observe)
        return
    with _under_prefect(cluster):
        from evoquant_flows import FLOW_OF

        FLOW_OF[work](study.bucket.url, request)
    study.history.load()


def fit_here(study: "StudyStore") -> AlphaModel:
    from evoquant_core.report.html import file_report
    from evoquant_core.study.run import fitting

    with progress_bars("Starting") as observe:
        model = fitting.fit(study, InProcess(), observe=observe)
        if not study.completed:
            file_report(study, InProcess())
    return model


def advance(
    study: "StudyStore", cycles: int | None, cluster: "ClusterOptions | None", llm: LlmSettings
) -> None:
    """Runs cycles until the study has so many. With no cluster, they run in this process."""
    from evoquant_core.study.records.cycles import cycles_to_run

    if not (remaining := cycles_to_run(study, cycles)):
        return
    if cluster is None:
        _cycles_here(study, len(remaining), llm)
        return
    if llm.model:
        from evoquant_core.study.run.advice import advisers_of

        advisers_of(study, llm)  # a wrong setting shows before any server starts
    with _under_prefect(cluster):
        from evoquant_flows import study_flow

        study_flow(study.bucket.url, remaining.stop, llm)
    study.history.load()


def _cycles_here(study: "StudyStore", count: int, llm: LlmSettings) -> None:
    from evoquant_core.report.html import file_report
    from evoquant_core.study.run.advice import advisers_of
    from evoquant_core.study.run.cycle import run_cycle

    advisers = advisers_of(study, llm)
    with progress_bars("Starting") as observe:
        for _ in range(count):
            run_cycle(study, InProcess(), observe=observe, advisers=advisers)
            file_report(study, InProcess())
