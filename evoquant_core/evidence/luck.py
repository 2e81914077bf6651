"""What the null worlds that have run ask of a finalist."""

import math
from collections.abc import Sequence

from .. import stats
from ..protocol import Protocol


def critical_ir(protocol: Protocol, null_bests: Sequence[float]) -> float:
    """The net IR that a finalist must beat, should all the worlds yet to run do worse."""
    unrun = [-math.inf] * (protocol.most_nulls - len(null_bests))
    return max(stats.selection_bar([*null_bests, *unrun], protocol.level), 0)


def expected_critical_ir(protocol: Protocol, null_bests: Sequence[float], trials: int) -> float:
    """An estimate of what that would come to, were all the worlds to run.

    The best of many trials follows Gumbel's law, so the best of several worlds grows with the log
    of their number.
    """
    least = critical_ir(protocol, null_bests)
    if len(null_bests) >= protocol.most_nulls:
        return least
    scale = protocol.ir_error / math.sqrt(2 * math.log(max(trials, 2)))
    return max(least, max(null_bests) - scale * math.log(protocol.level * len(null_bests)))


def p_value(protocol: Protocol, ir: float, null_bests: Sequence[float]) -> float:
    return stats.sequential_p_value(ir, null_bests, protocol.null_looks, protocol.level)
