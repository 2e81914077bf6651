"""Recomputes a study's cycles from its snapshot and first protocol."""

from collections.abc import Callable
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from ..engine import processor_kind
from ..search import InProcess, fit
from .advice import recorded_advisers
from .cohorts import arena_of
from .copying import copy_commit, copy_history
from .cycle import run_cycle
from .records import CycleRecord
from .state import Study
from .steps import Progress

TOLERANCE = 1e-3
_CIRCUMSTANCES = {"exposures", "version", "library", "combiners"}
"""Parts of a record that depend on when it was made, or hash something that does."""


def replay_cycles(study: Study, observe: Callable[[Progress], None]) -> tuple[list[str], list[str]]:
    """What differs, and notes on what was done."""
    records = study.records()
    if all(record.processor == processor_kind() for record in records):
        return _search_again(study, observe), [f"Replayed {len(records)} cycle(s) exactly."]
    # Sums round differently there, and one tie can fork a search.
    differences = [text for record in records for text in _score_again(study, record.cycle)]
    return differences, [
        f"The processor or the release's arithmetic is of another kind, so the stored trials of "
        f"{len(records)} cycle(s) were scored again, to within {TOLERANCE:g}, and not searched "
        "again."
    ]


def _search_again(study: Study, observe: Callable[[Progress], None]) -> list[str]:
    with TemporaryDirectory(prefix="evoquant-replay-") as folder:
        twin = Study(folder)
        if study.parent and (lineage := study.lineage()):
            copy_history(study.parent, twin.elder(), until=lineage.head)
        copy_commit(study.history.commits[0], study, twin)
        for stored in study.records():
            for intake in study.commits("intake", stored.cycle):
                copy_commit(intake, study, twin)
            advisers = recorded_advisers(study, stored.cycle)
            again = run_cycle(twin, InProcess(), observe=observe, advisers=advisers)
            ledgers = _work_of(study, stored.cycle), _work_of(twin, stored.cycle)
            difference = _compare_ledgers(*ledgers) or _compare_records(stored, again)
            if difference := difference or _compare_reviews(study, twin, stored.cycle):
                return [f"Cycle {stored.cycle} does not replay: {difference}."]
    return []


def _work_of(study: Study, cycle: int) -> pd.DataFrame:
    """The trials committed since the barrier before, those of worlds catching up included."""
    barriers = [0, *(commit.number for commit in study.commits("cycle"))]
    commits = study.history.commits[barriers[cycle] : barriers[cycle + 1]]
    digests = (commit.objects["trials"] for commit in commits if "trials" in commit.objects)
    return pd.concat(map(study.objects.get_table, digests), ignore_index=True)


def _compare_ledgers(stored: pd.DataFrame, again: pd.DataFrame) -> str | None:
    if stored.shape != again.shape:
        return f"it has {len(stored):,} trials where the replay has {len(again):,}"
    differs = (stored != again) & ~(stored.isna() & again.isna())
    if not differs.any(axis=None):
        return None
    row = int(differs.any(axis=1).to_numpy().argmax())
    column = str(differs.iloc[row].idxmax())
    values = f"{stored[column].iloc[row]}, not {again[column].iloc[row]}"
    return f"the {column} of {_place(stored, row)} is {values}"


def _compare_records(stored: CycleRecord, again: CycleRecord) -> str | None:
    differing = [
        name
        for name, value in stored
        if name not in _CIRCUMSTANCES and value != getattr(again, name)
    ]
    if set(stored.library) != set(again.library):
        differing.append("library")
    return f"its record differs in {', '.join(differing)}" if differing else None


def _compare_reviews(study: Study, twin: Study, cycle: int) -> str | None:
    """Why a model was silent is not replayed: only what it said is."""
    stored, again = (one.review(cycle).model_dump(exclude={"fallback"}) for one in (study, twin))
    if differing := [name for name in stored if stored[name] != again[name]]:
        return f"its review differs in {', '.join(differing)}"
    if study.protocol_hash(cycle + 1) != twin.protocol_hash(cycle + 1):
        return "it leads to another protocol"
    return None


def _score_again(study: Study, cycle: int) -> list[str]:
    arena = arena_of(study, cycle)
    ledger = study.ledger(cycle, repeats=True)
    again = np.empty((len(ledger), 2))
    for world, rows in ledger.groupby("world").indices.items():
        book, own = arena.book_of(int(str(world))), ledger.iloc[rows]
        scores = arena.evaluator.each(arena.recall(own["expression"]))
        for row, values, nodes in zip(np.asarray(rows), scores, own["nodes"], strict=True):
            result = fit(arena, values, book, nodes)
            again[row] = result.fitness, result.ir
    stored = ledger[["fitness", "ir"]]
    agrees = np.isclose(again, stored, atol=TOLERANCE, equal_nan=True).all(axis=1)
    if agrees.all():
        return []
    first = _place(ledger, int(agrees.argmin()))
    return [f"Cycle {cycle}: {(~agrees).sum():,} trial(s) score differently, first {first}."]


def _place(ledger: pd.DataFrame, row: int) -> str:
    world, generation, slot = ledger[["world", "generation", "slot"]].iloc[row]
    return f"world {world}, generation {generation}, slot {slot}"
