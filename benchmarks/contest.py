"""Runs one method on one real market, and scores what it froze on the holdout."""

import time
from pathlib import Path

import pandas as pd
from baselines import alpha158_trees, carried, ungated_search
from real_markets import Market

from evoquant_core import stats
from evoquant_core.arrays import Matrix
from evoquant_core.data import Panel, Splits
from evoquant_core.engine import processor_kind
from evoquant_core.portfolio import Book, Combiners, Holding, LibraryBooks, measure, survives
from evoquant_core.protocol import Document, Frozen, Protocol
from evoquant_core.search import InProcess
from evoquant_core.study import (
    Plan,
    Study,
    Transfer,
    arena_of,
    create_study,
    open_holdout,
    run_cycle,
)

UNFITTED = Combiners(ridge=None, pool=(), lightgbm=None)
PLAIN_BOOKS = ("equal_weight", "long_only")


class Earned(Frozen):
    net: Holding
    gross: Holding


class Result(Document):
    books: dict[str, Earned]
    """On the holdout. There are none if nothing was admitted."""
    factors: tuple[Transfer, ...] = ()
    sizes: tuple[int, ...] = ()
    """Of each cycle's library."""
    seconds: tuple[float, ...]
    """Of one core, for each cycle or for the whole of a baseline."""
    trials: int = 0
    null_trials: int = 0
    protocol: str
    processor: str


class Contest:
    """The study is kept in `folder`, so an unfinished one goes on from its last generation."""

    def __init__(self, market: Market, data: Path, folder: Path, settings: dict) -> None:
        if not Study(folder).exists:
            cut = pd.Timestamp(market.holdout)
            create_study(folder, Plan(market.source(data), market.preset, settings, cut))
        self._study, self._clock = Study.open(folder), folder.with_suffix(".seconds")
        self._protocol = self._study.protocol(0)

    def gated(self, cycles: int) -> Result:
        study = self._study
        while study.completed < cycles:
            started = time.process_time()
            run_cycle(study, InProcess())
            with self._clock.open("a") as clock:
                print(time.process_time() - started, file=clock)
        opening, record, books = open_holdout(study), study.record(cycles - 1), {}
        if record.combiners:
            panel, texts = self._whole(), [verdict.expression for verdict in record.admitted]
            values = carried(arena_of(study, cycles - 1), texts, panel)
            combiners = study.objects.get_document(record.combiners, Combiners)
            books = self._books(panel, values, self._protocol.books.kinds, combiners)
            assert {kind: earned.net for kind, earned in books.items()} == opening.books
        worlds = study.ledger()["world"]
        return self._result(
            books=books,
            factors=opening.factors,
            sizes=[len(study.record(cycle).library) for cycle in range(cycles)],
            seconds=self._clock.read_text().split(),
            trials=int((worlds == 0).sum()),
            null_trials=int((worlds > 0).sum()),
        )

    def ungated(self) -> Result:
        """The plain books hold the winner, and `together` holds its ten best unlike trials."""
        started, arena = time.process_time(), arena_of(self._study, 0)
        best, unlike = ungated_search(arena)
        seconds, panel = time.process_time() - started, self._whole()
        texts = list(dict.fromkeys([best.expression, *unlike]))
        values = dict(zip(texts, carried(arena, texts, panel), strict=True))
        together = self._books(panel, [values[text] for text in unlike], PLAIN_BOOKS)
        return self._result(
            books=self._books(panel, [values[best.expression]], PLAIN_BOOKS)
            | {f"together {kind}": earned for kind, earned in together.items()},
            factors=[self._transfer(panel, *factor) for factor in values.items()],
            seconds=[seconds],
            trials=self._protocol.search.population * self._protocol.search.generations,
        )

    def trees(self) -> Result:
        started, panel = time.process_time(), self._whole()
        scores = alpha158_trees(panel, self._protocol)
        seconds = time.process_time() - started
        return self._result(books=self._books(panel, [scores], PLAIN_BOOKS), seconds=[seconds])

    def _result(self, **figures) -> Result:
        return Result(**figures, protocol=self._study.protocol_hash(0), processor=processor_kind())

    def _whole(self) -> Panel:
        sealed = self._study.vault(None).get_table(self._study.charter().sealed)
        return Panel.from_bars(self._study.development_bars().followed_by(sealed)).compact()

    def _holdout(self, panel: Panel) -> slice:
        return slice(self._protocol.contract.bars, panel.shape[0] - self._protocol.portfolio.reach)

    def _books(self, panel, values, kinds, combiners=UNFITTED) -> dict[str, Earned]:
        paying = _with(self._protocol, "books", kinds=kinds)
        free = _with(_with(paying, "books", borrow_bps=0), "portfolio", cost_bps=0)
        net, gross = (
            LibraryBooks(panel, rules, values, combiners).figures(self._holdout(panel))
            for rules in (paying, free)
        )
        return {kind: Earned(net=net[kind], gross=gross[kind]) for kind in net}

    def _transfer(self, panel: Panel, text: str, values: Matrix) -> Transfer:
        track = Book(panel, self._protocol.portfolio).track(values, rank_ic=True)
        periods = Splits.of(self._protocol).development, self._holdout(panel)
        before, after = (
            measure(track, bars, self._protocol.task.bars_per_year) for bars in periods
        )
        required = max(stats.required_sharpe(1), (before.ir or 0) / 2)
        return Transfer(
            id=text,
            expression=text,
            external=False,
            development=before,
            holdout=after,
            required_ir=required,
            confirmed=(after.ir or 0) >= required,
            survived=survives(track, *periods),
        )


def _with(protocol: Protocol, section: str, **values) -> Protocol:
    return protocol.model_copy(
        update={section: getattr(protocol, section).model_copy(update=values)}
    )
