"""Writes the pages on options, settings, operators, terminals, checks and the Python API."""

import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path

import typer

import evoquant
from evoquant.cli import app
from evoquant_core.evidence.checks import CHECKS
from evoquant_core.expr import OPERATORS, operators
from evoquant_core.expr.dialects import qlib, wq101
from evoquant_core.protocol import PRESETS, Settings, configure, setting_fields
from evoquant_core.protocol.cards import HORIZONS
from evoquant_core.terminals import LIBRARY, Recipe, published_cards
from evoquant_core.terminals.anomalies import ANOMALIES
from evoquant_core.terminals.library import DERIVED

NOTICE = "<!-- Written by `make docs` from the source. Edit it there. -->"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '&#124;') for c in row)} |" for row in lines)


def prose(docstring: str) -> str:
    """Each paragraph, and each item of a list, on one line."""
    return re.sub(r"(?<!\n)\n(?!\n|- ) *", " ", inspect.cleandoc(docstring))


def commands(command, words: tuple[str, ...] = ()) -> Iterator[tuple[str, object]]:
    if not hasattr(command, "commands"):
        yield " ".join(words), command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*words, name))


def option_page() -> list[str]:
    def row(option, context) -> tuple[str, str]:
        name, meaning = option.get_help_record(context) or (option.make_metavar(context), "")
        return f"`{name.removesuffix(' <str>')}`".replace("|", ", "), " ".join(meaning.split())

    found = dict(commands(typer.main.get_command(app)))
    rows = {n: [row(one, typer.Context(c)) for one in c.params] for n, c in found.items()}
    uses = Counter(one for own in rows.values() for one in own)
    shared, header = [one for one, count in uses.items() if count > 2], ("Option", "Meaning")
    parts = ["# Options", "[Commands](commands.md) has the exit codes and the JSON."]
    parts += ["## Shared", table(header, shared)]
    for name, command in found.items():
        parts += [f"## {name}", prose(command.help)]
        if own := [one for one in rows[name] if one not in shared]:
            parts.append(table(header, own))
        if common := [one[0].strip("`").split()[0] for one in rows[name] if one in shared]:
            parts.append(f"Shared: {', '.join(f'`{word}`' for word in common)}.")
    return parts


def operator_page() -> list[str]:
    parts = [
        "# Operators",
        "A result that is not finite is missing. A window of `w` bars ends at the current bar, "
        "skips missing values and needs `ceil(w / 2)` of them present. `a` and `b` are conditions. "
        "[Formulas](formulas.md) has the syntax and the units.",
    ]
    groups = {
        "One cell at a time": operators.elementwise,
        "Along an asset's whole history": operators.time_series,
        "Across the universe of a bar": operators.cross_section,
        "Over a company's reports": operators.reports,
        "Qlib's windows, which need one value": operators.qlib,
    }
    for title, module in groups.items():
        rows = [
            (f"`{op.signature}`", op.meaning, "yes" if op.searchable else "no")
            for op in OPERATORS.values()
            if op.twin.__module__ == module.__name__
        ]
        parts += [f"## {title}", table(("Operator", "Value", "Searched"), rows)]
    return [*parts, "## Qlib", prose(qlib.__doc__), "## WorldQuant 101", prose(wq101.__doc__)]


def terminal_page() -> list[str]:
    derived = [
        (f"`{name}`", ", or ".join(f"`{f}`" for f in ways)) for name, ways in DERIVED.items()
    ]
    parts = [
        "# Terminals",
        "A terminal is named for its window, as in `momentum_60`, and `eval` and `score` take any "
        "window. A study offers it at the listed `terminals.horizons`, if its fields exist and it "
        "has values for `fitness.min_coverage` of the universe in every fold. In a formula below, "
        "`quarter` and `twelfth` are those shares of `w`, rounded (at least 2 and 1), and "
        "`rest` is `w - twelfth`. A sign is a convention: the search tries both.",
        "The search also uses prices, `returns`, volumes and counts as leaves, and your own "
        "columns, in the family `custom`.",
        "## Derived fields",
        "A column of the same name comes first, except for `returns`. `vwap` is missing where it "
        "falls outside the bar's range, since money and volume are then on different bases. "
        "`vwap_proxy`, the typical price, is for [formulas that need a "
        "`vwap`](operators.md#worldquant-101) "
        "where the data has none. The search does not use it.",
        table(("Field", "Formula"), derived),
    ]

    def recipes(chosen: Iterable[Recipe]) -> str:
        rows = [
            (
                f"`{recipe.name}_w`",
                f"`{recipe.formula.replace('{', '').replace('}', '')}`",
                ", ".join(HORIZONS[horizon] for horizon in recipe.horizons),
                recipe.rationale,
            )
            for recipe in chosen
        ]
        return table(("Terminal", "Formula", "Horizons", "Idea"), rows)

    for family in dict.fromkeys(recipe.family for recipe in LIBRARY):
        parts += [f"## {family}", recipes(one for one in LIBRARY if one.family == family)]
    parts += [
        "## Further inputs of the alpha model",
        "[The model](verdict.md#how-the-model-works) takes these where their fields exist. Any "
        "formula can name them, but the search does not start from them. They are model-written "
        "restatements of published effects, and no replications.",
        recipes(ANOMALIES),
    ]
    cards = [
        (
            f"`{card.name}`",
            f"`{card.formula}`",
            card.window if card.kind == "terminal" else "operator",
            f'{card.mechanism} After "{card.source}".',
        )
        for card in published_cards()
    ]
    return [
        *parts,
        "## Published cards",
        "These join a search only through [a trial](search.md#cards), in this order. Each "
        "restates an effect as one formula over bars. They are model-written from knowledge of the "
        "literature and were not compared with the papers' text, so take a title as a pointer and "
        "a formula as an approximation.",
        table(("Card", "Formula", "Window", "Mechanism"), cards),
    ]


def check_page() -> list[str]:
    defaults = Settings()
    own = {name: rule.threshold for name, rule in CHECKS.items() if rule.threshold is not None}
    limits = {name: f"{limit:g}" for name, limit in (own | dict(defaults.checks)).items()}
    limits |= {"selection": "the level", "costs": f"{limits['costs']} times the cost"}
    parts = [
        "# Checks",
        "Every finalist meets every check of its study, in the order of their numbers. "
        "Each gives a statistic, a threshold, a verdict and a sentence, which `explain` prints. "
        "[The search](search.md#checks-and-admission) says how they make a status. A *carrier* "
        "is a known effect: momentum, reversal, volatility, size, liquidity, beta or one of "
        "`evidence.carriers`. A failure also names the *layer* to review: the data (L0), the "
        "terminals (L1), the search (L2), the formula's logic (L3), its robustness (L4), the "
        "library (L5) or the trading (L6).",
        table(
            ("Verdict", "Means", "If the check binds"),
            [
                ("`pass`", "The statistic meets the threshold.", ""),
                ("`fail`", "It does not.", "Stops the finalist."),
                ("`lacks_data`", "The data cannot answer.", "Stops it, as `Insufficient`."),
                ("`not_applicable`", "There is nothing to ask, such as no window to vary.", ""),
            ],
        ),
        "`checks.NAME` sets a threshold, except those of `selection`, `units`, `duplicate` and "
        "`stated_sign`. `admission.binding` lists the checks that bind; the others only inform. "
        "The protocol "
        "records what the defaults were [calibrated on](benchmarks.md#formulas-proven-alone), and "
        "where a study departs from them.",
    ]
    for status in dict.fromkeys(rule.status for rule in CHECKS.values()):
        rows = [
            (
                f"{number}. `{name}`",
                rule.meaning,
                f"{rule.passes.replace('<=', '≤').replace('>=', '≥')} {limits.get(name, 0)}",
                "yes" * (name in defaults.admission.binding) + "with agents" * rule.of_agents,
                f"`{rule.flag}`, {rule.layer}",
            )
            for number, (name, rule) in enumerate(CHECKS.items(), 1)
            if rule.status == status
        ]
        header = ("Check", "Statistic", "Passes if", "Binds", "Flag and layer")
        parts += [f"## {status or 'Against the library'}", table(header, rows)]
    return parts


def settings_page() -> list[str]:
    def value(preset: str, key: str) -> str:
        found = reduce(getattr, key.split("."), configure(preset, {}))
        if found is None:
            return "not set"
        if key == "admission.binding":
            return "see [Checks](checks.md)"
        if isinstance(found, tuple):
            return ", ".join(map(str, found)) or "none"
        return f"{found:g}" if isinstance(found, float) else str(found).lower()

    fields = {k: field for k, field in setting_fields().items() if not k.startswith("checks.")}
    rows = [(f"`{k}`", value("equity-daily", k), f.description or "") for k, f in fields.items()]
    varying = [key for key in fields if any(key in changes for changes in PRESETS.values())]
    presets = [(f"`{key}`", *(value(preset, key) for preset in PRESETS)) for key in varying]
    return [
        "# Settings",
        "A preset comes first, then `--config FILE`, then each `--set KEY=VALUE`. `init` freezes "
        "the result into the study's first protocol. With `--set`, a list is written with commas. "
        "[Checks](checks.md) has the `checks.*` thresholds.",
        '```toml\nseed = 7\n\n[portfolio]\ncost_bps = 10\n\n[terminals]\nexclude = ["range"]\n```',
        table(("Key", "Default", "Meaning"), rows),
        "## Presets",
        "The data chooses the preset unless `--preset` does, and its calendar always sets "
        "`task.bars_per_year` unless you do. `ashare-daily` and `india-daily` report long-only "
        "books first, but their factors are still judged long-short. [Markets](markets.md) has "
        "each preset's rules.",
        table(("Key", *(f"`{preset}`" for preset in PRESETS)), presets),
    ]


def api_page() -> list[str]:
    def entry(name: str, thing) -> list[str]:
        if inspect.isclass(thing):
            return [f"## {name}", prose(thing.__doc__)]
        signature = inspect.signature(thing)
        given = [x for x in signature.parameters.values() if x.name != "self"]
        bare = inspect.Signature([x.replace(annotation=x.empty) for x in given])
        return [f"`{name}{bare}`", prose(thing.__doc__)]

    public = {name: getattr(evoquant, name) for name in evoquant.__all__ if name[0] != "_"}
    parts = ["# The Python API", "[Python](python.md) shows these names in use.", "## Functions"]
    for name, thing in sorted(public.items(), key=lambda item: inspect.isclass(item[1])):
        parts += entry(name, thing)
    for name in (name for name in vars(evoquant.Study) if name[0] != "_"):
        parts += entry(f"Study.{name}", getattr(evoquant.Study, name))
    return parts


def pages() -> dict[str, str]:
    made = {
        "options": option_page(),
        "operators": operator_page(),
        "terminals": terminal_page(),
        "checks": check_page(),
        "settings": settings_page(),
        "api": api_page(),
    }
    return {f"{name}.md": "\n\n".join([NOTICE, *parts]) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
