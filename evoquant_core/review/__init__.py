"""The outer loop: Loop A, the proposal queue and Gate 2."""

from typing import TYPE_CHECKING

from ..exports import on_first_use

if TYPE_CHECKING:
    from .figures import Case, figures_of, route_of, validate
    from .leaks import leaks_after
    from .lifecycle import Steward
    from .paired import paired_gains
    from .patches import apply
    from .queue import advance, first_queue, usable
    from .records import Decision, Figures, Proposal, Validation
    from .reviewers import ModelReviewer, Reviewer, hold_review
    from .usage import Harvest, Usage, usage_of
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "Case",
    "Decision",
    "Figures",
    "Harvest",
    "ModelReviewer",
    "Proposal",
    "Reviewer",
    "Steward",
    "Usage",
    "Validation",
    "advance",
    "apply",
    "figures_of",
    "first_queue",
    "hold_review",
    "leaks_after",
    "paired_gains",
    "route_of",
    "usable",
    "usage_of",
    "validate",
]
