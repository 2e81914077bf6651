"""One compiled kernel per operator, called as `kernel(*inputs, *literals, *context, out)`.

Inputs are read-only and `out` is never one of them. Inner loops run over assets, so that they
vectorise. A `lenient` window needs one value, where others need half.
"""

from . import cross_section, elementwise, moments, order, qlib, ranking, scans, sums
from .compiler import KERNELS

__all__ = [
    "KERNELS",
    "cross_section",
    "elementwise",
    "moments",
    "order",
    "qlib",
    "ranking",
    "scans",
    "sums",
]
