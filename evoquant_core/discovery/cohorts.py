"""Which worlds run together, and what each of them has achieved.

Cohort 0 is the real world and the null worlds that always run. Each later cohort is ten more null
worlds, which run only while a finalist can still pass.
"""

import pandas as pd

from ..protocol import Protocol
from ..search import REAL

REPEATS = -1
"""The cohort of the real search under other seeds, which runs once a finalist has passed."""


def cohort_worlds(protocol: Protocol, cohort: int) -> range:
    if cohort == REPEATS:
        return range(-protocol.evidence.seeds, REAL)
    looks = protocol.null_looks
    return range(looks[cohort - 1] + 1 if cohort else REAL, looks[cohort] + 1)


def best_by_world(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("ir", ascending=False, kind="stable").drop_duplicates("world")
