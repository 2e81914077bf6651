"""What is particular to a kind of market."""

from .leads import anchored, priced_by_leads
from .limits import NO_BUYING, NO_SELLING, price_locks
from .liquidity import most_traded
from .quotes import bars_of_quotes
from .venues import venue_of

__all__ = [
    "NO_BUYING",
    "NO_SELLING",
    "anchored",
    "bars_of_quotes",
    "most_traded",
    "price_locks",
    "priced_by_leads",
    "venue_of",
]
