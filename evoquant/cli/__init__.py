"""The `evoquant` command. Each command imports what it needs when it runs, to start quickly."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from evoquant_core import __version__
from evoquant_core.errors import EvoQuantError

from . import (
    backtest,
    basket,
    demo,
    evidence,
    fetch,
    formula,
    inspection,
    live,
    loop,
    orders,
    ratings,
    results,
    service,
    strategies,
    study,
    walk,
)
from .stopping import Terminated, unwind_on_sigterm

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(inspection.inspect)
app.add_typer(fetch.app, name="fetch")
app.command()(backtest.backtest)
app.command()(study.init)
app.command()(study.fit)
app.command()(study.run)
app.command()(study.status)
app.command()(results.report)
app.command()(results.export)
app.command()(study.trials)
app.command()(study.holdout)
app.command()(study.verify)
app.command()(evidence.explain)
app.command()(evidence.calibrate)
app.command()(walk.walk_forward)
app.command()(loop.learn)
app.command()(loop.diff)
app.command()(loop.calls)
app.command()(loop.agents)
app.command()(live.ingest)
app.command()(live.signals)
app.command()(orders.orders)
app.command()(orders.mandate)
app.command()(live.roll)
app.add_typer(strategies.app)
app.add_typer(ratings.app)
app.command()(service.serve)
app.command()(service.serve_reports)
app.command()(service.deploy)
app.command()(service.doctor)
# A formula may begin with a minus sign.
app.command(context_settings={"ignore_unknown_options": True})(evidence.submit)
app.command(context_settings={"ignore_unknown_options": True})(basket.choose)
app.command("eval", context_settings={"ignore_unknown_options": True})(formula.evaluate)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def evoquant(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Turns market data into a portfolio, and shows whether it is more than luck."""


def main() -> None:
    unwind_on_sigterm()
    # Python would otherwise spend its last moments tracing all that pandas and Numba have made.
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a symbol may not fit the locale
    try:
        app(prog_name="evoquant")
    except Terminated:
        print(
            "Stopped by SIGTERM. Whatever was committed is kept, so run it again to go on.",
            file=sys.stderr,
        )
        raise
    except EvoQuantError as error:
        # A message may quote a file's name or contents, which a terminal must not obey.
        message = "".join(c for c in str(error) if c.isprintable() or c in "\n\t")
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
