"""Turns each past world's picks into a book, and weighs it by how earlier picks did.

A book's fit to the bars that chose it is inflated. Its *claim* is the part that is probably more
than luck, and how much of a claim lasts is learnt from the books before it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Matrix
from .book import ModelBook
from .records import Pool
from .sample import GAP, ranked_inputs
from .selection import best_speed, shadows

_PRIOR_MEAN, _PRIOR_DEVIATION = 1.0, 0.3
"""Of the share of a claim that lasts."""
_MOST_CORRELATION = 0.9


@dataclass(frozen=True)
class PickBook:
    world: int
    serves: slice
    scores: Matrix
    targets: Matrix
    """Both cover only the bars that it serves."""
    risk: float
    """The deviation of its gross return. This and the next three are from before its cut."""
    correlation: float
    """With the baseline's book."""
    claim: float
    """The mean gross return that it added to the baseline's, in deviations, times its credence."""
    toll: float
    """Its costs on a bar, in the same unit."""
    added: Floats
    """On each bar: the gross return that it added, in that unit."""
    net: Floats


def pick_books(book: ModelBook, pools: Sequence[Pool], baseline: Floats) -> list[PickBook]:
    """`baseline` is the gross return of the baseline's long-short book, by bar."""
    settings, sections = book.settings, book.risk.sections
    speeds, year = sorted(settings.alpha.speeds), settings.task.bars_per_year
    ends, books = [*(pool.cut for pool in pools[1:]), len(baseline)], []
    for world, composite in _composites(book, pools):
        serves = slice(pools[world].cut, ends[world])
        aims = book.aims(scores := book.neutral(composite))
        tried = shadows(book, scores, speeds)
        first = max(int(aims.any(axis=1).argmax()), settings.alpha.warm_up // 4)
        seen = slice(first, serves.start - settings.portfolio.purge_bars)
        if seen.stop <= first:
            continue
        # Luck would also make fast trading seem to pay.
        luck = (1 - pools[world].credence) * tried.gross[:, seen].mean(axis=1, keepdims=True)
        speed = best_speed(tried._replace(gross=tried.gross - luck), seen, year)
        gross, costs = tried.gross[speed], tried.costs[speed]
        if not (risk := float(gross[seen].std())):
            continue
        other = baseline / (baseline[seen].std() or np.inf)
        correlation = np.cov(gross[seen] / risk, other[seen], ddof=0)[0, 1]
        correlation = float(correlation.clip(-_MOST_CORRELATION, _MOST_CORRELATION))
        added = (gross / risk - correlation * other) / (apart := (1 - correlation**2) ** 0.5)
        targets = book.slowly(aims, np.full(len(aims), float(speeds[speed])))
        books.append(
            PickBook(
                world=world,
                serves=serves,
                scores=book.even(scores)[sections.rows(serves)].copy(),
                targets=targets[serves].astype(np.float32),
                risk=risk,
                correlation=correlation,
                claim=max(float(pools[world].credence * added[seen].mean()), 0),
                toll=float(costs[seen].mean() / risk / apart),
                added=added,
                net=gross - costs,
            )
        )
    return books


def expected_gain(own: PickBook, books: Sequence[PickBook], known: int) -> float:
    """The net return that a book should add on a bar, in deviations, by the bars before `known`.

    The share of a claim that lasts is taken one deviation below its posterior mean, so a book has
    no weight until the evidence is clearly for it.
    """
    precision = _PRIOR_DEVIATION**-2
    total = _PRIOR_MEAN * precision
    for earlier in books:
        served = earlier.added[earlier.serves.start : min(earlier.serves.stop, known)]
        precision += len(served) * earlier.claim**2
        total += served.sum() * earlier.claim
    return float(min(total / precision - precision**-0.5, 1) * own.claim - own.toll)


def _composites(book: ModelBook, pools: Sequence[Pool]) -> Iterator[tuple[int, Matrix]]:
    """The weighted ranks of each world that has picks. A formula is worked out only once."""
    weights = {
        world: {pick.formula: np.float32(pick.weight) for pick in pool.picks}
        for world, pool in enumerate(pools)
        if pool.picks
    }
    sums = {world: np.zeros(len(book.risk.sections), np.float32) for world in weights}
    formulas = sorted({formula for own in weights.values() for formula in own})
    for formula, ranks in zip(
        formulas, ranked_inputs(book.panel, formulas, book.risk), strict=True
    ):
        values = np.where(ranks == GAP, np.float32(0), ranks)
        for world, own in weights.items():
            if formula in own:
                sums[world] += own[formula] * values
    return ((world, sums.pop(world)) for world in weights)
