"""The parameter types, error handling and closing message of the deployed flows."""

import logging
from collections.abc import Callable
from functools import wraps
from inspect import signature
from itertools import groupby
from typing import Annotated, Any, ParamSpec
from uuid import UUID

from prefect import State, get_client, get_run_logger
from prefect.exceptions import CrashedRun, FailedRun, TerminationSignal
from prefect.runtime import flow_run
from prefect.states import Completed, Crashed, Failed
from pydantic import Field

from evoquant_core.errors import EvoQuantError
from evoquant_core.notes import is_warning
from evoquant_core.report.render import markdown
from evoquant_core.report.render.forms import in_form_words
from evoquant_tasks.artifacts import publish

Parameters = ParamSpec("Parameters")

Workers = Annotated[int, Field(ge=0, le=1024)]
Minutes = Annotated[float, Field(ge=0, le=100_000)]
Bars = Annotated[int, Field(ge=0, le=10_000_000)]

_TERMINATED = (
    "This run was stopped from outside, by SIGTERM. Whatever it had committed is kept, so start it "
    "again to resume."
)


def plainly(work: Callable[Parameters, State[Any]]) -> Callable[Parameters, State[Any]]:
    """A run ends with one message, in its form's words. The product's warnings reach its log."""
    fields = signature(work).parameters

    @wraps(work)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> State[Any]:
        log, product = get_run_logger(), logging.getLogger("evoquant")
        runs = logging.getLogger("prefect.flow_runs")
        runs.setLevel(logging.NOTSET)  # a deployment is quiet until now, so that a mistake is first
        runs.addFilter(_is_news)
        relay = logging.Handler()
        relay.emit = lambda record: log.warning(record.getMessage())  # type: ignore[method-assign]
        product.addHandler(relay)
        state: State[Any]
        try:
            state = work(*args, **kwargs)
        except EvoQuantError as error:
            state = Failed(message=str(error))
        except TerminationSignal:
            if _is_being_cancelled():
                raise
            state = Crashed(message=_TERMINATED)
        finally:
            product.removeHandler(relay)
        state.message = in_form_words(state.message or "", fields)
        log.log(logging.INFO if state.is_completed() else logging.ERROR, "%s", state.message)
        return state

    return run


def _is_being_cancelled() -> bool:
    with get_client(sync_client=True) as client:
        state = client.read_flow_run(UUID(flow_run.id)).state
    return not (state and state.is_running())


def _is_news(record: logging.LogRecord) -> bool:
    """Prefect would repeat the message as Python, and add a traceback of its own engine."""
    if record.exc_info and isinstance(record.exc_info[1], FailedRun | CrashedRun):
        return False
    return not str(record.msg).startswith("Finished in state")


def done(*sentences: str, name: str = "Completed") -> State[Any]:
    """Each warning has a line of its own, so that a flow which reads the message can restore it."""
    runs = groupby(filter(None, sentences), is_warning)
    lines = (("\n" if warned else " ").join(own) for warned, own in runs)
    return Completed(name=name, message="\n".join(lines))


def answered(study: str, *sentences: str, name: str = "Completed") -> State[Any]:
    """As `done`, with an artifact too: after a long run, the message is far down the log."""
    publish(study, "answer", markdown.page(f"{study}: the answer", markdown.blocks(sentences)))
    return done(*sentences, name=name)
