"""Starting settings for each kind of market.

The costs are starting points, and rest on these sources.

- US commission is Interactive Brokers' fixed half cent on a share of $50. The spread and the borrow
  fee are assumptions, above what is quoted for the largest stocks: half a spread of 1.5 bps, and
  the 25 bps of "The market for borrowing stock", both read at second hand.
- A-share commission is the 2.5 bps that backtests commonly assume, and a transfer fee of 0.1. The
  spread is the 15 bps that the Shanghai exchange's "Abundant Market Liquidity" gives for its
  largest stocks in 2011. The borrow fee is an assumption: published backtests use 8.5% to 10%. The
  stamp duty's changes are as the press reported them, and its first rate is applied to all earlier
  dates unchecked.
- India's transaction tax of 10 bps on each side, and its stamp duty of 1.5 on purchases, are as
  brokers list them for delivery, and are applied to all dates. The commission, the spread and the
  borrow fee are assumed to be those of the other markets.
- Crypto pays Binance's taker fee on perpetuals, as third parties list it, and an assumed spread.
  Spot costs 10 bps there, and cannot be shorted for nothing.
- The peak of square-root impact is commonly put at 0.5 to 1, and an order pays two thirds of it on
  average. That range was read at second hand.

The A-shares' hedge of beta and crypto's score weights each led by two standard errors in a
walk-forward on development data, among thirty variants.
"""


def _alpha(**settings: object) -> dict[str, object]:
    return {f"alpha.{name}": value for name, value in settings.items()}


_EQUITY_COSTS: dict[str, object] = {
    "portfolio.cost_bps": 1,
    "costs.half_spread_bps": 4,
    "costs.quoted_spread": True,
    "costs.impact": 0.5,
}
_CRYPTO_COSTS = _EQUITY_COSTS | {
    "portfolio.cost_bps": 5,
    "costs.half_spread_bps": 2,
    "books.borrow_bps": 0,
}
_LONG_ONLY: dict[str, object] = {
    "books.borrow_bps": 850,
    "books.shorting": False,
    "books.kinds": ("alpha_model", "long_only", "top_k", "equal_weight", "ridge", "lightgbm"),
}
_MONTHLY: dict[str, object] = {
    "task.bars_per_year": 12,
    "terminals.horizons": (3, 6, 12, 36),
    "operators.windows": (3, 6, 12, 24),
    "portfolio.smoothing": 1,
    "nulls.block": 3,
    **_alpha(warm_up=36, least_record=36, refit=12, horizons=(1, 3, 12), speeds=(1, 2, 4, 8)),
}

PRESETS: dict[str, dict[str, object]] = {
    "equity-daily": _EQUITY_COSTS,
    "ashare-daily": {
        **_EQUITY_COSTS,
        "market.price_limits": True,
        "portfolio.cost_bps": 2.6,
        "portfolio.beta_window": 60,
        "costs.half_spread_bps": 7.5,
        "costs.china_stamp_duty": True,
        "costs.capital": 1e7,
        **_LONG_ONLY,
    },
    "india-daily": {
        **_EQUITY_COSTS,
        "market.price_bands": True,
        "costs.buy_tax_bps": 11.5,
        "costs.sell_tax_bps": 10,
        "costs.capital": 1e7,
        **_LONG_ONLY,
    },
    "equity-hourly": {
        **_EQUITY_COSTS,
        "task.bars_per_year": 1764,
        "terminals.horizons": (7, 35, 140, 420),
        "operators.windows": (3, 7, 14, 35, 70, 140),
        "portfolio.smoothing": 21,
        "nulls.block": 14,
        **_alpha(
            warm_up=840,
            least_record=500,
            refit=420,
            horizons=(1, 7, 35, 140),
            speeds=(1, 7, 21, 70, 210),
        ),
    },
    "crypto-daily": {**_CRYPTO_COSTS, "task.bars_per_year": 365},
    "crypto-hourly": {
        **_CRYPTO_COSTS,
        "task.bars_per_year": 8760,
        "market.liquid": 100,
        "terminals.horizons": (6, 24, 168, 720),
        "operators.windows": (3, 6, 12, 24, 72, 168),
        "portfolio.smoothing": 72,
        "nulls.block": 24,
        **_alpha(
            warm_up=1440,
            least_record=1000,
            refit=480,
            horizons=(1, 6, 24, 168),
            speeds=(1, 6, 24, 72, 240),
        ),
    },
    "book-hourly": {
        **_EQUITY_COSTS,
        "task.bars_per_year": 1512,
        "market.breaks": True,
        "terminals.horizons": (2, 3, 4, 6),
        "operators.windows": (2, 3),
        "portfolio.smoothing": 1,
        "portfolio.weights": "rank",
        "nulls.block": 12,
        **_alpha(warm_up=250, least_record=250, refit=125, horizons=(1,), speeds=(1,)),
        "books.borrow_bps": 0,
    },
    "equity-monthly": _EQUITY_COSTS | _MONTHLY,
}
# The gate, combiner and book of "Agentic Empirical Asset Pricing: Methodological Foundations",
# with the checks on the data and the null worlds, which no study goes without.
PRESETS["seads-monthly"] = _MONTHLY | {
    "agents.share": 1,
    "search.population": 30,
    "search.elites_per_family": 15,
    "fitness.metric": "rank_ic",
    "portfolio.delay": 0,
    "portfolio.weights": "rank",
    "evidence.references": ("all_fields",),
    "evidence.seeds": 0,
    "admission.binding": (
        *("leakage", "units", "gaps", "selection"),
        *("coverage", "rank_ic", "out_of_period", "collapse"),
        *("duplicate", "novelty", "partial_ic", "fama_macbeth"),
    ),
    "books.kinds": ("ridge_decile", "ridge", "equal_weight"),
    "loop.lifecycle": False,
    "loop.review": False,
    "loop.knowledge": False,
    "llm.max_calls": 8000,
    "llm.max_tokens": 4000,
}
