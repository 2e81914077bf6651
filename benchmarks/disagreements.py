"""Traces a peer's disagreement on a formula to the first operator whose values part from ours.

The operator's float64 twin is the judge. It is given each side's own inputs at some of the cells
that differ, which tells a difference in the operator from rounding that it only magnifies.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

CELLS = 25
WIDESPREAD = 0.001
"""The share of cells that must differ at an operator, unless none has so many."""


class Cause(NamedTuple):
    operator: str
    how: str
    engine_is_right: bool
    """Whether the twin, on the engine's inputs, gives the engine's values."""


def trace(expr, engine, peer) -> Cause:
    """Both sides give any formula's values by `matrix`. Only the later half of the bars counts."""
    ours, theirs, faint = {}, {}, None
    for node in sorted(dict.fromkeys(expr.walk()), key=lambda node: node.size):
        ours[node] = engine.matrix(node)
        theirs[node] = np.array(peer.matrix(node)) if node.op else ours[node]
        apart = differ(ours[node], theirs[node], typical(ours[node]))
        apart[: len(apart) // 2] = False
        if apart.mean() > WIDESPREAD:
            return _judge(node, apart, ours, theirs)
        faint = faint or ((node, apart) if apart.any() else None)
    return _judge(*faint, ours, theirs) if faint else Cause("scoring", "same values", True)


def typical(x) -> float:
    sizes = np.abs(x[-20:][np.isfinite(x[-20:])])
    return float(np.median(sizes)) if len(sizes) else 0.0


def differ(x, y, scale: float):
    return ~np.isclose(y, x, rtol=1e-3, atol=1e-3 * scale, equal_nan=True)


def _judge(node, apart, ours, theirs) -> Cause:
    cells, scale, ways, right = np.argwhere(apart), typical(ours[node]), Counter(), True
    for t, j in cells[:: -(-len(cells) // CELLS)]:
        right &= not differ(_twin(node, ours, t, j), ours[node][t, j], scale)
        plain, found = _twin(node, theirs, t, j), theirs[node][t, j]
        if not differ(plain, found, scale):
            before = " and ".join(sorted({arg.op.name for arg in node.args if arg.op}))
            ways[f"magnifies the rounding of {before}"] += 1
        elif np.isnan(found):
            ways["missing where the twin has a value"] += 1
        else:
            ways["a value where the twin has none" if np.isnan(plain) else "another value"] += 1
    return Cause(node.op.name, ways.most_common(1)[0][0], right)


def _twin(node, values, t: int, j: int) -> float:
    if node.op.context:
        bar = values[node.args[0]][t : t + 1].astype(float)
        found = node.op.twin(bar, np.ones(bar.shape, bool))[0, j]
    else:
        bars = slice(max(t - sum(node.literals), 0), t + 1)
        histories = (values[arg][bars, j : j + 1].astype(float) for arg in node.args)
        found = node.op.twin(*histories, *node.literals)[-1, 0]
    return found if np.isfinite(found) else np.nan
