"""Gate 2: which patches may change the next protocol. A reviewer's word counts for nothing here."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ..errors import SettingsError
from ..evidence.checks import CHECKS
from ..evidence.verdicts import Status
from ..protocol import Patch, Protocol, revised, values_of
from .figures import ReviewCase
from .records import Decision

MOST_PATCHES = 3
_FEWEST_WINDOWS = 3
_TIGHTENING = 0.25
_RECORDS = ("cycle", "record", "ledger", "trial", "verdict", "library", "factor", "parent")


_COMPLEXITY = ("fitness.node_penalty", "search.max_nodes")
_SEARCH_SPACE = ("operators.", "loop.", "search.")
ROUTES: dict[Status, tuple[str, ...]] = {
    "Overfit-Model": _COMPLEXITY,
    "Overfit-Selection": _SEARCH_SPACE,
    "Insufficient": _SEARCH_SPACE,
    "Pass": _SEARCH_SPACE,
    "Metric-Fragile": ("operators.",),
    "Suspect-Leakage": (),
}
"""The settings that each diagnosis opens to a patch. A check can always be tightened."""
PatchGains = Callable[[Patch], tuple[float, ...]]


def untried(patch: Patch) -> tuple[float, ...]:
    return ()


def is_routed(case: ReviewCase, path: str) -> bool:
    return path.startswith(("checks.", *ROUTES[case.diagnosis]))


class PatchBounds(NamedTuple):
    layer: str
    low: float
    high: float


def patchable(case: ReviewCase) -> dict[str, PatchBounds]:
    """The settings that steer the search. Each governs the null worlds too."""
    return {
        "loop.dormant_share": PatchBounds("L1", 0, 0.5),
        "loop.family_cap": PatchBounds("L2", 0.3, 1),
        "loop.proposals": PatchBounds("L1", 1, 16),
        "operators.windows": PatchBounds("L1", 2, max(case.first.operators.windows)),
        # Any higher, and it could be set to cut back the real world's close rivals.
        "loop.redirect_below": PatchBounds("L2", 0, case.figures.get("worlds.median_best_ir", 0)),
        "fitness.node_penalty": PatchBounds("L2", 0, 0.2),
        "search.max_nodes": PatchBounds("L2", 8, 40),
        "search.tournament": PatchBounds("L2", 2, 8),
        "search.crossover": PatchBounds("L2", 0.1, 0.8),
        "search.immigrants": PatchBounds("L2", 0.05, 0.7),
        "search.clone_correlation": PatchBounds("L2", 0.8, 0.99),
        "search.elites_per_family": PatchBounds("L2", 1, 6),
    }


def _thresholds(case: ReviewCase) -> dict[str, PatchBounds]:
    """Each may tighten by a quarter of its first value, lest one reply close the study for good."""
    found = {}
    for name, start in case.first.checks:
        step = _TIGHTENING * (abs(start) or 1)
        found[f"checks.{name}"] = PatchBounds(CHECKS[name].layer, start - step, start + step)
    return found


def decide(
    case: ReviewCase,
    patches: Iterable[Patch],
    earlier: Sequence[Decision] = (),
    trial: PatchGains = untried,
) -> list[Decision]:
    """In the order of the route. Each patch gets its id here."""

    def place(patch: Patch) -> int:
        return case.route.index(patch.layer) if patch.layer in case.route else len(case.route)

    decisions = list(earlier)
    for patch in sorted(patches, key=place):
        taken = [decision.patch.path for decision in decisions if not decision.refusal]
        refusal = _forbidden(case, patch) or _unsupported(case, patch) or _crowded(patch, taken)
        # Going back to the study's own first value needs neither a diagnosis nor a trial.
        gains: tuple[float, ...] = ()
        if not refusal and not _restores(case, patch):
            if not is_routed(case, patch.path):
                refusal = f"the diagnosis, {case.diagnosis}, does not call for it"
            elif min(gains := trial(patch), default=1) <= 0:
                refusal = "it did not gain on unseen bars under every paired seed"
        named = patch.model_copy(update={"id": f"p{case.cycle}-{len(decisions) + 1}"})
        decisions.append(Decision(patch=named, refusal=refusal, gains=gains))
    return decisions


def apply(protocol: Protocol, patches: Sequence[Patch]) -> Protocol:
    gates = [patch.path for patch in patches if patch.path.startswith("checks.")]
    departures = tuple(dict.fromkeys([*protocol.provenance.departures, *gates]))
    settings = dict(revised(protocol, {patch.path: patch.value for patch in patches}))
    child = protocol.changing("provenance", departures=departures)
    return child.model_copy(update=settings | {"patches": tuple(patches)})


def _forbidden(case: ReviewCase, patch: Patch) -> str | None:
    path, now = patch.path, values_of(case.protocol)
    if path.lower().startswith(_RECORDS):
        return "it touches a finished cycle, which never changes"
    if path in now and _loosens(path, patch.value, now[path]):
        return "it loosens an admission gate"
    if (bounds := (patchable(case) | _thresholds(case)).get(path)) is None:
        return "its path is immutable"
    if patch.layer != bounds.layer:
        return f"its path belongs to {bounds.layer}"
    try:
        value = values_of(apply(case.protocol, [patch]))[path]
    except SettingsError:
        return "it is out of bounds: its value is not one that the setting takes"
    if _loosens(path, value, now[path]):  # once text has been read as a number
        return "it loosens an admission gate"
    if value == now[path]:
        return "it changes nothing"
    # Going back to the study's own first value is always in bounds.
    return None if value == values_of(case.first)[path] else _out_of_bounds(value, bounds)


def _restores(case: ReviewCase, patch: Patch) -> bool:
    return bool(
        values_of(apply(case.protocol, [patch]))[patch.path] == values_of(case.first)[patch.path]
    )


def _loosens(path: str, value: Any, now: Any) -> bool:
    if path == "admission.binding":
        return not (isinstance(value, tuple) and set(value) >= set(now))
    if not isinstance(value, int | float):
        return False
    if path.startswith("checks."):
        higher_passes = CHECKS[path.removeprefix("checks.")].passes.startswith(">")
        return bool(value < now if higher_passes else value > now)
    return path == "admission.level" and bool(value > now)


def _out_of_bounds(value: Any, bounds: PatchBounds) -> str | None:
    values = value if isinstance(value, tuple) else (value,)
    if not all(bounds.low <= one <= bounds.high for one in values):
        return f"it is out of bounds: {bounds.low:.3g} to {bounds.high:.3g}"
    if isinstance(value, tuple) and not _FEWEST_WINDOWS <= len(set(value)) == len(value) <= 12:
        return f"it is out of bounds: {_FEWEST_WINDOWS} to 12 different windows"
    return None


def _unsupported(case: ReviewCase, patch: Patch) -> str | None:
    if not patch.evidence:
        return "it has no evidence"
    if unknown := [name for name in patch.evidence if name not in case.figures]:
        return f"it cites evidence that does not exist: {unknown[0][:80]}"
    if patch.validation is None:
        return "it has no validation plan"
    if patch.validation.figure not in case.figures:
        return "its validation plan names a figure that no cycle records"
    return None


def _crowded(patch: Patch, taken: Sequence[str]) -> str | None:
    if patch.path in taken:
        return "an earlier patch sets the same path"
    return f"a cycle takes {MOST_PATCHES} patches" if len(taken) == MOST_PATCHES else None
