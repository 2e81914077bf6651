"""Puts the finalists through the checks, and decides which enter the cycle's library."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..executor import Executor
from ..search import SearchContext
from . import scorecard
from .analysis import FactorAnalysis
from .checks import run_check, run_checks
from .context import CheckContext
from .finalists import ScoredFinalist, ShortlistEntry, score_finalist, simplest_first
from .luck import critical_ir, p_value
from .selection import SelectionStats
from .verdicts import CheckResult, Verdict


class _CheckBatch(NamedTuple):
    finalists: Sequence[ScoredFinalist]
    selection: SelectionStats
    most_suspect: ScoredFinalist
    library: Sequence[ScoredFinalist] | None = None
    """None for the checks that a finalist meets alone."""
    only: Sequence[str] | None = None
    """The names of the checks, if not all are wanted."""

    def analysis(self, finalist: ScoredFinalist, market: CheckContext) -> FactorAnalysis:
        return FactorAnalysis(finalist, market, self.selection, self.most_suspect)


_OF_OTHER_WORLDS = ("selection", "profit", "seeds")
"""The checks that wait for the null worlds, or for the repeats under other seeds."""


class CheckedFinalists(NamedTuple):
    """The finalists, simplest first, and the checks that each has met alone."""

    finalists: Sequence[ScoredFinalist]
    checks: Mapping[str, Sequence[CheckResult]]

    @property
    def contending_ir(self) -> float:
        """The highest net IR of a finalist that only further worlds could stop."""
        contenders = (
            one.ir
            for one in self.finalists
            if all(check.name in _OF_OTHER_WORLDS for check in self.checks[one.id] if check.stops)
        )
        return max(contenders, default=-math.inf)


def examine(
    context: SearchContext,
    entries: Sequence[ShortlistEntry],
    selection: SelectionStats,
    executor: Executor,
) -> CheckedFinalists:
    """Every finalist meets every check that needs no library, against the worlds so far."""
    finalists = simplest_first(
        executor.map(score_finalist, context, entries), context.protocol.ir_error
    )
    if not finalists:
        return CheckedFinalists((), {})
    return CheckedFinalists(finalists, _fan_out(context, _batch_of(finalists, selection), executor))


def admit(
    context: SearchContext,
    examined: CheckedFinalists,
    selection: SelectionStats,
    executor: Executor,
) -> tuple[Verdict, ...]:
    """Decides by all the worlds that ran. Of two with the same positions, the first is taken."""
    if not (finalists := examined.finalists):
        return ()
    protocol, bests = context.protocol, selection.null_bests
    decided = examined.contending_ir <= critical_ir(protocol, bests)
    assert decided or len(bests) >= protocol.most_nulls, "null worlds stopped too soon"
    names = [name for name in _OF_OTHER_WORLDS if name in protocol.check_names]
    batch, checks = _batch_of(finalists, selection), {}
    for name, results in _fan_out(context, batch._replace(only=names), executor).items():
        revised = {check.name: check for check in results}
        checks[name] = [revised.get(check.name, check) for check in examined.checks[name]]

    sound = [one for one in finalists if not any(check.stops for check in checks[one.id])]
    compared = _fill_library(context, batch._replace(finalists=sound))
    library = [one for one in sound if not any(check.stops for check in compared[one.id])]
    rest = [one for one in finalists if one.id not in compared]
    compared |= _fan_out(context, batch._replace(finalists=rest, library=library), executor)
    return tuple(
        _verdict(
            one,
            checks[one.id] + compared[one.id],
            p_value(protocol, one.ir, bests),
        )
        for one in finalists
    )


def _batch_of(finalists: Sequence[ScoredFinalist], selection: SelectionStats) -> _CheckBatch:
    return _CheckBatch(finalists, selection, max(finalists, key=lambda one: one.strongest_ic))


def _fan_out(
    context: SearchContext, batch: _CheckBatch, executor: Executor
) -> dict[str, list[CheckResult]]:
    """One batch for each worker, since each batch works out a `CheckContext`."""
    count = min(executor.width, len(batch.finalists))
    batches = [batch._replace(finalists=batch.finalists[i::count]) for i in range(count)]
    return {
        name: own for done in executor.map(_check_batch, context, batches) for name, own in done
    }


def _check_batch(context: SearchContext, batch: _CheckBatch) -> list[tuple[str, list[CheckResult]]]:
    market, results = CheckContext(context), []
    library = [batch.analysis(finalist, market) for finalist in batch.library or ()]
    for finalist in batch.finalists:
        factor = batch.analysis(finalist, market)
        factor.library = library
        if batch.only is None:
            results.append((finalist.id, run_checks(factor, alone=batch.library is None)))
        else:
            results.append((finalist.id, [run_check(name, factor) for name in batch.only]))
    return results


def _fill_library(context: SearchContext, batch: _CheckBatch) -> dict[str, list[CheckResult]]:
    """One at a time, since each is compared with those admitted before it."""
    market, compared = CheckContext(context), {}
    library: list[FactorAnalysis] = []
    for finalist in batch.finalists:
        factor = batch.analysis(finalist, market)
        factor.library = tuple(library)
        compared[finalist.id] = run_checks(factor, alone=False)
        if not any(check.stops for check in compared[finalist.id]):
            library.append(factor)
    return compared


def _verdict(finalist: ScoredFinalist, checks: Sequence[CheckResult], p: float) -> Verdict:
    entry, stopped = finalist.entry, any(check.stops for check in checks)
    return Verdict(
        id=finalist.id,
        expression=entry.expression,
        external=entry.external,
        outcome=("lapsed" if entry.incumbent else "rejected") if stopped else "admitted",
        status=scorecard.status(checks),
        flags=scorecard.flags(checks),
        review=scorecard.review(checks),
        p_value=p,
        train=finalist.train,
        development=finalist.development,
        checks=tuple(checks),
        reversed_from=entry.reversed_from,
    )
