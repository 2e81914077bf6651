"""Whether a finalist adds anything to the library and to factors that are already known."""

import numpy as np

from ... import stats
from ...arrays import read_only
from ...engine import correlate
from ...risk import centred_ranks, residualise
from ..analysis import FactorAnalysis, position_correlation
from ..sums import products_by_bar
from .registry import (
    Measurement,
    NoMeasurement,
    check,
    inapplicable,
    lacking,
    or_nothing,
    too_few_assets,
)

_CONTROLS = 5
_FIRST = "There is no other factor in the library."


@check("<=", None, "duplicate", "L5")
def duplicate(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """1 if a factor in the library has all the same ranks."""
    if not factor.library:
        return inapplicable(_FIRST)
    for other in factor.library:
        if np.array_equal(factor.market.ranks(other.formula), factor.ranks, equal_nan=True):
            return Measurement(
                1, f"It ranks the assets exactly as {other.finalist.id} does.", threshold=0
            )
    return Measurement(
        0, "No factor in the library ranks the assets exactly as it does.", threshold=0
    )


@check("<", None, "redundant", "L5")
def redundancy(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The highest correlation of its positions with those of a factor in the library."""
    if not factor.library:
        return inapplicable(_FIRST)
    positions = factor.market.positions
    sizes = {
        other.finalist.id: abs(position_correlation(factor.positions, positions(other.formula)))
        for other in factor.library
    }
    nearest = max(sizes, key=sizes.__getitem__)
    sentence = f"Its positions correlate {sizes[nearest]:.2f} with those of {nearest}."
    return Measurement(sizes[nearest], sentence, sizes)


@check("<", None, "already_known", "L1")
def novelty(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """Its highest mean rank correlation with a carrier, a reference or a factor in the library."""
    sizes = dict(list(factor.likeness.items())[:_CONTROLS])
    if not sizes:
        return lacking("Its correlation with every known factor is undefined.")
    nearest = next(iter(sizes))
    return Measurement(sizes[nearest], f"It correlates {sizes[nearest]:.2f} with {nearest}.", sizes)


@check(">=", None, "nothing_new", "L5")
def partial_ic(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The Newey-West t of the correlation of the returns' ranks with what is left of its own, once
    each bar's are regressed on the five factors in the library that are most like it.
    """
    if not factor.library:
        return inapplicable(_FIRST)
    market, admitted = factor.market, {other.finalist.id for other in factor.library}
    controls = [name for name in factor.likeness if name in admitted][:_CONTROLS]
    complete = read_only(~np.isnan(factor.ranks + market.forward_returns))
    # The residuals are not ranked again. Where a spoiled copy agrees with its original they are
    # small, but in the original's order, and ranks would blow that up into a signal.
    rest = residualise(factor.ranks, list(map(factor.ranks_of, controls)), complete)
    ics = correlate(rest, centred_ranks(market.forward_returns, complete), complete)
    t = or_nothing(stats.newey_west_t(ics))
    return Measurement(t, f"Apart from the library, its rank IC has a t of {t:.1f}.")


@check(">=", None, "not_priced", "L5")
def fama_macbeth(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The Newey-West t of the slope of returns on its ranks, bar by bar, beside the five carriers,
    references or factors in the library that are most like it.
    """
    controls = list(factor.likeness)[:_CONTROLS]
    market = factor.market
    priced = ~np.isnan(factor.ranks + market.forward_returns)
    if few := too_few_assets(priced, len(controls) + 2, each=3):
        return few
    rest = np.where(
        priced, residualise(factor.ranks, list(map(factor.ranks_of, controls)), priced), 0
    )
    spread = products_by_bar(rest, rest)
    slopes = products_by_bar(rest, market.excess)[spread > 0] / spread[spread > 0]
    t = or_nothing(stats.newey_west_t(slopes))
    beside = ", ".join(controls) or "no control"
    return Measurement(t, f"Beside {beside}, its slope has a t of {t:.1f}.")


@check(">", "Overfit-Model", "against_its_hypothesis", "L2", of_agents=True)
def stated_sign(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The t of its Fama-MacBeth slope, under the sign that the agents stated for it. Only a study
    with [agents](models.md#hypothesis-agents) has this check, and there it binds.
    """
    if not (stated := factor.finalist.entry.stated):
        return inapplicable("No sign was stated for it.")
    if isinstance(found := fama_macbeth(factor), NoMeasurement):
        return found
    t = stated * found.statistic
    return Measurement(
        t, f"Under the sign that was stated, its slope has a t of {t:.1f}.", threshold=0
    )
