"""One run at a time for each study, with no lock that could be left behind.

A run goes ahead unless an older one for the same study is running and has lately shown a sign of
life. This only spares wasted work: it is the store that keeps a study from forking.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from threading import Event, Thread
from uuid import UUID

from prefect import get_client
from prefect.client.schemas import FlowRun, filters
from prefect.client.schemas.objects import StateType
from prefect.runtime import flow_run
from prefect.types import KeyValueLabels

PULSE = 15
"""Seconds between signs of life."""
_SILENCE = 6
"""Missed pulses after which a run counts as dead."""
_LABEL = "evoquant.study"
_DRIVERS = ["run-cycles", "nightly"]


@dataclass
class Turn:
    run: UUID
    study: str
    """A run that rolls its study goes on under the child's name."""

    def beat(self) -> None:
        labels: KeyValueLabels = {_LABEL: self.study, "evoquant.pulse": int(time.time())}
        with get_client(sync_client=True) as client:
            client.update_flow_run_labels(self.run, labels)

    def ahead(self) -> str | None:
        """The name of a run that goes before this one."""
        states = filters.FlowRunFilterStateType(any_=[StateType.RUNNING, StateType.CANCELLING])
        with get_client(sync_client=True) as client:
            this = client.read_flow_run(self.run)
            running = client.read_flow_runs(
                flow_filter=filters.FlowFilter(name=filters.FlowFilterName(any_=_DRIVERS)),
                flow_run_filter=filters.FlowRunFilter(
                    state=filters.FlowRunFilterState(type=states)
                ),
            )
        return next((other.name for other in running if precedes(other, this, self.study)), None)


@contextmanager
def queued_for(study: str) -> Iterator[Turn]:
    turn, ended = Turn(UUID(flow_run.id), study), Event()

    def keep_beating() -> None:
        while not ended.wait(PULSE):
            with suppress(Exception):  # the run outlives an outage of the server
                turn.beat()

    turn.beat()
    Thread(target=keep_beating, daemon=True).start()
    try:
        yield turn
    finally:
        ended.set()


def precedes(other: FlowRun, this: FlowRun, study: str) -> bool:
    """Signs of life are dated by the server, so no two clocks are compared."""
    if not (other.start_time and other.updated and this.start_time and this.updated):
        return False
    return (
        (other.labels or {}).get(_LABEL, other.parameters.get("study")) == study
        and (other.start_time, other.id) < (this.start_time, this.id)
        and this.updated - other.updated < timedelta(seconds=PULSE * _SILENCE)
    )
