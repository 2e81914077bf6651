"""Simpler forms of a formula: each arm by itself, and the whole with one part dropped."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..expr import CONDITION, Expr, call
from ..search import SearchContext, fit_either_way, unsigned


class Form(NamedTuple):
    expr: Expr
    """With the sign that development chooses."""
    nodes: int
    ir: float
    """NaN if it scores too little of the universe."""


def simpler_forms(expr: Expr) -> list[Expr]:
    """Those that are factors in their own right, without their signs."""
    whole = unsigned(expr)
    forms = dict.fromkeys(map(unsigned, _arms_and_remainders(whole)))
    return [
        form
        for form in forms
        if form.size < whole.size
        and form.leaves()
        and form.unit != CONDITION
        and form.unit_warning is None
    ]


def _arms_and_remainders(expr: Expr) -> Iterator[Expr]:
    for index, node in enumerate(expr.walk()):
        yield node
        for arm in node.args:
            if (arm.unit == CONDITION) == (node.unit == CONDITION):
                yield expr.replaced(index, arm)


def score(context: SearchContext, formulas: Sequence[Expr]) -> list[Form]:
    """As the search would score them."""
    forms = []
    for expr, values in zip(formulas, context.evaluator.each(formulas), strict=True):
        ((negated, result),) = fit_either_way(context, values, expr.size)
        forms.append(Form(call("neg", [expr]) if negated else expr, expr.size, result.ir))
    return forms


def signed(context: SearchContext, text: str) -> str:
    return score(context, [unsigned(context.parse(text))])[0].expr.text


def promotions(context: SearchContext, case: tuple[str, float]) -> list[str]:
    """Simpler forms that do as well as a formula, provided that all of them clear a bar.

    First goes whatever adds less than `checks.lift`. Then goes whatever else can, at a loss in all
    of less than `checks.complexity` standard errors.
    """
    text, bar = case
    (whole,), checks = score(context, [unsigned(context.parse(text))]), context.protocol.checks
    if not whole.ir > bar:
        return []
    simpler = cache(lambda expr: score(context, simpler_forms(expr)))

    def pruned(form: Form, floor: float) -> Form:
        while True:
            least = max(min(form.ir - checks.lift, floor), bar)
            if not (tied := [other for other in simpler(form.expr) if other.ir > least]):
                return form
            form = min(tied, key=lambda other: (other.nodes, -other.ir))

    floors = (whole.ir, whole.ir - checks.complexity * context.protocol.ir_error)
    ends = dict.fromkeys(pruned(whole, floor).expr for floor in floors)
    return [expr.text for expr in ends if expr != whole.expr]
