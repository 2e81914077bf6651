"""The default reviewer: a symptom in a cycle's figures calls for one bounded remedy."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..protocol import Patch, ValidationPlan, values_of
from ..protocol.loop import Value
from .figures import ReviewCase
from .patches import is_routed, patchable

_CROWDED = 0.5


class _Remedy(NamedTuple):
    path: str
    value: Value
    evidence: tuple[str, ...]
    figure: str
    expect: Literal["rise", "fall"]
    benefit: str
    risks: str


class RuleReviewer:
    name = "rules"

    def propose(self, case: ReviewCase) -> list[Patch]:
        """A remedy whose plan failed is undone, and not tried again."""
        now, limits = values_of(case.protocol), patchable(case)
        failed = {found.patch.path for found in case.validations if not found.met}
        fresh = (x for x in _remedies(case) if x.path not in failed and is_routed(case, x.path))
        return [
            Patch(
                id="",
                layer=limits[remedy.path].layer,
                path=remedy.path,
                value=remedy.value,
                evidence=remedy.evidence,
                benefit=remedy.benefit,
                risks=remedy.risks,
                validation=ValidationPlan(figure=remedy.figure, expect=remedy.expect),
            )
            for remedy in (*fresh, *_reversals(case))
            if remedy.value != now[remedy.path] and remedy.figure in case.figures
        ]


def _remedies(case: ReviewCase) -> Iterator[_Remedy]:
    figures, search, windows = case.figures, case.protocol.search, case.protocol.operators.windows

    def failing(*checks: str) -> tuple[str, ...]:
        names = (f"leader.fails.{check}" for check in checks)
        return tuple(name for name in names if figures.get(name) and case.diagnosis != "Pass")

    crowded = search.diversity and figures.get("search.family_share", 0) > _CROWDED
    if crowded and case.diagnosis != "Pass":
        yield _Remedy(
            "loop.family_cap",
            _CROWDED,
            ("search.family_share", "library.size"),
            "search.family_share",
            "fall",
            "One family held most of a search that admitted nothing; it rests for a cycle.",
            "A weak true signal in that family waits a cycle.",
        )
    elif crowded and search.immigrants <= 0.6:
        yield _Remedy(
            "search.immigrants",
            round(search.immigrants + 0.1, 6),
            ("search.family_share",),
            "search.family_entropy",
            "rise",
            "One family holds most of the population; more immigrants widen it.",
            "Fewer trials refine what already works.",
        )
    if (cited := failing("lift")) and (penalty := case.protocol.fitness.node_penalty) <= 0.1:
        yield _Remedy(
            "fitness.node_penalty",
            round(max(1.5 * penalty, 0.01), 6),
            cited,
            "search.nodes",
            "fall",
            "The leader has parts that add nothing; a higher penalty prunes them.",
            "A true signal of many parts is harder to reach.",
        )
    if (cited := failing("generalisation", "folds")) and search.max_nodes >= 16:
        yield _Remedy(
            "search.max_nodes",
            min(search.max_nodes - 4, 40),
            cited,
            "search.nodes",
            "fall",
            "The leader fails in another period; smaller formulas fit less noise.",
            "A true signal of many parts is out of reach.",
        )
    if len(set(windows)) == len(windows) > 4:
        if cited := failing("costs"):
            yield _Remedy(
                "operators.windows",
                tuple(sorted(windows)[1:]),
                cited,
                "search.turnover",
                "fall",
                "Costs take the leader's edge; longer windows trade less.",
                "A fast signal is missed.",
            )
        elif figures["search.invalid_share"] > 0.25:
            yield _Remedy(
                "operators.windows",
                tuple(sorted(windows)[:-1]),
                ("search.invalid_share",),
                "search.invalid_share",
                "fall",
                "Many trials score too little of the universe; shorter windows warm up sooner.",
                "A slow signal is missed.",
            )


def _reversals(case: ReviewCase) -> Iterator[_Remedy]:
    first, limits = values_of(case.first), patchable(case)
    for found in case.validations:
        patch, plan = found.patch, found.patch.validation
        recent = patch in case.protocol.patches
        if plan and recent and not found.met and patch.path in limits:
            yield _Remedy(
                patch.path,
                first[patch.path],
                (plan.figure,),
                "search.best_ir",
                "rise",
                f"{patch.id} did not make {plan.figure} {plan.expect}; the first value returns.",
                "The symptom that it treated remains.",
            )
