"""What is recorded of the alpha model."""

from typing import Literal

from ..notes import StoredNote
from ..portfolio.records import BookFigures
from ..protocol import Document, Frozen

ModelVerdict = Literal["pays", "predicts", "none", "insufficient"]


class RecordPeriod(Frozen):
    """The closes on which its first and last returns were earned."""

    first: str
    last: str


class ModelInput(Frozen):
    name: str
    expression: str
    origin: Literal["column", "terminal", "search"]
    family: str
    share: float
    """Of the latest forecast."""


class Refit(Frozen):
    """What the walk chose on one date, from the bars before it."""

    date: str
    horizons: dict[str, float]
    """The weight of each label's span, in bars."""
    hedged: float
    """The share of the forecast that is also neutral to the principal components."""
    light_penalty: float
    """The share of ridge's forecast that has the lighter of its two penalties."""
    blend: dict[str, float]
    speed: int


class FittedModels(Document):
    """As of each refit. A user's own model is not stored: it is fitted again where it is needed."""

    inputs: tuple[str, ...]
    ridge: tuple[tuple[float, ...], ...]
    """The weighted mean of the candidates' coefficients."""
    lightgbm: tuple[str | None, ...]
    """In LightGBM's own text format, for every second refit."""


class Pick(Frozen):
    expression: str
    """With the sign under which it adds."""
    formula: str
    """The same over fields alone."""
    family: str
    ir: float
    """Net, of what it added to the baseline on the bars that chose it."""
    t: float
    """Of its IC on those bars."""
    weight: float
    """Of its ranks in the pool's book."""


class Pool(Document):
    """One past world's picks, the best evidence first."""

    cut: int
    """They were chosen on the bars before this one, and serve from it to the next world's cut."""
    picks: tuple[Pick, ...]
    credence: float
    """The share of what their book earned on those bars that is expected to be more than luck."""


class PoolRecord(Frozen):
    """How one past world's picks served the model. The last world's serve after the record."""

    after: str
    """The last date that the world saw."""
    picks: int
    share: float
    """Of the model's risk, on average while they served; for the last world, at the start."""
    ir: float | None
    """Net, of their own book on the bars that they served."""
    leader: str | None
    """The pick with the most weight."""


class AlphaModel(Document):
    """Only `verdict` and `bars_needed` are known of a history that is too short."""

    verdict: ModelVerdict
    bars_needed: int
    """Before the holdout."""
    p_predicts: float | None = None
    p_pays: float | None = None
    period: RecordPeriod | None = None
    walk_forward: BookFigures | None = None
    baseline: BookFigures | None = None
    lead: float | None = None
    lead_error: float | None = None
    long_short: BookFigures | None = None
    """Beside a book that is long only."""
    weakest_ir: float | None = None
    """The true net IR that a record of this length shows to pay four times in five."""
    inputs: tuple[ModelInput, ...] = ()
    refits: tuple[Refit, ...] = ()
    exposures: dict[str, float] = {}  # noqa: RUF012 (pydantic copies it)
    """The mean correlation of its long-short weights with each style's ranks."""
    decay: dict[str, float | None] = {}  # noqa: RUF012
    """Its forecast's mean rank IC with the return over so many bars."""
    past_worlds: tuple[PoolRecord, ...] = ()
    pools: tuple[str, ...] = ()
    """The hash of each past world's `Pool`."""
    notes: tuple[StoredNote, ...] = ()
    processor: str = ""
    tables: dict[str, str] = {}  # noqa: RUF012
    """The hashes of its `returns` and `weights`, and of the baseline's `fitted` models, `forecast`
    and `trading`."""


class Addition(Frozen):
    """A formula beside the tested model. It was chosen knowing these bars, which flatters it."""

    id: str
    expression: str
    origin: Literal["admitted", "submitted"]
    ir: float | None
    """Of its own book, over the model's record."""
    correlation: float | None
    combined_ir: float | None
    """Of the best fixed mix of its book and the model's long-short one, in hindsight."""


class ModelHoldout(Frozen):
    holdout: BookFigures
    holdout_long_short: BookFigures | None
    expected_low: float | None
    expected_high: float | None
    """The holdout's IR falls between them nine times in ten, if the edge is as in the record."""
    reading: Literal["below", "within", "above"] | None
    returns: str = ""
    """The hash of its table."""


class FittedCombiners(Document):
    """Fitted before the holdout, and frozen by this document's hash."""

    ridge: tuple[float, ...] | None
    """A coefficient for each factor of the library, in order."""
    pool: tuple[int, ...]
    """The factors that LightGBM sees: those with a positive IC and return in the last fold."""
    lightgbm: str | None
    """In LightGBM's own text format."""
