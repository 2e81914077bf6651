"""What the parser asks of a dialect."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from ...errors import FormulaError, nearest
from ..nodes import Expr

LARGEST = float(np.finfo(np.float32).max)
COMPARISONS = (">", "<", ">=", "<=", "==", "!=")


class Function(NamedTuple):
    """`Function("f(x, y)", build)` calls `build(x, y)`. The last `optional` may be left out."""

    signature: str
    build: Callable[..., Expr]
    optional: int = 0

    def __call__(self, *args: Expr) -> Expr:
        most = self.signature.count(",") + 1
        if not most - self.optional <= len(args) <= most:
            raise FormulaError(f"{self.signature} takes {most} argument(s), not {len(args)}")
        return self.build(*args)


class UnknownNameError(FormulaError):
    """A name that is no operator, field or terminal."""


class Syntax(ABC):
    """The signs and names of one dialect, over the fields and terminals of some data."""

    token: ClassVar[re.Pattern[str]]
    precedence: ClassVar[Mapping[str, int]]
    """Of each infix sign. `?` opens a choice between two values."""
    functions: Mapping[str, Function]

    def __init__(self, names: Mapping[str, Expr]) -> None:
        self.names = names

    @abstractmethod
    def infix(self, sign: str, *args: Expr) -> Expr: ...

    @abstractmethod
    def leaf(self, name: str) -> Expr: ...

    def function(self, name: str) -> Function:
        if name not in self.functions:
            similar = self.functions[nearest(name, self.functions)].signature
            raise UnknownNameError(f"there is no operator {name!r}; the nearest is {similar}")
        return self.functions[name]

    def field(self, name: str) -> Expr:
        if name in self.names:
            return self.names[name]
        if name in self.functions:
            raise FormulaError(f"{name} is an operator; write {self.functions[name].signature}")
        raise UnknownNameError(
            f"this data has no field or terminal {name!r}; "
            f"the nearest is {nearest(name, self.names)!r}"
        )

    def finish(self, tree: Expr) -> Expr:
        return tree


def tokens(name: str, marks: str) -> re.Pattern[str]:
    """From the patterns of a name and of the signs that are longer than one character."""
    number = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    return re.compile(rf"(?P<number>{number})|(?P<name>{name})|(?P<mark>{marks}|\S)")


def loosest_first(*levels: tuple[str, ...]) -> dict[str, int]:
    return {sign: rank for rank, signs in enumerate(levels, 1) for sign in signs}


def by_name(*functions: Function) -> dict[str, Function]:
    return {function.signature.partition("(")[0].lower(): function for function in functions}


def number(parameter: str, signature: str, arg: Expr) -> float:
    if arg.number is None:
        raise FormulaError(f"{parameter} in {signature} must be a number, not {arg}")
    return arg.number
