"""Analyst agents that rate companies, and the audit of their scores or anyone's."""

from typing import TYPE_CHECKING

from ..exports import on_first_use

if TYPE_CHECKING:
    from .auditing import Audited, Terms, audit_scores
    from .estimating import Estimate, estimate
    from .findings import LEVEL, MEMORY, Audit, Finding
    from .job import Job, Order
    from .results import Tally, ratings_table, tallies
    from .running import rate
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "LEVEL",
    "MEMORY",
    "Audit",
    "Audited",
    "Estimate",
    "Finding",
    "Job",
    "Order",
    "Tally",
    "Terms",
    "audit_scores",
    "estimate",
    "rate",
    "ratings_table",
    "tallies",
]
