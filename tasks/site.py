"""Resolves the names in a Prefect form to the service's studies, vaults and files."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Self

from evoquant_core.data import Join
from evoquant_core.errors import DataError, SettingsError, StudyError, nearest
from evoquant_core.store import Bucket
from evoquant_core.study.records.store import StudyStore

NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$"
SIGN_IN = (
    "Reports are on a server of their own, so your browser asks you to sign in once more. Leave "
    "the user name empty, and give as the password the whole text that signs you in to Prefect."
)


@dataclass(frozen=True)
class Site:
    """Each field is an environment variable, such as `EVOQUANT_STUDIES`."""

    studies: str
    vaults: str | None = None
    data: str | None = None
    signals: str | None = None
    ray_address: str | None = None
    reports_url: str | None = None

    @classmethod
    def here(cls) -> Self:
        found = {one.name: os.environ.get(_variable(one.name)) or None for one in fields(cls)}
        if not (studies := found.pop("studies")):
            raise SettingsError("EVOQUANT_STUDIES is not set. Give `evoquant deploy` --studies.")
        return cls(studies, **found)

    def check(self) -> None:
        """Before it is handed to workers, whose runs each begin in a folder of their own."""
        for name in ("studies", "vaults", "data", "signals"):
            starts = "/" if name == "data" else ("/", "s3://")
            if (place := getattr(self, name)) and not place.startswith(starts):
                kinds = "an absolute path" + " or an s3:// URL" * (name != "data")
                raise SettingsError(f"--{name} must be {kinds}, as the workers see it.")
        if self.reports_url and not re.fullmatch(r"https?://[^@?#\s]+", self.reports_url):
            raise SettingsError("--reports-url must be an http or https URL, with no password.")
        if self.vaults and f"{self.vaults.rstrip('/')}/".startswith(f"{self.studies.rstrip('/')}/"):
            raise SettingsError("--vaults must lie outside --studies, which the search can read.")

    def variables(self) -> dict[str, str]:
        return {_variable(name): value for name, value in asdict(self).items() if value}

    def location(self, name: str) -> str:
        if not re.fullmatch(NAME, name):
            raise StudyError(
                f"{name[:100]!r} cannot name a study. A study's name is up to 80 letters, digits, "
                "dots, dashes and underscores, and begins with a letter or a digit, as sp500 does."
            )
        return f"{self.studies.rstrip('/')}/{name}"

    def vault(self, name: str) -> str | None:
        return self.vaults and f"{self.vaults.rstrip('/')}/{name}"

    def open(self, name: str) -> StudyStore:
        if not StudyStore(self.location(name)).exists:
            names = self.names()
            hint = f"The nearest is {nearest(name, names)}. " if names else ""
            raise StudyError(
                f"There is no study named {name}. {hint}`list-studies` shows them all."
            )
        return StudyStore.open(self.location(name))

    def names(self) -> list[str]:
        found = (name for name in Bucket(self.studies).names("") if re.fullmatch(NAME, name))
        root = Bucket(self.studies)
        folders = (name for name in found if not root.local or Path(root.url, name).is_dir())
        return [name for name in folders if StudyStore(self.location(name)).exists]

    def name_of(self, url: str) -> str:
        name = url.rpartition("/")[2]
        if not re.fullmatch(NAME, name) or Bucket(self.location(name)).url != url:
            raise StudyError(f"{url} is outside {self.studies}. Copy it there, and use its name.")
        return name

    def file(self, name: str) -> Path | None:
        """Within the data folder; None for a blank field."""
        if not name.strip():
            return None
        if not self.data:
            raise SettingsError("EVOQUANT_DATA is not set. Give `evoquant deploy` --data.")
        # Not resolved, so that links which an admin put in the folder may lead out of it.
        path = Path(os.path.abspath(Path(self.data, name.strip())))  # noqa: PTH100
        if not path.is_relative_to(os.path.abspath(self.data)):  # noqa: PTH100
            raise DataError(f"{name} is outside the data folder, {self.data}. Put the file there.")
        return path

    def require(self, **fields: str) -> None:
        """Names each field of a form whose file is not there."""
        missing = {field: why for field, name in fields.items() if (why := self.why_missing(name))}
        if missing:
            reasons = (f'{why} Correct the field "{field}".' for field, why in missing.items())
            raise DataError(" ".join(reasons))

    def why_missing(self, name: str) -> str:
        """Empty if the data folder has that file, folder or pattern of files."""
        path = self.file(name)
        if path is None or path.exists() or glob.has_magic(str(path)):
            return ""
        beside = [one.name for one in path.parent.glob("[!.]*")]
        hint = (
            f" The nearest is {Path(name).with_name(nearest(path.name, beside))}." if beside else ""
        )
        return f"The data folder has no {name.strip()}.{hint}"

    def joins(self, texts: Iterable[str]) -> list[Join]:
        parsed = Join.parse_all(texts)
        return [replace(one, data=self.file(str(one.data)) or "") for one in parsed]


def _variable(name: str) -> str:
    return f"EVOQUANT_{name.upper()}"
