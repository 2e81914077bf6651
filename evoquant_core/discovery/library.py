"""What follows from a cycle's verdicts: its library's books, and its factors' frozen form."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import pandas as pd

from .. import __version__
from ..alpha.combiners import fit_combiners
from ..alpha.library import LibraryBooks
from ..alpha.records import Addition, FittedCombiners
from ..alpha.verdict import untested_addition
from ..evidence.verdicts import Verdict
from ..portfolio.records import BookFigures
from ..search import SearchContext
from .records import Factor


class Library(NamedTuple):
    combiners: FittedCombiners | None
    books: dict[str, BookFigures]


def combine_library(context: SearchContext, verdicts: Sequence[Verdict]) -> Library:
    """Fits the combiners on the admitted factors, and trades each book over development."""
    admitted = [context.parse(v.expression) for v in verdicts if v.outcome == "admitted"]
    if not admitted or not (kinds := context.protocol.books.of_library):
        return Library(None, {})
    factors = [context.evaluator.values(expr) for expr in admitted]
    combiners = fit_combiners(context.book, factors, context.splits, kinds)
    books = LibraryBooks(context.panel, context.protocol, factors, combiners)
    return Library(combiners, books.figures(context.splits.development))


def freeze_factor(context: SearchContext, verdict: Verdict, cycle: int, digest: str) -> Factor:
    """`digest` is the hash of the cycle's protocol."""
    protocol, expr = context.protocol, context.parse(verdict.expression)
    return Factor(
        id=verdict.id,
        expression=verdict.expression,
        terminals={name: context.parse(name).expanded().text for name in expr.leaves()},
        formula=expr.expanded().text,
        external=verdict.external,
        cycle=cycle,
        protocol=digest,
        snapshot=protocol.contract.snapshot,
        portfolio=protocol.portfolio,
        costs=protocol.costs,
        bars_per_year=protocol.task.bars_per_year,
        version=__version__,
    )


def additions(
    context: SearchContext,
    record: pd.DataFrame,
    verdicts: Sequence[Verdict],
    submitted: Collection[str],
) -> tuple[Addition, ...]:
    """The admitted and the submitted formulas, each beside the alpha model's `record`."""
    tested = record["long_short" if "long_short" in record else "net"].to_numpy()
    first = int(context.panel.timestamps.searchsorted(record["timestamp"].iloc[0]))
    first -= context.protocol.portfolio.return_lag

    def addition(verdict: Verdict) -> Addition:
        track = context.book.track(context.evaluator.values(context.parse(verdict.expression)))
        own = track.after_costs[first : first + len(tested)]
        return Addition(
            id=verdict.id,
            expression=verdict.expression,
            origin="admitted" if verdict.outcome == "admitted" else "submitted",
            **untested_addition(own, tested, context.protocol.task.bars_per_year),
        )

    return tuple(
        addition(one)
        for one in verdicts
        if one.outcome == "admitted" or one.external or one.expression in submitted
    )
