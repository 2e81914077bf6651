"""How kernels are compiled and registered."""

import platform
from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Flags = NDArray[np.uint8]

KERNELS: dict[str, Callable[..., None]] = {}
MISSING = np.float32(np.nan)
INFINITY = np.float32(np.inf)

# Without Numba's runtime, taking a row of a matrix costs no atomic reference count, which is up
# to a third of a kernel's time. In return compiled code cannot allocate: callers pass `scratch`.
_OPTIONS = {"cache": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Registers the kernel of the operator with the same name."""
    KERNELS[function.__name__.rstrip("_")] = function
    return function


def compiled(function: Function) -> Function:
    return cast(Function, numba.njit(**_OPTIONS, fastmath=False)(function))


def reducing(function: Function) -> Function:
    """Also lets sums across assets be reordered. Full `fastmath` would assume away NaN."""
    return cast(Function, numba.njit(**_OPTIONS, fastmath={"reassoc"})(function))


@compiled
def finite(value: Any) -> np.float32:
    """The value as float32, or missing if that is not finite."""
    single = np.float32(value)
    return single if abs(single) < INFINITY else MISSING


@compiled
def finite_if(wanted: bool, value: Any) -> np.float32:
    """As `finite`, or missing if not wanted."""
    single = np.float32(value)
    return single if wanted & (abs(single) < INFINITY) else MISSING


@compiled
def needed(w: int, lenient: bool) -> np.int32:
    """The values that a window needs. Comparing with a 64-bit number would halve the lanes."""
    return np.int32(1 if lenient else (w + 1) // 2)


@compiled
def present(value: Any) -> bool:
    return not np.isnan(value)


@compiled
def or_zero(value: Any) -> float:
    return np.float64(value if present(value) else np.float32(0))


def scratch(rows: int, assets: int, kind: type[np.generic]) -> NDArray[Any]:
    """Zeros, in rows of at least `assets` that each start on a cache line.

    Rows are an odd number of lines long: at a power of two they would evict each other.
    """
    line = 64 // np.dtype(kind).itemsize
    width = -(-assets // line) * line | line
    room = np.zeros(rows * width + line, kind)
    start = -(room.ctypes.data // room.itemsize) % line
    return room[start : start + rows * width].reshape(rows, width)


def flags(assets: int) -> Flags:
    return cast(Flags, scratch(1, assets, np.uint8)[0])


@compiled
def next_flagged(row: Flags, j: int) -> int:
    """The first set flag from j on, or the length. Skips eight at a time."""
    eights = row.view(np.uint64)
    while j < len(row) and not row[j]:
        j = j + 1 if eights[j >> 3] else (j | 7) + 1
    return j


def processor_kind() -> str:
    """What the kernels are compiled for. Results are identical wherever this is."""
    return f"{platform.machine()} {numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()}"
