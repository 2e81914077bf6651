"""Rules for particular markets, such as price limits, splits and order books."""

from .closes import Closes
from .leads import anchored, priced_by_leads
from .limits import (
    NO_BUYING,
    NO_SELLING,
    band_locks,
    daily_limits,
    price_locks,
    subtraction_warning,
)
from .liquidity import most_traded
from .quotes import bars_of_quotes
from .repairs import examples_of, fault_warnings, find_repairs
from .venues import venue_of
