"""A night's work: ingest, cycle, signals, orders. What touches the vault goes to its pool."""

from typing import Any

from prefect import Flow, State, flow, get_client
from prefect.client.schemas import FlowRun
from prefect.deployments import run_deployment
from prefect.states import Cancelling

from evoquant_core.errors import EvoQuantError
from evoquant_core.live.rolling import latest_of
from evoquant_core.live.segment import bars_to_roll
from evoquant_core.notes import restored, warnings_among
from evoquant_core.study.records.exposures import roll_of
from evoquant_core.study.records.store import StudyStore
from evoquant_tasks import turns
from evoquant_tasks.site import Site
from evoquant_tasks.webhook import notify

from .forms import Bars, Minutes, Workers, answered, done, plainly
from .orders import Money
from .research import advance, deadline_after

_VAULT_TIMEOUT = 3600
"""Seconds for a flow in the vault's pool to start and end."""


def _report_failure(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    study = str(flow_run.parameters.get("study"))
    notify("failure", study, state.message or str(state.name), run=str(flow_run.id))


@flow(
    name="nightly",
    flow_run_name="{study}: nightly",
    on_failure=[_report_failure],
    on_crashed=[_report_failure],
)
@plainly
def nightly(
    study: str,
    data: str = "",
    universe: str = "",
    sectors: str = "",
    budget_minutes: Minutes = 360,
    workers: Workers = 0,
    roll: bool = False,
    min_holdout: Bars = 0,
    joins: tuple[str, ...] = (),
    holdings: str = "",
    capital: Money = 0,
    mandate: tuple[str, ...] = (),
    benchmark: str = "",
    encoding: str = "",
    book: str = "",
    prices: str = "",
) -> State[Any]:
    """Ingests new bars, runs one cycle if the study has any left, and issues signals and orders.

    Args:
        study: The study's name. If it has been rolled, its latest child is meant.
        data: The vendor's newest file, in the data folder. With none, no bar is ingested.
        universe: Its membership file.
        sectors: Its file of sectors, for new symbols.
        budget_minutes: The cycle stops at the first checkpoint after so long. 0 is no limit.
        workers: The most Ray actors. 0 is the study's cap.
        roll: Once the cycles are used and enough bars have come, roll to a child study.
        min_holdout: The fewest fresh bars for that. 0 is a year, or the old holdout if shorter.
        joins: The further tables that the study was created with, brought up to date.
        holdings: A file of symbol, shares, saved after each close. With none, there are no orders.
        capital: The holdings' value plus cash. With 0, they must have a row of CASH.
        mandate: Each as KEY=VALUE, such as orders.max_turnover=0.05.
        benchmark: A file of symbol, weight. By default, the universe or cash.
        encoding: Of the holdings and the benchmark, such as gbk. By default, UTF-8.
        book: The book of the signals and the orders. By default, the study's main one.
        prices: A file of symbol, price, saved after each close, if the study's closes are adjusted.
    """
    site, deadline = Site.here(), deadline_after(budget_minutes)
    name = _current(site, study)
    told: list[str] = []

    def in_vault(deployment: str, **parameters: object) -> str:
        """Gives the name of the study as it then stands."""
        told.extend(
            map(
                restored,
                _run_vault_flow(deployment, _current(site, study), **parameters).splitlines(),
            )
        )
        return _current(site, study)

    def trade() -> None:
        if _has_weights(site.open(name)):
            in_vault("signals", book=book)
        if holdings:
            files = {"holdings": holdings, "benchmark": benchmark, "encoding": encoding}
            in_vault("orders", capital=capital, mandate=mandate, book=book, prices=prices, **files)

    with turns.queued_for(name) as turn:
        others = turn.ahead()
        if earlier := [other for other in others if other.endswith(": nightly")]:
            skipped = f"The run {earlier[0]!r} is still going, so this night is skipped."
            notify("warning", name, skipped)
            return done(skipped, name="Skipped")
        if unfinished := roll_of(site.open(name)):
            name = in_vault("roll", child=site.name_of(unfinished.child))
        if data or universe:
            in_vault("ingest", data=data, universe=universe, sectors=sectors, joins=joins)
        finished = True
        try:
            if others:
                told.append(f"The run {others[0]!r} has this study, so there is no cycle.")
            elif _used_up(opened := site.open(name)):
                more = bars_to_roll(opened, min_holdout or None)
                told.append(f"{name} has used its {opened.completed} cycle(s).")
                if more or not roll:
                    told.append(f"A roll takes {more:,} more bar(s)." if more else "It can roll.")
                else:
                    name = turn.study = in_vault("roll", min_holdout=min_holdout)
            if not (others or _used_up(opened := site.open(name))):
                finished, outcome = advance(site, name, None, workers, deadline)
                told.append(outcome)
                _report_admissions(name, opened, site.open(name))
        except Exception as error:
            # The model and the library can be traded whatever has befallen the search.
            try:
                trade()
            except EvoQuantError as further:
                told.append(str(further))
            if isinstance(error, EvoQuantError):
                raise EvoQuantError(" ".join([str(error), *told])) from None
            raise
        try:
            trade()
        except EvoQuantError as error:
            raise EvoQuantError(" ".join([str(error), *told])) from None
    if warned := warnings_among(told):
        notify("warning", name, " ".join(dict.fromkeys(warned)))
    return answered(name, *dict.fromkeys(told), name="Completed" if finished else "OutOfTime")


def _has_weights(study: StudyStore) -> bool:
    model = study.alpha_model()
    return bool(study.completed or study.parent or (model and model.walk_forward))


def _current(site: Site, name: str) -> str:
    latest = latest_of(study := site.open(name))
    return name if latest is study else site.name_of(latest.bucket.url)


def _used_up(study: StudyStore) -> bool:
    return study.completed >= study.protocol(0).task.max_cycles


def _run_vault_flow(deployment: str, study: str, **parameters: object) -> str:
    """Runs a flow in the vault's pool, and gives its closing message."""
    run: Any = run_deployment(
        f"{deployment}/{deployment}",
        parameters={"study": study, **parameters},
        flow_run_name=f"{study}: {deployment}",
        timeout=_VAULT_TIMEOUT,
        poll_interval=1,
    )
    if not run.state.is_final():
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(run.id, Cancelling())
        raise EvoQuantError(f"{deployment} did not end in an hour. Check the vault pool's worker.")
    if not run.state.is_completed():
        raise EvoQuantError(f"{deployment} failed, so the night ends here. {run.state.message}")
    return str(run.state.message)


def _report_admissions(name: str, before: StudyStore, after: StudyStore) -> None:
    known = {verdict.id for verdict in before.library()}
    if new := [verdict for verdict in after.library() if verdict.id not in known]:
        shown = {"id", "expression", "p_value", "external", "flags"}
        text = f"cycle {after.completed - 1} admitted {', '.join(v.expression for v in new)}."
        notify("admission", name, text, factors=[v.model_dump(include=shown) for v in new])
