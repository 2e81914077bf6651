"""How kernels are compiled and registered."""

import platform
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

import llvmlite.binding
import numba
from numba.core.codegen import get_host_cpu_features

Function = TypeVar("Function", bound=Callable[..., Any])

_KERNELS = 5
"""Goes up with any change to the order of a sum, after which no search repeats bit for bit."""

_FEATURES = numba.config.CPU_FEATURES
AVX512 = "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES).split(",")
"""Whether one register holds sixteen lanes. Elsewhere LLVM splits them over several."""

# Without Numba's runtime, taking a row of a matrix costs no atomic reference count. In return
# compiled code cannot allocate: callers pass it room.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


class Kernel(NamedTuple):
    function: Callable[..., None]
    lenient: bool = False
    """A window needs one value, where others need half."""
    remembers: bool = False
    """It reads earlier bars, although it has no window."""


KERNELS: dict[str, Kernel] = {}


def kernel(function: Function) -> Function:
    """Registers the kernel of the operator with the same name."""
    KERNELS[function.__name__.rstrip("_")] = Kernel(function)
    return function


@cache
def native(function: Callable[..., None]) -> Any:
    """A strip kernel as a C function of whole words. It is compiled or loaded at first use."""
    hints = (hint for name, hint in function.__annotations__.items() if name != "return")
    words = (numba.intp if hint is int else hint.__metadata__[0] for hint in hints)
    return numba.cfunc(numba.void(*words), cache=True, **_OPTIONS)(function)


def compiled(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, fastmath=False, **_OPTIONS)(function))


def reducing(function: Function) -> Function:
    """Also lets sums across assets be reordered. Full `fastmath` would assume away NaN."""
    return cast(Function, numba.njit(cache=True, fastmath={"reassoc"}, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """For compiled callers only. Branches on a constant argument cost nothing."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, **wrappers, **_OPTIONS)(function))


def processor_kind() -> str:
    """What the kernels are compiled for. Results are identical wherever this is."""
    name = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    return f"{platform.machine()} {name}, kernels {_KERNELS}"
