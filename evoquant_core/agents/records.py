"""What is recorded of a proposer's ideas."""

from ..protocol import Frozen, Prose


class Hypothesis(Frozen):
    mechanism: Prose
    expression: Prose
    """In canonical form and without its sign, unless it is refused."""
    refusal: Prose | None = None
