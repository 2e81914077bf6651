"""The cells of a universe as one flat array, bar after bar."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..arrays import Mask, Matrix, read_only

_Scalar = TypeVar("_Scalar", bound=np.generic)


class CrossSections:
    """A row is one member on one bar. No row's place depends on an asset that joins later."""

    def __init__(self, universe: Mask) -> None:
        self.shape, self._cells = universe.shape, np.flatnonzero(universe)
        self.starts: NDArray[np.int64] = read_only(np.append(0, universe.sum(axis=1).cumsum()))
        """Each bar's first row, and then the count of all rows."""

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def assets(self) -> NDArray[np.int64]:
        """Each row's column."""
        return np.asarray(self._cells % self.shape[1])

    def rows(self, bars: slice) -> slice:
        return slice(int(self.starts[bars.start]), int(self.starts[bars.stop]))

    def gather(self, values: NDArray[_Scalar]) -> NDArray[_Scalar]:
        return values.take(self._cells)

    def scatter(self, values: Matrix, blank: float = np.nan) -> Matrix:
        matrix = np.full(self.shape, blank, np.float32)
        matrix.ravel()[self._cells] = values
        return matrix

    def spread(self, by_bar: NDArray[np.float64]) -> Matrix:
        """Each bar's value on each of its rows."""
        return np.repeat(by_bar.astype(np.float32), np.diff(self.starts))

    def sums(self, values: Matrix | Mask) -> NDArray[np.float64]:
        """By bar."""
        sums, filled = np.zeros(self.shape[0]), np.diff(self.starts) > 0
        sums[filled] = np.add.reduceat(values, self.starts[:-1][filled], dtype=np.float64)
        return sums

    def means(self, values: Matrix, known: Mask) -> NDArray[np.float64]:
        """By bar, of the rows that are `known`; 0 where none is."""
        return self.sums(np.where(known, values, 0)) / np.maximum(self.sums(known), 1)
