"""Whether a finalist holds in other periods, and is found again under other seeds."""

import math

import numpy as np

from ..analysis import FactorAnalysis, position_correlation
from .registry import (
    LEAST_BARS,
    Measurement,
    NoMeasurement,
    check,
    inapplicable,
    lacking,
    positive_share,
)

_WINDOWS = 5


@check(">", "Overfit-Model", "sign_reversal", "L2")
def generalisation(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """Its gross IR on the train split, which the search never scored. If its windows take most of
    that split, a loss within two standard errors counts as a lack of data.
    """
    train, development = factor.finalist.train, factor.finalist.development
    if train.bars < LEAST_BARS:
        return _short_train(factor)
    if train.gross_ir is None:
        return lacking("Its returns on the train split do not vary.")
    if train.gross_ir <= 0 and _is_inconclusive(factor):
        return _short_train(factor)
    detail = {"train": train.gross_ir, "development": development.gross_ir or math.nan}
    sentence = f"Its gross IR is {train.gross_ir:.2f} on {train.bars:,} bars that chose nothing."
    return Measurement(train.gross_ir, sentence, detail)


@check(">", "Overfit-Model", "sign_reversal", "L2")
def out_of_period(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """Its mean rank IC on the train split, signed so that agreeing with development is positive."""
    train, later = factor.finalist.train, factor.finalist.development.rank_ic
    if train.bars < LEAST_BARS:
        return _short_train(factor)
    if train.rank_ic is None or later is None:
        return lacking(
            f"It has no rank IC on the {'development' if later is None else 'train'} split."
        )
    if train.rank_ic * later <= 0 and _is_inconclusive(factor):
        return _short_train(factor)
    sentence = f"Its rank IC is {train.rank_ic:.4f} on train and {later:.4f} on development."
    return Measurement(train.rank_ic * math.copysign(1, later), sentence)


def _is_inconclusive(factor: FactorAnalysis) -> bool:
    """Whether its windows left so little of the train split that a loss there says nothing."""
    train, split = factor.finalist.train, factor.context.splits.train.stop
    cut_short = train.bars < split / 2 < factor.expr.warm_up
    return cut_short and (train.gross_ir or 0) > -2 * (train.ir_error or 0)


def _short_train(factor: FactorAnalysis) -> NoMeasurement:
    task, warm_up = factor.protocol.task, factor.expr.warm_up
    split, bars = factor.protocol.contract.development_start, factor.finalist.train.bars
    share = task.train_share * max(2 * warm_up, warm_up + 2 * LEAST_BARS) / max(split, 1)
    fix = "Bring more history"
    if task.train_share < share < (1 - task.holdout_share) / 2:
        fix += f", or create the study with task.train_share={math.ceil(100 * share) / 100:g}"
    windows = f", since its windows look back {warm_up:,}" * (warm_up >= split / 2)
    return lacking(
        f"It could not be tested, which is no evidence against it: it trades on {bars:,} bar(s) "
        f"of the train split's {split:,}{windows}. {fix}."
    )


@check(">", "Overfit-Model", "unstable_folds", "L2")
def folds(factor: FactorAnalysis) -> Measurement:
    """Its net IR in its worst development fold."""
    irs = [factor.ir(factor.track.net(fold)) for fold in factor.context.splits.folds]
    sentence = f"Its net IR by fold is {', '.join(f'{ir:.2f}' for ir in irs)}."
    return Measurement(float(np.min(irs)), sentence, {f"fold {i}": ir for i, ir in enumerate(irs)})


@check(">=", "Metric-Fragile", "unstable_in_time", "L4")
def rolling_windows(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The share of five successive windows in which it gains after costs."""
    net = factor.track.net(factor.bars)
    if len(net) < _WINDOWS * LEAST_BARS:
        return lacking(f"{_WINDOWS} windows take {_WINDOWS * LEAST_BARS} bars, not {len(net)}.")
    irs = {f"window {i}": factor.ir(part) for i, part in enumerate(np.array_split(net, _WINDOWS))}
    return positive_share(irs, "It gains in {} successive windows.")


@check(">=", "Metric-Fragile", "regime_bound", "L4")
def regimes(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """The share of four regimes in which it gains after costs. They split the bars at the medians
    of the market's trailing return and volatility.
    """
    track, masks = factor.track, factor.market.regimes
    if thin := [name for name, mask in masks.items() if mask.sum() < LEAST_BARS]:
        return lacking(f"Fewer than {LEAST_BARS} bars were {thin[0]}.")
    net = track.after_costs[factor.bars]
    irs = {name: factor.ir(net[mask]) for name, mask in masks.items()}
    return positive_share(irs, "It gains in {} regimes of trend and volatility.")


@check(">=", "Overfit-Model", "seed_dependent", "L2")
def seeds(factor: FactorAnalysis) -> Measurement | NoMeasurement:
    """How closely the search finds it again under other seeds: the median, over seeds, of its
    highest position correlation with their five best trials.
    """
    if (rivals := factor.selection.rivals) is None:
        return inapplicable("The search is repeated only once a finalist passes its other checks.")
    if not rivals:
        return lacking("No search under another seed gave a valid trial; see evidence.seeds.")
    positions = factor.market.positions
    nearest = [
        max(position_correlation(factor.positions, positions(text)) for text in best)
        for best in rivals
    ]
    middle = float(np.median(nearest))
    sentence = f"Under {len(rivals)} other seed(s), the best trials correlate {middle:.2f} with it."
    return Measurement(middle, sentence, {f"seed {i + 1}": x for i, x in enumerate(nearest)})
