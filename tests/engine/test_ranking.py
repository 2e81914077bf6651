"""Ranks against SciPy's, at the widths and on the values that strain the sorting network."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import rankdata

from evoquant_core.engine import ranks

TEXTURES = {
    "distinct": lambda r, shape: r.normal(size=shape),
    "whole numbers": lambda r, shape: r.integers(-3, 4, shape) * r.choice([-1.0, 1.0], shape),
    "fractions": lambda r, shape: r.integers(-40, 41, shape) / 40,
    "differences of fractions": lambda r, shape: np.subtract(
        *(r.integers(40, size=(2, *shape)) / 20).astype(np.float32)
    ),
    "near ties among outliers": lambda r, shape: np.where(
        r.random(shape) < 0.02,
        r.choice([-3.4e38, 3.4e38], shape),
        r.choice([-1, 1], shape) * (1 + r.integers(99, size=shape) * 2.0**-23),
    ),
    "subnormal": lambda r, shape: r.integers(-9, 9, shape) * 1e-45,
    "all sizes": lambda r, shape: r.uniform(-3, 3, shape) * 10.0 ** r.integers(-44, 38, shape),
}


@pytest.mark.parametrize("texture", TEXTURES)
def test_ranks_are_exact_at_every_depth_of_the_network(texture):
    random = np.random.default_rng(0)
    for assets in [
        *range(1, 70),
        127,
        128,
        129,
        200,
        256,
        300,
        512,
        513,
        800,
        1025,
        2100,
        4097,
        17000,
    ]:
        x = TEXTURES[texture](random, (19, assets)).astype(np.float32)
        # The last three bars, which are a tile of their own, have assets that it drops.
        universe = random.random(x.shape) < np.array([1, 0, *[0.9] * 14, 0.3, 0.3, 0])[:, None]
        x[2:][random.random(x[2:].shape) < 0.05] = np.nan
        plain = rankdata(np.where(universe, x, np.nan).astype(float), axis=1, nan_policy="omit")
        with np.errstate(invalid="ignore"):
            plain /= np.isfinite(plain).sum(axis=1, keepdims=True)
        assert_array_equal(ranks(x, universe), plain.astype(np.float32), f"{assets} assets")
