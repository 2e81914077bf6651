"""Removes exposures from scores, by least squares across the assets of each bar (Gram-Schmidt)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..arrays import Codes, Floats, Mask, Matrix, read_only
from ..engine.kernels.compiler import compiled, reducing
from .sections import CrossSections

_SPANNED = 1e-10
"""A share of a sum of squares below which what is left of it is rounding."""
_CELLS_AT_ONCE = 30_000


class Neutraliser:
    """Orthogonalises the exposures once, for any number of scores. Arrays have a value a row.

    It regresses on `scale` times each exposure, and on `scale` within each group. With the inverse
    of volatility as the scale, residuals times the scale are weights with no exposure at all.
    """

    def __init__(
        self, sections: CrossSections, exposures: Sequence[Matrix], groups: Codes, scale: Matrix
    ) -> None:
        """A missing exposure counts as 0, so centre them. Groups count from 0."""
        self._starts = sections.starts
        self._groups, self._scale = read_only(groups), read_only(scale)
        basis = np.zeros((len(exposures), len(sections)), np.float32)
        for place, exposure in enumerate(exposures):
            basis[place] = np.where(np.isnan(exposure), 0, exposure) * scale
        self._widest = int(np.diff(self._starts).max(initial=0))
        self._count = groups.max(initial=0) + 1
        _orthonormalise(basis, self._starts, self._groups, self._scale, *self._room())
        self._basis = read_only(basis)

    def directions(self, bar: int) -> Floats:
        """What is removed on one bar, as orthonormal vectors or zeros: the exposures come last."""
        rows = slice(self._starts[bar], self._starts[bar + 1])
        groups, scale = self._groups[rows], self._scale[rows].astype(float)
        vectors = np.zeros((self._count + len(self._basis), len(scale)))
        sizes = np.sqrt(np.bincount(groups, scale * scale))
        vectors[groups, np.arange(len(scale))] = scale / sizes[groups]
        vectors[self._count :] = self._basis[:, rows]
        return vectors

    def residuals(self, values: Matrix, exposures: int | None = None) -> Matrix:
        """Of one series, or of one in each row of a matrix. Whatever is spanned becomes just 0.

        Only so many of the first `exposures` are removed.
        """
        rest = np.array(values, np.float32, order="C", ndmin=2)
        basis = self._basis[:exposures]
        _remove(rest, basis, self._starts, self._groups, self._scale, *self._room())
        return rest.reshape(values.shape)

    def _room(self) -> tuple[Floats, Floats]:
        return np.empty(self._widest), np.empty((self._count, 2))


def residualise(
    x: Matrix, controls: Sequence[Matrix], universe: Mask, groups: Codes | None = None
) -> Matrix:
    """What is left of x after regressing it on the controls and on an intercept for each group.

    A control's missing value counts as 0, so centre the controls. Group -1 is one like any other.
    """
    codes = np.zeros(x.shape[1], np.int32) if groups is None else groups + 1
    order, edges = np.argsort(codes, kind="stable"), np.append(0, np.bincount(codes).cumsum())
    out, step = np.full(x.shape, np.nan, np.float32), max(_CELLS_AT_ONCE // max(x.shape[1], 1), 1)
    room = np.empty_like(order), np.empty_like(edges), np.empty((len(controls) + 1, len(order)))
    for bars in (slice(first, first + step) for first in range(0, len(x), step)):
        block = np.array([one[bars] for one in (*controls, x)], np.float32)
        scored = np.ascontiguousarray(universe[bars] & ~np.isnan(x[bars]))
        _regress(block, scored, order, edges, *room, out[bars])
    return read_only(out)


@reducing
def _dot(x: Floats, y: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * y[j]
    return total


@reducing
def _demean(values: Floats) -> None:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    mean = total / len(values)
    for j in range(len(values)):
        values[j] -= mean


@compiled
def _regress(
    block: Matrix,
    scored: Mask,
    order: NDArray[np.intp],
    edges: NDArray[np.intp],
    assets: NDArray[np.intp],
    starts: NDArray[np.intp],
    basis: Floats,
    out: Matrix,
) -> None:
    """The last of `block` on the others. `order` lists the assets, a group between two `edges`."""
    for t in range(len(out)):
        count = starts[0] = 0
        for group in range(len(edges) - 1):
            for asset in order[edges[group] : edges[group + 1]]:
                assets[count] = asset
                count += scored[t, asset]
            starts[group + 1] = count
        for k in range(len(block)):
            vector, given = basis[k, :count], block[k, t]
            for j in range(count):
                value = given[np.uint64(assets[j])]
                vector[j] = 0.0 if np.isnan(value) else value
            for group in range(len(starts) - 1):
                _demean(vector[starts[group] : starts[group + 1]])
            whole = _dot(vector, vector)
            for earlier in range(k):
                other = basis[earlier, :count]
                share = _dot(vector, other)
                for j in range(count):
                    vector[j] -= share * other[j]
            left = _dot(vector, vector)
            shrink = 1.0 if k == len(block) - 1 else 1 / np.sqrt(left)
            for j in range(count):
                vector[j] = vector[j] * shrink if left > _SPANNED * whole else 0.0
        for j in range(count):
            out[t, np.uint64(assets[j])] = basis[-1, j]


@reducing
def _residual(
    values: Matrix,
    basis: Matrix,
    first: int,
    groups: Codes,
    scale: Matrix,
    rest: Floats,
    sums: Floats,
) -> float:
    """One bar's, left in `rest`. Gives its sum of squares, or 0 if it is spanned."""
    count = len(values)
    own, scales = groups[first : first + count], scale[first : first + count]
    sums[:] = 0
    if len(sums) == 1:
        along = squares = 0.0
        for j in range(count):
            along += np.float64(values[j]) * scales[j]
            squares += np.float64(scales[j]) * scales[j]
        sums[0, 0], sums[0, 1] = along, squares
    else:
        for j in range(count):
            sums[own[j], 0] += np.float64(values[j]) * scales[j]
            sums[own[j], 1] += np.float64(scales[j]) * scales[j]
    for group in range(len(sums)):
        sums[group, 0] /= sums[group, 1]
    whole = left = 0.0
    for j in range(count):
        rest[j] = values[j] - sums[np.uint32(own[j]), 0] * scales[j]
        whole += rest[j] * rest[j]
    for k in range(len(basis)):
        vector, share = basis[k, first : first + count], 0.0
        for j in range(count):
            share += rest[j] * vector[j]
        for j in range(count):
            rest[j] -= share * vector[j]
    for j in range(count):
        left += rest[j] * rest[j]
    return left if left > _SPANNED * whole else 0.0


@compiled
def _orthonormalise(
    basis: Matrix,
    starts: NDArray[np.int64],
    groups: Codes,
    scale: Matrix,
    rest: Floats,
    sums: Floats,
) -> None:
    for t in range(len(starts) - 1):
        for k in range(len(basis)):
            vector = basis[k, starts[t] : starts[t + 1]]
            squares = _residual(vector, basis[:k], starts[t], groups, scale, rest, sums)
            shrink = 1 / np.sqrt(squares) if squares else 0.0
            for j in range(len(vector)):
                vector[j] = rest[j] * shrink


@compiled
def _remove(
    series: Matrix,
    basis: Matrix,
    starts: NDArray[np.int64],
    groups: Codes,
    scale: Matrix,
    rest: Floats,
    sums: Floats,
) -> None:
    for t in range(len(starts) - 1):
        for i in range(len(series)):
            values = series[i, starts[t] : starts[t + 1]]
            kept = 1.0 if _residual(values, basis, starts[t], groups, scale, rest, sums) else 0.0
            for j in range(len(values)):
                values[j] = kept * rest[j]
