"""The benchmark: buy the universe and hold it, at no cost."""

import numpy as np
import pandas as pd

from ..arrays import Floats, Mask, Matrix
from .prices import GONE


def buy_and_hold(close: Matrix, member: Mask, start: int) -> Floats:
    """Returns from `start`, of equal amounts bought at the close before it.

    An asset that joins later is bought at the mean size of the others. What one leaves behind is
    spread over the rest in proportion.
    """
    carried = pd.DataFrame(close).ffill(limit=GONE - 1).to_numpy()
    value, returns = np.zeros(close.shape[1]), np.zeros(len(close) - start)
    for bar in range(start - 1, len(close) - 1):
        in_gap = np.isnan(close[bar]) & ~np.isnan(carried[bar])
        value *= member[bar] | in_gap
        held = value > 0
        value[member[bar] & ~held] = value[held].mean() if held.any() else 1
        if before := value.sum():
            growth = carried[bar + 1] / carried[bar].astype(float)
            value *= np.where(np.isnan(growth), 1, growth) / before
            returns[bar + 1 - start] = value.sum() - 1
    return returns
