"""Qlib's windows, where a native kernel does the work."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...arrays import Matrix
from ...expr.operators.qlib import EMA_SPANS, FLAT
from . import moments, order, sums
from .compiler import KERNELS, MISSING, kernel

_LENIENT: dict[str, Callable[..., None]] = {
    "qlib_sum": sums.ts_sum,
    "qlib_mean": sums.ts_mean,
    "qlib_wma": sums.decay_linear,
    "qlib_min": order.ts_min,
    "qlib_max": order.ts_max,
    "qlib_rank": order.ts_rank,
    "qlib_quantile": order.ts_quantile,
    "qlib_std": moments.ts_std,
    "qlib_skew": moments.ts_skew,
    "qlib_cov": moments.ts_cov,
    "qlib_slope": moments.ts_slope,
    "qlib_resid": moments.ts_resid,
}
KERNELS.update({name: partial(native, lenient=True) for name, native in _LENIENT.items()})


@kernel
def qlib_ema(x: Matrix, w: int, out: Matrix) -> None:
    sums.ema(x, w, out, EMA_SPANS, lenient=True)


@kernel
def qlib_corr(x: Matrix, y: Matrix, w: int, out: Matrix) -> None:
    moments.ts_corr(x, y, w, out, lenient=True)
    _blank_flat(x, w, out)
    _blank_flat(y, w, out)


@kernel
def qlib_rsquare(x: Matrix, w: int, out: Matrix) -> None:
    moments.ts_rsquare(x, w, out, lenient=True)
    _blank_flat(x, w, out)


@kernel
def or_false(a: Matrix, x: Matrix, out: Matrix) -> None:
    np.copyto(out, np.nan_to_num(a))
    out[np.logical_and.accumulate(np.isnan(x))] = MISSING


def _blank_flat(x: Matrix, w: int, out: Matrix) -> None:
    spread = np.empty_like(out)
    moments.ts_std(x, w, spread, lenient=True)
    out[spread <= FLAT] = MISSING
