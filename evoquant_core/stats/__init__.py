"""Statistics from the literature, on plain series."""

from .estimates import Estimate
from .overfitting import backtest_overfitting, deflated_sharpe
from .proportions import Proportion
from .returns import (
    cumulative_return,
    information_ratio,
    information_ratio_error,
    max_drawdown,
    mean,
    mean_over_deviation,
    newey_west_t,
    paired_ratio_error,
)
from .selection import (
    bonferroni_t,
    required_sharpe,
    selection_bar,
    selection_p_value,
    sequential_p_value,
)
