"""Checks that Prefect, Ray and the language model answer, and that versions match."""

import os
import uuid
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from evoquant_core import __version__
from evoquant_core.agents.calls import CallLedger, UnansweredError
from evoquant_core.agents.model import Model
from evoquant_core.study.records.cycles import llm_settings
from evoquant_core.study.records.exposures import roll_of
from evoquant_tasks.prefect_server import check_reachable
from evoquant_tasks.ray_cluster import joined_cluster

from .findings import Diagnosis, Installation

_NODE_ANSWERS = 120
"""Seconds."""


def check_prefect(installation: Installation) -> Iterator[Diagnosis]:
    if not (url := os.environ.get("PREFECT_API_URL")):
        yield Diagnosis("prefect", "skip", "PREFECT_API_URL is not set, so a run starts its own.")
        return
    check_reachable(url)
    import httpx

    try:
        yield from _check_server()
    except httpx.HTTPStatusError as refusal:
        detail = (
            f"The server answers {refusal.response.status_code} to {refusal.request.url.path}. "
            "Check that these credentials may read deployments, work pools and workers."
        )
        yield Diagnosis("prefect", "fail", detail)


def _check_server() -> Iterator[Diagnosis]:
    import prefect
    from prefect.client.base import ServerType
    from prefect.client.schemas import filters

    from ..catalogue import SEARCH_FLOWS, VAULT_FLOWS

    names = [flow.name for flow in (*SEARCH_FLOWS, *VAULT_FLOWS)]
    tagged = filters.DeploymentFilter(tags=filters.DeploymentFilterTags(all_=["evoquant"]))
    with prefect.get_client(sync_client=True) as client:
        # Prefect's own client does not ask Cloud for a version either.
        theirs = None if client.server_type == ServerType.CLOUD else client.api_version()
        found = {one.name: one for one in client.read_deployments(deployment_filter=tagged)}
        pools = sorted({str(one.work_pool_name) for one in found.values()})
        workers = {pool: client.read_workers_for_work_pool(pool) for pool in pools}
    if theirs is None:
        yield Diagnosis("versions", "skip", "Prefect Cloud has no version to compare.")
    else:
        detail = f"The server has Prefect {theirs}, and this process {prefect.__version__}."
        yield Diagnosis("versions", "ok" if theirs == prefect.__version__ else "warn", detail)
    if missing := [name for name in names if name not in found]:
        yield Diagnosis("prefect", "fail", f"Not deployed: {', '.join(missing)}. Run `deploy`.")
    if other := {str(one.version) for one in found.values()} - {__version__}:
        detail = (
            f"The deployments are of EvoQuantLab {min(other)}, not {__version__}. Run `deploy`."
        )
        yield Diagnosis("versions", "fail", detail)
    for pool, own in workers.items():
        online = sum(worker.status.value == "ONLINE" for worker in own)
        yield Diagnosis(
            "prefect", "ok" if online else "fail", f"{pool} has {online} worker(s) online."
        )


def check_ray(installation: Installation) -> Iterator[Diagnosis]:
    if installation.role == "vault" or not installation.ray_address:
        why = (
            "The vault's flows use none."
            if installation.role == "vault"
            else "A run starts its own."
        )
        yield Diagnosis("ray", "skip", why)
        return
    with joined_cluster(installation.ray_address):
        import ray

        from evoquant_tasks.worker import build

        known = ray.nodes()  # type: ignore[no-untyped-call]
        nodes = [node for node in known if node["Alive"] and node["Resources"].get("CPU")]
        cpus = sum(node["Resources"]["CPU"] for node in nodes)
        detail = f"{installation.ray_address} has {cpus:g} CPU(s) on {len(nodes)} worker node(s)."
        yield Diagnosis("ray", "ok" if nodes else "warn", detail)
        own, builds = build(), {node["NodeManagerAddress"]: _build_on(node) for node in nodes}
    for address, theirs in builds.items():
        if theirs[0] != own.versions:
            yield Diagnosis("versions", "fail", f"{address} has {theirs[0]}, not {own.versions}.")
    if builds and all(theirs[0] == own.versions for theirs in builds.values()):
        yield Diagnosis("versions", "ok", f"Every node has {own.versions}.")
    if len(kinds := {own.processor, *(theirs[1] for theirs in builds.values())} - {""}) > 1:
        detail = (
            f"On mixed processors ({', '.join(sorted(kinds))}), trials cannot be repeated exactly."
        )
        yield Diagnosis("ray", "warn", detail)


def _build_on(node: dict[str, Any]) -> tuple[str, str]:
    """It takes no CPU, so a busy node answers too."""
    import ray

    def ask() -> tuple[str, str]:
        from evoquant_tasks.worker import build

        return build().versions, build().processor

    call = ray.remote(num_cpus=0, label_selector={"ray.io/node-id": node["NodeID"]})(ask).remote()
    try:
        return ray.get(call, timeout=_NODE_ANSWERS)
    except ray.exceptions.RayError:
        return "no EvoQuantLab that answers", ""


class _Pong(BaseModel):
    ok: bool


def check_model(installation: Installation) -> Iterator[Diagnosis]:
    """Once for each model and server, in the ledger of the first study that names them."""
    asked = set()
    for study in installation.opened if installation.role == "search" else []:
        llm = llm_settings(study, installation.overrides).model_copy(update={"attempts": 1})
        if not llm.model or (llm.model, llm.api_base) in asked or roll_of(study):
            continue
        asked.add((llm.model, llm.api_base))
        try:
            model = Model(llm, CallLedger(study.objects))
            model.ask(f"doctor {uuid.uuid4().hex[:8]}", 'Answer in JSON: {"ok": true}', _Pong)
        except UnansweredError as error:
            yield Diagnosis("model", "fail", f"{llm.model}: {error}. The rules would stand in.")
        else:
            yield Diagnosis("model", "ok", f"{llm.model} answers in JSON.")
    if not asked:
        yield Diagnosis("model", "skip", "No study here uses one.")
