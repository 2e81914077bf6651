"""Looks data over for what would mislead a search. It changes nothing."""

from typing import TYPE_CHECKING

from ..exports import on_first_use

if TYPE_CHECKING:
    from .findings import Finding
    from .foresight import too_good
    from .summary import Inspection, inspect
else:
    __getattr__ = on_first_use(__name__)

__all__ = ["Finding", "Inspection", "inspect", "too_good"]
