"""Qlib's expressions, as pyqlib 0.9.7 evaluates them.

- A field is `$name`, and may be any field or terminal except `$factor`, which knows of later
  splits.
- `Sum`, `Mean`, `Min`, `Max`, `Med`, `Quantile`, `Count`, `Mad`, `Rank`, `IdxMax` and `IdxMin` work
  along time, and need only one value in their window. `Std`, `Var`, `Cov`, `Slope`, `Resi`, `Skew`
  and `Kurt` are sample statistics.
- `Corr` and `Rsquare` are missing where a deviation is at most 2e-5, which blanks a coin that is
  priced in millionths. `EMA` reads the last 10N bars, and `WMA` has weights from N down to 1.
- `Ref`, `Delta`, `Abs`, `Sign`, `Log`, `Add`, `Sub`, `Mul`, `Div`, `Power`, `Greater`, `Less`,
  `And`, `Or`, `Not` and `If` are as in Qlib. `Gt`, `Ge`, `Lt`, `Le` and `Eq` are false where a side
  is missing, and `Ne` is true. Write `($x > 0) & ($y > 0)` with its brackets, as in Python.
- A window that is negative, 0 or fractional is refused, except a smoothing rate in `EMA` or `Mean`.
  So are `Mask`, `ChangeInstrument`, `P`, `PRef`, `PFeature`, `TResample`, `Rolling` and `Feature`.
- Adding at most 1e-12 is a guard against dividing by 0, and keeps the unit. A guarded ratio such as
  Alpha158's `VMA` can still reach 1e20, so rank it before you average it.

Some of pyqlib's faults are not reproduced. It takes a gap for the extreme in `IdxMax` and `IdxMin`,
divides `WMA` again by the count, lets running sums remember values that have left the window, gives
infinity for `Log` of 0, and does not add conditions up.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial

from ...errors import FormulaError
from ...protocol.settings import MAX_WINDOW
from ..nodes import Expr, call, constant
from ..units import CONDITION
from .arithmetic import applied, calculate, compare, renamed
from .native import signed
from .syntax import COMPARISONS, Function, Syntax, by_name, loosest_first, number, tokens

_SIGNS = {
    **{"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Power": "**", "And": "&", "Or": "|"},
    **{"Gt": ">", "Ge": ">=", "Lt": "<", "Le": "<=", "Eq": "==", "Ne": "!="},
}
_WINDOWS = {
    "Ref": "delay",
    "Delta": "delta",
    "Resi": "qlib_resid",
    **{
        name: f"qlib_{name.lower()}"
        for name in (
            *("Sum", "Mean", "WMA", "EMA", "Min", "Max", "IdxMin", "IdxMax", "Rank"),
            *("Std", "Mad", "Skew", "Kurt", "Slope", "Rsquare"),
        )
    },
}
_OTHER_ASSET = "reads another instrument; add that series to the data as a column"
_REPORTS = "reads Qlib's point-in-time reports; add them as a column, dated when published"
_REFUSED = {
    "changeinstrument": f"ChangeInstrument {_OTHER_ASSET}",
    "mask": f"Mask {_OTHER_ASSET}",
    "p": f"P {_REPORTS}",
    "pref": f"PRef {_REPORTS}",
    "pfeature": f"PFeature {_REPORTS}",
    "tresample": "TResample changes the calendar; resample the data instead",
    "rolling": "Rolling names a pandas method to run; use its operator, such as Mean",
    "feature": "Feature takes quoted text; write the field as $name",
}


def _window(name: str, arg: Expr) -> int:
    n = number("N", name, arg)
    if n < 0:
        raise FormulaError(f"{name} with N = {n:g} reads the future; a formula cannot look ahead")
    if n == 0:
        raise FormulaError(f"{name} with N = 0 depends on where loading began; give it a window")
    if n != int(n) or n > MAX_WINDOW:
        raise FormulaError(f"N in {name} must be a whole number up to {MAX_WINDOW:,}, not {n:g}")
    return int(n)


def _span(name: str, rate: float) -> Expr:
    span = 2 / rate - 1
    if span > MAX_WINDOW or not math.isclose(span, round(span)):
        raise FormulaError(
            f"{name} with N = {rate:g} is an EMA of span {span:g}; "
            f"give EMA a whole span up to {MAX_WINDOW:,}"
        )
    return constant(round(span))


def _rolling(name: str, x: Expr, n: Expr) -> Expr:
    if name in ("EMA", "Mean") and n.number is not None and 0 < n.number < 1:
        return _rolling("EMA", x, _span(name, n.number))
    return call(_WINDOWS[name], [x], [_window(name, n)])


def _paired(name: str, x: Expr, y: Expr, n: Expr) -> Expr:
    return call(f"qlib_{name.lower()}", [x, y], [_window(name, n)])


def _quantile(x: Expr, n: Expr, q: Expr) -> Expr:
    return call("qlib_quantile", [x], [_window("Quantile", n), number("q", "Quantile", q)])


def _median(x: Expr, n: Expr) -> Expr:
    return call("qlib_quantile", [x], [_window("Med", n), 0.5])


def _variance(x: Expr, n: Expr) -> Expr:
    return applied("power", call("qlib_std", [x], [_window("Var", n)]), constant(2))


def _family(parameters: str, build: Callable[..., Expr], *names: str) -> list[Function]:
    return [Function(f"{name}({parameters})", partial(build, name)) for name in names]


_FUNCTIONS = by_name(
    renamed("Abs(x)", "abs"),
    renamed("Sign(x)", "sign"),
    renamed("Log(x)", "ln"),
    renamed("Not(a)", "not"),
    renamed("Greater(x, y)", "maximum"),
    renamed("Less(x, y)", "minimum"),
    *_family("x, N", _rolling, *_WINDOWS),
    *_family("x, y, N", _paired, "Corr", "Cov"),
    Function("Quantile(x, N, q)", _quantile),
    Function("Med(x, N)", _median),
    Function("Var(x, N)", _variance),
)


class Qlib(Syntax):
    """Qlib runs its text as Python, so `&` and `|` bind tighter than a comparison."""

    token = tokens(r"\$+\w+|[^\W\d]\w*", r"[<>=!]=|\*\*")
    precedence = loosest_first(COMPARISONS, ("|",), ("&",), ("+", "-"), ("*", "/"), ("**",))

    def __init__(self, names: Mapping[str, Expr]) -> None:
        super().__init__(names)
        self.functions = _FUNCTIONS | by_name(
            *_family("x, y", lambda name, x, y: self.infix(_SIGNS[name], x, y), *_SIGNS),
            Function("If(a, x, y)", self._choose),
            Function("Count(x, N)", self._count),
        )

    def infix(self, sign: str, *args: Expr) -> Expr:
        if sign == "!=":
            return applied("not", self.infix("==", *args))
        if sign in COMPARISONS:
            return self._decided(compare(sign, *args))
        if sign not in ("&", "|"):
            return calculate(sign, *args)
        if any(arg.unit != CONDITION for arg in args):
            raise FormulaError(f"{sign} joins comparisons in brackets: ($x > 0) {sign} ($y > 0)")
        return signed(sign, args)

    def leaf(self, name: str) -> Expr:
        if name.startswith("$$"):
            raise FormulaError(f"{name} {_REPORTS}")
        found = self.field(name.removeprefix("$"))
        if not name.startswith("$"):
            raise FormulaError(f"Qlib writes the field {name} as ${name}")
        return found

    def function(self, name: str) -> Function:
        if name in _REFUSED:
            raise FormulaError(_REFUSED[name])
        return super().function(name)

    def _decided(self, condition: Expr) -> Expr:
        """In Qlib a comparison with a missing value is false, from the asset's first bar on."""
        leaves = ["close"] if "close" in self.names else condition.leaves()
        return applied("or_false", condition, self.names[leaves[0]]) if leaves else condition

    def _choose(self, a: Expr, x: Expr, y: Expr) -> Expr:
        condition = a if a.unit == CONDITION else self.infix("!=", a, constant(0))
        return applied("where", condition, x, y)

    def _count(self, x: Expr, n: Expr) -> Expr:
        present = self.infix(">=", applied("abs", x), constant(0))
        return call("qlib_sum", [present], [_window("Count", n)])
