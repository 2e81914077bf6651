"""Runs worlds through a cycle, a cohort at a time, and commits every generation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from ...discovery.cohorts import REPEATS, best_by_world, cohort_worlds
from ...evidence.luck import critical_ir
from ...executor import Executor
from ...outer_loop.succession import next_policies
from ...progress import Progress, StepRunner
from ...protocol import Policy
from ...search import (
    REAL,
    AgentFormulas,
    Candidate,
    SearchContext,
    Trial,
    World,
    evolve,
    extra_round,
    from_table,
    rescored,
    sketched,
    to_table,
)
from ..records.cycles import rounds_of
from ..records.inputs import InheritedPolicies, Policies
from ..records.ledger import kind_of, ledger_segments, trials_in
from ..records.snapshot import development_panel
from ..records.store import StudyStore
from .inheritance import warm_starts
from .resume import restore_worlds, trials_by_world


def context_of(study: StudyStore, cycle: int) -> SearchContext:
    return SearchContext.build(study.protocol(cycle), development_panel(study))


@dataclass(frozen=True)
class CohortRunner:
    study: StudyStore
    context: SearchContext
    cycle: int
    executor: Executor
    step: StepRunner
    observe: Callable[[Progress], None]

    def search(self, cohort: int, real_best: float = -math.inf) -> list[World]:
        """Runs whichever of the cycle's generations this cohort has not yet committed."""
        numbers = cohort_worlds(self.context.protocol, cohort)
        self.inherit(cohort)
        worlds = restore_worlds(self.study, self.cycle, cohort, self._policies(cohort))
        done = len(self.study.commits(kind_of("generation", cohort), self.cycle))
        generations = self.context.protocol.search.generations
        if 0 < done < generations:
            worlds = sketched(self.context, worlds, self.executor)
        names = {0: "", REPEATS: ", under other seeds"}
        which = names.get(cohort, f", null worlds {numbers[0]} to {numbers[-1]}")

        def report(done: int) -> None:
            bests = {world.number: world.champion.ir for world in worlds if world.champion}
            null = max((ir for number, ir in bests.items() if number > REAL), default=-math.inf)
            stage = (
                f"{'Parent cycle' if self.study.commits('roll') else 'Cycle'} {self.cycle}{which}"
            )
            self.observe(Progress(stage, done, generations, bests.get(REAL, real_best), null))

        for generation in range(done, generations):
            report(generation)
            work = partial(self._generation, cohort, worlds, generation)
            worlds = self.step(f"generation {generation}{which}", work)
        report(generations)
        return worlds

    def caught_up(self, cohort: int, real_best: float = -math.inf) -> list[World]:
        """The same for a cohort that may first have to run the cycles that did not need it."""
        for earlier in range(self.cycle):
            self._catch_up(cohort, earlier, real_best)
        return self.search(cohort, real_best)

    def inherit(self, cohort: int) -> None:
        """Brings a cohort's worlds into a rolled study. Those that the parent never needed first
        run all its cycles, on its window: a null world with a shorter past would be a weaker one.
        """
        parent, kind = self.study.parent, kind_of("inheritance", cohort)
        if parent is None or self.study.commits(kind):
            return
        # A study's last barrier writes no policies.
        cycle = min(parent.completed, parent.protocol(0).task.max_cycles - 1)
        parent_copy = replace(self, study=parent, context=context_of(parent, cycle), cycle=cycle)
        for earlier in range(parent.completed):
            parent_copy._catch_up(cohort, earlier, -math.inf)
        policies = {
            number: policy.model_copy(update={"inherits": True})
            for number, policy in parent_copy._policies(cohort).items()
        }

        def carry() -> None:
            own = warm_starts(parent, cohort, policies)
            trials = rescored(self.context, {n: own[n].trials for n in own}, self.executor)
            bred = {
                (trial.world, trial.id) for warm_start in own.values() for trial in warm_start.heirs
            }
            heirs = [trial for trial in trials if (trial.world, trial.id) in bred and trial.valid]
            inherited = InheritedPolicies(worlds=policies, head=parent.history.hashes[-1])
            objects = self.study.objects
            stored = {"policies": objects.put_document(inherited)}
            stored |= {"trials": objects.put_table(to_table(trials))}
            self.study.commit(kind, stored | {"heirs": objects.put_table(to_table(heirs))}, 0)

        self.step(f"inheritance of cohort {cohort}", carry)

    def extra(
        self, cohort: int, worlds: Sequence[World], candidates: Sequence[Candidate], matched: int
    ) -> None:
        kind = kind_of("extra", cohort)
        if matched and cohort != REPEATS and not self.study.commits(kind, self.cycle):
            trials = extra_round(
                self.context, worlds, self.cycle, candidates, matched, self.executor
            )
            stored = {"trials": self.study.objects.put_table(to_table(trials))}
            self.study.commit(kind, stored, self.cycle)

    def real_trials(self) -> list[Trial]:
        """The real world's in this cycle, so far."""
        segments = ledger_segments(self.study, self.cycle, cohort=0)
        return [trial for table in segments for trial in from_table(table[table["world"] == REAL])]

    def null_winners(self, score: float, matched: int) -> pd.DataFrame:
        """Adds cohorts while `score` can still pass, and gives each null world's best trial.

        Stopping once it cannot decides just as running every world would.
        """
        protocol, cohort = self.context.protocol, 0
        found = self.winners(cohort)
        while len(found) < protocol.most_nulls and score > critical_ir(protocol, list(found["ir"])):
            cohort += 1
            self.extra(cohort, self.caught_up(cohort, score), (), matched)
            found = pd.concat([found, self.winners(cohort)])
        return found

    def winners(self, cohort: int, with_extra: bool = True) -> pd.DataFrame:
        """`ir` and `gross_ir` by null world, over all cycles so far: no cycle lowers the bar."""
        commits = self.study.commits(kind_of("inheritance", cohort))
        commits += self.study.commits(kind_of("generation", cohort))
        extras = self.study.commits(kind_of("extra", cohort))
        commits += [commit for commit in extras if with_extra or commit.cycle != self.cycle]
        sources = [(commit, "trials") for commit in commits]
        for since in self.study.commits("migration")[-1:]:
            # Of the cycles that an older arithmetic finished, only the leaders have new scores.
            sources = [
                (c, role)
                for c, role in sources
                if c.number > since.number or c.cycle == since.cycle
            ]
            sources += [(since, "leaders")] * ("leaders" in since.objects)
        irs = pd.concat(trials_in(self.study, *one, ["world", "ir", "gross_ir"]) for one in sources)
        nulls = [number for number in cohort_worlds(self.context.protocol, cohort) if number > REAL]
        return best_by_world(irs).set_index("world").reindex(nulls).fillna(-math.inf)

    def _catch_up(self, cohort: int, cycle: int, score: float) -> None:
        protocol, matched = self.study.protocol(cycle), self.study.record(cycle).matched
        done = [
            self.study.commits(kind_of(kind, cohort), cycle) for kind in ("generation", "extra")
        ]
        extras = matched and cohort != REPEATS
        if len(done[0]) == protocol.search.generations and (done[1] or not extras):
            return
        then = replace(self, cycle=cycle, context=self.context.under(protocol))
        then.extra(cohort, then.search(cohort, score), (), matched)

    def _policies(self, cohort: int) -> dict[int, Policy]:
        study, protocol, kind = self.study, self.context.protocol, kind_of("policies", cohort)
        numbers = cohort_worlds(protocol, cohort)

        def stored(cycle: int) -> dict[int, Policy]:
            found = dict.fromkeys(numbers, Policy())
            for own, form in (
                (kind_of("inheritance", cohort), InheritedPolicies),
                (kind, Policies),
            ):
                for commit in study.commits(own, cycle):
                    found |= study.objects.get_document(commit.objects["policies"], form).worlds
            return {number: found[number] for number in numbers}

        def derive() -> None:
            before = {n: policy for n, policy in stored(self.cycle - 1).items() if n != REAL}
            searched = trials_by_world(study, self.cycle - 1, cohort)
            own = Policies(worlds=next_policies(self.context, searched, before, self.executor))
            study.commit(kind, {"policies": study.objects.put_document(own)}, self.cycle)

        if self.cycle and not study.commits(kind, self.cycle):
            self.step(f"policies of cohort {cohort}", derive)
        return stored(self.cycle) | ({} if cohort else {REAL: protocol.policy})

    def _guests(self, generation: int) -> AgentFormulas:
        for held in rounds_of(self.study, self.cycle)[generation:][:1]:
            candidates = (
                Candidate(one.formula, "reworked" if one.parent else "proposed", one.parent or "")
                for one in held.tried
            )
            return AgentFormulas(tuple(candidates), held.informed)
        return AgentFormulas()

    def _generation(self, cohort: int, worlds: Sequence[World], generation: int) -> list[World]:
        guests = self._guests(generation)
        evolved, trials = evolve(
            self.context, worlds, self.cycle, generation, self.executor, guests
        )
        survivors = [trial for world in evolved for trial in world.survivors]
        tables = {"trials": to_table(trials), "survivors": to_table(survivors)}
        stored = {role: self.study.objects.put_table(table) for role, table in tables.items()}
        self.study.commit(kind_of("generation", cohort), stored, self.cycle)
        return evolved
