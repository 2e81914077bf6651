"""The stored results of each finalist's checks, and of the test of missing values."""

from typing import Literal

from ..portfolio.records import Performance
from ..protocol import Frozen

Status = Literal[
    "Pass",
    "Overfit-Model",
    "Overfit-Selection",
    "Suspect-Leakage",
    "Metric-Fragile",
    "Insufficient",
]


GATES = (
    "coverage",
    "rank_ic",
    "regime",
    "collapse",
    "novelty",
    "partial_ic",
    "fama_macbeth",
    "stated_sign",
)
"""Of the screen that the hypothesis agents learn from, in order."""
_OF_DATA = ("leakage", "units", "gaps", "coverage")


class CheckResult(Frozen):
    name: str
    verdict: Literal["pass", "fail", "lacks_data", "not_applicable"]
    binding: bool
    statistic: float | None
    threshold: float | None
    sentence: str
    detail: dict[str, float | None]
    """The curve or the groups behind the statistic."""

    @property
    def stops(self) -> bool:
        return self.binding and self.verdict in ("fail", "lacks_data")


class Verdict(Frozen):
    id: str
    expression: str
    external: bool
    """From a researcher's formula, whose past is unknown: only a holdout can confirm it."""
    outcome: Literal["admitted", "rejected", "lapsed"]
    """`lapsed` was in the last cycle's library and no longer passes."""
    status: Status
    """On its own merits. A finalist can pass and still add nothing to the library."""
    flags: tuple[str, ...]
    review: tuple[str, ...]
    """Layers of the protocol, the likeliest cause first."""
    p_value: float
    train: Performance
    development: Performance
    checks: tuple[CheckResult, ...]
    reversed_from: str | None = None
    """The formula as a researcher submitted it, if development chose the opposite sign."""

    @property
    def reasons(self) -> list[CheckResult]:
        """The checks that stop it, the decisive one first.

        Unsound data leaves no figure to believe. A loss after costs needs no test of luck. A check
        that lacked data says nothing against the formula, so it comes after every failure.
        """
        loses = self.development.ir is not None and self.development.ir <= 0

        def order(check: CheckResult) -> tuple[bool, ...]:
            plain_loss = loses and check.name == "profit"
            return check.verdict != "fail", check.name not in _OF_DATA, not plain_loss

        return sorted((check for check in self.checks if check.stops), key=order)

    @property
    def stopped_by(self) -> CheckResult | None:
        return next(iter(self.reasons), None)

    @property
    def undecided(self) -> bool:
        """Whether the null worlds stopped before they could tell. `p_value` is then a bound."""
        return self.check("selection").verdict == "not_applicable"

    def check(self, name: str) -> CheckResult:
        return next(check for check in self.checks if check.name == name)


class Gap(Frozen):
    source: str
    """A field, `sectors` or `factor`."""
    share: float
    t: float
    """Of the book that buys where the value is missing and sells where it is there."""
