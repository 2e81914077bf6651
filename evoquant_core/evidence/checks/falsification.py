"""Whether a finalist works for the reason that its formula gives, and needs all of its parts."""

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np

from ... import stats
from ...expr import Expr, call
from ...risk import residualise
from ...search import unsigned
from ...validation.streams import stream
from ..analysis import FactorAnalysis, share
from ..sums import products_by_bar
from .registry import (
    LEAST_BARS,
    Measurement,
    NoMeasurement,
    check,
    inapplicable,
    lacking,
    or_nothing,
    too_few_assets,
)

_SHUFFLES = 5
_TOTALS = {"taker_buy_volume": "volume", "taker_buy_quote_volume": "quote_volume"}
"""Buyers' fields whose sellers are the rest of a total."""
_OTHER_SIDE = {"buy": "sell", "sell": "buy"}
_ADDITIVE = ("add", "sub")


@check("<", "Overfit-Model", "placebo_works", "L3")
def wrong_entity(factor: FactorAnalysis) -> Measurement:
    """The share of its gross IR that its scores earn when given to other assets, on average over
    five shuffles.
    """
    columns = np.flatnonzero(factor.market.universe.any(axis=0)).tolist()
    random, irs = stream(factor.protocol.seed, "wrong entity"), []
    for _ in range(_SHUFFLES):
        order, donors = random.sample(columns, len(columns)), np.arange(factor.values.shape[1])
        donors[order] = np.roll(order, 1)
        irs.append(factor.gross_ir(factor.values.take(donors, axis=1, mode="clip")))
    kept = factor.kept(stats.mean(np.array(irs)))
    return Measurement(kept, f"Given to the wrong assets, its scores keep {kept:.0%} of its IR.")


@check("<", "Suspect-Leakage", "static_tilt", "L0")
def placebo(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The share of its gross IR that its positions earn a quarter, a third and half of the period
    later, on average. A fixed tilt keeps it, as one towards survivors does.
    """
    positions, excess = factor.positions, factor.market.excess
    if len(positions) < 4 * LEAST_BARS:
        return lacking(f"Shifting the returns takes {4 * LEAST_BARS} bars, not {len(positions)}.")
    irs = {
        f"{shift} later": factor.ir(products_by_bar(positions[:-shift], excess[shift:]))
        for shift in (len(positions) // part for part in (4, 3, 2))
    }
    kept = factor.kept(stats.mean(np.array(list(irs.values()))))
    return Measurement(kept, f"Against far later returns it keeps {kept:.0%} of its IR.", irs)


@check("<", "Overfit-Model", "side_does_not_matter", "L3")
def participant_swap(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The share of its gross IR that is left with buyers and sellers swapped: `taker_buy_*` becomes
    the rest of the total, and fields whose names differ by `buy` and `sell` change places.
    """
    if not (swaps := dict(_other_sides(factor))):
        return inapplicable("The data has no fields for buyers and sellers.")
    whole = factor.expr.expanded()
    if (swapped := _substituted(whole, swaps)) == whole:
        return inapplicable("It does not tell buyers from sellers.")
    kept = factor.kept(or_nothing(factor.gross_ir_of(swapped)))
    return Measurement(kept, f"With buyers and sellers swapped it keeps {kept:.0%} of its IR.")


def _other_sides(factor: FactorAnalysis) -> Iterator[tuple[str, Expr]]:
    fields = factor.context.panel.fields
    for name in fields:
        mirror = re.sub("buy|sell", lambda side: _OTHER_SIDE[side[0]], name)
        if mirror != name and mirror in fields:
            yield name, factor.context.parse(mirror)
        elif _TOTALS.get(name) in fields:
            yield name, factor.context.parse(f"{_TOTALS[name]} - {name}")


def _substituted(expr: Expr, leaves: Mapping[str, Expr]) -> Expr:
    if expr.op is None:
        return leaves.get(expr.text, expr)
    return call(expr.op.name, [_substituted(arg, leaves) for arg in expr.args], expr.literals)


@check("<", "Overfit-Model", "collapses_to_input", "L3")
def collapse(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """Its highest rank correlation with one of its own inputs, if it has several."""
    inputs = dict.fromkeys(factor.expr.leaves())
    if len(inputs) < 2:
        return inapplicable("It has one input.")
    sizes = {name: abs(factor.correlation(factor.market.ranks(name))) for name in inputs}
    nearest = max(sizes, key=lambda name: np.nan_to_num(sizes[name]))
    return Measurement(sizes[nearest], f"It correlates {sizes[nearest]:.2f} with {nearest}.", sizes)


@check(">=", "Overfit-Model", "direction_does_not_matter", "L3")
def sign_flip(factor: FactorAnalysis) -> Measurement:
    """The least gross IR that it loses when the sign is flipped, of the whole or of one term of a
    sum.
    """
    own = factor.finalist.development.gross_ir or math.nan
    irs = {"the whole": -own}
    for index, node in enumerate(factor.expr.walk()):
        if node.op and node.op.name in _ADDITIVE and all(arg.leaves() for arg in node.args):
            for side, term in enumerate(node.args):
                args = list(node.args)
                args[side] = call("neg", [term])
                flipped = factor.expr.replaced(index, call(node.op.name, args))
                ir = or_nothing(factor.gross_ir_of(flipped))
                irs[term.text] = max(ir, irs.get(term.text, ir))  # a term may be in several sums
    least = max(irs, key=irs.__getitem__)
    return Measurement(
        own - irs[least], f"With {least} flipped its gross IR is {irs[least]:.2f}.", irs
    )


@check(">=", "Overfit-Model", "unnecessary_complexity", "L3")
def lift(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """Its net IR less that of its best simpler form: any one arm alone, or the whole with one
    operator or arm dropped.
    """
    if not factor.simpler:
        return inapplicable("It has no simpler form.")
    best, ir = max(factor.simpler, key=lambda form: form.ir), factor.finalist.ir
    sentence = f"Its IR is {ir:.2f}, and that of the simpler {best.expr} is {best.ir:.2f}."
    return Measurement(ir - best.ir, sentence, {form.expr.text: form.ir for form in factor.simpler})


@check(">=", "Overfit-Model", "tied_with_simpler", "L2")
def complexity(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """That lift in standard errors of an IR."""
    if not factor.simpler:
        return inapplicable("It has no simpler form.")
    lead = factor.finalist.ir - max(form.ir for form in factor.simpler)
    errors, nodes = share(lead, factor.protocol.ir_error), unsigned(factor.expr).size
    return Measurement(
        errors, f"Its {nodes} nodes lead a simpler form by {errors:.1f} standard errors."
    )


@check(">=", "Overfit-Model", "explained_by_carriers", "L3")
def residual(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The Newey-West t of the gross returns of its ranks, once each bar's are regressed on the
    carriers' ranks and the sectors.
    """
    market, sectors = factor.market, factor.context.panel.sectors
    if not market.carriers:
        return lacking("The data supports no carrier.")
    scored = ~np.isnan(factor.ranks)
    intercepts = 1 if sectors is None else len(np.unique(sectors[scored.any(axis=0)]))
    if few := too_few_assets(scored, len(market.carriers) + intercepts, each=2):
        return few
    rest = np.full_like(factor.values, np.nan)
    rest[factor.bars] = residualise(
        factor.ranks, list(market.carriers.values()), market.universe, sectors
    )
    # Ranking the residuals again would bring the carriers back in.
    gross = factor.book.unranked().track(rest).gross
    t = or_nothing(stats.newey_west_t(gross[factor.bars]))
    irs = {
        f"fold {i}": factor.ir(gross[bars]) for i, bars in enumerate(factor.context.splits.folds)
    }
    names = ", ".join([*market.carriers, *([] if sectors is None else ["sectors"])])
    return Measurement(t, f"Apart from {names}, its returns have a t of {t:.1f}.", irs)
