"""What the engine benchmark asks of each side. It needs only NumPy, so any Python can load it."""

import time

import numpy as np


class Side:
    """A subclass has `evaluate`, and `score`, which gives each bar's IC, return and turnover."""

    def timed(self, expr) -> tuple[float, float, list[np.ndarray]]:
        """Processor seconds to evaluate and to score, and the three series."""
        started = time.process_time()
        values = self.evaluate(expr)
        between = time.process_time()
        series = self.score(values)
        ended = time.process_time()
        return between - started, ended - between, [np.asarray(one, float) for one in series]

    def matrix(self, expr) -> np.ndarray:
        """The formula's values, as bars by assets."""
        return np.asarray(self.evaluate(expr))
