"""Reads a formula by precedence climbing. The text is only ever data."""

import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

from ..errors import FormulaError
from .dialects import DIALECTS, Dialect, Syntax
from .dialects.syntax import COMPARISONS, LARGEST, UnknownNameError
from .nodes import MAX_DEPTH, Expr, call, constant
from .operators import OPERATORS

MAX_LENGTH = 20_000
_MOST_REASONS = 10
_LEAF = re.compile(r"\b[^\W\d]\w*\b(?!\()")
_PREFIX = re.compile(r"\s*(\w+)\s*:")
_FROM_THE_RIGHT = ("^", "**", "?")


class _Token(NamedTuple):
    kind: str | None
    text: str
    column: int

    def __str__(self) -> str:
        return f"{self.text!r} at character {self.column}" if self.text else "the end"


def parse(text: str, names: Mapping[str, Expr], dialect: Dialect = "native") -> Expr:
    """The native tree of `text`, whose leaves come from `names`. Letter case does not matter.

    A prefix in the text, such as `qlib:`, overrides `dialect`.
    """
    if not isinstance(text, str):
        raise FormulaError(
            f"A formula is text, such as 'cs_rank(returns)', not {_cut(repr(text))}."
        )
    try:
        return _read(text, names, dialect)
    except FormulaError as error:
        reasons = ". Also, ".join(map(_cut, error.args))
        raise FormulaError(f"Cannot use the formula {_cut(text)!r}: {reasons}.") from None


def recaller(names: Mapping[str, Expr]) -> Callable[[str], Expr]:
    """A parser for canonical text only, which builds each part once for as long as it is kept."""
    known: dict[str, Expr] = {}

    def recall(text: str) -> Expr:
        if text not in known:
            name, called, rest = text.partition("(")
            if called:
                parts = _arguments(rest[:-1])
                count = len(parts) - len(OPERATORS[name].literals)
                args = list(map(recall, parts[:count]))
                known[text] = call(name, args, list(map(float, parts[count:])))
            else:
                known[text] = names.get(text) or parse(text, names)
        return known[text]

    return recall


def _arguments(text: str) -> list[str]:
    parts, start, end, depth = [], 0, 0, 0
    for piece in text.split(", "):
        end, depth = end + len(piece) + 2, depth + piece.count("(") - piece.count(")")
        if not depth:
            parts.append(text[start : end - 2])
            start = end
    return parts


def in_dialect(text: str, dialect: Dialect) -> str:
    """The formula with its dialect as a prefix, for where only text is kept."""
    return text if dialect == "native" or _PREFIX.match(text) else f"{dialect}: {text}"


def names_in(text: str) -> frozenset[str]:
    """The leaves of a formula in canonical form, without the cost of parsing it."""
    return frozenset(_LEAF.findall(text))


def with_window(template: str, window: int) -> str:
    return re.sub(r"\b[wW]\b", str(window), template)


def _read(text: str, names: Mapping[str, Expr], dialect: str) -> Expr:
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"it is longer than {MAX_LENGTH:,} characters")
    prefix = _PREFIX.match(text)
    dialect, start = (prefix[1].lower(), prefix.end()) if prefix else (dialect, 0)
    if dialect not in DIALECTS:
        raise FormulaError(f"there is no dialect {dialect!r}; choose from {', '.join(DIALECTS)}")
    tree = _Parser(text, start, DIALECTS[dialect](names)).formula()
    if dialect != "native" and len(tree.text) > MAX_LENGTH:
        raise FormulaError(f"its translation is longer than {MAX_LENGTH:,} characters")
    return tree


def _cut(text: str) -> str:
    """Without the middle of a long text: a message has its cause first and its remedy last."""
    return text if len(text) <= 160 else f"{text[:90]}...{text[-60:]}"


class _Parser:
    def __init__(self, text: str, start: int, syntax: Syntax) -> None:
        matches = syntax.token.finditer(text, start)
        found = [_Token(m.lastgroup, m[0].lower(), m.start() + 1) for m in matches]
        self._pending = [_Token(None, "", len(text)), *reversed(found)]
        self._syntax = syntax

    def formula(self) -> Expr:
        try:
            tree = self._expression(0, 0)
        except UnknownNameError as error:
            raise FormulaError(*self._unknown_names(str(error))) from None
        if self._pending[-1].text:
            raise FormulaError(f"expected an operator or the end, but found {self._pending[-1]}")
        return self._syntax.finish(tree)

    def _unknown_names(self, first: str) -> list[str]:
        """Why each further name is unknown too, so that all can be mended at once."""
        reasons, rest = [first], self._pending[::-1]
        names = {(a.text, b.text == "("): None for a, b in pairwise(rest) if a.kind == "name"}
        for name, called in names:
            try:
                (self._syntax.function if called else self._syntax.leaf)(name)
            except FormulaError as error:
                reasons += [str(error)] * (str(error) not in reasons)
            if len(reasons) == _MOST_REASONS:
                break
        return reasons

    def _expression(self, precedence: int, depth: int) -> Expr:
        if depth > MAX_DEPTH:
            raise FormulaError(f"it nests more than {MAX_DEPTH} operators deep")
        left, compared = self._operand(depth), False
        while (binding := self._syntax.precedence.get(self._pending[-1].text, 0)) > precedence:
            token, args = self._pending.pop(), [left]
            if compared and token.text in COMPARISONS:
                both = "&" if "&" in self._syntax.precedence else "&&"
                raise FormulaError(f"comparisons do not chain ({token}); join them with {both}")
            compared = token.text in COMPARISONS
            if token.text == "?":
                args.append(self._expression(0, depth + 1))
                self._expect(":")
            args.append(self._expression(binding - (token.text in _FROM_THE_RIGHT), depth + 1))
            left = self._syntax.infix(token.text, *args)
        return left

    def _operand(self, depth: int) -> Expr:
        token = self._pending.pop()
        if token.kind == "number":
            if float(token.text) > LARGEST:
                raise FormulaError(f"the number {token} is too large")
            return constant(float(token.text))
        if token.kind == "name":
            called = self._accept("(")
            return self._call(token.text, depth) if called else self._syntax.leaf(token.text)
        if token.text in ("-", "+"):
            operand = self._expression(self._syntax.precedence["*"], depth + 1)
            return call("neg", [operand]) if token.text == "-" else operand
        if token.text == "(":
            inner = self._expression(0, depth + 1)
            self._expect(")")
            return inner
        raise FormulaError(f"expected a name, a number or '(', but found {token}")

    def _call(self, name: str, depth: int) -> Expr:
        function = self._syntax.function(name)
        args = [self._expression(0, depth + 1)]
        while self._accept(","):
            args.append(self._expression(0, depth + 1))
        self._expect(")")
        open_ended = name in OPERATORS and OPERATORS[name].open_ended
        return call(name, args) if open_ended else function(*args)

    def _accept(self, mark: str) -> bool:
        return self._pending[-1].text == mark and bool(self._pending.pop())

    def _expect(self, mark: str) -> None:
        if not self._accept(mark):
            raise FormulaError(f"expected {mark!r}, but found {self._pending[-1]}")
