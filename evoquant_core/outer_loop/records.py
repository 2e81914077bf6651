"""What is recorded of a review."""

from collections.abc import Sequence
from typing import Literal

from ..protocol import Card, Document, Frozen, Patch, Standing

Figures = dict[str, float]
Stage = Literal["vocabulary", "pointwise", "causality", "coverage", "paired_seed"]


class Validation(Frozen):
    """A patch's plan, evaluated on the cycle that ran under it."""

    patch: Patch
    before: float
    after: float | None
    met: bool


class Decision(Frozen):
    patch: Patch
    refusal: str | None
    gains: tuple[float, ...] = ()
    """In its paired trial, if it had one: by seed, up to the first under which it did not gain."""


class Proposal(Frozen):
    name: str
    card: Card
    rejected_at: Stage | None = None
    reason: str = ""
    gains: tuple[float, ...] = ()
    """In the real world's paired trial, by seed."""

    def tried(self, gains: Sequence[float], standing: Standing) -> "Proposal":
        stage = "paired_seed" if standing.state == "banned" else None
        outcome = {"gains": tuple(gains), "rejected_at": stage, "reason": standing.reason}
        return self.model_copy(update=outcome)


class Review(Document):
    figures: Figures
    validations: tuple[Validation, ...]
    """Of the patches that this cycle ran under."""
    route: tuple[str, ...]
    asked: str | None
    """The model that was asked to review, if any."""
    fallback: str | None
    """Why the rules stood in for it."""
    decisions: tuple[Decision, ...]
    proposals: tuple[Proposal, ...]

    @property
    def admitted(self) -> list[Patch]:
        return [decision.patch for decision in self.decisions if not decision.refusal]
