"""The known styles that a signal may only be repeating."""

from collections.abc import Iterable

from ..expr import Expr, parse
from .market import Market

VALUE = "(close * filed_shares)"
"""Of the company, in money."""

STYLES = {
    "momentum": ["delay(pct_change(close, {rest}), {month})"],
    "reversal": ["-pct_change(close, {month})"],
    "low_volatility": ["-ts_std(returns, {risk})"],
    "illiquidity": ["-log(ts_mean(close * volume, {risk}))"],
    "small_size": [f"-log({VALUE})", "-log(market_cap)", "-log(close * shares_outstanding)"],
    "earnings_yield": [f"filed_net_income / {VALUE}", "filed_net_income / market_cap"],
    # Ranked, since a small denominator would make these a control for one company.
    "profitability": [
        "cs_rank(filed_operating_income / abs(filed_equity))",
        "cs_rank(filed_operating_income / filed_assets)",
        "cs_rank(filed_operating_income / filed_revenue)",
    ],
    "asset_growth": [
        "cs_rank(filed_assets / filed_assets_before)",
        "cs_rank((filed_equity - filed_equity_before) / abs(filed_equity_before))",
    ],
}
"""Each is the first of its formulas that the data supports."""


def controls_on(market: Market, own: Iterable[str]) -> dict[str, Expr]:
    formulas = (parse(text, market.names) for text in own)
    return market.supported(STYLES) | {formula.text: formula for formula in formulas}
