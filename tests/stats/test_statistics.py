import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from evoquant_core import stats


def test_a_p_value_is_a_rank_and_ties_count_against():
    nulls = list(range(19))
    assert stats.selection_p_value(18.5, nulls) == 0.05
    assert stats.selection_p_value(18, nulls) == 0.1
    assert stats.selection_p_value(-math.inf, nulls) == 1
    assert stats.selection_p_value(math.nan, nulls) == 1


@pytest.mark.parametrize(
    ("looks", "level"), [([2, 5, 9], 0.1), ([1, 4, 7, 9], 0.2), ([9], 0.3), ([3, 8, 9], 0.19)]
)
def test_a_sequential_p_value_is_no_less_than_the_share_of_orders_that_do_as_well(looks, level):
    """The real world has each rank among ten alike, and those above it each set of places."""
    enough, chances = int(10 * level), Counter()
    for above in range(10):
        for places in combinations(range(9), above):
            bests = [float(place in places) for place in range(9)]
            ran = next((look for look in looks if sum(bests[:look]) >= enough), 9)
            p = stats.sequential_p_value(0.5, bests[:ran], looks, level)
            assert (p <= level) == (above < enough)
            chances[round(p, 12)] += 1 / 10 / math.comb(9, above)
    shares = {p: sum(chance for own, chance in chances.items() if own <= p) for p in chances}
    assert all(share <= p + 1e-9 for p, share in shares.items())


def test_a_sequential_p_value_by_hand():
    """No match in the first 2 and at most one in the next 10: 1/13, and 10 of 12 places of 1/13."""
    bests = [0.0] * 11 + [1.0]
    assert stats.sequential_p_value(0.5, bests, [2, 12, 49], 0.02) == pytest.approx(22 / 12 / 13)


def test_a_score_that_still_leads_gets_the_most_that_its_p_value_can_come_to():
    assert stats.sequential_p_value(5, [1, 2], [2, 12, 19], 0.05) == 1 / 3
    assert stats.sequential_p_value(5, [1] * 12, [2, 12, 19], 0.1) == 2 / 13
    assert stats.sequential_p_value(5, [1, 2], [2, 999], 0.02) == 1


@pytest.mark.parametrize(("worlds", "bar"), [(19, 18), (39, 37), (99, 94), (18, math.inf)])
def test_the_bar_is_the_score_that_a_significant_one_exceeds(worlds, bar):
    assert stats.selection_bar(list(range(worlds)), 0.05) == bar


def test_a_first_loss_is_a_drawdown():
    assert stats.max_drawdown(np.array([-0.1, 0.05])) == pytest.approx(-0.1)


def test_a_constant_return_has_no_ir():
    assert math.isnan(stats.information_ratio(np.full(7, 0.1), 252))


def test_the_standard_error_matches_the_spread_of_simulated_irs():
    returns = np.random.default_rng(0).normal(0.1, 1, (4000, 73))
    spread = np.std([stats.information_ratio(row, 252) for row in returns])
    assert stats.information_ratio_error(1.6, 73, 252) == pytest.approx(spread, rel=0.05)
