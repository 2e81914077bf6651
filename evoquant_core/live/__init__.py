"""A study after its holdout: new bars, signals, decay, and rolling to a later window.

Like `open_holdout`, all of this reads the vault, so none of it takes an executor.
"""

from .ingestion import Delivery, Receipt, ingest
from .rolling import bars_to_roll, founder_of, latest_of, roll
from .signals import issue_signals
from .tape import data_version

__all__ = [
    "Delivery",
    "Receipt",
    "bars_to_roll",
    "data_version",
    "founder_of",
    "ingest",
    "issue_signals",
    "latest_of",
    "roll",
]
