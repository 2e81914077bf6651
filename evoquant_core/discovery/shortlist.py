"""Chooses the formulas that meet the checks in a cycle."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..evidence.ablation import promotions, signed
from ..evidence.finalists import ShortlistEntry, frontier
from ..evidence.verdicts import Verdict
from ..executor import Executor
from ..expr import identify
from ..protocol import Protocol
from ..search import Candidate, SearchContext, Trial, archive, unsigned


@dataclass(frozen=True)
class Nominees:
    """The formulas that stand for admission whatever the search finds."""

    library: Sequence[Verdict]
    submitted: Sequence[str]
    declared: int
    """The trials that researchers made before they submitted."""
    screened: Sequence[str]
    """The agents' formulas that passed their screen."""
    signs: Mapping[str, int]
    """The sign that the agents stated for each of their formulas."""


@dataclass(frozen=True)
class Shortlist:
    entries: tuple[ShortlistEntry, ...]
    untried: tuple[Candidate, ...]
    """The entries that evolution did not try. Each now counts as a trial."""
    declared: int
    submitted: frozenset[str]
    """The entries that researchers submitted, whether or not the search found them too."""

    @property
    def matched(self) -> int:
        """The further offspring that each null world gets, to match those trials."""
        return len(self.untried) + self.declared


def select_finalists(
    context: SearchContext,
    bred: Sequence[Trial],
    survivors: Sequence[Trial],
    nominees: Nominees,
    critical: float,
    executor: Executor,
) -> Shortlist:
    """The nominees, the real world's elites and its best trial of each size.

    Any of them whose net IR is above `critical` also brings its simpler forms.
    """
    protocol = context.protocol
    elites = archive(survivors, protocol.search)[: protocol.admission.finalists]
    offered = list(dict.fromkeys(nominees.submitted))
    externals = dict(zip(executor.map(signed, context, offered), offered, strict=True))

    def candidate(text: str, origin: str, parent: str) -> Candidate:
        return Candidate(unsigned(context.parse(text)).text, origin, parent and identify(parent))

    entries = {
        verdict.expression: ShortlistEntry(
            verdict.expression,
            verdict.external,
            incumbent=True,
            reversed_from=verdict.reversed_from,
        )
        for verdict in nominees.library
    }
    for text in [*(trial.expression for trial in elites + frontier(bred)), *nominees.screened]:
        entries.setdefault(text, ShortlistEntry(text, _has_unknown_past(protocol, text)))
    untried = []
    for text, as_offered in externals.items():
        entries.setdefault(text, ShortlistEntry(text, external=True))
        if text != as_offered:
            entries[text] = entries[text]._replace(reversed_from=as_offered)
        untried.append(candidate(text, "external", "" if text == as_offered else as_offered))

    tried, parents = {trial.expression for trial in bred}, list(entries.values())
    found = executor.map(promotions, context, [(one.expression, critical) for one in parents])
    signs = {**nominees.signs, **{f"neg({text})": -sign for text, sign in nominees.signs.items()}}
    for parent, simpler in zip(parents, found, strict=True):
        for text in (text for text in simpler if text not in entries):
            signs.setdefault(text, signs.get(parent.expression, 0))
            borrowed = parent.external and parent.expression not in tried and text not in tried
            entries[text] = ShortlistEntry(text, borrowed or _has_unknown_past(protocol, text))
            if text not in tried:
                untried.append(candidate(text, "promoted", parent.expression))
    claimed = (entry._replace(stated=signs.get(text, 0)) for text, entry in entries.items())
    return Shortlist(tuple(claimed), tuple(untried), nominees.declared, frozenset(externals))


def _has_unknown_past(protocol: Protocol, text: str) -> bool:
    """Or a card would be a way to submit a formula without its mark. An operator is written out
    and then mutated, so once one is in use, any formula may owe something to it.
    """
    vocabulary = protocol.vocabulary
    operators = {name for name in vocabulary.composites if protocol.policy.of(name).budget}
    return not (set(re.findall(r"\w+", text)) | operators).isdisjoint(vocabulary.external)
