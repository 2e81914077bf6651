"""Commands that gate rule strategies, draft them, and give their signals."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from evoquant_core.errors import EvoQuantError, ModelError, SettingsError
from evoquant_core.notes import WarningNote
from evoquant_core.protocol import llm_from, read_overrides

from ..output import show, show_json, show_notes
from . import options as opt
from . import sources as src

app = Typer(rich_markup_mode=None)


@app.command("strategy")
@src.with_inputs()
def strategy(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="Strategies in TOML, or folders of them: one selection."),
    ],
    *,
    data: Annotated[
        str | None,
        Option(metavar="PATH", help="Prices. With --study, by default the study's own bars."),
    ] = None,
    inputs: src.Inputs,
    preset: opt.Preset = None,
    settings: opt.Set = None,
    location: Annotated[
        str | None,
        Option("--study", metavar="STUDY", help="Count these trials with all its earlier ones."),
    ] = None,
    artifact: Annotated[
        Path | None, Option(help="Write the sealed verdict, which signals need, to a .json file.")
    ] = None,
    trades: Annotated[
        Path | None, Option(help="Write the chosen one's trades to a .csv or .parquet file.")
    ] = None,
    report: Annotated[Path | None, Option(help="Write the evidence to an .html file.")] = None,
    as_json: opt.Json = False,
) -> None:
    """Choose the best strategy on the first 70% of the bars, and judge it on the rest.

    A file of rules needs `entry`, a list of conditions that must all hold, and a way out. That is
    any condition of `exit`, a `stop_loss` or `take_profit` such as "5%", or `max_hold` in bars. It
    holds up to `positions` (10) in equal parts of the account, and the highest `rank` goes first
    when there are more signals than room.

    A ranked book holds the `top_k` assets by the formula `rank`, which by default is the return
    over `lookback`. It chooses every `rebalance` (21) bars, among the assets that meet the
    conditions of `regime`.

    In both, `w` stands for `lookback`, `universe` lists the symbols to use, and `name` and
    `description` are for the report. Headings such as `[risk]` only group keys. A condition with no
    value does not hold. `rsi_14` and `atr_14` are Wilder's.

    Without opens in the data, every fill is at a close. An A-share is not sold on the day that it
    was bought. A delisted position ties up its money for a year, and is then written off at its
    last close. The `--trades` file has each price as your file gives it, and a `net_return` that
    allows for splits.

    `--set` takes `portfolio.cost_bps`, `costs.*`, `market.*` and `task.bars_per_year`.
    """
    from evoquant_core.data import load_bars
    from evoquant_core.market.settings import open_market
    from evoquant_core.report.files import HTML, check_destination, write_file, write_table
    from evoquant_core.report.render.strategies import summary, trade_table
    from evoquant_core.strategies.artifacts import sealed
    from evoquant_core.strategies.backtest import TradingTerms
    from evoquant_core.strategies.files import read_strategies
    from evoquant_core.strategies.gate import evaluate_strategies
    from evoquant_core.strategies.ledger import record, terms_in
    from evoquant_core.study.records.snapshot import development_bars

    source = inputs.source(data or "")
    read = *source.tables, *map(str, files)
    check_destination(artifact, read, (".json",))
    check_destination(trades, read)
    check_destination(report, read, HTML)
    written, overrides = read_strategies(files), read_overrides(None, settings or [])
    study = opt.open_study(location) if location else None
    if study and preset:
        raise SettingsError("A study brings its own market's rules. Leave out --preset.")
    if data:
        bars = load_bars(source)
    elif study and inputs == src.Inputs():
        bars = development_bars(study)
    else:
        raise EvoQuantError("Give --data PATH. Or give --study alone, with no option about data.")
    inherited = terms_in(study, bars) if study else {}
    panel, resolved = open_market(bars, preset, overrides, inherited)
    terms = TradingTerms.of(resolved.settings, overrides)
    evaluation = evaluate_strategies(written, panel, terms)
    verdict = record(study, evaluation) if study else evaluation.verdict(len(written))

    if artifact:
        write_file(f"{json.dumps(sealed(verdict), indent=2)}\n".encode(), artifact)
    if trades:
        write_table(trade_table(evaluation), trades)
    if report:
        from evoquant_core.report.html.strategies import strategy_page

        write_file(strategy_page(evaluation, verdict, bool(study)).encode(), report)
    notes = panel.notes if study else (resolved.choice, *panel.notes)
    show_notes([*notes, *verdict.warnings])
    if as_json:
        show_json(sealed(verdict))
    else:
        show(summary(evaluation, verdict, bool(study)))


@app.command("strategy-signals")
@src.with_inputs()
def strategy_signals(
    file: Annotated[Path, Argument(metavar="ARTIFACT", help="What `strategy --artifact` wrote.")],
    data: src.Data,
    inputs: src.Inputs,
    location: Annotated[
        str | None,
        Option("--study", metavar="STUDY", help="Accept only an artifact that is in its history."),
    ] = None,
    out: Annotated[Path | None, Option(help="Write them to a .csv or .parquet file.")] = None,
    as_json: opt.Json = False,
) -> None:
    """Show what a passed strategy holds, and what it buys and sells at the next open.

    It continues the out-of-sample run, so the data must reach back to that run's warm-up. Each row
    says `buy`, `hold` or `sell`, with the weight, stop and target. Anyone can compute an artifact's
    seal, so only `--study` guards against a forged one.
    """
    from evoquant_core.data import load_bars
    from evoquant_core.report.files import check_destination, write_table
    from evoquant_core.report.render.strategies import orders
    from evoquant_core.strategies.artifacts import read_artifact
    from evoquant_core.strategies.ledger import cautions_of
    from evoquant_core.strategies.signals import panel_for, require_passed, signals_of

    source = inputs.source(data)
    check_destination(out, source.tables)
    artifact = read_artifact(file)
    require_passed(artifact)
    panel = panel_for(artifact, load_bars(source))
    notes = [*panel.notes, *artifact.warnings]
    if location:
        notes += cautions_of(opt.open_study(location), artifact, panel.timestamps[-1])
    signals = signals_of(artifact, panel)
    if out:
        write_table(signals.orders, out)
    show_notes([*notes, *signals.warnings])
    if as_json:
        rows = json.loads(signals.orders.to_json(orient="records"))
        show_json({"as_of": signals.as_of, "hash": artifact.hash, "orders": rows})
    else:
        show(orders(artifact, signals))


@app.command("strategy-draft")
def strategy_draft(
    idea: Annotated[str, Argument(metavar="SENTENCE", help="The strategy, in your own words.")],
    out: Annotated[Path, Option(help="A new .toml file.")],
    location: Annotated[
        str | None,
        Option("--study", metavar="STUDY", help="Use its fields, model, caps and call ledger."),
    ] = None,
    settings: opt.SetLlm = None,
) -> None:
    """Have a model write a strategy's file. It sees no prices, and nothing that it writes runs.

    Read the draft, since nothing checks that it means what you meant. Without `--study`, the calls
    are recorded in `strategy-calls/` beside the file.
    """
    from evoquant_core.agents.calls import CallLedger
    from evoquant_core.agents.model import Model
    from evoquant_core.data.fields import PRICES, units_of
    from evoquant_core.report.files import check_destination, write_file
    from evoquant_core.store import Bucket, ObjectStore
    from evoquant_core.strategies.drafting import draft_strategy
    from evoquant_core.study.records.exposures import require_current

    check_destination(out, suffixes=(".toml",))
    if out.exists():
        raise EvoQuantError(f"{out} exists, and would be lost. Write to another file.")
    study = opt.open_study(location) if location else None
    if study:
        require_current(study)
        llm = opt.llm(study, settings)
    else:
        llm = llm_from(read_overrides(None, settings or []), "has no bearing on a draft")
    if not llm.model:
        raise ModelError("Drafting takes a model. Name one with --set llm.model=PROVIDER/NAME.")
    objects = study.objects if study else ObjectStore(Bucket(out.parent / "strategy-calls"))
    units = study.protocol(0).contract.units if study else units_of([*PRICES, "volume"], {})
    drafted = draft_strategy(idea, units, Model(llm, CallLedger(objects)))
    write_file(drafted.toml.encode(), out)
    show([drafted.toml, f"Wrote {out}. The call is on record in {objects.bucket.location}."])
    show_notes(WarningNote(f"left out: {part}") for part in drafted.left_out)
