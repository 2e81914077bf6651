"""What a user can choose, section by section."""

import math
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from .agents import MOST_IN_A_ROUND, AgentSettings
from .alpha import AlphaSettings
from .checks import BINDING, Thresholds
from .costs import CostSettings
from .document import Frozen
from .loop import LlmSettings, LoopSettings
from .orders import OrderSettings
from .pool import PoolSettings

MAX_WINDOW = 10_000
_COHORT = 10
Window = Annotated[int, Field(ge=2, le=MAX_WINDOW)]


class TaskSettings(Frozen):
    bars_per_year: float = Field(252.0, gt=0, description="Annualises returns and IR.")
    train_share: float = Field(0.15, gt=0, lt=1, description="Share of bars in the train split.")
    holdout_share: float = Field(
        0.2, gt=0, lt=1, description="Share of bars in the vault, without `--holdout-start`."
    )
    folds: int = Field(3, ge=1, le=20, description="Development folds.")
    max_cycles: int = Field(11, ge=1, le=200, description="The most cycles that the study may run.")

    @model_validator(mode="after")
    def _leaves_development(self) -> Self:
        if self.train_share + self.holdout_share >= 1:
            raise ValueError("train_share and holdout_share must add up to less than 1")
        return self


class MarketSettings(Frozen):
    price_limits: bool = Field(
        False, description="No buying at an A-share's upper limit, and no selling at its lower."
    )
    price_bands: bool = Field(
        False, description="The same for an Indian stock that is locked at one of its daily bands."
    )
    liquid: int = Field(
        0, ge=0, le=100_000, description="Keep so many of the most traded assets; 0 is all."
    )
    liquidity_window: Window = Field(720, description="Bars over which that trading is summed.")
    breaks: bool = Field(
        False, description="No window, label or position spans a break between sessions."
    )
    repair: bool = Field(
        True, description="Mend blatant splits and changes of unit, and leave out jittering prices."
    )
    funding: bool = Field(True, description="A holder pays the `funding_rate` of each bar.")


class TerminalSettings(Frozen):
    horizons: tuple[Window, Window, Window, Window] = Field(
        (5, 20, 60, 250), description="The short, medium, long and longest window, in bars."
    )
    exclude: tuple[str, ...] = Field((), description="Terminals, fields or families to leave out.")
    include: tuple[Literal["alpha158"], ...] = Field(
        (), description="`alpha158` adds that set as terminals, which the search tries first."
    )


class OperatorSettings(Frozen):
    windows: tuple[Window, ...] = Field(
        (3, 5, 10, 20, 40, 60, 120), min_length=1, description="Windows that the search may use."
    )
    exclude: tuple[str, ...] = Field((), description="Operators to leave out of the search.")


class FitnessSettings(Frozen):
    metric: Literal["ir", "ic", "rank_ic"] = Field(
        "ir", description="What the worst fold is measured by: net `ir`, `ic` or `rank_ic`."
    )
    node_penalty: float = Field(
        0.02, ge=0, description="Fitness lost per node. The IC metrics count in percent."
    )
    min_coverage: float = Field(
        0.5, gt=0, le=1, description="Share of the universe that a trial must score in every fold."
    )


class PortfolioSettings(Frozen):
    cost_bps: float = Field(
        5.0,
        ge=0,
        le=10_000,
        description="Commission per unit traded. If you set it, it is the whole cost of trading.",
    )
    delay: int = Field(1, ge=0, le=1000, description="Bars between a score and its trade.")
    smoothing: int = Field(5, ge=1, le=1000, description="Bars that weights are averaged over.")
    weights: Literal["score", "rank"] = Field(
        "score", description="Weights follow the raw `score` or its `rank`."
    )
    beta_window: int = Field(
        0,
        ge=0,
        le=MAX_WINDOW,
        description="Weights are neutral to the rank of market beta over so many bars; 0 is not.",
    )
    horizon: int = Field(
        1, ge=1, le=1000, description="Bars that a formula's label spans, for its IC and the purge."
    )
    rebalance: Literal["every_bar", "daily", "weekly", "monthly"] = Field(
        "every_bar",
        description="Books trade on `every_bar`, or on the first of each period: `daily`, `weekly` "
        "or `monthly`.",
    )

    @field_validator("beta_window")
    @classmethod
    def _fits_a_slope(cls, window: int) -> int:
        if window == 1:
            raise ValueError("a beta takes 2 bars or more, such as 60")
        return window

    @property
    def purge_bars(self) -> int:
        """How many bars ahead a label ends."""
        return self.delay + self.horizon

    @property
    def return_lag(self) -> int:
        """How many bars after a decision its first return is earned."""
        return self.delay + 1


class EvidenceSettings(Frozen):
    carriers: tuple[str, ...] = Field(
        (), max_length=30, description="Your own carriers, as formulas, beside the built-in ones."
    )
    references: tuple[str, ...] = Field(
        (),
        max_length=500,
        description="Known factors that novelty is judged against: formulas, `alpha158`, or "
        "`all_fields`.",
    )
    seeds: int = Field(
        2,
        ge=0,
        le=20,
        description="Repeats of the real search under other seeds, once a finalist beats the null "
        "worlds.",
    )


class AdmissionSettings(Frozen):
    level: float | None = Field(
        None,
        ge=0.001,
        le=0.5,
        description="The largest p-value admitted in a cycle. By default it follows "
        "`task.max_cycles`: 0.05 for 1, 0.025 for 2, 0.02 up to 11, then 0.22 over their number.",
    )
    binding: tuple[str, ...] = Field(
        BINDING, description="The checks that can stop a finalist. The others only inform."
    )
    finalists: int = Field(20, ge=1, le=500, description="Elites that meet the checks each cycle.")


BookKind = Literal[
    "alpha_model",
    "equal_weight",
    "inverse_volatility",
    "ridge",
    "lightgbm",
    "top_k",
    "long_only",
    "ridge_decile",
]


class BookSettings(Frozen):
    kinds: tuple[BookKind, ...] = Field(
        tuple(kind for kind in get_args(BookKind) if kind != "ridge_decile"),
        description="The alpha model's book, and the library's. The first is the main one.",
    )
    shorting: bool = Field(
        True,
        description="If false, `alpha_model`, `top_k` and `ridge_decile` are long only.",
    )
    top_k: int = Field(20, ge=1, le=10_000, description="Assets on each side of `top_k`.")
    volatility_target: float = Field(
        0, ge=0, le=10, description="Annual volatility of a long-short book; 0 is no targeting."
    )
    max_leverage: float = Field(3, gt=0, le=100, description="The largest sum of absolute weights.")
    max_position: float = Field(0.1, gt=0, le=100, description="The largest weight of one asset.")
    borrow_bps: float = Field(50, ge=0, le=100_000, description="Yearly cost per unit held short.")
    winsorise: float = Field(
        0, ge=0, description="`inverse_volatility` caps returns at so many deviations; 0 is never."
    )
    participation: float = Field(
        0.01, gt=0, le=1, description="Share of a bar's traded value that capacity allows."
    )

    @property
    def of_library(self) -> tuple[BookKind, ...]:
        return tuple(kind for kind in self.kinds if kind != "alpha_model")


class SearchSettings(Frozen):
    population: int = Field(200, ge=2, le=10_000, description="Trials per world and generation.")
    generations: int = Field(10, ge=1, le=10_000, description="Generations, counting the first.")
    max_nodes: int = Field(20, ge=3, le=100, description="The largest expression.")
    tournament: int = Field(4, ge=1, le=100, description="Candidates drawn to choose a parent.")
    crossover: float = Field(0.4, ge=0, le=1, description="Share of offspring with two parents.")
    immigrants: float = Field(
        0.5, ge=0, le=1, description="Share of a generation that is new, before clones add to it."
    )
    clone_correlation: float = Field(
        0.95, gt=0, lt=1, description="Correlation above which the less fit of a pair is a clone."
    )
    elites_per_family: int = Field(3, ge=1, le=100, description="Archive places for each family.")
    evolve: bool = Field(
        True,
        description="GP updates. If false, every trial is a random tree, and no model seeds any.",
    )
    diversity: bool = Field(
        True, description="If false, clones stay, none immigrate, and no family is kept or rested."
    )


class NullSettings(Frozen):
    scheme: Literal["sign_flip", "permutation"] = Field(
        "sign_flip", description="How blocks of labels are scrambled: `sign_flip` or `permutation`."
    )
    count: int = Field(
        2,
        ge=1,
        le=999,
        description="Null worlds that always run. More run while a finalist can still pass.",
    )
    max: int | None = Field(
        None,
        ge=1,
        le=999,
        description="The most null worlds. By default, the fewest that reach `admission.level`.",
    )
    block: int = Field(
        10, ge=1, le=MAX_WINDOW, description="Bars in a block, where the data allow."
    )

    @model_validator(mode="after")
    def _count_within_cap(self) -> Self:
        if self.max is not None and self.max < self.count:
            raise ValueError(f"max ({self.max}) must be at least count ({self.count})")
        return self


class ComputeSettings(Frozen):
    max_workers: int = Field(
        64, ge=1, le=1024, description="The most Ray actors that a run takes on a cluster."
    )
    cache_mb: int = Field(
        512,
        ge=0,
        le=1_000_000,
        description="Megabytes in each of a worker's two caches: of the parts that formulas share, "
        "and of the factors that finalists are compared with. 0 is no cache.",
    )
    memory_mb: int | None = Field(
        None,
        ge=1,
        le=100_000_000,
        description="The most megabytes that a worker may hold beyond what its node shares. The "
        "caches shrink to fit, and data that cannot fit is refused. By default there is no limit.",
    )


class Settings(Frozen):
    """Everything that a preset, `--config` and `--set` can choose."""

    seed: int = Field(0, ge=0, lt=2**63, description="Every random stream derives from it.")
    task: TaskSettings = TaskSettings()
    market: MarketSettings = MarketSettings()
    terminals: TerminalSettings = TerminalSettings()
    operators: OperatorSettings = OperatorSettings()
    fitness: FitnessSettings = FitnessSettings()
    portfolio: PortfolioSettings = PortfolioSettings()
    costs: CostSettings = CostSettings()
    alpha: AlphaSettings = AlphaSettings()
    pool: PoolSettings = PoolSettings()
    evidence: EvidenceSettings = EvidenceSettings()
    checks: Thresholds = Thresholds()
    admission: AdmissionSettings = AdmissionSettings()
    books: BookSettings = BookSettings()
    orders: OrderSettings = OrderSettings()
    search: SearchSettings = SearchSettings()
    agents: AgentSettings = AgentSettings()
    nulls: NullSettings = NullSettings()
    loop: LoopSettings = LoopSettings()
    llm: LlmSettings = LlmSettings()
    compute: ComputeSettings = ComputeSettings()

    @property
    def level(self) -> float:
        return self.admission.level or cycle_level(self.task.max_cycles)

    @property
    def round_size(self) -> int:
        """The most formulas that the agents bring to one generation."""
        wanted = math.ceil(round(self.agents.share * self.search.population, 6))
        return min(wanted, MOST_IN_A_ROUND) * self.search.evolve

    @property
    def agents_calls(self) -> int:
        """About so many in a cycle: two for each idea, and two for each round."""
        return 2 * (self.round_size + 1) * self.search.generations if self.round_size else 0

    @property
    def most_nulls(self) -> int:
        return self.nulls.max or min(max(self.nulls.count, worlds_for(self.level)), 999)

    @property
    def null_looks(self) -> list[int]:
        """How many null worlds have run after each cohort."""
        return [*range(self.nulls.count, self.most_nulls, _COHORT), self.most_nulls]


def cycle_level(cycles: int) -> float:
    """The level for each cycle that keeps a study of so many at 5%.

    Successive looks share most of their trials, so 0.02 serves for up to eleven, with the other
    binding checks. For fewer or more the 5% is divided as Bonferroni would.
    """
    return max(0.05 / cycles, 0.02 * min(11 / cycles, 1))


def worlds_for(level: float) -> int:
    """The fewest null worlds with which a p-value can be as small as `level`."""
    return math.ceil(1 / level) - 1
