"""Runs a time-series kernel on each trading session apart, so that no window spans a break."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Codes, Matrix, aligned, read_only


class Sessions:
    """Sessions of about one length are laid side by side, and the kernel takes them for assets."""

    def __init__(self, sessions: Codes) -> None:
        starts = np.flatnonzero(np.diff(sessions, prepend=-1))
        lengths = np.diff(starts, append=len(sessions))
        sizes = np.ceil(np.log2(lengths))
        self._layouts = []
        for size in np.unique(sizes):
            first, length = starts[sizes == size], lengths[sizes == size]
            steps = np.arange(length.max())[:, None]
            # A short session repeats its last bar, which no earlier value can see.
            self._layouts.append((first + np.minimum(steps, length - 1), steps < length))

    def run(
        self,
        kernel: Callable[..., None],
        inputs: Sequence[Matrix],
        literals: Sequence[float],
        out: Matrix,
    ) -> None:
        for rows, real in self._layouts:
            apart = [read_only(x[rows].reshape(len(rows), -1)) for x in inputs]
            result = aligned(apart[0].shape)
            kernel(*apart, *literals, result)
            out[rows[real]] = result.reshape(*rows.shape, -1)[real]
