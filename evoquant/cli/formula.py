"""The `eval` command, which scores one formula or compares a file of them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evoquant_core.errors import FormulaError
from evoquant_core.protocol import Overrides, read_overrides
from evoquant_core.report.render import performance

from ..output import show, show_json, show_notes
from . import options as opt
from . import sources as src
from .comparison import ComparisonRequest, compare_file


@src.with_inputs()
def evaluate(
    inputs: src.Inputs,
    expression: Annotated[
        str | None, Argument(metavar="[EXPR]", help="Such as 'cs_rank(-returns)', or alpha158.")
    ] = None,
    data: Annotated[
        str | None, Option(metavar="PATH", help="Prices or quotes, as for `init`.")
    ] = None,
    file: Annotated[
        Path | None, Option(help="Formulas to compare: one on each line, or a CSV table of them.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="Write a row for each of them to a .csv or .parquet file.")
    ] = None,
    study: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="Compare them with this study's alpha model; without --data, on its own bars.",
        ),
    ] = None,
    correlations: Annotated[
        bool, Option("--correlations", help="Add a column for the correlation with each of them.")
    ] = False,
    earlier_trials: Annotated[
        int, Option(min=0, help="How many others you tried on these dates before choosing these.")
    ] = 0,
    preset: opt.Preset = None,
    dialect: opt.Dialect = "native",
    config: opt.Config = None,
    settings: opt.Set = None,
    values: Annotated[
        Path | None, Option(help="Write timestamp, symbol, value to a .csv or .parquet file.")
    ] = None,
    report: Annotated[
        Path | None, Option(help="Write its tear sheet, or their comparison, to an .html file.")
    ] = None,
    as_json: opt.Json = False,
) -> None:
    """Score one formula, or compare a file of them, with no search and no server.

    A comparison has a row for each formula, under the sign that you gave it, with its `name`,
    `expression`, `id` and figures. A line that cannot be used has an `error`, and a doubtful one a
    `warning`.

    `rank_ic_1`, `rank_ic_5`, `rank_ic_10` and `rank_ic_20` are its rank ICs over so many bars.
    `quintile_1` to `quintile_5` are the gross returns of its fifths above their mean. `p_value`
    tests that its net return is above 0, and `p_adjusted` corrects that for the number of formulas.
    `rank_ic_t` and `rank_ic_p_adjusted` test its rank IC in either direction. `nearest` and
    `nearest_correlation` give the formula whose returns are most like its own.

    `--study` adds `model_correlation` and `model_ir`. `combined_ir` is the net IR of the best fixed
    mix of the formula and the model, and `added_ir` is its lead over the model; hindsight flatters
    both. `added_t` and `added_p_adjusted` test the return that the model does not explain.
    """
    if (expression is None) == (file is None):
        raise FormulaError("Give either one formula, or a file of them with --file.")
    if data is None and study is None:
        raise FormulaError("There is nothing to score on. Give prices with --data.")
    overrides = read_overrides(config, settings or [])
    if file or out or study or correlations or earlier_trials:
        if values:
            raise FormulaError("--values takes one formula and --data, and no comparison.")
        request = ComparisonRequest(file or str(expression), dialect, earlier_trials, correlations)
        compare_file(request, data, inputs, study, preset, overrides, out, report, as_json)
    else:
        assert expression is not None and data is not None  # noqa: PT018
        _score(expression, data, inputs, preset, dialect, overrides, values, report, as_json)


def _score(
    expression: str,
    data: str,
    inputs: src.Inputs,
    preset: str | None,
    dialect: opt.Dialect,
    overrides: Overrides,
    values: Path | None,
    report: Path | None,
    as_json: bool,
) -> None:
    from evoquant_core.data import load_bars
    from evoquant_core.engine import Evaluator
    from evoquant_core.expr import parse
    from evoquant_core.market.settings import on_trading, open_market
    from evoquant_core.portfolio.fast.book import FastBacktest
    from evoquant_core.portfolio.performance import formula_warnings, measure
    from evoquant_core.report.files import HTML, check_destination, write_file, write_table
    from evoquant_core.report.views.performance import as_data
    from evoquant_core.terminals import Names, alpha158_on, names_a_set

    source = inputs.source(data)
    check_destination(values, source.tables)
    check_destination(report, source.tables, HTML)
    panel, resolved = open_market(load_bars(source), preset, overrides)
    chosen, notes = resolved.settings, [*panel.notes, *on_trading(resolved.settings, panel.fields)]
    names, year = Names(panel.units), chosen.task.bars_per_year
    if whole_set := names_a_set(expression):
        if values or report:
            option = "--values" if values else "--report"
            raise FormulaError(f"{option} takes one formula, and not a set. Give one of them.")
        formulas = alpha158_on(names, unit_free=False)
    else:
        formulas = {"": parse(expression, names, dialect)}

    evaluator, book = Evaluator(panel), FastBacktest(panel, chosen)
    figures, described = {}, {}
    for name, formula in formulas.items():
        scores = evaluator.values(formula)
        track = book.in_full(scores)
        if values:
            write_table(panel.to_long(scores), values)
        figures[name] = measure(track, book.labelled, year)
        warnings = formula_warnings(formula.unit_warning, figures[name], int(track.scored.max()))
        about = as_data(figures[name], resolved, [*warnings, *notes])
        described[name] = {"expression": formula.text} | about

    if report:
        from evoquant_core.report.html import formula_page

        page = formula_page(panel, chosen, formulas[""], [*warnings, resolved.choice, *notes])
        write_file(page.encode(), report)
    trading = f"Trading: {performance.trading_rules(chosen)}."
    show_notes([*notes, *([] if whole_set else warnings)])
    show_notes([resolved.choice, trading], stderr=as_json)
    if as_json:
        show_json(
            [{"name": n} | one for n, one in described.items()] if whole_set else described[""]
        )
    else:
        show(
            performance.baseline(figures)
            if whole_set
            else [formula.text, performance.performance(figures[""])]
        )
