"""Starting settings for each kind of market, as changes to the defaults."""

PRESETS: dict[str, dict[str, object]] = {
    "equity-daily": {},
    "ashare-daily": {
        "market.price_limits": True,
        "portfolio.beta_window": 60,
        "books.shorting": False,
        "books.kinds": ("long_only", "top_k", "equal_weight", "ridge", "lightgbm"),
    },
    "crypto-hourly": {
        "task.bars_per_year": 8760,
        "market.liquid": 100,
        "terminals.horizons": (6, 24, 168, 720),
        "operators.windows": (3, 6, 12, 24, 72, 168),
        "portfolio.delay": 1,
        "portfolio.smoothing": 72,
        "nulls.block": 24,
        "books.borrow_bps": 0,
    },
    "book-hourly": {
        "task.bars_per_year": 1512,
        "market.breaks": True,
        "terminals.horizons": (2, 3, 4, 6),
        "operators.windows": (2, 3),
        "portfolio.smoothing": 1,
        "portfolio.weights": "rank",
        "nulls.block": 12,
        "books.borrow_bps": 0,
    },
    "equity-monthly": {
        "task.bars_per_year": 12,
        "terminals.horizons": (3, 6, 12, 36),
        "operators.windows": (3, 6, 12, 24),
        "portfolio.smoothing": 1,
        "nulls.block": 3,
    },
}
# The gate, combiner and book of "Agentic Empirical Asset Pricing: Methodological Foundations",
# with the checks on the data and the null worlds, which no study goes without.
PRESETS["seads-monthly"] = PRESETS["equity-monthly"] | {
    "agents.share": 1,
    "search.population": 30,
    "search.elites_per_family": 15,
    "fitness.metric": "rank_ic",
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
