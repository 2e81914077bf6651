"""Economic hypotheses, and their formulas, to open a cycle with."""

import typing
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import FormulaError
from ..protocol import Prose, Protocol
from ..search import Grammar, Trial, unsigned
from .model import Model
from .prompting import Draft, prompt, signatures
from .records import Hypothesis

_LEADERS = 8


class Idea(Draft):
    mechanism: Prose
    expression: Prose


class Ideas(Draft):
    hypotheses: list[Idea]


@dataclass(frozen=True)
class Briefing:
    """What a proposer is given. It names no asset and no date."""

    cycle: int
    protocol: Protocol
    grammar: Grammar
    """Under the real world's policy."""
    leaders: Sequence[Trial]
    """The elites that the real world inherits, by net IR."""
    count: int

    def vet(self, ideas: Sequence[Idea]) -> tuple[Hypothesis, ...]:
        """A proposal is a formula that the search itself could have built, or it is refused."""
        return tuple(map(self._vet, ideas[: self.count]))

    def _vet(self, idea: Idea) -> Hypothesis:
        mechanism = idea.mechanism[:1000]
        try:
            expr = unsigned(self.grammar.parse(idea.expression))
        except FormulaError as error:
            refusal = str(error)
        else:
            if self.grammar.admits(expr):
                return Hypothesis(mechanism=mechanism, expression=expr.text)
            refusal = expr.unit_warning or "It is too large, or has a part that is not on offer."
        return Hypothesis(mechanism=mechanism, expression=idea.expression[:1000], refusal=refusal)


class Proposer(typing.Protocol):
    @property
    def name(self) -> str: ...

    def propose(self, briefing: Briefing) -> Sequence[Idea]:
        """May raise `UnansweredError`."""
        ...


@dataclass(frozen=True)
class ModelProposer:
    model: Model

    @property
    def name(self) -> str:
        return self.model.name

    def propose(self, briefing: Briefing) -> Sequence[Idea]:
        protocol, grammar = briefing.protocol, briefing.grammar
        families: dict[str, list[str]] = {}
        for leaf in dict.fromkeys(grammar.tickets):
            mark = "" if leaf.unit.comparable else f" [{leaf.unit}]"
            alone = protocol.policy.of(leaf.text).state == "active"
            family = families.setdefault(grammar.family_of[leaf.text], [])
            family.append(leaf.text + mark + "*" * (not alone))
        leaders = [f"{t.expression}: net IR {t.ir:.2f}" for t in briefing.leaders[:_LEADERS]]
        text = prompt(
            "hypotheses",
            count=briefing.count,
            bars_per_year=f"{protocol.task.bars_per_year:,.0f}",
            cost=f"{protocol.portfolio.cost_bps:g}",
            max_nodes=protocol.search.max_nodes,
            terminals="\n".join(f"{name}: {', '.join(own)}" for name, own in families.items()),
            operators=signatures(grammar.operators),
            windows=", ".join(map(str, grammar.windows)),
            leaders="\n".join(leaders) or "None yet.",
        )

        def fault_in(answer: Ideas) -> str | None:
            if all(hypothesis.refusal for hypothesis in briefing.vet(answer.hypotheses)):
                return "had no formula made of the listed terminals and operators, free of units"
            return None

        return self.model.ask(f"hypotheses {briefing.cycle}", text, Ideas, fault_in).hypotheses
