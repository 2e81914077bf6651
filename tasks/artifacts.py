"""What a run shows in Prefect's UI."""

import math
import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote

from prefect import artifacts, get_run_logger

from evoquant_core.executor import Executor
from evoquant_core.orders.records import OrderSummary
from evoquant_core.progress import Progress
from evoquant_core.report.html import file_report
from evoquant_core.report.render import markdown, orders
from evoquant_core.study.records.store import StudyStore

from .site import SIGN_IN
from .steps import as_task


def publish(study: str, topic: str, page: str, summary: str = "") -> None:
    artifacts.create_markdown_artifact(page, _key(study, topic), markdown.text(summary) or None)


def publish_cycle(name: str, study: StudyStore, cycle: int, executor: Executor) -> None:
    record, which = study.record(cycle), f"Cycle {cycle}"
    publish(name, "protocol changes", markdown.protocol_changes(name, study, cycle), which)
    publish(name, "gate funnel", markdown.funnel(name, record), which)
    against_nulls = markdown.against_nulls(name, record, markdown.verdict(study, cycle))
    publish(name, "real against nulls", against_nulls, which)
    if submitted := markdown.submitted(name, study):
        publish(name, "submitted", submitted, which)
    publish_model(name, study, which)
    publish_report(name, study, executor)


def publish_model(name: str, study: StudyStore, summary: str = "") -> None:
    if model := study.alpha_model():
        publish(name, "alpha model", markdown.alpha_model(name, study, model), summary)


def publish_orders(name: str, summary: OrderSummary) -> None:
    """Sums and warnings. The list itself stays with the vault's credentials."""
    lines = orders.headline(summary), *orders.figures(summary), *summary.notes
    page = markdown.page(f"{name}: orders", markdown.blocks(lines))
    publish(name, "orders", page, summary.as_of)


def publish_report(name: str, study: StudyStore, executor: Executor) -> None:
    """The result is committed already, so a night goes on to its signals without the report."""
    try:
        file = as_task("report", partial(file_report, study, executor))
    except Exception:
        get_run_logger().exception("The report was not written. `evoquant report` tries again.")
        return
    place = markdown.text(f"It is kept at {study.location}/reports/{file}.")
    link = sign_in = ""
    if url := os.environ.get("EVOQUANT_REPORTS_URL"):
        link = f"[Open the report]({quote(url.rstrip('/'), ':/%[]')}/{quote(study.name)}/{file})"
        sign_in = markdown.text(SIGN_IN)
    publish(name, "report", markdown.page(f"{name}: the report", link, sign_in, place), file)


class ProgressBar:
    """An artifact that fills as a run goes through its parts, and a log line for each step."""

    def __init__(self, study: str, parts: int) -> None:
        self._id: Any = artifacts.create_progress_artifact(0, key=_key(study, "progress"))
        self._parts, self._shown, self._log = parts, 0.0, get_run_logger()
        self._quiet_until = -math.inf

    def observer(self, part: int, share: float = 1) -> Callable[[Progress], None]:
        """The first stage takes `share` of the part: how many will follow it is not known."""

        def observe(now: Progress) -> None:
            state = f"{now.stage}: {now.state}"
            self._log.info(state)
            counted = now.unit in ("generations", "studies")
            self.show(part + counted * share * now.done / max(now.total, 1), state)

        return observe

    def show(self, parts: float, state: str) -> None:
        self._shown = max(self._shown, 100 * parts / self._parts)
        if time.monotonic() < self._quiet_until:
            return
        try:
            artifacts.update_progress_artifact(self._id, self._shown, markdown.text(state))
        except Exception:
            # A search goes on through an outage of the server, and does not wait on every step.
            self._quiet_until = time.monotonic() + 300


def _key(study: str, topic: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", f"{study} {topic}".lower())
