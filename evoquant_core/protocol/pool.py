"""How the past worlds search for formulas that add to the alpha model."""

from pydantic import Field

from .document import Frozen


class PoolSettings(Frozen):
    size: int = Field(
        200,
        ge=0,
        le=500,
        description="The most picks in a world's pool. With 0, no past world runs.",
    )
    sweep: float = Field(
        1.5,
        gt=0,
        le=100,
        description="First looks in a cycle, as a multiple of `search.population` times "
        "`search.generations`.",
    )
    tuning: float = Field(
        0.3, ge=0, le=100, description="Each past world's edits of its leaders, as such a multiple."
    )
