"""Keeps matrices for their next use, within a number of megabytes."""

from collections.abc import Callable, Hashable

from ..arrays import Matrix


class KeptMatrices:
    """It keeps the first that fit. Every finalist asks for the same ones in the same order, so
    dropping the oldest would drop each just before it is wanted.
    """

    def __init__(self, megabytes: float, shape: tuple[int, int]) -> None:
        """Each counts as bars by assets of that `shape`, since it may be a view of so many."""
        self._capacity = int(megabytes * 2**20) // max(4 * shape[0] * shape[1], 1)
        self._kept: dict[Hashable, Matrix] = {}

    def get(self, key: Hashable, work_out: Callable[[], Matrix]) -> Matrix:
        if key in self._kept:
            return self._kept[key]
        found = work_out()
        if len(self._kept) < self._capacity:
            self._kept[key] = found
        return found
