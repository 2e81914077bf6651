"""The parts of terminal summaries. Print them with markup off: they hold users' text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from ...notes import is_warning
from ...portfolio.records import Performance

if TYPE_CHECKING:
    from ...discovery.records import CycleRecord
    from ...study.records.manifest import Span
    from ...study.records.store import StudyStore

Lines = Iterator[RenderableType]


class Grid(NamedTuple):
    """A table that the terminal and the page both show."""

    title: str
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


def selection_p(record: "CycleRecord") -> str:
    return f"p {'≤' if record.leads_the_nulls else '='} {record.p_selection:.3g}"


def number(value: float | None, style: str = ".2f") -> str:
    return "n/a" if value is None else format(value, style)


def with_error(value: float | None, error: float | None) -> str:
    return "n/a" if value is None else f"{value:.2f} ± {number(error)}"


def ir_with_error(figures: Performance) -> str:
    return with_error(figures.ir, figures.ir_error)


def notes(texts: Iterable[str]) -> Lines:
    for text in texts:
        yield Text(text, style="yellow" if is_warning(text) else "dim")


def table(*headers: str) -> Table:
    """Only the last column wraps."""
    built = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for header in headers:
        built.add_column(header, overflow="fold", no_wrap=header != headers[-1])
    return built


def printed(grid: Grid) -> Lines:
    rows = table(*grid.headers)
    rows.columns[0].no_wrap = False
    for row in grid.rows:
        rows.add_row(*row)
    yield from ("", heading(grid.title), *notes([grid.caption]), rows)


def pairs(values: Mapping[str, str]) -> Table:
    grid = Table.grid(padding=(0, 2), pad_edge=True)
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in values.items():
        grid.add_row(name, value)
    return grid


def heading(text: str) -> Text:
    return Text(text, style="bold")


def name_of(study: "StudyStore") -> str:
    return study.location + (" (simulated market)" if study.manifest().simulated else "")


def dates(span: "Span") -> str:
    return f"{span.first} to {span.last} ({span.bars:,} bars)"
