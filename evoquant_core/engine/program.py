"""A formula's kernels, run one after another on each strip in a single compiled call."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ..arrays import LANES, Codes, Floats, aligned
from ..expr import Expr, Operator
from .kernels import KERNELS, ROOM
from .kernels.compiler import Kernel, compiled, native
from .kernels.elementwise import constant
from .kernels.pointers import MOST_WORDS, call
from .kernels.strips import LINE, Place, Strips

MOST_NODES = 24
"""A larger part has a program of its own, so that few results wait in memory at a time."""

_CONSTANT = Kernel(constant)
_SIZE = attrgetter("size")
_Words = NDArray[np.int64]


def looks_back(op: Operator) -> bool:
    """Whether it may read its inputs' earlier bars."""
    return "w" in op.literals or op.name not in KERNELS or KERNELS[op.name].remembers


class Machine:
    """The memory that one panel's programs work in."""

    def __init__(self, bars: int, sessions: Codes | None) -> None:
        self._memory = aligned((MOST_NODES + ROOM // LINE, (bars | 1) * LANES))
        places = [(row.ctypes.data, 0, LINE) for row in self._memory]
        self._registers, self._room = places[:MOST_NODES], places[MOST_NODES][0]
        self._words = np.empty(MOST_WORDS, np.int64)
        breaks = np.flatnonzero(np.diff([0] if sessions is None else sessions)) + 1
        self.edges = np.array([0, *breaks, bars], np.int64)

    def run(self, expr: Expr, stored: Mapping[str, Strips], ends: Codes, out: Strips) -> None:
        """`stored` holds the parts that are not this program's to work out."""
        program = _Program(self._registers, self._room, stored)
        program.add(expr, out.place)
        _run(np.array(program.steps, np.int64), ends, self.edges, self._words)


class _Program:
    """A step is a kernel's address, whether it has a window, and a place for each parameter."""

    def __init__(self, registers: Sequence[Place], room: int, stored: Mapping[str, Strips]) -> None:
        self.steps: list[int] = []
        self._free, self._room, self._stored = list(registers), room, stored
        self._numbers: list[Floats] = []

    def add(self, expr: Expr, out: Place | None = None) -> Place:
        # The largest argument goes first, so that few results wait at a time.
        args, op = expr.args, expr.op
        back = op is not None and looks_back(op)
        inputs: dict[str, Place] = {}
        for arg in sorted(args, key=_SIZE, reverse=True) if len(args) > 1 else args:
            if arg.text not in inputs:
                values = self._stored.get(arg.text)
                inputs[arg.text] = values.place if values else self.add(arg)
        done = [place for place in inputs.values() if not place[1]]
        out = out or (done.pop() if done and not back else self._free.pop())
        self._free += done
        function, lenient, _ = KERNELS[op.name] if op else _CONSTANT
        kinds, (address, count) = op.literals if op else "c", _entry(function)
        places = [inputs[arg.text] for arg in args]
        places += map(self._literal, kinds, expr.literals)
        places += out, (self._room, 0, 0), (lenient, 0, 0)
        self.steps += address, "w" in kinds, count
        for place in places[:count]:
            self.steps += place
        return out

    def _literal(self, kind: str, value: float) -> Place:
        if kind == "w":
            return int(value), 0, 0
        self._numbers.append(box := np.array(value, np.float64))
        return box.ctypes.data, 0, 0


@cache
def _entry(function: Callable[..., None]) -> tuple[int, int]:
    """A kernel's address, and its count of parameters after the first."""
    return native(function).address, function.__code__.co_argcount - 1


@compiled
def _run(steps: _Words, ends: Codes, edges: _Words, words: _Words) -> None:
    """A window starts afresh in each session, whose bars lie between two `edges`."""
    for strip in range(len(ends)):
        step = 0
        while step < len(steps):
            kernel, windowed, count = steps[step], steps[step + 1], steps[step + 2]
            for session in range(len(edges) - 1 if windowed else 1):
                start = edges[session]
                words[0] = min(edges[session + 1 if windowed else -1], ends[strip]) - start
                if words[0] <= 0:
                    break
                for i in range(1, count + 1):
                    place = step + 3 * i
                    words[i] = steps[place] + strip * steps[place + 1] + start * steps[place + 2]
                call(kernel, count + 1, words.ctypes.data)
            step += 3 * (count + 1)
