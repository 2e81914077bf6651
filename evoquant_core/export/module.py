"""The library as a module that needs only pandas: `standalone.py`, with the factors written in.

Every name and text from the study goes in as a Python literal.
"""

import keyword
from collections.abc import Iterator
from importlib.resources import files
from pprint import pformat

from ..data.fields import PRICES
from ..expr import OPERATORS, Expr, Operator
from ..notes import WarningNote
from . import standalone
from .factors import ExportedLibrary

_BEGIN, _END = "# The study's part begins.\n", "# The study's part ends.\n"


def write(exported: ExportedLibrary) -> tuple[bytes, list[str]]:
    protocol, market = exported.protocol, exported.protocol.market
    facts = {
        "head": exported.study.history.head,
        "cycle": exported.record.cycle,
        "simulated": exported.study.manifest().simulated,
        "warnings": exported.warnings(),
        "units": protocol.contract.units,
        **protocol.portfolio.model_dump(),
        **market.model_dump(exclude={"price_limits", "price_bands", "repair", "funding"}),
    }
    return source(exported.formulas, facts).encode(), list(_notes(exported))


def source(formulas: dict[str, Expr], facts: dict[str, object]) -> str:
    template = files(__package__).joinpath("standalone.py").read_text(encoding="utf-8")
    functions = {name: name.replace("-", "_") for name in formulas}
    blocks = [f"STUDY: dict[str, Any] = {pformat(facts, sort_dicts=False)}"]
    blocks += ("\n".join(_function(functions[name], x)) for name, x in formulas.items())
    entries = "".join(f"    {name!r}: {function},\n" for name, function in functions.items())
    blocks.append(f"FACTORS: dict[str, Any] = {{\n{entries}}}\n")
    return template.partition(_BEGIN)[0] + "\n\n\n".join(blocks) + template.partition(_END)[2]


def _notes(exported: ExportedLibrary) -> Iterator[str]:
    faults = exported.panel().faults
    if exported.protocol.market.repair and faults is not None and len(faults):
        yield WarningNote(
            "the study found faults in its prices, and the module mends none of them."
        )
    nodes = [node for expr in exported.formulas.values() for node in expr.expanded().walk()]
    for name in sorted({node.op.name for node in nodes if node.op and not _method(node.op)}):
        why = "has no pandas form" if OPERATORS[name].built_in else "is an extension's"
        yield WarningNote(f"{name} {why}. Give it as operators={{'{name}': {name}}}.")
    for name in sorted({node.text for node in nodes} - {*PRICES, "volume"}):
        if exported.protocol.contract.units.get(name) in ("price", "shares"):
            yield f"Beside a factor column, the module takes {name} to be adjusted already."


def _method(op: Operator) -> str | None:
    """The exported module's method for an operator, if it has one."""
    name = op.name + "_" * keyword.iskeyword(op.name)
    return name if op.built_in and hasattr(standalone.Market, name) else None


def _function(name: str, expr: Expr) -> list[str]:
    """A line for each operator: Python would refuse calls nested as deeply as a formula can be."""
    lines, known = [f'def {name}(m: "Market") -> Frame:', f"    {expr.text!r}"], dict[str, str]()

    def value(node: Expr) -> str:
        if node.op is None:
            return f"m[{node.text!r}]" if node.number is None else f"m.constant({node.number!r})"
        if node.text not in known:
            op, given = node.op, [*map(value, node.args), *map(repr, node.literals)]
            if not (method := _method(op)):
                method, given = "own", [repr(op.name), repr(bool(op.context)), *given]
            known[node.text] = f"x{len(known) + 1}"
            lines.append(f"    {known[node.text]} = m.{method}({', '.join(given)})")
        return known[node.text]

    last = value(expr.expanded())
    return [*lines, f"    return {last}"]
