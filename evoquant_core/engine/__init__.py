"""The compiled interpreter: the only way that formulas are evaluated."""

from .correlation import correlate
from .evaluator import Evaluator, layout_of
from .kernels import KERNELS
from .kernels.compiler import processor_kind
from .kernels.ranking import ranks
from .kernels.strips import Bits, Strips
