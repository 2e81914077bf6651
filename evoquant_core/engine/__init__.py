"""The compiled interpreter and its fused scoring: the only way that formulas are evaluated."""

from .correlation import correlate
from .evaluator import Evaluator, layout_of
from .kernels import KERNELS
from .kernels.compiler import processor_kind
from .kernels.ranking import cs_rank, ranks
from .kernels.strips import Bits, Layout, Strips
from .regression import residualise
from .scoring import trade

__all__ = [
    "KERNELS",
    "Bits",
    "Evaluator",
    "Layout",
    "Strips",
    "correlate",
    "cs_rank",
    "layout_of",
    "processor_kind",
    "ranks",
    "residualise",
    "trade",
]
