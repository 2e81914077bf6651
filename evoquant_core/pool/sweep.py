"""Formulas that are written without a look at any label, and a cheap first look at each.

The sweep goes through the forms of published factors, a little further in each cycle, and then on
to random formulas.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, count, islice

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data.fields import KNOWN_UNITS
from ..executor import Executor, batches
from ..expr import Expr, call
from ..search import Grammar
from ..search.sketch import Sketcher, correlations, distinct
from ..validation.streams import stream
from .context import PoolContext
from .forms import published_forms
from .scoring import DECIMALS, t_before

_MOST_NODES = 9
"""Of a quantity. Two of them and their correlation then fit in a formula."""
_ALIKE = 0.85
_BARREN = 20_000
"""After so many formulas in a row that are not new, a vocabulary is taken to be used up."""


def bar_quantities(context: PoolContext) -> list[str]:
    """What the fields and the terminals say of a single bar, such as its range or its gap.

    Of those that moved alike before the first cut, the smallest stands for all.
    """
    grammar, past = context.grammar, context.past(0)
    fields = [
        leaf for leaf in grammar.leaves.values() if not (leaf.definition or leaf.unit.comparable)
    ]
    found = [leaf for leaf in reversed(grammar.leaves.values()) if leaf.warm_up <= 1]
    found += [call("pct_change", [field], [1]) for field in reversed(fields)]
    # A user's column is compared only with the known fields, so that hundreds give no more pairs.
    pairs = (pair for pair in combinations(fields, 2) if pair[0].unit == pair[1].unit)
    found += [call("div", pair) for pair in pairs if pair[1].text in KNOWN_UNITS]
    if {"open", "high", "low", "close"} <= grammar.leaves.keys():
        body = grammar.parse("(close - open) / (high - low)")
        found += [body, call("abs", [body]), grammar.parse("abs(log(open / delay(close, 1)))")]
    found += [call("sign", [call("pct_change", [x], [1])]) for x in fields if x.text == "volume"]
    found += [node for leaf in grammar.leaves.values() for node in leaf.expanded().walk()]
    usable = (
        node
        for node in dict.fromkeys(found)
        if node.warm_up <= 1
        and node.size <= _MOST_NODES
        and node.leaves()
        and grammar.can_hold(node)
    )
    quantities = sorted(usable, key=lambda node: node.size)
    window = context.protocol.terminals.horizons[1]
    moves = past.evaluator.each(call("ts_zscore", [node], [window]) for node in quantities)
    kept = distinct(past.sketch(list(map(past.sketch.sample, moves))), _ALIKE)
    return [quantities[place].text for place in kept]


def sweep(context: PoolContext, quantities: Sequence[str], cycle: int) -> list[str]:
    """The cycle's formulas. No earlier cycle had any of them."""
    grammar, size = context.grammar, max(context.trials(context.protocol.pool.sweep), 1)
    random, parts = stream(context.protocol.seed, "sweep"), list(map(context.recall, quantities))
    trees = (grammar.random_formula(random) for _ in count()) if grammar.families else iter(())
    evolving = context.protocol.search.evolve
    formulas = chain(published_forms(grammar, parts, random), trees) if evolving else trees
    return list(islice(_new(grammar, formulas), cycle * size, (cycle + 1) * size))


def first_looks(context: PoolContext, formulas: Sequence[str], executor: Executor) -> pd.DataFrame:
    """A row for each: `expression`, `persistence`, and its t in each world as `t_0`, `t_1`, ..."""

    def inner(text: str) -> str:
        return text.rpartition("(")[2]  # neighbours then share their parts

    texts = sorted(formulas, key=lambda text: (inner(text), text))
    parts = list(batches(texts, executor.width))
    columns = ["persistence", *(f"t_{world}" for world in range(len(context.cuts)))]
    rows = np.vstack([np.empty((0, len(columns))), *executor.map(_look, context, parts)])
    return pd.DataFrame(rows.round(DECIMALS), columns=columns).assign(expression=texts)


def _look(context: PoolContext, texts: Sequence[str]) -> Floats:
    """Persistence is a formula's rank correlation with itself some bars later, before any cut."""
    protocol, past, first = context.protocol, context.past(-1), context.cuts[0]
    lag = min(protocol.terminals.horizons[0], first // 8)
    sketch = Sketcher(past.panel, slice(3 * first // 4, first - lag), protocol.seed, lag)
    ends = np.maximum(np.array(context.cuts) - protocol.portfolio.purge_bars, 0)
    ts, now, later = [], [], []
    for values in past.evaluator.each(map(context.recall, texts)):
        ts.append(t_before(past.plain_book.ic(values), ends))
        now.append(sketch.sample(values))
        later.append(sketch.sample_later(values))
    return np.column_stack([correlations(sketch(now), sketch(later)), ts])


def _new(grammar: Grammar, formulas: Iterator[Expr]) -> Iterator[str]:
    seen, barren = set(), 0
    for expr in formulas:
        if expr.text not in seen and grammar.admits(expr):
            seen.add(expr.text)
            barren = 0
            yield expr.text
        elif (barren := barren + 1) > _BARREN:
            return
