"""What is recorded of a cycle, and of each factor that it admits."""

from statistics import fmean

from ..alpha.records import Addition
from ..evidence.verdicts import Status, Verdict
from ..portfolio.records import BookFigures
from ..protocol import CostSettings, Document, PortfolioSettings


class Factor(Document):
    """An admitted factor, frozen by this document's hash before the holdout is opened."""

    id: str
    expression: str
    terminals: dict[str, str]
    """The formula behind each of its leaves."""
    formula: str
    """The expression over fields alone."""
    external: bool
    cycle: int
    protocol: str
    snapshot: str
    portfolio: PortfolioSettings
    costs: CostSettings = CostSettings()
    bars_per_year: float
    version: str


class CycleRecord(Document):
    cycle: int
    protocol: str
    parent: str | None
    trials: int
    declared: int
    """Trials that researchers made elsewhere before they submitted."""
    matched: int
    """Each null world's further trials, for the real world's submitted and promoted ones."""
    best_ir: float | None
    p_selection: float
    null_bests: tuple[float | None, ...]
    """Each null world's highest net IR over all cycles so far."""
    optimism: float | None
    diagnosis: Status
    verdicts: tuple[Verdict, ...]
    library: dict[str, str]
    """The hash of each admitted `Factor`, by id."""
    combiners: str | None
    books: dict[str, BookFigures]
    """On the development period, which selection and fitting flatter."""
    exposures: int
    """How often the holdout had been seen before this cycle ended."""
    processor: str
    version: str
    alpha_model: str | None = None
    """The hash of the model that this cycle tested."""
    additions: tuple[Addition, ...] = ()

    @property
    def leads_the_nulls(self) -> bool:
        """If so, more null worlds could have made `p_selection` smaller."""
        bests = [best for best in self.null_bests if best is not None]
        return self.best_ir is not None and all(best < self.best_ir for best in bests)

    @property
    def admitted(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.outcome == "admitted"]

    @property
    def effective_factors(self) -> float:
        """n / (1 + (n - 1) r), where r is the mean size of the correlations of their positions."""
        count, library = len(self.admitted), self.admitted
        sizes = [
            size for verdict in library for size in verdict.check("redundancy").detail.values()
        ]
        known = [size for size in sizes if size is not None]
        return count / (1 + (count - 1) * fmean(known)) if known else count
