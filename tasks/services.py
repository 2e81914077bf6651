"""Starts what a run needs, and leaves nothing behind."""

import gc
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib import import_module

from evoquant_core.executor import Executor
from evoquant_core.protocol import Protocol

from .environment import PRIVATE, environment
from .janitor import janitor
from .prefect_server import prefect_server
from .ray_cluster import joined_cluster, new_scratch, private_cluster


@dataclass(frozen=True)
class ClusterOptions:
    """The most actors, and their cluster. With no address, a private one is started."""

    workers: int
    address: str | None = None
    deadline: float = math.inf

    @classmethod
    def of(
        cls, protocol: Protocol, asked: int | None, address: str | None, deadline: float = math.inf
    ) -> "ClusterOptions":
        cap = protocol.compute.max_workers
        return cls(min(asked or cap, cap) if address else asked or cores(), address, deadline)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def services(
    cluster: ClusterOptions, prefect: bool = True, meanwhile: Callable[[], object] = lambda: None
) -> Iterator[Executor]:
    """A pool of Ray actors and, unless this is a flow already, Prefect. Import flows inside.

    Prefect's server, Ray and the actors start side by side, and `meanwhile` runs as they do.
    """
    scratch = new_scratch()
    with ExitStack() as stack:
        hand_over = stack.enter_context(janitor(scratch))
        stack.enter_context(environment(PRIVATE))
        # Ray prints news of a dead worker where a command's JSON is to go.
        stack.enter_context(redirect_stdout(sys.stderr))
        wait_for_prefect = stack.enter_context(prefect_server(scratch)) if prefect else None
        hand_over()
        with _without_collecting():
            if cluster.address:
                stack.enter_context(joined_cluster(cluster.address))
            else:
                stack.enter_context(private_cluster(scratch, cluster.workers))
            hand_over()
            from .pool import RayPool

            pool = RayPool(cluster.workers, cluster.deadline)
            # They start while the study loads. A cluster is asked for no more than is needed.
            pool.staff(1 if cluster.address else cluster.workers)
            if wait_for_prefect:
                import_module("prefect.flow_engine")
            meanwhile()
        if wait_for_prefect:
            wait_for_prefect()
        hand_over()
        yield pool
        pool.close()


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Importing makes many objects and no garbage, and Python would search them again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def prefect_alone() -> Iterator[None]:
    """For a flow that only waits on other servers, and so needs no Ray. Import it inside."""
    scratch = new_scratch()
    with janitor(scratch) as hand_over, environment(PRIVATE), prefect_server(scratch) as wait:
        hand_over()
        import_module("prefect.flow_engine")
        wait()
        yield
