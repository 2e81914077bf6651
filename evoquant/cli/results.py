"""The `report` and `export` commands."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ..output import show, show_notes
from . import options as opt


def report(
    location: opt.Location,
    out: Annotated[Path, Option(help="An .html file.")],
    cycle: Annotated[int | None, Option(help="By default, the latest.")] = None,
) -> None:
    """Write one page that works offline: the verdict, and every finalist's tear sheet."""
    from evoquant_core.report.html import write_report

    write_report(opt.open_study(location), out, cycle)
    show([f"Wrote {out}."])


def export(
    location: opt.Location,
    out: Annotated[
        Path,
        Option(
            help="A .json library, .py module, .yaml for Qlib, .parquet for alphalens, or .zip. "
            "The alpha model's returns and weights go to .csv or .parquet."
        ),
    ],
    format: Annotated[
        Literal["json", "pandas", "qlib", "alphalens", "audit", "returns", "weights"] | None,
        Option(case_sensitive=False, help="By default, it follows the file's ending."),
    ] = None,
    ids: Annotated[
        list[str] | None,
        Option("--id", metavar="ID", help="A finalist, in place of the library; may be repeated."),
    ] = None,
) -> None:
    """Write the alpha model's record, the library for another tool, or a bundle for an auditor.

    `returns` are stamped at the close on which they are earned, and `weights` at the last close
    that they read.

    `json` has `head`, `cycle`, `protocol`, `snapshot`, `version`, `simulated`, `exposures`,
    `portfolio`, `bars_per_year`, `warnings` and `factors`. Each factor has `id`, `expression`,
    `formula` (over fields alone), `terminals`, `words`, `qlib`, `hash`, `outcome`, `status`,
    `flags`, `review`, `external`, `p_value`, `train`, `development` and `checks`, and after an
    opening `holdout`, `confirmed` and `fresh`.

    The `pandas` module takes joined fields as columns of the prices, and an extension's operators
    as `operators={"name": function}`. It rounds to float32 as the engine does, but a last digit can
    still turn a near tie in a rank.

    `qlib` has `feature`, as `QlibDataLoader` takes it, and `left_out` with the reason for each
    factor that Qlib cannot express. Values agree wherever windows are full.

    `alphalens` is indexed by `date` and `asset`, with a column for each factor, `price` and
    `sector`. The price is the close at which the score is traded, so with `filter_zscore=None` its
    one-bar IC is the report's rank IC.

    `audit` has a README with the command that verifies it. It has neither the holdout's bars nor
    any extension's code, so an auditor cannot recompute the holdout's figures.
    """
    from evoquant_core.export import export

    show_notes(export(opt.open_study(location), out, format, ids or ()))
    show([f"Wrote {out}."])
