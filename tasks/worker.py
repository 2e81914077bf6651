"""What runs on a Ray node. It holds no credentials and never writes."""

import gc
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any, NamedTuple

import ray

from evoquant_core import __version__, extensions
from evoquant_core.engine import KERNELS, processor_kind
from evoquant_core.engine.kernels.compiler import native
from evoquant_core.executor import Item, Result


class Build(NamedTuple):
    """What a process's results depend on."""

    versions: str
    processor: str


@cache
def build() -> Build:
    libraries = (f"{name} {version(name)}" for name in ("numba", "numpy", "pandas"))
    return Build(", ".join([f"EvoQuantLab {__version__}", *libraries]), processor_kind())


def warm_up() -> None:
    """Does now, while other processes start, what the first step would wait for."""
    import_module("evoquant_core.study.run.cycle")
    # The first kernel takes a hundred times as long to load as each later one.
    native(KERNELS["add"].function)


class Worker:
    """Holds the context, whose arrays stay in the node's shared memory."""

    def __init__(self) -> None:
        self._reference: Any = None
        self._context: Any = None

    def greet(self, files: Sequence[extensions.Extension] = ()) -> Build:
        """The driver's extensions come as they are, so no node needs a copy."""
        for extension in files:
            extensions.adopt(extension)
        gc.disable()  # importing makes many objects and no garbage
        warm_up()
        gc.freeze()
        gc.enable()
        return build()

    def run(self, work: Callable[[Any, Item], Result], boxed: list[Any], item: Item) -> Result:
        """The reference comes in a list, or Ray would unpack the context for every call."""
        if boxed[0] != self._reference:
            self._reference = self._context = None  # two contexts would not fit its budget
            self._reference, self._context = boxed[0], ray.get(boxed[0]).opened()
        return work(self._context, item)
