"""The flow that writes orders. It reads the vault, so it runs in the vault's work pool."""

from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from prefect import State, flow
from pydantic import Field

from evoquant_core.data import ReadOptions
from evoquant_core.errors import DataError, StudyError
from evoquant_core.notes import warnings_among
from evoquant_core.orders.issuing import OrderRequest, issue_orders
from evoquant_core.protocol import read_overrides
from evoquant_core.report.files import as_csv
from evoquant_core.report.render import orders as told
from evoquant_tasks.artifacts import publish_orders
from evoquant_tasks.deliveries import Outbox
from evoquant_tasks.site import Site

from .forms import done, plainly

Money = Annotated[float, Field(ge=0, le=1e15)]

_DAILY = 366
_EARLIEST_CLOSE = pd.Timedelta(hours=5)
"""In UTC. A daily bar is dated at midnight, when it is still the evening before in America."""


@flow(name="orders", flow_run_name="{study}: orders")
@plainly
def orders(
    study: str,
    holdings: str,
    capital: Money = 0,
    mandate: tuple[str, ...] = (),
    benchmark: str = "",
    encoding: str = "",
    book: str = "",
    again: bool = False,
    prices: str = "",
    thin: bool = False,
) -> State[Any]:
    """Writes the orders that take the holdings to the latest target. Stale data stops it.

    Args:
        study: The study's name.
        holdings: A file of symbol, shares in the data folder, saved since the newest bar's close.
        capital: The holdings' value plus cash. With 0, they must have a row of CASH.
        mandate: Each as KEY=VALUE, such as orders.max_turnover=0.05.
        benchmark: A file of symbol, weight. By default, the universe or cash.
        encoding: Of those files, such as gbk. By default, UTF-8.
        book: The book to trade. By default, the study's main one.
        again: Write orders even if this bar has some already.
        prices: A file of symbol, price, saved since that close, to use in place of the study's.
        thin: Accept a newest bar that scores far fewer assets than usual.
    """
    site = Site.here()
    opened = site.open(study)
    if not (held := site.file(holdings)):
        raise DataError("Orders need holdings. Name a file in the data folder.")
    site.require(holdings=holdings, benchmark=benchmark, prices=prices)
    request = OrderRequest(
        capital=capital or None,
        holdings=held,
        benchmark=site.file(benchmark),
        prices=(priced := site.file(prices)),
        overrides=read_overrides(None, mandate),
        reading=ReadOptions.parse(encoding=encoding),
        book=book or None,
        thin=thin,
        unattended=True,
    )
    summary, table = issue_orders(opened, request)
    if not summary.due:
        return done(f"The bar of {summary.as_of} is no rebalancing, so there are no orders.")
    daily = opened.protocol(0).task.bars_per_year <= _DAILY
    _require_saved_since(held, "holdings", summary.as_of, daily)
    if priced:
        _require_saved_since(priced, "prices", summary.as_of, daily)
    outbox = Outbox.of(site, opened, "orders")
    earlier = len(outbox.files_of(summary.as_of)) if again else 0
    if not (place := outbox.put(summary.as_of, f"{earlier:03d}", as_csv(table))):
        raise StudyError(
            f"The data is stale: the bar of {summary.as_of} has had its orders, and none has come "
            "since. To replace them, run the orders deployment and tick again."
        )
    publish_orders(study, summary)
    return done(told.headline(summary), f"The file is {place}.", *warnings_among(summary.notes))


def _require_saved_since(file: Path, what: str, as_of: str, daily: bool) -> None:
    """Yesterday's holdings would have yesterday's orders placed again."""
    if not file.is_file():
        raise DataError(f"{file} is not one file. Name the file of today's {what}.")
    saved = pd.Timestamp(file.stat().st_mtime, unit="s")
    if saved < pd.Timestamp(as_of) + _EARLIEST_CLOSE * int(daily):
        raise DataError(
            f"The {what} are stale: {file.name} was saved on {saved:%Y-%m-%d %H:%M} UTC, "
            f"before the close of {as_of}. Export them again after each close."
        )
