"""Describes the model with the past worlds' picks, and measures its lead over the baseline."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from .. import stats
from ..data import show_date
from ..expr import identify
from ..portfolio.performance import defined
from ..protocol import Protocol
from .blending import Mix, TradedModel
from .describing import Description, judge
from .records import AlphaModel, ModelInput, Pool, PoolRecord


def describe_with_picks(
    traded: TradedModel,
    pools: Sequence[Pool],
    baseline: AlphaModel,
    record: pd.DataFrame,
    protocol: Protocol,
) -> Description:
    """`record` is the baseline's table of returns."""
    found, year = judge(traded, protocol), protocol.task.bars_per_year
    ours, theirs = (
        (table["net"] - table.get("benchmark", 0)).set_axis(table["timestamp"])
        for table in (found.returns, record)
    )
    paired = pd.concat([ours, theirs], axis=1, join="inner").to_numpy().T
    assert found.model.walk_forward and baseline.walk_forward  # noqa: PT018
    lead = (found.model.walk_forward.ir or 0) - (baseline.walk_forward.ir or 0)
    picks = list(_picks_as_inputs(traded.mixes[-1], pools[-1]))
    rest = 1 - sum(one.share for one in picks)
    inputs = [
        *(one.model_copy(update={"share": one.share * rest}) for one in baseline.inputs),
        *picks,
    ]
    own = {
        "baseline": baseline.walk_forward,
        "lead": lead,
        "lead_error": defined(stats.paired_ratio_error(paired[0], paired[1], year)),
        "inputs": tuple(sorted(inputs, key=lambda one: -one.share)),
        "refits": baseline.refits,
        "notes": baseline.notes,
        "past_worlds": tuple(_service(traded, n, pool, year) for n, pool in enumerate(pools)),
    }
    return found._replace(model=found.model.model_copy(update=own))


def _picks_as_inputs(mix: Mix, pool: Pool) -> Iterator[ModelInput]:
    total = sum(pick.weight for pick in pool.picks)
    for pick in pool.picks:
        yield ModelInput(
            name=identify(pick.expression),
            expression=pick.expression,
            origin="search",
            family=pick.family,
            share=mix.share * pick.weight / total,
        )


def _service(traded: TradedModel, world: int, pool: Pool, bars_per_year: float) -> PoolRecord:
    mixes = [mix for mix in traded.mixes if mix.world == world]
    lengths = [max(mix.bars.stop - mix.bars.start, 1) for mix in mixes]
    own = traded.pick_books.get(world)
    served = own.net[: traded.book.backtest.labelled.stop][own.serves] if own else np.empty(0)
    leader = max(pool.picks, key=lambda pick: pick.weight, default=None)
    return PoolRecord(
        after=show_date(traded.book.panel.timestamps[pool.cut - 1]),
        picks=len(pool.picks),
        share=float(np.average([mix.share for mix in mixes], weights=lengths)),
        ir=defined(stats.information_ratio(served, bars_per_year)),
        leader=leader.expression if leader else None,
    )
