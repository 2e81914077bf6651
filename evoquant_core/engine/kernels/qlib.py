"""Qlib's windows, where a native kernel does the work."""

from ...expr.operators.qlib import EMA_SPANS, FLAT
from . import moments, order, sums
from .compiler import KERNELS, Kernel, inlined, kernel
from .lanes import pick, whole
from .pointers import Strip, singles
from .values import MISSING, present

KERNELS.update(
    qlib_sum=Kernel(sums.ts_sum, lenient=True),
    qlib_mean=Kernel(sums.ts_mean, lenient=True),
    qlib_wma=Kernel(sums.decay_linear, lenient=True),
    qlib_min=Kernel(order.ts_min, lenient=True),
    qlib_max=Kernel(order.ts_max, lenient=True),
    qlib_rank=Kernel(order.ts_rank, lenient=True),
    qlib_quantile=Kernel(order.ts_quantile, lenient=True),
    qlib_std=Kernel(moments.ts_std, lenient=True),
    qlib_skew=Kernel(moments.ts_skew, lenient=True),
    qlib_cov=Kernel(moments.ts_cov, lenient=True),
    qlib_slope=Kernel(moments.ts_slope, lenient=True),
    qlib_resid=Kernel(moments.ts_resid, lenient=True),
)


@kernel
def qlib_ema(bars: int, x: Strip, w: int, out: Strip, room: int) -> None:
    sums.exponential(bars, x, w, out, room, 1, EMA_SPANS)


@kernel
def qlib_corr(bars: int, x: Strip, y: Strip, w: int, out: Strip, room: int) -> None:
    moments.pair_moments(bars, x, y, w, out, 1, moments.CORR)
    for side in (x, y):
        _blank_flat(bars, side, w, out, singles(room))


@kernel
def qlib_rsquare(bars: int, x: Strip, w: int, out: Strip, room: int) -> None:
    moments.pair_moments(bars, x, x, w, out, 1, moments.RSQUARE)
    _blank_flat(bars, x, w, out, singles(room))


def or_false(bars: int, a: Strip, x: Strip, out: Strip) -> None:
    begun = whole(0) > 0
    for t in range(bars):
        begun |= present(x[t])
        out[t] = pick(begun, pick(present(a[t]), a[t], 0), MISSING)


KERNELS.update(or_false=Kernel(or_false, remembers=True))


@inlined
def _blank_flat(bars: int, x: Strip, w: int, out: Strip, spread: Strip) -> None:
    moments.single_moments(bars, x, w, spread, 1, moments.STD)
    for t in range(bars):
        out[t] = pick(spread[t] <= FLAT, MISSING, out[t])
