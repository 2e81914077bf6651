"""The bars before the holdout, as `init` froze them, and what it found in them."""

from weakref import WeakKeyDictionary

from ...data import Bars, Panel, ReadOptions
from ...inspection.summary import Inspection
from .store import StudyStore

_PANELS: WeakKeyDictionary[StudyStore, Panel] = WeakKeyDictionary()


def development_bars(study: StudyStore) -> Bars:
    protocol = study.protocol(0)
    rows = study.objects.get_table(protocol.contract.snapshot)
    return Bars(rows, protocol.contract.units, market=protocol.market)


def development_panel(study: StudyStore) -> Panel:
    """It never changes, so it is kept for as long as the study is open."""
    if study not in _PANELS:
        _PANELS[study] = Panel.from_bars(development_bars(study)).compact()
    return _PANELS[study]


def inspection_of(study: StudyStore) -> Inspection | None:
    return study.newest("init", "inspection", Inspection)


def reading_of(study: StudyStore) -> ReadOptions:
    """How its files were read."""
    return found.reading if (found := inspection_of(study)) else ReadOptions()
