"""The formula language: typed trees with units, and their parser."""

from .dialects import DIALECTS, Dialect, TranslationWarning, alpha158
from .files import read_formulas
from .nodes import Expr, call, constant, identify, leaf, named
from .operators import OPERATORS, Operator
from .parser import in_dialect, names_in, parse, with_window
from .units import CONDITION, NUMBER, Unit

__all__ = [
    "CONDITION",
    "DIALECTS",
    "NUMBER",
    "OPERATORS",
    "Dialect",
    "Expr",
    "Operator",
    "TranslationWarning",
    "Unit",
    "alpha158",
    "call",
    "constant",
    "identify",
    "in_dialect",
    "leaf",
    "named",
    "names_in",
    "parse",
    "read_formulas",
    "with_window",
]
