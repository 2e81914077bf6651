"""Whether the best of so many trials is more than luck, and pays."""

import math

from ... import stats
from ...portfolio.performance import ic_t
from ...protocol.settings import worlds_for
from ..analysis import FactorAnalysis
from ..luck import critical_ir, p_value
from .registry import Measurement, NoMeasurement, check, inapplicable, lacking


@check("<=", "Overfit-Selection", "ordinary_under_null", "L2")
def selection(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """Its p-value among the null worlds' bests. The threshold is `admission.level`."""
    protocol, bests, ir = factor.protocol, factor.selection.null_bests, factor.finalist.ir
    if protocol.most_nulls < (needed := worlds_for(protocol.level)):
        return lacking(
            f"p <= {protocol.level:.3g} takes {needed} null worlds, and nulls.max is "
            f"{protocol.most_nulls}."
        )
    matched = sum(best >= ir for best in bests)
    sentence = f"{matched} of {len(bests)} searches on scrambled returns did as well."
    if len(bests) < protocol.most_nulls and ir > critical_ir(protocol, bests):
        return inapplicable(
            f"{sentence} They are too few to rule out luck, but no more were run, since another "
            "check stops it."
        )
    return Measurement(p_value(protocol, ir, bests), sentence, threshold=protocol.level)


@check(">", "Metric-Fragile", "does_not_pay", "L6")
def profit(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """Its net IR less selection's optimism, which is the 95th percentile of the gross IRs of the
    null worlds' winners.
    """
    ir, optimism = factor.finalist.ir, factor.selection.optimism
    if math.isnan(optimism):
        return lacking("No null world has a valid trial to measure selection's optimism by.")
    sentence = f"Its IR after costs is {ir:.2f}, of which selection can account for {optimism:.2f}."
    if ir <= 0:
        sentence = f"It earns nothing after costs: its net IR is {ir:.2f}."
    return Measurement(ir - optimism, sentence, {"optimism": optimism})


@check(">=", "Overfit-Selection", "weak_returns", "L2")
def net_t(factor: FactorAnalysis) -> Measurement:
    """The Newey-West t of its net returns, with no allowance for selection."""
    t = stats.newey_west_t(factor.track.net(factor.bars))
    return Measurement(t, f"Its net returns have a t of {t:.1f}.")


@check(">=", "Overfit-Selection", "weak_rank_ic", "L2")
def rank_ic(factor: FactorAnalysis) -> Measurement:
    """The Newey-West t of its rank IC. The threshold rises to the Bonferroni bound for the number
    of trials.
    """
    t = ic_t(factor.book.rank_ic(factor.scores)[factor.bars], factor.book.rules.horizon)
    trials = factor.selection.trials
    bound = max(factor.protocol.checks.rank_ic, stats.bonferroni_t(trials))
    return Measurement(
        t, f"Its rank IC has a t of {t:.1f}, after {trials:,} trials.", threshold=bound
    )


@check(">=", "Overfit-Selection", "deflated_away", "L2")
def deflated_sharpe(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The deflated Sharpe ratio. It takes all trials as independent and all their spread as luck,
    so it is severe on a search that has found something.
    """
    selection, year = factor.selection, factor.protocol.task.bars_per_year
    if math.isnan(selection.trial_deviation):
        return lacking("The search has no valid trial to measure the spread of IRs by.")
    returns = factor.track.net(factor.bars)
    chance = stats.deflated_sharpe(
        returns, selection.trials, selection.trial_deviation / math.sqrt(year)
    )
    sentence = (
        f"The chance is {chance:.0%} that its true Sharpe ratio is above what the best of "
        f"{selection.trials:,} trials would reach by luck."
    )
    return Measurement(chance, sentence)


@check("<=", "Overfit-Selection", "winners_do_not_persist", "L2", needs_returns=False)
def backtest_overfitting(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The probability of backtest overfitting among up to 100 of the cycle's trials that no
    selection shaped, each with both signs. It is the same for every finalist.
    """
    if math.isnan(chance := factor.selection.overfitting):
        return lacking("The cycle has too few bars, or no valid trial that selection left alone.")
    sentence = f"The winner in half of the bars is below par in the rest {chance:.0%} of the time."
    return Measurement(chance, sentence)
