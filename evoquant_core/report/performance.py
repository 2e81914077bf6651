"""A book's rules and figures, for a terminal."""

from collections.abc import Mapping

from rich.table import Table

from ..portfolio import Performance
from ..protocol import Portfolio
from .layout import Lines, ir_with_error, number, pairs, table


def trading_rules(rules: Portfolio) -> str:
    hedge = f", neutral to beta over {rules.beta_window} bars" if rules.beta_window else ""
    return (
        f"{rules.cost_bps:g} bps per unit traded, delay {rules.delay}, "
        f"smoothing {rules.smoothing}, {rules.weights} weights{hedge}"
    )


def baseline(figures: Mapping[str, Performance]) -> Lines:
    """A set of formulas, each under its own sign, by the size of its rank IC."""
    rows = table("Name", "IC", "Rank IC", "Gross IR", "Net IR", "Turnover")
    for name, one in sorted(figures.items(), key=lambda pair: -abs(pair[1].rank_ic or 0)):
        ics = number(one.ic, ".4f"), number(one.rank_ic, ".4f")
        rows.add_row(name, *ics, number(one.gross_ir), ir_with_error(one), number(one.turnover))
    yield rows
    yield f"The best of {len(figures)} flatters. `submit STUDY alpha158` tests them against luck."


def performance(figures: Performance) -> Table:
    returns = (
        f"{number(figures.cumulative_return, '.1%')} in {figures.bars:,} bars; a year, "
        f"{number(figures.annual_return_compounded, '.1%')} compounded and "
        f"{number(figures.annual_return_arithmetic, '.1%')} arithmetic"
    )
    return pairs(
        {
            "Net IR": f"{ir_with_error(figures)} (gross {number(figures.gross_ir)})",
            "Net return": returns,
            "Max drawdown": number(figures.max_drawdown, ".1%"),
            "IC": f"{number(figures.ic, '.4f')} (ICIR {number(figures.icir, '.3f')}, "
            f"rank IC {number(figures.rank_ic, '.4f')})",
            "Turnover": f"{number(figures.turnover, '.3f')} a bar",
        }
    )
