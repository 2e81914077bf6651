"""The forms that published factors take, in the order in which a sweep tries them.

Most are a rolling statistic of one bar's quantities, a correlation of two, or one more operator on
either. Near windows give near formulas, so each form comes first with a middling window.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, zip_longest
from random import Random
from typing import Any

from ..data.fields import KNOWN_UNITS
from ..expr import Expr, call
from ..search import Grammar
from ..search.variation import joined

_LEVELS = ("ts_mean", "ts_std", "ts_max", "ts_min")
"""The statistics that have their input's unit."""
_STATISTICS = (*_LEVELS, "ts_skew", "ts_argmax", "ts_argmin", "ts_zscore", "ts_slope", "ts_rsquare")


def published_forms(grammar: Grammar, quantities: Sequence[Expr], random: Random) -> Iterator[Expr]:
    """In three rounds. Within each the forms take turns, so that the small ones are done first."""
    windows = sorted(grammar.windows)
    shortest, short, medium, longer, long, longest = (
        windows[len(windows) * seventh // 7] for seventh in range(1, 7)
    )
    factors = [x for x in grammar.leaves.values() if x.unit.comparable]
    terminals = [x for x in factors if x.warm_up > 1]
    fields = [x for x in grammar.leaves.values() if x.text in KNOWN_UNITS and x not in factors]
    series, pairs = list(dict.fromkeys([*quantities, *fields])), list(combinations(quantities, 2))
    kindred = [(x, y) for x, y in combinations(fields, 2) if x.unit == y.unit]

    def free(expr: Expr) -> Expr:
        return expr if expr.unit.comparable else _rolled("ts_zscore", expr, long)

    def each(build: Callable[..., Expr], *choices: Sequence[Any]) -> Iterator[Expr]:
        return _shuffled(random, build, *choices)

    def under(name: str, outer: int, inner: Sequence[int]) -> Iterator[Expr]:
        return each(lambda *x: _rolled(name, _rolled(*x), outer), _STATISTICS, quantities, inner)

    def extreme(x: Expr) -> Expr:
        return call("abs", [call("cs_zscore", [free(x)])])

    def product(pair: tuple[Expr, Expr], window: int) -> Expr:
        return _rolled("ts_mean", call("mul", list(map(free, pair))), window)

    first = [
        each(_rolled, _STATISTICS, series, [longer]),
        each(_rolled, _STATISTICS, quantities, [medium]),
        each(_contrast, _STATISTICS, kindred, [medium, longer]),
        each(_shape, list(combinations(_LEVELS, 2)), quantities, [longer]),
        *(each(_correlated, pairs, [window]) for window in (short, medium, longer)),
        *(under("ts_zscore", long, [window]) for window in (short, medium)),
        under("ts_mean", medium, [medium]),
        each(extreme, factors),
        each(lambda pair: joined("mul", *pair), list(combinations(factors, 2))),
        each(_lagged, quantities, quantities, [medium]),
    ]
    second = [
        each(_rolled, _STATISTICS, terminals, [medium, longer]),
        each(_rolled, _STATISTICS, quantities, [short, long]),
        each(_correlated, list(combinations([*terminals, *quantities], 2)), [longer]),
        each(_lagged, quantities, quantities, [longer]),
        each(product, pairs, [longer]),
        under("delay", medium, [short]),
        under("delta", medium, [medium]),
        under("ts_std", medium, [short]),
    ]
    third = [
        each(_rolled, _STATISTICS, [*quantities, *terminals], [shortest, long, longest]),
        each(_correlated, pairs, [shortest, long, longest]),
        each(lambda *x: extreme(_rolled(*x)), _STATISTICS, quantities, [medium]),
        each(
            lambda name, pair: _rolled(name, _correlated(pair, medium), medium),
            ("ts_zscore", "delta", "delay", "ts_std", "ts_max"),
            pairs,
        ),
    ]
    turns = (turn for forms in (first, second, third) for turn in zip_longest(*forms))
    return (free(expr) for turn in turns for expr in turn if expr)


def _rolled(name: str, x: Expr, window: int) -> Expr:
    return call(name, [x], [window])


def _correlated(pair: tuple[Expr, Expr], window: int) -> Expr:
    return call("ts_corr", pair, [window])


def _lagged(x: Expr, y: Expr, window: int) -> Expr:
    return _correlated((x, _rolled("delay", y, 1)), window)


def _contrast(name: str, pair: tuple[Expr, Expr], window: int) -> Expr:
    """One statistic of two fields that move together, such as the highs and the lows."""
    return call("div" if name in _LEVELS else "sub", [_rolled(name, x, window) for x in pair])


def _shape(names: tuple[str, str], x: Expr, window: int) -> Expr:
    return call("div", [_rolled(name, x, window) for name in names])


def _shuffled(
    random: Random, build: Callable[..., Expr], *choices: Sequence[Any]
) -> Iterator[Expr]:
    """Every combination of the choices once, in a scattered order, without listing them first."""
    total = math.prod(map(len, choices))
    first, stride = random.randrange(total or 1), max(round(0.618 * total), 1)
    while math.gcd(stride, total) > 1:
        stride += 1

    def combination(number: int) -> Iterator[Any]:
        for own in choices:
            number, place = divmod(number, len(own))
            yield own[place]

    return (build(*combination((first + n * stride) % total)) for n in range(total))
