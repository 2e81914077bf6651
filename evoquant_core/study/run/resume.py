"""Rebuilds worlds from the ledger, at the start of a cycle or in the middle of one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from ...outer_loop.usage import CycleTrials
from ...protocol import Policy
from ...search import Trial, World, from_table, inherited_elites
from ..records.cycles import hypotheses_of
from ..records.ledger import kind_of, trials_in
from ..records.store import StudyStore


def opening_worlds(
    study: StudyStore, cycle: int, cohort: int, policies: Mapping[int, Policy]
) -> list[World]:
    """As they stand before a cycle's first generation."""
    worlds = [World(number, policy) for number, policy in policies.items()]
    for commit in study.commits(kind_of("inheritance", cohort)):
        carried = _by_world(study.objects.get_table(commit.objects["heirs"]))
        worlds = [
            replace(world, inherited=tuple(own)).having_tried(trial.id for trial in own)
            for world in worlds
            for own in [carried[world.number]]
        ]
    for earlier in range(cycle - 1):
        ids = pd.concat(_segments(study, earlier, cohort, ["world", "id"])).groupby("world")["id"]
        worlds = [world.having_tried(ids.get_group(world.number).tolist()) for world in worlds]
    if cycle:
        rules = study.protocol(cycle).search
        worlds = [
            World(
                old.number,
                old.policy,
                inherited=inherited_elites(old, rules, old.policy),
                tried=old.tried,
            )
            if old.policy.inherits
            # A world that starts afresh may try anything again, or its best would be out of reach.
            else World(old.number, old.policy)
            for old in _through(study, cycle - 1, cohort, worlds)
        ]
    seeds = found.seeds if (found := hypotheses_of(study, cycle)) else ()
    return [replace(world, seeds=seeds) for world in worlds]


def restore_worlds(
    study: StudyStore, cycle: int, cohort: int, policies: Mapping[int, Policy]
) -> list[World]:
    """As they stood after the cohort's last generation, but for their sketches."""
    return _through(study, cycle, cohort, opening_worlds(study, cycle, cohort, policies))


def trials_by_world(study: StudyStore, cycle: int, cohort: int) -> dict[int, CycleTrials]:
    trials = _by_world(pd.concat(_segments(study, cycle, cohort)))
    survivors = _survivors(study, cycle, cohort)
    return {number: CycleTrials(own, survivors[number]) for number, own in trials.items()}


def _through(study: StudyStore, cycle: int, cohort: int, worlds: list[World]) -> list[World]:
    for trials in map(_by_world, _segments(study, cycle, cohort)):
        worlds = [world.after(trials[world.number]) for world in worlds]
    survivors = _survivors(study, cycle, cohort)
    return [replace(world, survivors=tuple(survivors[world.number])) for world in worlds]


def _segments(
    study: StudyStore, cycle: int, cohort: int, columns: list[str] | None = None
) -> Iterator[pd.DataFrame]:
    commits = study.commits(kind_of("generation", cohort), cycle)
    return (trials_in(study, commit, "trials", columns) for commit in commits)


def _survivors(study: StudyStore, cycle: int, cohort: int) -> dict[int, list[Trial]]:
    for last in study.commits(kind_of("generation", cohort), cycle)[-1:]:
        return _by_world(trials_in(study, last, "survivors"))
    return defaultdict(list)


def _by_world(table: pd.DataFrame) -> dict[int, list[Trial]]:
    grouped = defaultdict(list)
    for trial in from_table(table):
        grouped[trial.world].append(trial)
    return grouped
