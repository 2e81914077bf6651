"""A kilobyte that stands for a factor's values when clones are looked for."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Matrix
from ..data import Panel
from ..engine import Strips, layout_of, ranks
from ..validation.streams import stream

BARS, ASSETS = 32, 32
Sketches = NDArray[np.int8]


class Sketcher:
    """Samples the same assets on the same bars from every factor, and ranks them on each bar."""

    def __init__(self, panel: Panel, bars: slice, seed: int, lag: int = 0) -> None:
        """`sample_later` takes the same assets `lag` bars later."""
        random = stream(seed, "sketch")
        rows = np.linspace(bars.start, bars.stop - 1, BARS).astype(np.int32)
        columns = np.zeros((BARS, ASSETS), np.int32)
        self._sampled = np.zeros((BARS, ASSETS), np.bool_)
        for i, row in enumerate(rows):
            members = np.flatnonzero(panel.universe[row] & panel.universe[row + lag]).tolist()
            chosen = random.sample(members, min(len(members), ASSETS))
            columns[i, : len(chosen)], self._sampled[i, : len(chosen)] = chosen, True
        self._cells, self._later = (
            layout_of(panel).sample(rows[:, None] + bars, columns) for bars in (0, lag)
        )

    def sample(self, values: Strips) -> Matrix:
        return values.room.take(self._cells)

    def sample_later(self, values: Strips) -> Matrix:
        return values.room.take(self._later)

    def __call__(self, samples: Sequence[Matrix]) -> Sketches:
        """Twice each value's distance from the middle rank, which is a whole number."""
        if not samples:
            return no_sketches()
        ranked = ranks(np.concatenate(samples), np.tile(self._sampled, (len(samples), 1)))
        seen = ~np.isnan(ranked)
        count = seen.sum(axis=1, keepdims=True, dtype=np.float32)
        distances = np.where(seen, np.rint(2 * count * ranked - count - 1), 0)
        return distances.astype(np.int8).reshape(len(samples), -1)


def no_sketches() -> Sketches:
    return np.empty((0, BARS * ASSETS), np.int8)


def correlations(first: Sketches, second: Sketches) -> Floats:
    """Of each with the one in the same place."""
    a, b = first.astype(float), second.astype(float)
    sizes = np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    return np.asarray((a * b).sum(axis=1) / np.maximum(sizes, 1))


def distinct(sketches: Sketches, alike: float) -> list[int]:
    """The places of those that no earlier one, itself kept, is correlated with by more."""
    close, kept = similarity(sketches) > alike, list[int]()
    for place in range(len(sketches)):
        kept += [place] * (not close[place, kept].any())
    return kept


def similarity(sketches: Sketches) -> Floats:
    """Absolute correlations. The sums are whole numbers below 2**24, so exact in any order."""
    values = sketches.astype(np.float32)
    products = np.abs(values @ values.T).astype(np.float64)
    norms = np.sqrt(np.maximum(products.diagonal(), 1))
    return np.asarray(products / np.outer(norms, norms))
