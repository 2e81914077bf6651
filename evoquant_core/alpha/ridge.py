"""Ridge regression, with a penalty for each family of inputs that follows from its evidence."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..engine.kernels.compiler import compiled
from ..executor import Executor
from ..risk import one_thread
from ..terminals import OWN
from .sample import UNIT, Sample, without_gaps

LIGHTNESS = (0.03, 1.0)
"""Multiples of the penalties that the evidence suggests. Those are too heavy where the inputs'
common movements are riskier than their differences."""
_ROUNDS = 8
_POOLING = 2
"""A family's prior variance is pulled to the common one, as by so many more inputs."""
_HEAVIEST = 50
_JITTER = 1e-3


class Moments(NamedTuple):
    """Of the neutral inputs and labels on the bars before a refit."""

    gram: Floats
    """The mean product of each two inputs."""
    products: Floats
    """Bars by inputs: the sums of an input times the label, over the rows of all those bars."""


class RunningSums(NamedTuple):
    """Those of one label, hedged or not, from which every refit takes its `Moments`."""

    grams: Floats
    """By refit: over the bars before it."""
    products: Floats
    """Bars by inputs."""
    ends: list[int]
    """The bar of each refit."""
    starts: NDArray[np.int64]

    def before(self, refit: int, purged: int) -> Moments:
        """Labels count only up to `purged` bars before the refit. Every input is known by then."""
        end = self.ends[refit]
        known = max(end - purged, 0)
        gram = self.grams[refit] / max(self.starts[end], 1)
        return Moments(gram, self.products[:known] / max(self.starts[known], 1))


def running_sums(sample: Sample, ends: list[int], executor: Executor) -> list[list[RunningSums]]:
    """By whether they are hedged, and by horizon. Each bar is added once."""
    parts = executor.map(_sums, sample, list(map(range, [0, *ends], ends)))
    grams = np.stack([own for own, _ in parts], axis=1).cumsum(axis=1)
    products = np.concatenate([own for _, own in parts], axis=2)
    return [
        [RunningSums(own, one, ends, sample.starts) for one in labels]
        for own, labels in zip(grams, products, strict=True)
    ]


@one_thread()
def _sums(sample: Sample, bars: range) -> tuple[Floats, Floats]:
    """The grams of some bars, unhedged and hedged, and each label's products on each of them.

    No input is made neutral. Its parts along the risk model's directions are taken from the gram,
    and the labels have no such parts.
    """
    inputs, kinds = len(sample.ranks), sample.labels.shape[:2]
    grams, products = np.zeros((2, inputs, inputs)), np.zeros((*kinds, len(bars), inputs))
    for place, bar in enumerate(bars):
        rows = slice(sample.starts[bar], sample.starts[bar + 1])
        # Sums of a thousand products of whole steps are exact in single precision.
        x = without_gaps(sample.ranks[:, rows]).astype(np.float32)
        directions, unhedged = sample.book.risk.directions(bar)
        along = np.vstack([directions, *sample.labels[..., rows]]) @ x.astype(float).T
        styles, components = along[:unhedged], along[unhedged : len(directions)]
        grams[0] += x @ x.T - styles.T @ styles
        grams[1] -= components.T @ components
        products[:, :, place] = along[len(directions) :].reshape(*kinds, inputs)
    return grams.cumsum(axis=0) * float(UNIT) ** 2, products * float(UNIT)


class Ridge:
    """It fits one forecast for each of `LIGHTNESS`, each with a variance of 1."""

    def __init__(self, families: Sequence[str], horizon: int) -> None:
        self._families, self._horizon = np.array(families), horizon
        self.coefficients: Floats = np.zeros((len(LIGHTNESS), len(families)))

    def fit(self, moments: Moments, usable: Mask) -> Self:
        gram, products = (
            moments.gram[np.ix_(usable, usable)],
            moments.products.compress(usable, axis=1),
        )
        self.coefficients = np.zeros((len(LIGHTNESS), len(usable)))
        if len(products) < 4 or not (noise := _noise(products, self._horizon)).any():
            return self
        families, means = self._families[usable], products.sum(axis=0)
        penalties, own = _penalties(gram, means, noise, families), families == OWN
        fits = [np.linalg.solve(gram + np.diag(x * penalties + _JITTER), means) for x in LIGHTNESS]

        def size(slopes: Floats) -> float:
            return float(np.sqrt(slopes @ gram @ slopes + 1e-300))

        for row, slopes in zip(self.coefficients, fits, strict=True):
            # The evidence still says how much is owed to the user's columns, and to the rest.
            parts = (slopes * g * size(fits[-1] * g) / size(slopes * g) for g in (own, ~own))
            row[usable] = (total := np.sum(list(parts), axis=0)) / size(total)
        return self


def _noise(products: Floats, horizon: int) -> Floats:
    """The variance of each input's sum of products, from spans longer than labels overlap for."""
    span = 1 if horizon == 1 else max(min(2 * horizon, len(products) // 4), 1)
    window, squares = np.zeros((2, products.shape[1]))
    _add_squares(products, products.mean(axis=0), span, window, squares)
    return np.asarray(squares / (len(products) - span) * len(products) / span)


@compiled
def _add_squares(
    products: Floats, means: Floats, span: int, window: Floats, squares: Floats
) -> None:
    """Of the sums, about the means, over every `span` bars but the first."""
    for t in range(len(products)):
        for i in range(len(means)):
            window[i] += products[t, i] - (products[t - span, i] if t >= span else means[i])
            squares[i] += window[i] ** 2 if t >= span else 0.0


def _penalties(gram: Floats, means: Floats, noise: Floats, names: NDArray[np.str_]) -> Floats:
    """Noise over each family's prior variance, by the updates of "Bayesian Interpolation".

    The built-in families are pooled with each other. The user's columns start from a prior of
    their own, since they were brought for a reason.
    """
    families, own = np.unique(names, return_inverse=True)[1], names == OWN
    errors = np.sqrt(noise / np.diag(gram))
    unit, gram = float(np.mean(errors**2)), gram + _JITTER * np.eye(len(gram))
    errors = np.maximum(errors, 1e-3 * unit**0.5)
    whitening = _inverse_root(gram).T / errors
    design, prior = whitening @ gram, np.full(len(gram), unit)
    evidence, precision = design.T @ whitening @ means, design.T @ design
    for _ in range(_ROUNDS):
        root = _inverse_root(precision + np.diag(1 / prior))  # of the posterior's covariance
        squares = np.square(evidence @ root @ root.T)
        freedom = 1 - np.square(root).sum(axis=1) / prior
        common = max(squares[~own].sum() / (freedom[~own].sum() or 1), unit / _HEAVIEST)
        prior = np.bincount(families, squares)[families] + _POOLING * np.where(own, unit, common)
        prior /= np.bincount(families, freedom)[families] + _POOLING
    return np.asarray(unit / prior)


def _inverse_root(matrix: Floats) -> Floats:
    """Times its own transpose, it is the inverse of a positive definite matrix."""
    from scipy.linalg import cholesky, lapack

    return np.asarray(lapack.dtrtri(cholesky(matrix, check_finite=False))[0])
