"""The engine benchmark's operators and scoring in polars, on a long frame."""

import os

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl
from sides import Side


def half(w):
    return {"window_size": w, "min_samples": (w + 1) // 2}


def decay_linear(x, w):
    """`rolling_mean` takes no weights where there are nulls, so this is from running sums."""
    t, x = pl.col("bar").cast(pl.Float64), x.cast(pl.Float64)
    total, weight = (
        (z * t).rolling_sum(**half(w)) - (t - w) * z.rolling_sum(**half(w)) for z in (x, x * 0 + 1)
    )
    return total / weight


def ts_rank(x, w):
    return x.rolling_rank(**half(w)) / x.is_not_null().cast(pl.Int32).rolling_sum(w, min_samples=1)


def ts_corr(x, y, w):
    return pl.rolling_corr(x.cast(pl.Float64), y.cast(pl.Float64), **half(w))


OPERATORS = {
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "div": lambda x, y: x / y,
    "neg": lambda x: -x,
    "abs": lambda x: x.abs(),
    "sign": lambda x: x.sign(),
    "log": lambda x: x.abs().log(),
    "delay": lambda x, w: x.shift(w),
    "delta": lambda x, w: x.diff(w),
    "ts_sum": lambda x, w: x.rolling_sum(**half(w)),
    "ts_mean": lambda x, w: x.rolling_mean(**half(w)),
    "ts_min": lambda x, w: x.rolling_min(**half(w)),
    "ts_max": lambda x, w: x.rolling_max(**half(w)),
    "ts_std": lambda x, w: x.rolling_std(**half(w)),
    "ts_corr": ts_corr,
    "ts_rank": ts_rank,
    "decay_linear": decay_linear,
    "cs_rank": lambda x: x.rank() / x.count(),
    "cs_zscore": lambda x: (x - x.mean()) / x.std(),
}
_MAY_BE_INFINITE = {"div", "log", "ts_corr", "cs_zscore"}


class Polars(Side):
    """Sorted by asset, with a column for each step, since windows of two kinds do not nest."""

    def __init__(self, fields, labels) -> None:
        self._bars = len(labels)
        bars, assets = np.indices(labels.shape, np.int32)
        columns = {**fields, "label": labels, "bar": bars, "asset": assets}
        flat = {name: x.T.ravel() for name, x in columns.items()}
        self._frame = pl.DataFrame(flat, nan_to_null=True).set_sorted("asset")

    def evaluate(self, expr) -> pl.DataFrame:
        frame = self._frame.lazy()
        for node in dict.fromkeys(reversed([node for node in expr.walk() if node.op])):
            column = OPERATORS[node.op.name](*(pl.col(a.text) for a in node.args), *node.literals)
            if node.literals or node.op.context:
                column = column.over("asset" if node.literals else "bar")
            frame = frame.with_columns(column.cast(pl.Float32).alias(node.text))
            if node.op.name in _MAY_BE_INFINITE:
                frame = frame.with_columns(pl.when(pl.col(node.text).is_finite()).then(node.text))
        return frame.select("bar", "asset", "label", x=expr.text).collect()

    def matrix(self, expr) -> np.ndarray:
        return self.evaluate(expr)["x"].to_numpy().reshape(-1, self._bars).T

    def score(self, frame: pl.DataFrame) -> tuple[np.ndarray, ...]:
        x, weight, earned = pl.col("x"), pl.col("weight"), pl.col("earned")
        figures = (
            frame.lazy()
            .with_columns(weight=x - x.mean().over("bar"))
            .with_columns((weight / weight.abs().sum().over("bar")).fill_nan(0).fill_null(0))
            .with_columns(earned=weight * pl.col("label").fill_null(0))
            .with_columns(drifted=(weight + earned) / (1 + earned.sum().over("bar")))
            .with_columns(traded=(weight - pl.col("drifted").shift().over("asset")).abs())
            .group_by("bar")
            .agg(pl.corr("x", "label"), earned.sum(), pl.col("traded").sum())
            .sort("bar")
            .collect()
        )
        return tuple(figures[name].to_numpy() for name in ("x", "earned", "traded"))
