"""The Python API for creating, running and reading a study."""

import os
import subprocess
import sys
import warnings
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, Self

import pandas as pd

from evoquant_core import extensions
from evoquant_core.data import ReadOptions, Source, parse_date
from evoquant_core.errors import EvoQuantError, StudyError
from evoquant_core.evidence.verdicts import CheckResult
from evoquant_core.export import Format, export, record
from evoquant_core.export.factors import ExportedLibrary
from evoquant_core.expr import Dialect, identify
from evoquant_core.notes import WarningNote
from evoquant_core.orders.issuing import OrderRequest, issue_orders
from evoquant_core.orders.trial import MandateRequest, try_mandate
from evoquant_core.report.html import write_report
from evoquant_core.report.render import live
from evoquant_core.report.views import frames, status
from evoquant_core.report.views.baskets import basket_data, baskets_data
from evoquant_core.study.baskets import choose
from evoquant_core.study.holdout.opening import open_holdout
from evoquant_core.study.records.baskets import BasketKind
from evoquant_core.study.records.cycles import completed_record, cycles_to_run
from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.records.lookup import look_up
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run.submitting import submit
from evoquant_core.study.setup.creation import StudyPlan, create_study

from .running import advance, fit_here

_Table = str | Path | pd.DataFrame


class Study:
    """Every method reads the store afresh, so it sees what other processes have done."""

    def __init__(self, location: str | Path) -> None:
        self.location = StudyStore.open(location).bucket.url

    @classmethod
    def open(cls, location: str | Path) -> Self:
        """A folder or an `s3://` URL."""
        return cls(location)

    @classmethod
    def create(
        cls,
        location: str | Path,
        data: _Table,
        *,
        universe: _Table | None = None,
        sectors: _Table | None = None,
        start: str | date | None = None,
        end: str | date | None = None,
        holdout_start: str | date | None = None,
        preset: str | None = None,
        settings: Mapping[str, object] | None = None,
        vault: str | None = None,
        units: Mapping[str, str] | None = None,
        joins: Iterable[str | Mapping[str, Any]] | None = None,
        columns: Mapping[str, str] | None = None,
        timezone: str | None = None,
        date_format: str | None = None,
        encoding: str | None = None,
        venue: str | None = None,
    ) -> Self:
        """As `evoquant init`. `settings` is by dotted key, and the data is read as by `load`."""
        reading = ReadOptions.parse(columns, timezone, date_format, encoding, venue)
        plan = StudyPlan(
            source=Source.parse(data, universe, sectors, start, end, units, reading, joins),
            preset=preset,
            overrides=dict(settings or {}),
            holdout_start=parse_date(holdout_start, "holdout_start"),
            vault=vault,
        )
        return cls(create_study(location, plan).location)

    def __repr__(self) -> str:
        study = self._now()
        verdict = f"alpha model `{model.verdict}`, " if (model := study.alpha_model()) else ""
        return (
            f"<Study {study.name}: {verdict}"
            f"{study.completed} cycle(s), {len(study.library())} factor(s), "
            f"holdout {live.holdout_state(study)}>"
        )

    def submit(
        self, formulas: str | Iterable[str], *, earlier_trials: int = 0, dialect: Dialect = "native"
    ) -> list[str]:
        """Enters formulas in the next cycle, and gives their ids."""
        texts = dict.fromkeys([formulas] if isinstance(formulas, str) else formulas, "")
        queued = submit(self._now(), texts, earlier_trials, dialect)
        return list(map(identify, queued.formulas))

    def choose(
        self,
        name: str,
        formulas: str | Iterable[str],
        *,
        book: BasketKind | None = None,
        dialect: Dialect = "native",
    ) -> dict[str, Any]:
        """As `evoquant choose --json`: freezes formulas, or finalists by their ids, as a basket."""
        texts = dict.fromkeys([formulas] if isinstance(formulas, str) else formulas, "")
        return basket_data(study := self._now(), choose(study, name, texts, book, dialect))

    def baskets(self) -> list[dict[str, Any]]:
        """Your baskets, each with its `holdout` result once an opening has scored it."""
        return baskets_data(self._now())

    def fit(self) -> dict[str, Any]:
        """As `evoquant fit --json`: the alpha model's verdict and figures."""
        return status.alpha_model(fit_here(self._now())) or {}

    def returns(self) -> pd.DataFrame:
        """The alpha model's record, by the close on which each return was earned."""
        return record.table(self._now(), "returns").set_index("timestamp")

    def weights(self) -> pd.DataFrame:
        """The alpha model's targets over its record, as `timestamp, symbol, weight`."""
        return record.table(self._now(), "weights")

    def run(
        self,
        cycles: int | None = None,
        *,
        workers: int | None = None,
        ray_address: str | None = None,
        in_process: bool = False,
    ) -> Self:
        """As `evoquant run`: to so many completed cycles, or by default one more."""
        study = self._now()
        if not cycles_to_run(study, cycles):
            return self
        if in_process:
            advance(study, cycles, None, study.protocol(0).llm)
        else:
            given = {"--cycles": cycles, "--workers": workers, "--ray-address": ray_address}
            _command("run", self.location, *(f"{k}={v}" for k, v in given.items() if v is not None))
        return self

    def status(self) -> dict[str, Any]:
        """As `evoquant status --json`, with the data's warnings under `notes`."""
        return status.status(self._now())

    def library(self) -> pd.DataFrame:
        """The admitted rows of `finalists`."""
        return frames.verdicts(self._now().library())

    def finalists(self, cycle: int | None = None) -> pd.DataFrame:
        """The finalists of a cycle, by default the latest, indexed by id.

        The columns are `expression`, `outcome`, `external`, `p_value`, `flags`, `stopped_by`,
        `train_ir` and the development figures.
        """
        return frames.verdicts(completed_record(self._now(), cycle).verdicts)

    def trials(self) -> pd.DataFrame:
        """The ledger. World 0 is the real one."""
        return read_ledger(self._now())

    def evidence(self, id: str, cycle: int | None = None) -> pd.DataFrame:
        """A finalist's checks, by name. The start of its id will do."""
        found = look_up(self._now(), id, cycle)
        if found.verdict is None:
            raise StudyError(f"{id} was no finalist, so it met no check. To test it, `submit` it.")
        rows = [check.model_dump() for check in found.verdict.checks]
        return pd.DataFrame(rows, columns=list(CheckResult.model_fields)).set_index("name")

    def values(self, *ids: str) -> pd.DataFrame:
        """Of the library, or of these finalists, by timestamp and symbol, before the holdout."""
        exported = ExportedLibrary.of(self._now(), ids)
        return exported.values(exported.panel())

    def open_holdout(self) -> pd.DataFrame:
        """The library's holdout figures, by id. The opening is recorded, and cannot be undone.

        Beside the figures stand `expression`, `external`, `confirmed` and `required_ir`. From then
        on, `status` has the alpha model's figures.
        """
        return frames.transfers(open_holdout(self._now()))

    def orders(
        self,
        capital: float | None = None,
        holdings: _Table | Mapping[str, float] | None = None,
        *,
        benchmark: _Table | Mapping[str, float] | None = None,
        prices: _Table | Mapping[str, float] | None = None,
        settings: Mapping[str, object] | None = None,
        book: str | None = None,
        thin: bool = False,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        date_format: str | None = None,
    ) -> pd.DataFrame:
        """As `evoquant orders`. The frame's `attrs` are its JSON, with the warnings in `notes`."""
        request = OrderRequest(
            capital,
            _by_symbol(holdings, "shares"),
            _by_symbol(benchmark, "weight"),
            _by_symbol(prices, "price"),
            dict(settings or {}),
            ReadOptions.parse(columns, date_format=date_format, encoding=encoding),
            book,
            thin,
        )
        summary, table = issue_orders(self._now(), request)
        table.attrs.update(summary.model_dump(mode="json").items())
        for note in summary.notes:
            if isinstance(note, WarningNote):
                warnings.warn(note.text, stacklevel=2)
        return table

    def mandate(
        self,
        capital: float | None = None,
        *,
        benchmark: _Table | Mapping[str, float] | None = None,
        settings: Mapping[str, object] | None = None,
        holdout: bool = False,
    ) -> pd.DataFrame:
        """As `evoquant mandate`: the returns by `timestamp`, with its JSON as their `attrs`."""
        index, overrides = _by_symbol(benchmark, "weight"), dict(settings or {})
        request = MandateRequest(capital, index, overrides, holdout=holdout)
        found, returns = try_mandate(self._now(), request)
        returns = returns.set_index("timestamp")
        returns.attrs.update(found.model_dump(mode="json", exclude={"format"}).items())
        return returns

    def report(self, path: str | Path, cycle: int | None = None) -> Path:
        """Writes one HTML file."""
        write_report(self._now(), Path(path), cycle)
        return Path(path)

    def export(
        self, path: str | Path, format: Format | None = None, ids: Iterable[str] = ()
    ) -> list[str]:
        """As `evoquant export`. Returns its notes, such as what Qlib cannot say."""
        return export(self._now(), Path(path), format, list(ids))

    def _now(self) -> StudyStore:
        return StudyStore.open(self.location)


def _by_symbol(given: _Table | Mapping[str, float] | None, column: str) -> _Table | None:
    """A dictionary or a Series is a table too."""
    if given is None or isinstance(given, _Table):
        return given
    return pd.DataFrame(list(given.items()), columns=["symbol", column])


def _command(*arguments: str) -> None:
    """Prefect reads its settings once for a process, and Ray takes over its signals. A notebook
    outlives many runs, so each has a process of its own.
    """
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "evoquant", *arguments],
        env={**os.environ, **extensions.variable()},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stderr is not None
        mistake = ""
        try:
            for line in process.stderr:
                mistake += line if mistake or line.startswith("Error: ") else ""
                sys.stderr.write("" if mistake else line)
        except KeyboardInterrupt:
            process.terminate()
            process.communicate()
            raise
    if process.returncode:
        stopped = f"The run stopped with exit code {process.returncode}. Run it again to resume."
        raise EvoQuantError(mistake.removeprefix("Error: ").strip() or stopped)
