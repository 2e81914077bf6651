"""The `walk-forward` command, which repeats a study at past dates."""

from pathlib import Path
from typing import Annotated

from typer import Option

from evoquant_core.errors import SettingsError
from evoquant_core.protocol import printable

from ..output import show, show_json
from ..running import cluster_for, run_resumable
from . import options as opt


def walk_forward(
    location: opt.Location,
    proposer: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="random, gp, agents, alpha158 or a file of formulas; may be repeated. By default, "
            "all four, or the three that need no model.",
        ),
    ] = None,
    date: Annotated[
        list[str] | None, Option("--date", metavar="DATE", help="A decision date; may be repeated.")
    ] = None,
    decisions: Annotated[
        int,
        Option(min=1, max=100, help="Without --date: so many, over the second half of the bars."),
    ] = 4,
    seeds: Annotated[int, Option(min=1, max=100, help="Repeats of each proposer.")] = 3,
    cycles: Annotated[int, Option(min=1, help="Cycles in each study.")] = 1,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=DATE",
            help="A model and its release; may be repeated. Each date takes the newest before it.",
        ),
    ] = None,
    settings: opt.Set = None,
    dialect: opt.Dialect = "native",
    workers: opt.Workers = None,
    in_process: opt.InProcess = False,
    ray_address: opt.RayAddress = None,
    as_json: opt.Json = False,
) -> None:
    """Repeat the whole discovery at past dates, and compare proposers out of sample. It resumes.

    Each study takes this one's first settings and only the bars before its date. The result gives
    the IR of the admitted factors' book, which holds nothing while none is admitted. Beside it
    stand the IR of the best trial with no checks at all, and the IR that this trial promised.

    The ± is over seeds, which all live through the same market, so the period's own luck is given
    apart. A difference between proposers means little unless it is large beside both.
    """
    from evoquant_core.expr import in_dialect, read_formulas
    from evoquant_core.report.render import walk
    from evoquant_core.report.views import status
    from evoquant_core.study.records.cycles import walk_forward_of
    from evoquant_core.walk_forward import running
    from evoquant_core.walk_forward.plan import WalkForwardPlan

    files = {name: Path(name) for name in proposer or () if opt.names_a_file(name)}
    names = {
        name: printable(files[name].name if name in files else name.lower())
        for name in proposer or ()
    }
    if len({names[name] for name in files}) < len(files):
        raise SettingsError("Two files of formulas have the same name. Rename one.")
    plan = WalkForwardPlan(
        proposers=tuple(names.values()),
        libraries={
            names[name]: tuple(in_dialect(text, dialect) for text in read_formulas(path))
            for name, path in files.items()
        },
        dates=tuple(date or ()),
        decisions=decisions,
        seeds=seeds,
        cycles=cycles,
        models=dict(map(_release, model or ())),
        overrides=opt.overrides(settings),
    )
    study = opt.open_study(location)
    _, refits = running.plan_walk_forward(study, plan)
    if calls := sum(refit.settings.agents_calls * refit.cycles for refit in refits):
        show([f"In all, the agents' studies take about {calls:,} model calls."], stderr=True)
    run_resumable(
        running.walk_forward, study, plan, cluster_for(study, in_process, workers, ray_address)
    )
    walked = walk_forward_of(study)
    assert walked is not None
    if as_json:
        show_json(status.walk(walked))
    else:
        show(walk.comparison(walked))


def _release(text: str) -> tuple[str, str]:
    name, _, day = text.rpartition("=")
    if not name.strip():
        raise SettingsError(
            f"--model takes a name and its release, as NAME=YYYY-MM-DD, not {text!r}."
        )
    return name.strip(), day.strip()
