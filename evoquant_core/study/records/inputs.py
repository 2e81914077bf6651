"""What a cycle is given besides its protocol: formulas, cards, hypotheses and worlds' policies."""

from typing import TYPE_CHECKING

from ...agents.records import Hypothesis
from ...protocol import Card, Document, Policy

if TYPE_CHECKING:
    pass


class Submission(Document):
    cycle: int
    """The first that had not begun."""
    formulas: tuple[str, ...]
    earlier_trials: int
    typed: tuple[tuple[str, str], ...] = ()
    """Each text as the researcher gave it, with the formula that it was read as."""


class CardBatch(Document):
    cycle: int
    """The first that had not begun."""
    cards: tuple[Card, ...]


class Hypotheses(Document):
    proposer: str
    ideas: tuple[Hypothesis, ...] = ()
    fallback: str | None = None
    """Why the cycle went on with none."""

    @property
    def seeds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(idea.expression for idea in self.ideas if not idea.refusal))


class Policies(Document):
    """Of one cohort in one cycle. The real world's is in the protocol."""

    worlds: dict[int, Policy]


class InheritedPolicies(Policies):
    """The policies with which a cohort enters a rolled study."""

    head: str
    """Of the copy of the parent, once these worlds had run all its cycles."""
