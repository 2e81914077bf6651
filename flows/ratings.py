"""A job of ratings is a flow, and each analyst's date a task."""

from collections.abc import Callable

from prefect import flow

from evoquant_core.analysts.job import Job
from evoquant_core.analysts.results import tallies
from evoquant_core.analysts.running import rate
from evoquant_core.progress import Progress
from evoquant_core.report.render import markdown, ratings
from evoquant_tasks.artifacts import publish
from evoquant_tasks.steps import as_task


def rate_as_flow(job: Job, observe: Callable[[Progress], None]) -> str | None:
    """The job is not a parameter, since Prefect would store it."""

    @flow(name="rate", flow_run_name="ratings in {store}", persist_result=False)
    def rating_flow(store: str, analysts: list[str]) -> str | None:
        stopped = rate(job, as_task, observe)
        printed = markdown.blocks(ratings.outcome(job, tallies(job), stopped))
        publish(store.split("/")[-2], "ratings", markdown.page("Ratings", printed))
        return stopped

    return rating_flow(job.archive.bucket.url, [one.analyst.name for one in job.configurations])
