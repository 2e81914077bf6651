"""Pages of Markdown for a web page to show. Every cell and sentence goes in as text."""

import base64
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ...alpha.records import AlphaModel
from ...discovery.records import CycleRecord
from ...expr import identify
from ...protocol import printable
from ...study.records.comparison import compare
from ...study.records.cycles import has_begun
from ...study.records.exposures import ingestions_of
from ...study.records.live import SignalReading
from ...study.records.store import StudyStore
from ..views.submissions import SubmittedFormula, judged_formulas, waiting_formulas
from . import alpha, live, loop
from .evidence import fate
from .forms import in_form_words
from .guidance import next_step
from .layout import dates, ir_with_error, number, selection_p
from .picture import real_against_nulls
from .terminal import mixed_processors


def text(words: object) -> str:
    """Nothing that Markdown or HTML would act on, bare links included."""
    return re.sub(
        r"[\\`*_\[\]<>&|#~@:!$]|(?<=www)\.", lambda m: f"&#{ord(m[0])};", printable(str(words))
    )


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [map(text, headers), ["---"] * len(headers), *(map(text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def page(title: str, *blocks: str) -> str:
    return "\n\n".join([f"### {text(title)}", *filter(None, blocks)])


def sentence(words: str) -> str:
    """One of the product's, in the words of the service's forms."""
    return re.sub(r"(?<!\S)&#96;([a-z][a-z-]{2,})&#96;", r"`\1`", text(in_form_words(words)))


def blocks(lines: Iterable[RenderableType]) -> str:
    """What a command prints, as paragraphs and tables that wrap to the width of the page."""
    return "\n\n".join(filter(None, map(_block, lines)))


def _block(line: RenderableType) -> str:
    if isinstance(line, Padding):
        return _block(str(line.renderable).replace("\n", "; "))
    if not isinstance(line, Table):
        shown = _paragraph(sentence(str(line)))
        return (
            f"**{shown}**" if shown and isinstance(line, Text) and line.style == "bold" else shown
        )
    columns = ([re.sub(r"\.?\n", ". ", str(x)) for x in one.cells] for one in line.columns)
    rows = list(zip(*columns, strict=True))
    if not line.show_header:
        return facts((name, " ".join(rest)) for name, *rest in rows)
    drawn = table([str(one.header) for one in line.columns], rows)
    return f"{drawn}\n\n{text(line.caption)}" if line.caption else drawn


def _paragraph(escaped: str) -> str:
    """At the start of a line, a dash, a plus or a number would begin a list."""
    return re.sub(r"^[-+=\d]", lambda m: f"&#{ord(m[0])};", escaped)


def facts(values: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- **{text(name)}:** {text(value)}" for name, value in values)


def verdict(study: StudyStore, cycle: int) -> str:
    """A cycle judges the whole library again, so only what it did not hold before is news."""
    record = study.record(cycle)
    inherited = study.parent.library() if study.parent else []
    before = study.record(cycle - 1).admitted if cycle else inherited
    new = record.library.keys() - {one.id for one in before}
    outcome = f"{len(new)} new factor(s) admitted" if new else "No new factor admitted"
    return (
        f"{outcome} in cycle {cycle}, and the library holds {len(record.library) or 'none'}. The "
        f"best of {record.trials:,} trials had an IR of {number(record.best_ir)}, with "
        f"{selection_p(record)} against {len(record.null_bests)} null worlds."
    )


def alpha_model(name: str, study: StudyStore, model: AlphaModel) -> str:
    return page(f"{name}: the alpha model", blocks(alpha.summary(study, model)))


def submitted(name: str, study: StudyStore) -> str:
    """Empty if no formula has been submitted."""

    def entry(one: SubmittedFormula) -> str:
        known = {"Verdict": fate(one)}
        if judged := one.verdict:
            known["Cycle"], known["Id"] = str(one.cycle), judged.id
            p = f"p {'≤' if judged.undecided else '='} {judged.p_value:.3g}"
            known["Development IR"] = f"{ir_with_error(judged.development)}, {p}"
        else:
            known["Id"] = identify(one.formula)
        if one.typed != one.formula:
            known["Read as"] = one.formula
        return f"#### {text(one.typed)}\n\n{facts(known.items())}"

    formulas = [*waiting_formulas(study), *judged_formulas(study, study.completed - 1)]
    return page(f"{name}: your formulas", *map(entry, formulas)) if formulas else ""


def against_nulls(name: str, record: CycleRecord, outcome: str = "") -> str:
    picture = ""
    if svg := real_against_nulls(record):
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        picture = f"![The real best against the null bests]({source})"
    shown = record.admitted or sorted(record.verdicts, key=lambda v: -(v.development.ir or 0))[:3]
    rows = [
        (
            one.id,
            one.expression,
            ir_with_error(one.development),
            f"{'≤ ' * one.undecided}{one.p_value:.3g}",
            f"stopped by {one.stopped_by.name}" if one.stopped_by else "admitted",
            ", ".join(["external"] * one.external + list(one.flags)),
        )
        for one in shown
    ]
    headers = ("Id", "Formula", "Development IR", "p", "Outcome", "Flags")
    remarks = ["Selection flatters the development IR.", *mixed_processors([record])]
    remarks += ["The holdout had been seen before this cycle ended."] * bool(record.exposures)
    found = table(headers, rows) if rows else ""
    title = f"{name}: the real best against the null bests"
    return page(title, text(outcome), picture, found, *map(text, remarks))


def funnel_rows(record: CycleRecord) -> list[tuple[str, int, int]]:
    """Each gate, how many it stopped that no earlier one had, and how many are left."""
    left = len(record.verdicts)
    rows = [("trials", 0, record.trials), ("finalists", max(record.trials - left, 0), left)]
    stops = Counter(one.stopped_by.name for one in record.verdicts if one.stopped_by)
    for name in (
        check.name for one in record.verdicts[:1] for check in one.checks if check.binding
    ):
        left -= stops[name]
        rows.append((name, stops[name], left))
    return rows


def funnel(name: str, record: CycleRecord) -> str:
    most = max(len(record.verdicts), 1)
    rows = [
        (
            gate,
            f"{stopped:,}" if stopped else "",
            f"{left:,}",
            "█" * -(-20 * left // most) * (n > 0),
        )
        for n, (gate, stopped, left) in enumerate(funnel_rows(record))
    ]
    title = f"{name}: the gate funnel of cycle {record.cycle}"
    return page(title, table(("Gate", "Stopped", "Left", ""), rows))


def protocol_changes(name: str, study: StudyStore, cycle: int) -> str:
    changes = loop.difference(compare(study, str(cycle), str(cycle + 1)))
    return page(f"{name}: the protocol's changes after cycle {cycle}", blocks(changes))


def signals(name: str, issue: SignalReading) -> str:
    """No score and no weight: those stay with the vault's credentials."""
    decay = table(live.DECAY_HEADERS, map(live.decay_row, issue.decay)) if issue.decay else ""
    return page(f"{name}: signals", sentence(live.reading(issue)), decay)


def studies(found: Mapping[str, StudyStore | str]) -> str:
    """By name. One that cannot be opened comes with the reason."""
    entries = (
        f"#### {text(name)}\n\n{sentence(study) if isinstance(study, str) else _standing(study)}"
        for name, study in found.items()
    )
    return page("Studies", *entries, "" if found else sentence("There is none yet. Use `init`."))


def _standing(study: StudyStore) -> str:
    manifest, model = study.manifest(), study.alpha_model()
    last = next((one.last for one in ingestions_of(study)[-1:]), manifest.holdout.last)
    cycles = f"{study.completed} of {study.protocol(0).task.max_cycles}"
    unfitted = "It has not been fitted." if study.protocol(0).alpha.models else "It has none."
    known = {
        "Data": f"{manifest.assets:,} assets, from {manifest.train.first} to {last}",
        "Holdout": f"{dates(manifest.holdout)}, {live.holdout_state(study)}",
        "Alpha model": alpha.verdict(model) if model else unfitted,
        "Cycles": cycles + ", and one begun" * has_begun(study),
    }
    if study.completed:
        known["Formulas"] = verdict(study, study.completed - 1)
    return f"{facts(known.items())}\n\n{sentence(next_step(study))}"
