"""From a public service to a folder of canonical tables."""

from .binance import Binance
from .fetching import Outcome, fetch
from .folder import Receipt
from .scope import Scope
from .summary import describe, headline, next_step, remarks
from .symbols import LARGE_CAPS, gather_symbols
from .yahoo import Yahoo

__all__ = [
    "LARGE_CAPS",
    "Binance",
    "Outcome",
    "Receipt",
    "Scope",
    "Yahoo",
    "describe",
    "fetch",
    "gather_symbols",
    "headline",
    "next_step",
    "remarks",
]
