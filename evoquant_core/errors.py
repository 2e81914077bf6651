"""Mistakes that a user can mend. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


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


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name that is spelled most like `name`."""
    return get_close_matches(name[:100], list(known), n=1, cutoff=0)[0]
