"""Summarises the search's trials for the report, reading the ledger a cycle at a time."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, Self

import pandas as pd

from ...discovery.records import CycleRecord
from ...search import REAL, Trial, from_table
from ...study.records.ledger import ledger_segments
from ...study.records.store import StudyStore

COST_SHARES = (1.0, 0.5, 0.0)
_ANCESTORS = 12
_FAMILIES = 8
_PLACE = ["cycle", "generation", "world"]


class Cheaper(NamedTuple):
    share: float
    best: float
    best_null: float
    matched: int
    """The null worlds that did as well."""


@dataclass(frozen=True)
class SearchSummary:
    trials: dict[str, Trial]
    """The real world's, each where it first appeared, by id."""
    bests: pd.DataFrame
    """The highest IR by cycle, generation and world, at each of `COST_SHARES`."""
    families: pd.DataFrame
    """Shares of the real world's survivors, by cycle."""

    @classmethod
    def of(cls, study: StudyStore, record: CycleRecord) -> Self:
        real, bests = [], []
        for cycle in range(record.cycle + 1):
            table = pd.concat(ledger_segments(study, cycle), ignore_index=True)
            own = table[table["world"].between(REAL, len(record.null_bests))]
            real.append(own[own["world"] == REAL])
            # Costs move a book's mean, and hardly its deviation.
            drag = own["gross_ir"] - own["ir"]
            irs = pd.DataFrame({s: own["ir"] + (1 - s) * drag for s in COST_SHARES})
            bests.append(irs.groupby([own[key] for key in _PLACE]).max())
        trials = {trial.id: trial for trial in from_table(pd.concat(real).drop_duplicates("id"))}
        return cls(trials, pd.concat(bests), _families(study, record.cycle))

    def race(self) -> pd.DataFrame:
        """The best IR so far, after each generation."""
        so_far = self.bests[1.0].groupby(_PLACE).max().unstack("world").cummax().ffill()
        nulls = so_far.drop(columns=REAL)
        lines = {"Real": so_far[REAL], "Best null": nulls.max(axis=1)}
        found = pd.DataFrame(lines | {"Median null": nulls.median(axis=1)})
        return found.set_axis(range(1, len(found) + 1))

    def cheaper(self) -> list[Cheaper]:
        """The same trials at lower costs, which help the null worlds too."""
        by_world = self.bests.groupby("world").max().fillna(-float("inf"))
        real, nulls = by_world.loc[[REAL]].max(), by_world.drop(index=REAL)
        matched = (nulls >= real).sum()
        return list(map(Cheaper, COST_SHARES, real, nulls.max(), matched))

    def ancestry(self, name: str) -> tuple[list[Trial], bool]:
        """The trial and its nearest ancestors, the oldest first; and whether there are more."""
        found: dict[str, Trial] = {}
        pending = deque([name])
        while pending:
            if (own := pending.popleft()) in found or own not in self.trials:
                continue
            if len(found) == _ANCESTORS:
                pending.append(own)
                break
            found[own] = self.trials[own]
            pending += found[own].parents.split()
        return sorted(found.values(), key=lambda t: (t.cycle, t.generation, t.slot)), bool(pending)


def _families(study: StudyStore, last: int) -> pd.DataFrame:
    shares = {}
    for cycle in range(last + 1):
        table = study.objects.get_table(study.commits("generation", cycle)[-1].objects["survivors"])
        shares[cycle] = table.loc[table["world"] == REAL, "family"].value_counts(normalize=True)
    found = pd.DataFrame(shares).T.fillna(0)
    found = found[found.sum().sort_values(ascending=False, kind="stable").index]
    if found.shape[1] <= _FAMILIES:
        return found
    return found.iloc[:, : _FAMILIES - 1].assign(others=found.iloc[:, _FAMILIES - 1 :].sum(axis=1))
