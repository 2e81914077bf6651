"""Analyst agents that rate companies, and the audit of their scores or anyone's."""

from typing import TYPE_CHECKING

from ..exports import on_first_use

if TYPE_CHECKING:
    from .auditing import Audited, Terms, audit_scores
    from .findings import LEVEL, Audit, Finding
else:
    __getattr__ = on_first_use(__name__)

__all__ = ["LEVEL", "Audit", "Audited", "Finding", "Terms", "audit_scores"]
