"""The book that scores a factor, and the books that hold a library."""

from typing import TYPE_CHECKING

from ..exports import on_first_use

if TYPE_CHECKING:
    from .book import Book, Track, centred_ranks, spearman
    from .combiners import fit_combiners
    from .library import LibraryBooks
    from .performance import defined, measure, survives
    from .records import Combiners, Holding, Performance
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "Book",
    "Combiners",
    "Holding",
    "LibraryBooks",
    "Performance",
    "Track",
    "centred_ranks",
    "defined",
    "fit_combiners",
    "measure",
    "spearman",
    "survives",
]
