"""A study after its holdout: new bars, signals, decay, and rolling to a later window.

Like `open_holdout`, all of this reads the vault, so none of it takes an executor.
"""

from typing import TYPE_CHECKING

from ..exports import on_first_use

if TYPE_CHECKING:
    from .ingestion import Delivery, Receipt, ingest
    from .rolling import founder_of, latest_of, roll
    from .segment import bars_to_roll, data_version
    from .signals import issue_signals
else:
    __getattr__ = on_first_use(__name__)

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
