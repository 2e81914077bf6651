"""Mistakes that a user can mend. Each message names the cause and the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class EvoQuantError(Exception):
    """The base of every error that is reported without a traceback."""


class DataError(EvoQuantError):
    """Market data that cannot be read, or is too little to study."""


class FormulaError(EvoQuantError):
    """A formula that is malformed or names something unknown."""


class SettingsError(EvoQuantError):
    """An unknown setting, or a value out of range."""


class CardError(EvoQuantError):
    """A card or a document that cannot be read or used."""


class ModelError(EvoQuantError):
    """A language model that is wrongly set up."""


class ExtensionError(EvoQuantError):
    """A file of the user's own code that is absent, has changed or fails."""


class StudyError(EvoQuantError):
    """A study that is absent, already there, or cannot do what was asked."""


class AccessError(StudyError):
    """A store that answered, and refused these credentials."""


class IntegrityError(StudyError):
    """Stored bytes that are missing or no longer match their hash."""


@contextmanager
def reading(path: Path, most_bytes: int, kind: type[EvoQuantError]) -> Iterator[None]:
    """Around the reading of a user's file: raises `kind` if it is too large or unreadable."""
    try:
        if path.stat().st_size > most_bytes:
            raise kind(f"{path} is over {most_bytes:,} bytes. If it is the right file, split it.")
        yield
    except OSError as error:
        raise kind(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise kind(f"{path} is not UTF-8 text. Save it as that.") from None


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name that is spelled most like `name`."""
    return get_close_matches(name[:100], list(known), n=1, cutoff=0)[0]
