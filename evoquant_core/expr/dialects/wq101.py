"""The notation of Kakushadze's "101 Formulaic Alphas". Its windows are the native ones.

- `rank` and `scale` work across the universe, and `indneutralize` within the groups of the
  `--sectors` file. That file has one level, so `IndClass.industry` and `IndClass.subindustry` use
  the same groups as `IndClass.sector`, with a `TranslationWarning`.
- `delay`, `delta`, `sum`, `product`, `stddev`, `correlation`, `covariance`, `decay_linear`,
  `ts_min`, `ts_max` and `ts_rank` need half of their window. A fractional window is floored.
- `ts_argmax` and `ts_argmin` count the bars since the extreme. Ports that use NumPy's `argmax`
  count from the other end.
- `min` and `max` are rolling if the second argument is a number, so write `max(0, x)` for a floor.
  `signedpower(x, a)` is `sign(x) * abs(x)^a`. `abs`, `sign`, `log`, `^`, `&&`, `||` and `a ? x : y`
  are as in the paper.
- `cap` is `market_cap`, or else the close times `shares_outstanding`. `adv20` is the mean of
  `dollar_volume`, except where it is compared with `volume` itself, as in Alpha 7, which would
  otherwise be constant.
- If the data has no `vwap`, the typical price `vwap_proxy` stands in with a warning. That makes a
  different factor, which says nothing of where the volume traded.

Many of the 101 are not free of units, so a study will not admit them.
"""

import math
import re
import warnings
from functools import partial

from ...errors import FormulaError
from ...protocol.settings import MAX_WINDOW
from ..nodes import Expr, call, constant, leaf
from ..units import CONDITION, NUMBER
from .arithmetic import applied, calculate, compare, renamed
from .syntax import COMPARISONS, Function, Syntax, by_name, loosest_first, number, tokens

_GROUPS = ("indclass.sector", "indclass.industry", "indclass.subindustry")
_LOGIC = {"&&": "and", "||": "or"}
_WINDOWS = {
    "sum(x, d)": "ts_sum",
    "product(x, d)": "ts_product",
    "stddev(x, d)": "ts_std",
    "correlation(x, y, d)": "ts_corr",
    "covariance(x, y, d)": "ts_cov",
    **{f"{name}(x, d)": name for name in ("delay", "delta", "decay_linear", "ts_rank")},
    **{f"{name}(x, d)": name for name in ("ts_min", "ts_max", "ts_argmin", "ts_argmax")},
}


class TranslationWarning(UserWarning):
    """A formula was translated to the nearest thing that the data can support."""


def _warn(text: str) -> None:
    warnings.warn(text, TranslationWarning, stacklevel=1)


def _rolling(signature: str, operator: str, *args: Expr) -> Expr:
    days = number("d", signature, args[-1])
    if not 1 <= math.floor(days) <= MAX_WINDOW:
        future = " (a formula cannot look ahead)" if days < 0 else ""
        raise FormulaError(
            f"d in {signature} is a window of 1 to {MAX_WINDOW:,} bars, not {days:g}{future}"
        )
    return call(operator, args[:-1], [math.floor(days)])


def _extreme(name: str, x: Expr, y: Expr) -> Expr:
    if y.number is None:
        return applied(f"{name}imum", x, y)
    if y.number < 1:
        raise FormulaError(
            f"{name}(x, {y}) would take {y} for a window; to bound x, write {name}({y}, x)"
        )
    return _rolling(f"{name}(x, d)", f"ts_{name}", x, y)


def _scale(x: Expr, total: Expr | None = None) -> Expr:
    scaled = applied("cs_scale", x)
    return scaled if total is None else applied("mul", scaled, total)


def _neutralize(x: Expr, group: Expr) -> Expr:
    if group.text not in _GROUPS:
        raise FormulaError(
            f"g in indneutralize(x, g) is IndClass.sector, .industry or .subindustry, not {group}"
        )
    if (level := group.text.partition(".")[2]) != "sector":
        _warn(
            f"IndClass.{level} uses the groups of the sector file, which has one level. "
            f"To follow the formula exactly, give a file with each asset's {level}."
        )
    return applied("sector_neutral", x)


def _condition(x: Expr) -> Expr:
    return x if x.unit == CONDITION else compare("!=", x, constant(0))


class WorldQuant(Syntax):
    token = tokens(r"[^\W\d]\w*(?:\.[^\W\d]\w*)?", r"[<>=!]=|&&|\|\|")
    precedence = loosest_first(
        ("?",), ("||",), ("&&",), COMPARISONS, ("+", "-"), ("*", "/"), ("^",)
    )
    functions = by_name(
        renamed("abs(x)", "abs"),
        renamed("sign(x)", "sign"),
        renamed("log(x)", "ln"),
        renamed("rank(x)", "cs_rank"),
        renamed("signedpower(x, a)", "signed_power"),
        Function("scale(x, a)", _scale, optional=1),
        Function("indneutralize(x, g)", _neutralize),
        *(Function(f"{name}(x, d)", partial(_extreme, name)) for name in ("min", "max")),
        *(Function(text, partial(_rolling, text, name)) for text, name in _WINDOWS.items()),
    )

    def infix(self, sign: str, *args: Expr) -> Expr:
        if sign == "?":
            return applied("where", _condition(args[0]), *args[1:])
        if sign in _LOGIC:
            return applied(_LOGIC[sign], *map(_condition, args))
        if sign in COMPARISONS:
            return compare(sign, *self._in_like_units(*args))
        return calculate(sign, *args)

    def leaf(self, name: str) -> Expr:
        if name in self.names:
            return self.names[name]
        if name.startswith("indclass."):
            return leaf(name, NUMBER)
        if days := re.fullmatch(r"adv([0-9]{1,9})", name):
            return _rolling("adv{d}", "ts_mean", self._money(), constant(int(days[1])))
        if name == "vwap" and "vwap_proxy" in self.names:
            _warn(
                "This data has no vwap, so vwap_proxy, (high + low + close) / 3, stands in for it. "
                "To follow the formula exactly, give a vwap or an amount column."
            )
            return self.names["vwap_proxy"]
        return self._cap() if name == "cap" else self.field(name)

    def finish(self, tree: Expr) -> Expr:
        for name in tree.leaves():
            if name.startswith("indclass."):
                raise FormulaError(f"{name} is a grouping, and stands only in indneutralize(x, g)")
        return tree

    def _in_like_units(self, x: Expr, y: Expr) -> tuple[Expr, Expr]:
        """The two sides of a comparison, with `adv` in shares if it is measured against `volume`.

        The paper's adv is money, so `adv20 < volume` in Alpha 7 and `1 < volume / adv20` in
        Alpha 21 would be false for every stock that costs more than a few dollars.
        """
        if y.number is not None:
            return self._ratio_in_shares(x), y
        if x.number is not None:
            return x, self._ratio_in_shares(y)
        return self._adv_in_shares(x, y), self._adv_in_shares(y, x)

    def _ratio_in_shares(self, ratio: Expr) -> Expr:
        if ratio.op is None or ratio.op.name != "div":
            return ratio
        x, y = ratio.args
        return applied("div", self._adv_in_shares(x, y), self._adv_in_shares(y, x))

    def _adv_in_shares(self, x: Expr, against: Expr) -> Expr:
        # Only adv gives ts_mean in this dialect.
        if against.text != "volume" or x.op is None or x.op.name != "ts_mean":
            return x
        _warn(
            f"adv{x.literals[0]:g} is money, but is compared with volume, so it is taken in shares "
            "there. To compare money, write dollar_volume for volume."
        )
        return call("ts_mean", [against], x.literals)

    def _money(self) -> Expr:
        return self.names.get("dollar_volume") or self._at_close("volume")

    def _cap(self) -> Expr:
        if "market_cap" not in self.names and "shares_outstanding" not in self.names:
            raise FormulaError("cap needs a column named market_cap or shares_outstanding")
        return self.names.get("market_cap") or self._at_close("shares_outstanding")

    def _at_close(self, shares: str) -> Expr:
        return applied("mul", self.field("close"), self.field(shares))
