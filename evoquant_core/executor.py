"""Where work fans out. Results never depend on the executor."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Protocol, TypeVar

Context = TypeVar("Context")
Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH = range(10, 500)
"""Items in a batch. It holds fewer only where a worker would otherwise have none."""


class Executor(Protocol):
    @property
    def width(self) -> int:
        """How many items it can work on at once, just now."""
        ...

    @property
    def processors(self) -> Collection[str]:
        """The kinds that it has worked on, besides this process's."""
        ...

    def map(
        self, work: Callable[[Context, Item], Result], context: Context, items: Sequence[Item]
    ) -> list[Result]:
        """`work(context, item)` for each item, in order.

        `work` is a module-level function with no side effects, so it is safe to run twice.
        `context` may be large: it travels once for as long as calls pass the same object.
        """
        ...


class InProcess:
    width = 1
    processors = ()

    def map(
        self, work: Callable[[Context, Item], Result], context: Context, items: Sequence[Item]
    ) -> list[Result]:
        return [work(context, item) for item in items]


def batches(items: Sequence[Item], workers: int) -> Iterator[Sequence[Item]]:
    """Large batches of formulas share more parts, so they go first, and small ones end level."""
    first, least = 0, min(max(len(items) // workers, 1), _BATCH.start)
    while first < len(items):
        share = (len(items) - first) // (2 * workers - 1)
        yield items[first : (first := first + min(max(share, least), _BATCH.stop))]
