"""Recognises a vendor's export. `vendors.toml` describes them."""

import re
import tomllib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from importlib.resources import files
from typing import Any, Literal

from pydantic import Field

from ...protocol import Frozen
from ..fields import holds_quotes

Adjustment = Literal["total_return", "delisting_return", "multiplier", "divisor"]


class Vendor(Frozen):
    name: str = ""
    like: str = ""
    where: dict[str, str] = Field(default_factory=dict)
    columns: frozenset[str] = frozenset()
    first_row: str | None = None
    header: tuple[str, ...] = ()
    file: str | None = None
    title: str | None = None
    only_such_files: bool = False
    """Its header is a common one, so only the file's name or its title tells."""
    dated_files: tuple[str, ...] = ()
    rename: dict[str, str] = Field(default_factory=dict)
    aside: frozenset[str] = frozenset()
    keep: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    issue: str = ""
    missing: dict[str, tuple[float | str, ...]] = Field(default_factory=dict)
    blank: dict[str, float] = Field(default_factory=dict)
    midpoints: bool = False
    scale: dict[str, float] = Field(default_factory=dict)
    monthly_scale: dict[str, float] = Field(default_factory=dict)
    adjust: dict[Adjustment, str] = Field(default_factory=dict)
    digits: int = 0
    a_shares: bool = False
    indian: bool = False
    venue: str | None = None
    note: str = ""

    def symbol_in(self, stem: str) -> str | None:
        return found[1] if self.file and (found := re.fullmatch(self.file, stem)) else None

    def day_in(self, stem: str) -> datetime | None:
        for pattern in self.dated_files:
            with suppress(ValueError):
                return datetime.strptime(stem, pattern)
        return None

    def may_have_written(self, stem: str, titles: Sequence[str]) -> bool:
        titled = self.title and any(re.match(self.title, line) for line in titles)
        return bool(not self.only_such_files or self.symbol_in(stem) or titled)

    def sets_aside(self, name: str) -> bool:
        return any(re.fullmatch(one, name) for one in (*self.aside, *self.adjust.values()))

    @property
    def markets(self) -> list["Vendor"]:
        """The entries that take over for some of its rows."""
        return [other for other in VENDORS if other.where and other.like == self.name]


def _described() -> Iterator[Vendor]:
    text = (files(__package__) / "vendors.toml").read_text(encoding="utf-8")
    entries: dict[str, dict[str, Any]] = {"": {}}
    for entry in tomllib.loads(text)["vendor"]:
        entries[entry["name"]] = entries[entry.get("like", "")] | entry
        yield Vendor.model_validate(entries[entry["name"]])


PLAIN = Vendor()
VENDORS = tuple(_described())
_CONVERTED = {"timestamp", "symbol"}


def vendor_of(names: Collection[str], stem: str, titles: Sequence[str]) -> Vendor:
    """A table of bars with the canonical keys has been converted already, whatever else it has.

    The exception is a vendor that writes those very names.
    """
    present = set(names)
    converted = present >= _CONVERTED and not holds_quotes(names)
    for vendor in VENDORS:
        if vendor.where or (converted and not vendor.columns >= {*_CONVERTED, "close"}):
            continue
        fits = all(present.intersection(one.split("|")) for one in vendor.columns)
        if fits and vendor.may_have_written(stem, titles):
            return vendor
    return PLAIN


def headerless(cells: Sequence[str], stem: str, titles: Sequence[str]) -> Vendor | None:
    row = "\t".join(cells).rstrip("\t")
    for vendor in VENDORS:
        fits = vendor.first_row and re.fullmatch(vendor.first_row, row)
        if fits and len(cells) >= len(vendor.header) and vendor.may_have_written(stem, titles):
            return vendor
    return None
