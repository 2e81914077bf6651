"""Commands that download market data into a folder that `--data` reads."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from evoquant_core.errors import DataError

from ..output import show, show_json, show_notes
from . import options as opt

if TYPE_CHECKING:
    from evoquant_core.fetch import FetchOutcome, FetchReceipt

app = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Download real prices from Yahoo Finance or Binance's public archive.",
)

Symbols = Annotated[
    list[str] | None, Argument(metavar="SYMBOL", help="As the service writes them.")
]
SymbolFile = Annotated[
    Path | None,
    Option("--symbols", metavar="FILE", help="A list of symbols, or a CSV with a symbol column."),
]
Start = Annotated[str, Option(metavar="DATE", help="The first day.")]
End = Annotated[str, Option(metavar="DATE", help="The last day, inclusive. It must be over.")]
Out = Annotated[
    Path, Option(metavar="FOLDER", help="A new folder, or an earlier one to resume or extend.")
]


@app.command()
def yahoo(
    start: Start,
    end: End,
    out: Out,
    symbols: Symbols = None,
    file: SymbolFile = None,
    large_caps: Annotated[
        bool, Option("--large-caps", help="100 large US stocks, chosen with hindsight.")
    ] = False,
    repair: Annotated[
        bool,
        Option("--repair/--no-repair", help="Let yfinance mend Yahoo's errors, in a new folder."),
    ] = True,
    as_json: opt.Json = False,
) -> None:
    """Daily bars with adjusted closes. Yahoo has no delisted names.

    The folder gets a `SYMBOL.parquet` for each symbol, `fetch.json` with the request and whether it
    `finished`, and `.fetch/` with what a later run needs. Run the command again to resume, with a
    later `--end` to extend, or with other symbols to add them. Vendors revise history, so keep the
    folder to reproduce a study.

    Yahoo rescales its history after each split and dividend, so an extension replaces a symbol's
    whole file. If the new answer lacks more than five stored bars, as after a delisting, the old
    file is kept.

    yfinance's repairs judge from later prices too, and can take a real move for an error, so check
    the bars that the warnings name. A folder that was begun without repairs stays so. yfinance
    answers Yahoo's cookie consent form, and keeps the cookie in your user cache.
    """
    from evoquant_core.fetch import LARGE_CAPS, Scope, Yahoo, fetch, gather_symbols

    scope = Scope.parse("yahoo", "1d", start, end, repair)
    typed = (symbols or []) + (LARGE_CAPS if large_caps else [])
    if not (names := gather_symbols(scope.market, typed, file)):
        raise DataError("No symbols were given. Name some, or give --symbols FILE or --large-caps.")
    _conclude(fetch(Yahoo.connect, scope, names, out, observe=_show_progress), as_json)


@app.command()
def binance(
    start: Start,
    end: End,
    out: Out,
    symbols: Symbols = None,
    file: SymbolFile = None,
    quote: Annotated[
        str | None,
        Option(
            "--all",
            metavar="QUOTE",
            help="Every pair quoted in, say, USDT, delisted or not, but for stablecoins "
            "and leveraged tokens.",
        ),
    ] = None,
    interval: Annotated[str, Option(metavar="BAR", help="From 1m to 1d.")] = "1h",
    futures: Annotated[
        bool,
        Option("--futures", help="USD-M or COIN-M futures with their funding rates, not spot."),
    ] = False,
    as_json: opt.Json = False,
) -> None:
    """Spot or futures bars from Binance's public archive. It needs no account.

    The folder is as for `fetch yahoo`, and each file from `data.binance.vision` must match its
    checksum. Bars are stamped with their open in UTC, and also have `quote_volume`, `trades`,
    `taker_buy_volume` and `taker_buy_quote_volume`. The intervals are 1m, 3m, 5m, 15m, 30m, 1h, 2h,
    4h, 6h, 8h, 12h and 1d.

    Futures have a `funding_rate` on the bar that opens at each settlement, and a daily bar has the
    sum of the 24 hours up to its open. Rates are published by the month, so the current month has
    none. Contracts settle every 1, 4 or 8 hours. The built-in funding terminals allow for that, and
    a formula of your own must too.

    COIN-M contracts such as `BTCUSD_PERP` are converted to a volume in coins and a quote volume in
    dollars. Margin in coins is not modelled.
    """
    from evoquant_core.fetch import Binance, Scope, fetch, gather_symbols

    scope = Scope.parse("binance-futures" if futures else "binance-spot", interval, start, end)
    names = gather_symbols(scope.market, symbols or [], file)
    if not names and not quote:
        raise DataError("No symbols were given. Name some, or give --symbols FILE or --all USDT.")
    _conclude(fetch(Binance.connect, scope, names, out, quote, _show_progress), as_json)


def _show_progress(receipt: "FetchReceipt", done: int, total: int) -> None:
    show([f"{done}/{total} {receipt.symbol}: {receipt.rows:,} bars"], stderr=True)


def _conclude(outcome: "FetchOutcome", as_json: bool) -> None:
    from evoquant_core.fetch import describe, headline, next_step, remarks

    show_notes(remarks(outcome))
    if as_json:
        show_json(describe(outcome))
    else:
        show([headline(outcome), next_step(outcome)])
