"""The templates, and what they may call."""

import math
from collections.abc import Iterator
from functools import cache

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from ... import __version__
from ...expr import Expr
from ...notes import is_warning
from ...study.records.cycles import calibration_of
from ...study.records.exposures import ingestions_of, openings_of, roll_of, signal_readings
from ...study.records.snapshot import inspection_of
from ..render import alpha, layout, loop, words
from ..render.evidence import fate, requirement
from ..render.performance import cost_rows, money, trading_rules
from . import charts


def render(template: str, **values: object) -> Markup:
    return Markup(_environment().get_template(f"{template}.html").render(values))


def _number(value: float | None, style: str = ".2f") -> str:
    return "n/a" if value is None or not math.isfinite(value) else format(value, f"z{style}")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _code(sentence: str) -> Markup:
    """What stands between backticks is set as code."""
    parts = enumerate(sentence.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(x) if n % 2 else x for n, x in parts)


def _outline(expr: Expr) -> Iterator[tuple[Expr, int]]:
    """Each node, parents first, and how many calls end with it. A template could not recurse as
    deeply as a formula nests.
    """
    pending = [(expr, 0)]
    while pending:
        node, closed = pending.pop()
        yield node, closed
        pending += ((arg, 0 if n else closed + 1) for n, arg in enumerate(reversed(node.args)))


def _growth(returns: pd.DataFrame) -> pd.DataFrame:
    """Compounded, as the figures are. A book that has lost everything stays there."""
    with np.errstate(over="ignore"):
        return (1 + returns.fillna(0)).clip(lower=0).cumprod() - 1


def _drawdown(returns: pd.DataFrame) -> pd.DataFrame:
    wealth = _growth(returns) + 1
    return wealth / wealth.cummax().clip(lower=1) - 1


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "n": _number,
        "of": _count,
        "code": _code,
        "money": money,
        "cost_rows": cost_rows,
        "outline": _outline,
        "ir": layout.ir_with_error,
        "dates": layout.dates,
        "growth": _growth,
        "drawdown": _drawdown,
        "steps": words.steps,
        "setting": loop.as_text,
        "standing": loop.standing_of,
        "trading": trading_rules,
        "fate": fate,
        "requirement": requirement,
    }
    environment.tests["warning"] = is_warning
    environment.globals |= {"alpha": alpha, "charts": charts, "version": __version__}
    readers = calibration_of, ingestions_of, inspection_of, openings_of, roll_of, signal_readings
    environment.globals |= {reader.__name__: reader for reader in readers}
    return environment
