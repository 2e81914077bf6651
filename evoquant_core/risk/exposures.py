"""Exposures, as centred ranks across the universe."""

import numpy as np

from ..arrays import Mask, Matrix, read_only
from ..data import Panel, per_panel
from ..engine import Evaluator, ranks
from ..engine.kernels.compiler import compiled
from ..expr import parse
from ..terminals import Names


def centred_ranks(values: Matrix, universe: Mask) -> Matrix:
    """Each bar's ranks, between -0.5 and 0.5 with a mean of 0."""
    ranked = ranks(values, universe)
    centred = np.empty(ranked.shape, np.float32)
    _centre(read_only(ranked), centred)
    return read_only(centred)


@compiled
def _centre(ranked: Matrix, centred: Matrix) -> None:
    for t in range(len(ranked)):
        count = 0
        for j in range(ranked.shape[1]):
            count += not np.isnan(ranked[t, j])
        middle = np.float32(count + 1) / np.float32(2 * count)
        for j in range(ranked.shape[1]):
            centred[t, j] = ranked[t, j] - middle


@per_panel
def beta_ranks(panel: Panel, window: int) -> Matrix:
    """To the equal-weighted universe. Only closes are read, so no field can stand in for them."""
    formula = f"ts_beta(pct_change(close, 1), cs_mean(pct_change(close, 1)), {window})"
    betas = Evaluator(panel).values(parse(formula, Names({"close": "price"})))
    return centred_ranks(betas, panel.universe)
