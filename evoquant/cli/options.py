"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from evoquant_core.errors import FormulaError
from evoquant_core.protocol import LlmSettings, read_overrides

if TYPE_CHECKING:
    from evoquant_core.study.records.store import StudyStore

Location = Annotated[str, Argument(metavar="STUDY", help="A folder or an s3:// URL.")]
Preset = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="equity-daily, equity-hourly, equity-monthly, ashare-daily, india-daily, "
        "crypto-daily, crypto-hourly, book-hourly or seads-monthly. By default, it follows from "
        "the data.",
    ),
]
Config = Annotated[Path | None, Option(help="A TOML file of settings.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting; may be repeated.")
]
SetLlm = Annotated[
    list[str] | None,
    Option("--set", metavar="llm.KEY=VALUE", help="A model setting, for this command alone."),
]
Workers = Annotated[
    int | None,
    Option(
        min=1,
        max=1024,
        help="Ray actors. By default, one for each core; on a cluster, up to the study's cap.",
    ),
]
RayAddress = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        envvar="EVOQUANT_RAY_ADDRESS",
        help="An existing Ray cluster: ray://HOST:10001, or HOST:6379 from one of its nodes.",
    ),
]
HoldoutStart = Annotated[
    str | None, Option(metavar="DATE", help="The holdout's first day. By default, the last 20%.")
]
InProcess = Annotated[
    bool, Option("--in-process", help="Use neither Prefect nor Ray. The results are the same.")
]
Dialect = Annotated[
    Literal["native", "qlib", "wq101"],
    Option(case_sensitive=False, help="The language of formulas that have no such prefix."),
]
Book = Annotated[
    str | None, Option(metavar="KIND", help="Whose weights. By default, the main book's.")
]
Thin = Annotated[
    bool, Option("--thin", help="Accept a newest bar that scores far fewer assets than usual.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]


def open_study(location: str) -> "StudyStore":
    from evoquant_core.study.records.store import StudyStore

    return StudyStore.open(location)


def llm(study: "StudyStore", settings: list[str] | None) -> LlmSettings:
    from evoquant_core.study.records.cycles import llm_settings

    return llm_settings(study, read_overrides(None, settings or []))


def overrides(settings: list[str] | None) -> dict[str, str]:
    """As text, for a flow's parameters."""
    return {key: str(value) for key, value in read_overrides(None, settings or []).items()}


def names_a_file(text: str) -> bool:
    from evoquant_core import expr

    return expr.names_a_file(text)


def formulas_in(arguments: list[str], command: str) -> dict[str, str]:
    """Those that were typed and those in the files that were named, each with its place."""
    from evoquant_core.expr import read_formulas

    places: dict[str, str] = {}
    for given in arguments:
        if given.startswith("--"):
            raise FormulaError(f"There is no option {given}. See `evoquant {command} --help`.")
        places |= read_formulas(Path(given)) if names_a_file(given) else {given: ""}
    return places
