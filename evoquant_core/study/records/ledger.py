"""The ledger: every trial of every world, in the tables of the commits that hold them."""

from collections.abc import Iterator

import pandas as pd

from ...discovery.cohorts import REPEATS
from ...errors import StudyError
from ...search import REAL
from ...store import Commit
from .store import StudyStore

RESCORED = "rescored"
"""In a migration, this and a table's hash are the role of the same trials with their new scores."""


def kind_of(work: str, cohort: int) -> str:
    """The kind of the commits in which a cohort of worlds records one sort of work."""
    return {0: work, REPEATS: f"{work} of the repeats"}.get(cohort, f"{work} of cohort {cohort}")


def current_digest(study: StudyStore, commit: Commit, role: str) -> str:
    """The hash of a table of trials or, if a migration scored them all again, of that table."""
    digest = commit.objects[role]
    for migration in study.commits("migration"):
        digest = migration.objects.get(f"{RESCORED} {digest}", digest)
    return digest


def trials_in(
    study: StudyStore, commit: Commit, role: str, columns: list[str] | None = None
) -> pd.DataFrame:
    """One of a commit's tables, with the scores that the search goes on from."""
    return study.objects.get_table(current_digest(study, commit, role), columns)


def ledger_segments(
    study: StudyStore, cycle: int | None = None, cohort: int | None = None, as_stored: bool = False
) -> Iterator[pd.DataFrame]:
    """The ledger, a commit at a time."""
    work = ("inheritance", "generation", "extra")
    kinds = None if cohort is None else [kind_of(kind, cohort) for kind in work]
    for commit in study.history.commits:
        wanted = cycle in (None, commit.cycle) and (kinds is None or commit.kind in kinds)
        if wanted and "trials" in commit.objects:
            own = commit.objects["trials"] if as_stored else current_digest(study, commit, "trials")
            yield study.objects.get_table(own)


def read_ledger(study: StudyStore, cycle: int | None = None, repeats: bool = False) -> pd.DataFrame:
    """The trials as they were stored. `repeats` adds the real search under other seeds."""
    if not study.commits("generation", cycle):
        raise StudyError(f"{study.location} has no trials yet. Start a cycle with `run`.")
    table = pd.concat(ledger_segments(study, cycle, as_stored=True))
    table = table if repeats else table[table["world"] >= REAL]
    place = ["cycle", "generation", "world", "slot"]
    # A study of format 4 or before kept its repeats in cohort 0, and runs them again to catch up.
    table = table[~(table.duplicated(place) & (table["world"] < REAL))]
    return table.sort_values(place, ignore_index=True)


def past_ledger(study: StudyStore, cycle: int | None = None) -> pd.DataFrame:
    """The past worlds' trials. Only the leaders were traded. World 0 has the earliest cut."""
    digests = [commit.objects["past trials"] for commit in study.commits("past world", cycle)]
    tables = [table for table in map(study.objects.get_table, digests) if len(table)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
