"""The Markdown tables of the experiment on reserved dates."""

from collections.abc import Iterator, Mapping

from reserved_plan import CONTENDERS, MarketPlan
from tables import table

Results = Mapping[tuple[str, str], dict]
"""By market and step."""
Plans = Mapping[str, MarketPlan]

PUBLISHED = ["Alpha158 with LightGBM, as Qlib publishes it", "0.045", "0.047", "1.02", ""]
"""From Qlib's examples/benchmarks/README.md."""
SET_UPS = (
    ("Set-up", "Qlib", "Here"),
    (
        "Benchmark",
        "The CSI 300 index, which is weighted by size.",
        "The equal-weighted members, with their dividends. The IRs are therefore not comparable.",
    ),
    (
        "Data",
        "Its own download from Yahoo.",
        "Another collection of prices and members, with no VWAP, so Alpha158 has 157 features.",
    ),
    (
        "Training",
        "One fit on 2008 to 2014, stopped early on 2015 and 2016.",
        "The same for Alpha158, with 63 bins for 255. The system learns from 2005 on, and is "
        "refitted during the test.",
    ),
    (
        "Forecast",
        "The return from the next close to the one after.",
        "Every IC is against that return, but the system forecasts longer, risk-neutral ones too.",
    ),
    (
        "Top 50",
        "At most 5 swaps a day, in whole lots, with some cash. Positions drift.",
        "As many swaps, fully invested, and traded back to equal weights each day.",
    ),
    (
        "Costs",
        "5 bps to buy and 15 to sell, and at least 5 yuan an order.",
        "The same rates for the top 50. Our own book pays the preset's costs.",
    ),
    (
        "Price limits",
        "A move of 9.5% blocks an order.",
        "A close at the exchange's limit blocks one side, and the order waits.",
    ),
    ("Bars in a year", "238.", "The calendar's, which is about 243."),
)


def report(results: Results, plans: Plans) -> str:
    sections = {
        "Before the holdout": _records(results, plans),
        "On the holdout": _contenders(results, plans),
        "Long only, with tax and price bands": _cash_market(results, plans),
        "The holdouts' bars": _holdouts(results, plans),
        "Qlib's split": _split(results),
        "How the set-ups differ": SET_UPS,
    }
    found = {title: list(lines) for title, lines in sections.items()}
    return "\n\n".join(
        f"### {title}\n\n{table(headers, rows)}"
        for title, (headers, *rows) in found.items()
        if rows
    )


def _shown(value: float | None, form: str = "z.2f") -> str:
    return "undefined" if value is None else format(value, form).replace("-", "\N{MINUS SIGN}")


def _estimate(figures: Mapping, key: str = "ir", form: str = "z.2f") -> str:
    if figures[key] is None:
        return "undefined"
    return f"{_shown(figures[key], form)} ± {_shown(figures[f'{key}_error'], form.lstrip('+'))}"


def _each(results: Results, plans: Plans, step: str) -> list[tuple[MarketPlan, dict]]:
    return [(plan, results[name, step]) for name, plan in plans.items() if (name, step) in results]


def _scored(results: Results, plans: Plans) -> Iterator[tuple[MarketPlan, str, dict]]:
    for name, plan in plans.items():
        for contender, title in CONTENDERS.items():
            if found := results.get((name, f"holdout {contender}")):
                yield plan, title, found


def _records(results: Results, plans: Plans) -> Iterator[list[str]]:
    yield [
        "Market",
        "Book",
        "Record",
        "Verdict",
        "Net IR",
        "Lead over the baseline",
        "Proven alone",
    ]
    for plan, found in _each(results, plans, "record"):
        yield [
            plan.title,
            "Long only" if found["record"]["long_only"] else "Long-short",
            f"{found['first'][:7]} to {found['last'][:7]}",
            f"`{found['verdict']}`",
            _estimate(found["record"]),
            _estimate(found, "lead", "+z.2f"),
            str(len(found["proven"])),
        ]


def _contenders(results: Results, plans: Plans) -> Iterator[list[str]]:
    yield [
        "Market",
        "Contender",
        "Net IR",
        "Difference from the full system",
        "Turnover",
        "Capacity, millions",
    ]
    for plan, title, found in _scored(results, plans):
        if not found.get("bars"):
            yield [plan.title, title, "Held nothing" if "bars" in found else "None", "", "", ""]
            continue
        capacity = found["capacity"] and found["capacity"] / 1e6
        yield [
            plan.title,
            title,
            _estimate(found),
            _estimate(found, "difference", "+z.2f") if "difference" in found else "",
            _shown(found["turnover"], ".1%"),
            f"{_shown(capacity, ',.0f' if (capacity or 0) >= 10 else '.1f')} {plan.currency}",
        ]


def _cash_market(results: Results, plans: Plans) -> Iterator[list[str]]:
    yield ["Market", "Contender", "Net IR against the universe"]
    for plan, title, found in _scored(results, plans):
        if "cash_market" in found:
            yield [plan.title, title, _estimate(found["cash_market"])]


def _holdouts(results: Results, plans: Plans) -> Iterator[list[str]]:
    headers = ["Market", "Holdout", "Net IR that the record implied", "Reading"]
    yield [*headers, "Members with a price", "Daily moves over 50%"]
    for plan, found in _each(results, plans, "opening"):
        least, _, most = found["members"]
        yield [
            plan.title,
            f"{found['first']} to {found['last']}",
            f"{_shown(found['expected_low'])} to {_shown(found['expected_high'])}",
            f"`{found['reading']}`",
            f"{least} to {most}",
            str(found["moves_over_half"]),
        ]


def _split(results: Results) -> Iterator[list[str]]:
    yield ["Forecast", "IC", "Rank IC", "IR, top 50 at Qlib's costs", "IR, our book and costs"]
    found = {title: results.get(("csi300", f"split {name}")) for name, title in CONTENDERS.items()}
    if any(found.values()):
        yield PUBLISHED
    for title, own in found.items():
        if own:
            ics = _estimate(own, "ic", "z.3f"), _shown(own["rank_ic"], "z.3f")
            yield [title, *ics, _estimate(own["top"]), _estimate(own["own"])]
