"""The checks between a good development score and the library."""

from typing import TYPE_CHECKING

from ..exports import on_first_use

if TYPE_CHECKING:
    from .ablation import promotions, signed
    from .admission import admit
    from .backdrop import Backdrop
    from .checks import CHECKS, LEAST_BARS, checks_of
    from .finalists import Entry, examine, frontier
    from .gaps import screen_gaps
    from .odds import Odds, overfitting_among
    from .scorecard import diagnose
    from .screening import Screen
    from .subject import position_correlation
    from .verdicts import GATES, Check, Gap, Status, Verdict
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "CHECKS",
    "GATES",
    "LEAST_BARS",
    "Backdrop",
    "Check",
    "Entry",
    "Gap",
    "Odds",
    "Screen",
    "Status",
    "Verdict",
    "admit",
    "checks_of",
    "diagnose",
    "examine",
    "frontier",
    "overfitting_among",
    "position_correlation",
    "promotions",
    "screen_gaps",
    "signed",
]
