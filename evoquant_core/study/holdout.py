"""Opens the vault for the frozen library."""

import math
from collections.abc import Sequence

from .. import stats
from ..data import Panel, Splits
from ..engine import Evaluator
from ..errors import StudyError
from ..expr import identify, parse
from ..portfolio import Book, Combiners, LibraryBooks, measure, survives
from ..terminals import Names, leaves_of
from .records import Audit, Factor, Opening, Transfer
from .state import Study


def open_holdout(study: Study, rejected: Sequence[str] = ()) -> Opening:
    """Scores the latest library on the holdout. No figure is returned until that is committed."""
    if not study.completed:
        raise StudyError(f"{study.location} has no library yet. Complete a cycle with `run` first.")
    cycle = study.completed - 1
    record, protocol, charter = study.record(cycle), study.protocol(cycle), study.charter()
    sealed = study.vault(charter.vault).get_table(charter.sealed)

    # The earlier bars warm up the windows, and the book enters the holdout already invested.
    panel = Panel.from_bars(study.development_bars().followed_by(sealed)).compact()
    evaluator, book = Evaluator(panel), Book(panel, protocol.portfolio)
    development = Splits.of(protocol).development
    holdout = slice(protocol.contract.bars, book.labelled.stop)
    year, names = protocol.task.bars_per_year, Names(panel.units, leaves_of(protocol))

    factors = [study.objects.get_document(record.library[v.id], Factor) for v in record.admitted]
    values = {f.expression: evaluator.values(parse(f.formula, names)) for f in factors}
    others = {text: evaluator.values(parse(text, names)) for text in rejected}
    seen = {t.id for earlier in study.openings() for t in earlier.factors + earlier.rejected}
    seen |= set(lineage.seen if (lineage := study.lineage()) else ())
    taken = len(seen | set(map(identify, values | others)))

    def transfer(expression: str) -> Transfer:
        track = book.track((values | others)[expression], rank_ic=True)
        before, after = measure(track, development, year), measure(track, holdout, year)
        required = max(stats.required_sharpe(taken), (before.ir or 0) / 2)
        return Transfer(
            id=identify(expression),
            expression=expression,
            external=any(f.external for f in factors if f.expression == expression),
            development=before,
            holdout=after,
            required_ir=required,
            confirmed=after.ir is not None and after.ir >= required,
            survived=survives(track, development, holdout),
        )

    books = {}
    if record.combiners:
        combiners = study.objects.get_document(record.combiners, Combiners)
        books = LibraryBooks(panel, protocol, list(values.values()), combiners).figures(holdout)
    transfers = tuple(map(transfer, values))
    opening = Opening(
        format=3 if values or others else 1,
        cycle=cycle,
        exposures=study.exposures(),
        taken=taken,
        factors=transfers,
        rejected=tuple(map(transfer, others)),
        audit=audit_transfer(transfers),
        books=books,
    )
    study.commit("opening", {"opening": study.objects.put_document(opening)}, cycle)
    return opening


def audit_transfer(transfers: Sequence[Transfer]) -> Audit | None:
    """How the factor that development would have chosen fared, and how many kept their sign."""
    if not transfers:
        return None
    winner = max(transfers, key=lambda transfer: transfer.development.ir or 0)
    before, after = winner.development, winner.holdout
    later = [transfer.holdout.ir or 0 for transfer in transfers]
    gaining = [transfer for transfer in transfers if (transfer.development.ir or 0) > 0]
    kept = [(transfer.holdout.ir or 0) > 0 for transfer in gaining]
    return Audit(
        factors=len(transfers),
        winner=winner.id,
        development_ir=before.ir,
        development_ir_error=before.ir_error,
        holdout_ir=after.ir,
        holdout_ir_error=after.ir_error,
        change=None if after.ir is None else after.ir - (before.ir or 0),
        change_error=after.ir_error and math.hypot(after.ir_error, before.ir_error or 0),
        signs=" to ".join("+" if (ir or 0) > 0 else "-" for ir in (before.ir, after.ir)),
        winner_percentile=100 * sum(ir <= (after.ir or 0) for ir in later) / len(later),
        sign_survival=stats.Proportion.among(kept) if kept else None,
        survival=stats.Proportion.among([bool(transfer.survived) for transfer in transfers]),
    )
