"""What the columns of the canonical table mean."""

import re
from collections.abc import Iterable, Mapping

from ..errors import DataError, nearest
from .files import column_name

PRICES = ("open", "high", "low", "close")

KNOWN_UNITS = {
    **dict.fromkeys((*PRICES, "vwap"), "price"),
    **dict.fromkeys(
        ("volume", "taker_buy_volume", "open_interest", "sum_open_interest", "shares_outstanding"),
        "shares",
    ),
    **dict.fromkeys(
        (
            "amount",
            "quote_volume",
            "taker_buy_quote_volume",
            "sum_open_interest_value",
            "market_cap",
        ),
        "money",
    ),
    "trades": "count",
    "funding_rate": "number",
}
UNITS = ("price", "shares", "money", "number")

_NEVER_FIELDS = re.compile(
    r"adj_\w+|adjusted_\w+|factor|split_\w+|stock_splits|splits"
    r"|(?:label|target)s?_?\d*|(?:forward|fwd|future|next)_?ret\w*"
    r"|returns|unnamed_\d+"
)


def is_field(column: str) -> bool:
    """Adjustments and labels know the future, and `returns` always comes from `close`."""
    return not _NEVER_FIELDS.fullmatch(column)


def units_of(fields: Iterable[str], declared: Mapping[str, str]) -> dict[str, str]:
    """Each field's unit. One that is neither well known nor declared is a unit of its own."""
    units = {name: KNOWN_UNITS.get(name, f"[{name}]") for name in fields}
    for label, unit in declared.items():
        name = column_name(label)
        if name not in units:
            raise DataError(
                f"--units names {label!r}, which is not a field of this data. "
                f"The nearest is {nearest(name, units)!r}."
            )
        if unit.lower() not in UNITS:
            raise DataError(f"Unknown unit {unit!r} for {name}. Choose from {', '.join(UNITS)}.")
        if name in (*PRICES, "volume") and unit.lower() != units[name]:
            raise DataError(f"The unit of {name} is always {units[name]}. Leave it out of --units.")
        units[name] = unit.lower()
    return units


def declared_units(pairs: Iterable[str]) -> dict[str, str]:
    declared = {}
    for pair in pairs:
        name, equals, unit = pair.partition("=")
        if not equals:
            raise DataError(f"--units takes NAME=UNIT, such as eps=price, not {pair!r}.")
        declared[name.strip()] = unit.strip()
    return declared
