"""The engine benchmark's operators and scoring in idiomatic pandas, on wide frames."""

import numpy as np
import pandas as pd
from sides import Side


def rolling(x: pd.DataFrame, w: int):
    return x.rolling(w, min_periods=(w + 1) // 2)


def enough(x: pd.DataFrame, w: int) -> pd.DataFrame:
    return x.rolling(w, min_periods=1).count() >= (w + 1) // 2


def decay_linear(x: pd.DataFrame, w: int) -> pd.DataFrame:
    """Weighted shifts, which are far quicker than `rolling.apply`."""
    values, present = x.fillna(0), x.notna().astype(x.dtypes.iloc[0])
    total = sum(values.shift(age, fill_value=0) * (w - age) for age in range(w))
    weight = sum(present.shift(age, fill_value=0) * (w - age) for age in range(w))
    return (total / weight).where(enough(x, w))


def cs_demean(x: pd.DataFrame) -> pd.DataFrame:
    return x.sub(x.mean(axis=1), axis=0)


OPERATORS = {
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "neg": lambda x: -x,
    "abs": lambda x: x.abs(),
    "sign": np.sign,
    "log": lambda x: np.log(x.abs()),
    "delay": lambda x, w: x.shift(w),
    "delta": lambda x, w: x.diff(w),
    "ts_sum": lambda x, w: rolling(x, w).sum(),
    "ts_mean": lambda x, w: rolling(x, w).mean(),
    "ts_min": lambda x, w: rolling(x, w).min(),
    "ts_max": lambda x, w: rolling(x, w).max(),
    "ts_std": lambda x, w: rolling(x, w).std(),
    "ts_corr": lambda x, y, w: rolling(x, w).corr(y),
    "ts_rank": lambda x, w: rolling(x, w).rank(pct=True),
    "decay_linear": decay_linear,
    "cs_rank": lambda x: x.rank(axis=1, pct=True),
    "cs_zscore": lambda x: cs_demean(x).div(x.std(axis=1), axis=0),
}
_MAY_BE_INFINITE = {"div", "log", "ts_corr", "cs_zscore"}


class Pandas(Side):
    def __init__(self, fields, labels) -> None:
        self._fields = {name: pd.DataFrame(x) for name, x in fields.items()}
        self._labels = pd.DataFrame(labels)

    def evaluate(self, expr) -> pd.DataFrame:
        if expr.op is None:
            return self._fields[expr.text]
        result = OPERATORS[expr.op.name](*map(self.evaluate, expr.args), *expr.literals)
        return result.where(np.isfinite(result)) if expr.op.name in _MAY_BE_INFINITE else result

    def score(self, scores: pd.DataFrame) -> tuple[pd.Series, ...]:
        """Row-wise sums for the IC, since `corrwith(axis=1)` loops over bars in Python."""
        labels = self._labels
        x, y = cs_demean(scores.where(labels.notna())), cs_demean(labels.where(scores.notna()))
        ic = (x * y).sum(axis=1) / np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
        centred = cs_demean(scores)
        weights = centred.div(centred.abs().sum(axis=1), axis=0).fillna(0)
        earned = (weights * labels).fillna(0)
        gross = earned.sum(axis=1)
        drifted = (weights + earned).div(1 + gross, axis=0)
        return ic, gross, (weights - drifted.shift()).abs().sum(axis=1)
