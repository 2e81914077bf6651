"""Commands that feed the outer loop, and show what it did."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from ..output import progress_bars, show, show_json
from . import options as opt

_Protocol = Annotated[str, Argument(help="A cycle's number, or the start of its protocol's hash.")]


def learn(
    location: opt.Location,
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="PDF, Markdown or text for a model; or cards in TOML."),
    ],
    settings: opt.SetLlm = None,
    dialect: opt.Dialect = "native",
) -> None:
    """Turn papers and notes into reference cards, and queue them for trial.

    A file of cards has a `[[card]]` table for each. A card needs a `name`, a `mechanism` that says
    why it should predict, a `formula` that is free of units, and an `example`. Its `kind` is
    `terminal` (the default) or `operator`, and `family`, `source` and `quotation` are optional.

    In the formula, `w` is the window and `x` is an operator's argument. A terminal lists the
    `fields` that it reads, where `returns` counts as `close`. Its `window` is a number of bars, or
    `short`, `medium` (the default), `long` or `longest` of `terminals.horizons`.

    The example has a `window`, `inputs` with the oldest bar first, and the value `expected` on the
    last bar. For several assets, give each bar as a list; the first asset is checked.

    A factor that may owe something to your card is marked `external`, since the card may have been
    written with these dates in view. An operator's name cannot be used in `submit`.
    """
    from evoquant_core.report.render import learning
    from evoquant_core.study.run.learning import learn

    study = opt.open_study(location)
    llm = opt.llm(study, settings)
    with progress_bars("Reading"):
        lesson, reading = learn(study, files, llm, dialect)
    show(learning.lesson(lesson, reading, study.protocol(0)))


def diff(location: opt.Location, a: _Protocol, b: _Protocol, as_json: opt.Json = False) -> None:
    """Show what changed between two protocols, and why."""
    from evoquant_core.report.render import loop
    from evoquant_core.report.views import status
    from evoquant_core.study.records.comparison import compare

    found = compare(opt.open_study(location), a, b)
    if as_json:
        show_json(status.difference(found))
    else:
        show(loop.difference(found))


def calls(location: opt.Location, as_json: opt.Json = False) -> None:
    """List every model call. --json has the prompts and replies too."""
    from evoquant_core.agents.calls import CallLedger
    from evoquant_core.report.render import loop
    from evoquant_core.report.views import status
    from evoquant_core.study.records.store import StudyStore

    study = StudyStore(location)  # Not opened, since it may be a store of ratings.
    study.require_existing()
    exchanges = CallLedger(study.objects).exchanges()
    if as_json:
        show_json(status.calls(exchanges))
    else:
        show(loop.calls(exchanges))


def agents(location: opt.Location, as_json: opt.Json = False) -> None:
    """Show what the hypothesis agents tried, what stopped each idea, and what they remember."""
    from evoquant_core.agents.memory import Memory
    from evoquant_core.report.render import agents
    from evoquant_core.report.views.agents import as_data
    from evoquant_core.study.records.cycles import rounds_of

    study = opt.open_study(location)
    memory = Memory(rounds_of(study), study.protocol(0).agents)
    if as_json:
        show_json(as_data(memory))
    elif study.protocol(0).round_size:
        show(agents.work(memory))
    else:
        show(["This study has no agents. A new one has them with --set agents.share=1."])
