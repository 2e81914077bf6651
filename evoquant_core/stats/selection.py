"""Significance thresholds and p-values for the best of many trials."""

import math
from collections.abc import Sequence
from statistics import NormalDist


def selection_p_value(score: float, null_bests: Sequence[float]) -> float:
    """The score's rank among the null worlds' bests. A tie counts against it, as does NaN.

    >>> selection_p_value(2.0, [0.5, 1.0, 2.0])
    0.5
    """
    return (1 + sum(not best < score for best in null_bests)) / (len(null_bests) + 1)


def sequential_p_value(
    score: float, null_bests: Sequence[float], looks: Sequence[int], level: float
) -> float:
    """The same where worlds run in cohorts, and stop once so many match that `level` is out of
    reach. `looks` counts the worlds after each cohort that could run.

    As in "Sequential Monte Carlo p-values", it is the chance that luck would get as far, with as
    few matches. A score that has not been decided gets the most that its p-value can come to.

    >>> round(sequential_p_value(2.0, [0.5, 1.0, 2.5], [1, 3, 19], 0.05), 3)
    0.417
    """
    matches, enough = [not best < score for best in null_bests], _places(looks[-1], level)
    earlier = [look for look in looks if look < len(matches)]
    count = sum(matches) if len(matches) >= looks[-1] else max(sum(matches), enough - 1)
    if count < enough or not earlier or sum(matches[: earlier[-1]]) >= enough:
        return min((1 + count) / (len(matches) + 1), 1)
    # Under luck, any number of matches is as likely as another, and they may lie anywhere.
    seen, rest = earlier[-1], len(matches) - earlier[-1]
    chances = (
        math.comb(seen, early) * math.comb(rest, total - early) / math.comb(len(matches), total)
        for total in range(count + 1)
        for early in range(min(enough, total + 1))
    )
    # It is never below what all the worlds could have given, so stopping admits nothing more.
    return max(math.fsum(chances) / (len(matches) + 1), (1 + count) / (looks[-1] + 1))


def selection_bar(null_bests: Sequence[float], level: float) -> float:
    """The score to exceed for a p-value within `level`; infinite with too few worlds."""
    places = _places(len(null_bests), level)
    return sorted(null_bests)[-places] if places else math.inf


def _places(worlds: int, level: float) -> int:
    """With so many matches among the worlds, a p-value is above `level`."""
    return sum((1 + above) / (worlds + 1) <= level for above in range(worlds))


def bonferroni_t(trials: int) -> float:
    """The two-sided bound that keeps the chance of any false positive among the trials at 5%.

    >>> round(bonferroni_t(1), 2), round(bonferroni_t(300), 2)
    (1.96, 3.76)
    """
    return NormalDist().inv_cdf(1 - 0.025 / trials)


def required_sharpe(tried: int) -> float:
    """The out-of-sample Sharpe ratio asked of one of so many candidates.

    >>> round(required_sharpe(6), 2), round(required_sharpe(64), 2)
    (1.39, 1.9)
    """
    return 1 + 0.15 * math.log2(tried)
