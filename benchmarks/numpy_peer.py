"""The engine benchmark's operators and scoring in NumPy, with bottleneck's moving windows."""

import bottleneck as bn
import numpy as np
from sides import Side


def moving(function, x, w, **options):
    """bottleneck sums in the array's own type, and float32 drifts."""
    return function(x.astype(np.float64), w, (w + 1) // 2, 0, **options).astype(np.float32)


def delay(x, w):
    return np.vstack([np.full_like(x[:w], np.nan), x[:-w]])


def ts_corr(x, y, w):
    x, y = (x + 0 * y).astype(np.float64), (y + 0 * x).astype(np.float64)
    mx, my, mxy = (bn.move_mean(z, w, (w + 1) // 2, 0) for z in (x, y, x * y))
    sx, sy = (bn.move_std(z, w, (w + 1) // 2, 0) for z in (x, y))
    return ((mxy - mx * my) / (sx * sy)).astype(np.float32)


def ts_rank(x, w):
    """bottleneck's rank runs from -1 to 1."""
    count = bn.move_sum(np.isfinite(x).astype(np.float32), w, 1, 0)
    return (np.rint((bn.move_rank(x, w, (w + 1) // 2, 0) + 1) * (count - 1)) / 2 + 1) / count


def decay_linear(x, w):
    """From running sums of x and of t times x."""
    present, t = np.isfinite(x), np.arange(len(x), dtype=np.float64)[:, None]
    values = np.where(present, x, 0).astype(np.float64)
    total, weight = (
        bn.move_sum(z * t, w, 1, 0) - (t - w) * (plain := bn.move_sum(z, w, 1, 0))
        for z in (values, present.astype(np.float64))
    )
    return np.where(plain >= (w + 1) // 2, total / weight, np.nan).astype(np.float32)


def centred(x):
    return x - np.nanmean(x, axis=1, keepdims=True, dtype=np.float64).astype(np.float32)


OPERATORS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "log": lambda x: np.log(np.abs(x)),
    "delay": delay,
    "delta": lambda x, w: x - delay(x, w),
    "ts_sum": lambda x, w: moving(bn.move_sum, x, w),
    "ts_mean": lambda x, w: moving(bn.move_mean, x, w),
    "ts_min": lambda x, w: bn.move_min(x, w, (w + 1) // 2, 0),
    "ts_max": lambda x, w: bn.move_max(x, w, (w + 1) // 2, 0),
    "ts_std": lambda x, w: moving(bn.move_std, x, w, ddof=1),
    "ts_corr": ts_corr,
    "ts_rank": ts_rank,
    "decay_linear": decay_linear,
    "cs_rank": lambda x: (bn.nanrankdata(x, 1) / np.isfinite(x).sum(1)[:, None]).astype(x.dtype),
    "cs_zscore": lambda x: (d := centred(x)) / bn.nanstd(d, 1, ddof=1)[:, None],
}
_MAY_BE_INFINITE = {"div", "log", "ts_corr", "cs_zscore"}


class Numpy(Side):
    def __init__(self, fields, labels) -> None:
        self._fields, self._labels = fields, labels

    def evaluate(self, expr):
        if expr.op is None:
            return self._fields[expr.text]
        result = OPERATORS[expr.op.name](*map(self.evaluate, expr.args), *expr.literals)
        if expr.op.name in _MAY_BE_INFINITE:
            result[np.isinf(result)] = np.nan
        return result

    def score(self, scores):
        labels, missing = self._labels, np.isnan(scores + self._labels)
        x, y = (demeaned(np.where(missing, np.nan, z)) for z in (scores, labels))
        ic = np.vecdot(x, y) / np.sqrt(np.vecdot(x, x)) / np.sqrt(np.vecdot(y, y))
        weights = demeaned(scores.copy())
        weights /= np.maximum(np.abs(weights).sum(1, keepdims=True), 1e-38)
        earned = weights * labels
        bn.replace(earned, np.nan, 0)
        gross = earned.sum(1)
        drifted = (weights + earned) / (1 + gross)[:, None]
        return ic, gross, np.abs(weights[1:] - drifted[:-1]).sum(1)


def demeaned(x):
    """In place, with 0 for missing."""
    x -= bn.nanmean(x, 1)[:, None]
    bn.replace(x, np.nan, 0)
    return x
