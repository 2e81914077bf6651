"""One compiled kernel per operator.

Most work on one strip of sixteen assets, as `kernel(bars, *inputs, *literals, out, room, lenient)`,
and may leave off the last two. `room` is the address of `ROOM` bytes a bar. Those across the
universe take whole strips, as `kernel(*inputs, *literals, cut, out, *others)`. Unless the operator
reads earlier bars, `out` may be one of its inputs.
"""

from . import (
    adjustments,
    cross_section,
    elementwise,
    moments,
    order,
    qlib,
    ranking,
    reports,
    scans,
    sums,
)
from .compiler import KERNELS
from .values import DOUBLES

ROOM = 3 * DOUBLES
