"""The deployments, the work pool of each, and their registration with a server."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from evoquant_core import __version__
from evoquant_core.errors import SettingsError
from evoquant_flows import nightly, orders, research, vault
from evoquant_tasks.environment import PRIVATE
from evoquant_tasks.prefect_server import check_reachable
from evoquant_tasks.site import Site

from .schedules import FROM_FILE

SEARCH_FLOWS: tuple[Flow[..., Any], ...] = (
    research.list_studies,
    research.fit,
    research.run_cycles,
    research.submit_formulas,
    research.calibrate,
    nightly.nightly,
)
VAULT_FLOWS: tuple[Flow[..., Any], ...] = (
    vault.create_study,
    vault.ingest,
    vault.signals,
    orders.orders,
    vault.roll,
    vault.open_holdout,
)


QUIET = {"PREFECT_LOGGING_LOGGERS_PREFECT_FLOW_RUNS_LEVEL": "WARNING"}
"""Keeps Prefect's routine lines out of a run's log, until `plainly` begins the flow's own work."""


class Pools(NamedTuple):
    search: str = "evoquant-search"
    vault: str = "evoquant-vault"


def register(
    site: Site, pools: Pools, schedules: Sequence[DeploymentScheduleCreate] | None
) -> list[str]:
    """Safe to repeat. None leaves the schedules alone. Returns sentences on what stands."""
    if pools.search == pools.vault:
        raise SettingsError("--vault-pool must differ from --work-pool: it has other credentials.")
    site.check()
    check_reachable(os.environ["PREFECT_API_URL"])
    told = []
    with get_client(sync_client=True) as client:
        for pool, flows in ((pools.search, SEARCH_FLOWS), (pools.vault, VAULT_FLOWS)):
            new = " (new)" * _provide_pool(client, pool)
            told.append(f"Work pool {pool}{new}: {', '.join(flow.name for flow in flows)}.")
            for flow in flows:
                deployment = _apply(flow, pool, site)
                if flow is nightly.nightly:
                    if schedules is not None:
                        told += _reschedule(client, deployment, schedules)
                    told += _nights(client, deployment)
    return told


def _provide_pool(client: SyncPrefectClient, name: str) -> bool:
    """Whether it had to be created."""
    try:
        client.read_work_pool(name)
    except ObjectNotFound:
        template = ProcessWorker.get_default_base_job_template()
        client.create_work_pool(
            WorkPoolCreate(name=name, type="process", base_job_template=template)
        )
        return True
    return False


def _apply(flow: Flow[..., Any], pool: str, site: Site) -> UUID:
    """By module, so that a worker runs its own installed copy and pulls no code."""
    deployment = RunnerDeployment.from_flow(
        flow,
        name=flow.name,
        description=(flow.description or "").partition("Args:")[0].strip(),
        version=__version__,
        tags=["evoquant"],
        work_pool_name=pool,
        job_variables={"env": PRIVATE | QUIET | site.variables()},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    # Prefect would send its empty list, and so remove the schedules that there are.
    deployment.model_fields_set.discard("schedules")
    applied: Any = deployment.apply()
    return UUID(str(applied))


def _reschedule(
    client: SyncPrefectClient, deployment: UUID, wanted: Sequence[DeploymentScheduleCreate]
) -> list[str]:
    """One that has not changed is left alone, so it stays paused if somebody paused it. So is one
    that was made in the UI.
    """
    missing, told = {one.slug: one for one in wanted}, []
    for old in client.read_deployment_schedules(deployment):
        if not (old.slug or "").startswith(FROM_FILE):
            continue
        new = missing.get(old.slug)
        if new and (new.schedule, new.parameters) == (old.schedule, old.parameters):
            del missing[old.slug]
        else:
            client.delete_deployment_schedule(deployment, old.id)
            study = (old.parameters or {}).get("study")
            told += [] if new else [f"Nightly for {study}: removed, as the file has none."]
    if missing:
        client.create_deployment_schedules(deployment, list(missing.values()))
    return told


def _nights(client: SyncPrefectClient, deployment: UUID) -> Iterator[str]:
    for one in client.read_deployment_schedules(deployment):
        cron = one.schedule if isinstance(one.schedule, CronSchedule) else None
        when = f"{cron.cron} in {cron.timezone}" if cron else "as set in the UI"
        study = (one.parameters or {}).get("study")
        yield f"Nightly for {study}: {when}{', paused' * (not one.active)}."
