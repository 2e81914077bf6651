"""Brings a study from an older arithmetic to this release's, in one appended commit.

No old arithmetic is kept, and no stored figure changes. What the next cycle builds on is scored
again, in the real and the null worlds alike, so a factor that lived on a fault lapses.
"""

from collections.abc import Iterator

import pandas as pd

from ...data import Bars, measure_spacing
from ...discovery.vocabulary import with_model_vocabulary
from ...evidence.checks import checks_of
from ...executor import Executor
from ...market.settings import on_trading
from ...notes import WarningNote
from ...protocol import ARITHMETIC, FORMAT, Protocol, configure
from ...search import REAL, SearchContext, from_table, rescored, to_table
from ..records.ledger import RESCORED, current_digest, ledger_segments, trials_in
from ..records.manifest import Migration
from ..records.snapshot import development_bars, development_panel
from ..records.store import StudyStore

_LEAST_LEADERS = 50
_WRONG_YEAR = 0.1


def up_to_date(protocol: Protocol) -> Protocol:
    """The same settings, under this release's arithmetic and checks, with its preset's model."""
    if protocol.arithmetic == ARITHMETIC:
        return protocol
    checks = checks_of(protocol.contract.extensions, agents=bool(protocol.round_size))
    now = {"format": FORMAT, "arithmetic": ARITHMETIC, "check_names": tuple(checks)}
    alpha = configure(protocol.contract.preset, {}).alpha
    return with_model_vocabulary(protocol).model_copy(update=now | {"alpha": alpha})


def migrate(study: StudyStore, executor: Executor) -> None:
    """Every trial of an unfinished cycle is scored again, and the leaders of the finished ones."""
    cycle, bars, objects = study.completed, development_bars(study), study.objects
    protocol, panel = up_to_date(study.protocol(cycle)), development_panel(study)
    context = SearchContext.build(protocol, panel)
    notes = (
        f"From cycle {cycle} on, this study is scored by a newer arithmetic. The figures of "
        "earlier cycles stand as they were stored.",
        *panel.notes,
        *unsafe_settings(protocol, bars),
    )
    stored = {
        "protocol": objects.put_document(protocol),
        "migration": objects.put_document(Migration(notes=notes)),
    }
    if cycle:
        stored["leaders"] = objects.put_table(
            scored_again(leaders_of(study), study, context, executor)
        )
    for commit in (commit for commit in study.history.commits if commit.cycle == cycle):
        for role in commit.objects.keys() & {"trials", "survivors"}:
            table = scored_again(trials_in(study, commit, role), study, context, executor)
            if role == "survivors" and len(table):
                table = table.dropna(subset="fitness")
                table = table.sort_values("fitness", ascending=False, kind="stable")
            stored[f"{RESCORED} {current_digest(study, commit, role)}"] = objects.put_table(table)
    study.commit("migration", stored, cycle)


def leaders_of(study: StudyStore) -> pd.DataFrame:
    """As many of each world's best trials in the finished cycles, and the library."""
    library = list(study.record(study.completed - 1).library)
    count = max(len(library), study.protocol(0).admission.finalists, _LEAST_LEADERS)

    def best(trials: pd.DataFrame) -> pd.DataFrame:
        ranked = trials.dropna(subset="ir").sort_values("ir", ascending=False, kind="stable")
        ranked = ranked.drop_duplicates(["world", "id"])
        admitted = (ranked["world"] == REAL) & ranked["id"].isin(library)
        return ranked[(ranked.groupby("world").cumcount() < count) | admitted]

    segments = (
        table for cycle in range(study.completed) for table in ledger_segments(study, cycle)
    )
    return best(pd.concat(map(best, segments), ignore_index=True))


def scored_again(
    trials: pd.DataFrame, study: StudyStore, context: SearchContext, executor: Executor
) -> pd.DataFrame:
    """In the same order. Each is scored under the protocol of its own cycle, and its own sign."""
    if trials.empty:
        return trials
    parts, trials = [], trials.reset_index(drop=True)
    for cycle, own in trials.groupby("cycle"):
        worlds = {int(str(number)): rows for number, rows in own.groupby("world")}
        then = context.under(study.protocol(int(str(cycle))))
        again = rescored(then, {n: from_table(rows) for n, rows in worlds.items()}, executor)
        parts.append(to_table(again).set_axis(pd.concat(worlds.values()).index))
    return pd.concat(parts).sort_index()


def unsafe_settings(protocol: Protocol, bars: Bars) -> Iterator[str]:
    """Frozen settings stay, though a new study would have others."""
    yield from on_trading(protocol, bars.units)
    if bars.kind == "a_shares" and not protocol.market.price_limits:
        yield (
            WarningNote(
                "these look like A-shares, and this study trades them through their price "
                "limits. Start a new study, which will not."
            )
        )
    if bars.kind == "a_shares" and not protocol.costs.china_stamp_duty:
        yield (
            WarningNote(
                f"this study pays {protocol.portfolio.cost_bps:g} bps per unit traded in all. "
                "A new one would pay the spread, stamp duty and impact of A-shares."
            )
        )
    if bars.kind == "indian" and not (protocol.market.price_bands or protocol.costs.buy_tax_bps):
        yield WarningNote(
            "these look like Indian stocks, and this study ignores their tax and their price "
            "bands. Start a new study, which will not."
        )
    counted, frozen = measure_spacing(bars.calendar).bars_per_year, protocol.task.bars_per_year
    if abs(frozen / counted - 1) > _WRONG_YEAR:
        yield (
            WarningNote(
                f"this study takes a year for {frozen:,.0f} bars, and its calendar has "
                f"{counted:,.0f}. Multiply its IRs by {(counted / frozen) ** 0.5:.2f}."
            )
        )
