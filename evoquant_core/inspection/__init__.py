"""Looks data over for what would mislead a search. It changes nothing."""

from .findings import Finding
from .summary import Inspection, inspect

__all__ = ["Finding", "Inspection", "inspect"]
