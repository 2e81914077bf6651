"""Reads the file that says when each study has its nightly run, and with what."""

import inspect
import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ParameterTypeError
from pydantic import ValidationError

from evoquant_core.data import Join, ReadOptions
from evoquant_core.errors import EvoQuantError, SettingsError, nearest
from evoquant_core.live.books import MODEL
from evoquant_core.live.rolling import latest_of
from evoquant_core.notes import WarningNote
from evoquant_core.orders.rules import order_settings
from evoquant_core.protocol import Settings, read_overrides, read_toml, revised
from evoquant_core.report.render.forms import in_form_words
from evoquant_core.study.records.baskets import PREFIX, basket_named
from evoquant_core.study.records.store import StudyStore
from evoquant_flows.nightly import nightly
from evoquant_tasks.site import NAME, Site

FROM_FILE = "file-"
"""Begins the slug of each such schedule."""
_WHEN = ("cron", "timezone")
_FILES = ("data", "universe", "sectors", "holdings", "benchmark", "prices")
_FOR_ORDERS = ("capital", "mandate", "benchmark", "prices")


def read_schedules(path: Path) -> list[DeploymentScheduleCreate]:
    schedules = []
    for study, table in read_toml(path).items():
        try:
            schedules.append(_schedule(study, table))
        except EvoQuantError as error:
            raise SettingsError(f"{path}, [{study}]: {_in_file_words(error)}") from None
    return schedules


def check_names(
    path: Path, schedules: Sequence[DeploymentScheduleCreate], site: Site
) -> list[WarningNote]:
    """Looks for the studies, books and files that the nights name, and gives warnings.

    A study or a file may yet come. So only a name that looks like a slip of the pen is refused.
    """
    nights = {str(one.parameters["study"]): one.parameters for one in schedules}
    studies, warnings = site.names(), []
    for study, given in nights.items():
        try:
            doubts = [] if study in studies else [_absent(study, set(studies) - nights.keys())]
            if study in studies:
                _check_against(latest_of(site.open(study)), given)
            files = [given.get(key, "") for key in _FILES]
            files += [str(one.data) for one in Join.parse_all(given.get("joins", ()))]
            doubts += filter(None, map(site.why_missing, files if site.data else ()))
        except EvoQuantError as error:
            raise SettingsError(f"{path}, [{study}]: {_in_file_words(error)}") from None
        warnings += [
            WarningNote(f"{path}, [{study}]: {doubt} Its nights fail until that is mended.")
            for doubt in doubts
        ]
    return warnings


def _absent(study: str, unscheduled: Collection[str]) -> str:
    if meant := get_close_matches(study, unscheduled, n=1, cutoff=0.7):
        raise SettingsError(
            f"there is no such study, but there is {meant[0]}. Correct the name, or create "
            f"{study} before you schedule it."
        )
    return "There is no such study yet."


def _check_against(study: StudyStore, given: Mapping[str, Any]) -> None:
    order_settings(study, read_overrides(None, given.get("mandate", ())), None)
    book = given.get("book", "").strip().lower()
    books = [MODEL, *(study.protocol(study.completed).books.of_library or ("equal_weight",))]
    if book.startswith(PREFIX):
        basket_named(study, book)
    elif book and book not in books:
        raise SettingsError(f"the study has no book {book!r}. Choose from {', '.join(books)}.")


def _in_file_words(error: EvoQuantError) -> str:
    return in_form_words(str(error), ["mandate"])


def _schedule(study: str, table: Any) -> DeploymentScheduleCreate:
    if not isinstance(table, dict) or any(isinstance(value, dict) for value in table.values()):
        raise SettingsError('give each study a table, as [name] or, with a dot, as ["name.2"].')
    if not re.fullmatch(NAME, study):
        raise SettingsError("a study's name is up to 80 letters, digits, dots and dashes.")
    table = {key.lower().replace("-", "_"): value for key, value in table.items()}
    known = [*_WHEN, *list(inspect.signature(nightly.fn).parameters)[1:]]
    if unknown := [key for key in table if key not in known]:
        raise SettingsError(
            f"{unknown[0]!r} is unknown. The nearest is {nearest(unknown[0], known)!r}."
        )
    if missing := [key for key in _WHEN if not table.get(key)]:
        raise SettingsError(
            f'it has no {missing[0]}. Give both, as cron = "30 2 * * *" and timezone = "UTC".'
        )
    parameters = {"study": study} | {key: table[key] for key in table if key not in _WHEN}
    try:
        when = CronSchedule(cron=table["cron"], timezone=table["timezone"])
        valid = nightly.validate_parameters(parameters)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        example = "America/New_York" if key == "timezone" else "30 2 * * 2-6"
        raise SettingsError(f"{table[key]!r} is no {key}. One is {example!r}.") from None
    except ParameterTypeError as error:
        raise SettingsError(f"{str(error).splitlines()[-1].strip(' -')}.") from None
    for_orders = [key for key in _FOR_ORDERS if table.get(key)]
    if for_orders and not table.get("holdings"):
        raise SettingsError(
            f"{for_orders[0]} is for orders, which take holdings too. Name that file."
        )
    revised(Settings(), read_overrides(None, valid.get("mandate", ())))
    ReadOptions.parse(encoding=valid.get("encoding", ""))
    Join.parse_all(valid.get("joins", ()))
    given = {key: valid[key] for key in parameters}
    return DeploymentScheduleCreate(
        schedule=when, parameters=given, slug=FROM_FILE + study, active=True
    )
