"""EvoQuantLab's Python API. What `__all__` lists is public; every other name is internal."""

from importlib import import_module
from typing import TYPE_CHECKING

from evoquant_core import __version__
from evoquant_core.errors import EvoQuantError

if TYPE_CHECKING:
    from .api import Panel, alpha158, load, score

__all__ = ["EvoQuantError", "Panel", "__version__", "alpha158", "load", "score"]


def __getattr__(name: str) -> object:
    """pandas and Numba load on first use, so that `evoquant --help` answers at once."""
    if name in __all__:
        return getattr(import_module(".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
