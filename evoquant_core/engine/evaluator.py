"""The interpreter: cuts formulas into programs, and keeps the parts that will be wanted again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

import numpy as np

from ..arrays import Matrix
from ..data import Panel, per_panel
from ..expr import Expr, Operator
from ..protocol.settings import ComputeSettings
from .kernels import KERNELS
from .kernels.strips import Cut, Layout, Strips
from .program import MOST_NODES, Machine, looks_back

_FIELDS = 12
"""Those last used stay laid out in strips."""


@per_panel
def layout_of(panel: Panel) -> Layout:
    return Layout(panel.universe, panel.sectors)


class _PooledStrips(Strips):
    """Its memory is used again once nothing refers to it."""

    def __init__(self, spare: list[Strips], memory: Strips) -> None:
        self.__dict__.update(vars(memory))
        self._spare, self._memory = spare, memory

    def __del__(self) -> None:
        self._spare.append(self._memory)


class _BufferPool:
    """The leaves, and the memory that batches work in."""

    def __init__(self, panel: Panel, terminals: Mapping[str, Strips], cache_mb: float) -> None:
        self._panel = panel
        self._layout = layout = layout_of(panel)
        self.machine = Machine(layout.bars, panel.sessions)
        self.capacity = int(cache_mb * 2**20) // max(layout.nbytes, 1)
        """How many shared parts may wait for their next use."""
        self._terminals, self._known = terminals, {*terminals, *panel.fields}
        self._field = lru_cache(_FIELDS)(lambda name: layout.pack(panel.fields[name]))
        self._spare: list[Strips] = []

    def resolved(self, expr: Expr) -> Expr:
        """The formula behind a name, unless its values are at hand."""
        while expr.definition and expr.text not in self._known:
            expr = expr.definition
        return expr

    def leaf(self, name: str) -> Strips:
        return self._terminals.get(name) or self._field(name)

    def blank(self) -> Strips:
        memory = self._spare.pop() if self._spare else Strips(self._layout.room())
        return _PooledStrips(self._spare, memory)

    def by_twin(self, expr: Expr, stored: Mapping[str, Strips], cut: Cut) -> Strips:
        """Evaluates an operator that has no kernel. A window starts afresh in each session."""
        assert expr.op is not None
        op, layout, worked = expr.op, self._layout, self._layout.worked(cut)
        inputs = [np.where(worked, layout.unpack(stored[arg.text]), np.nan) for arg in expr.args]
        rest = [*expr.literals, *(getattr(self._panel, name) for name in op.context)]
        edges = self.machine.edges[1 : -1 if "w" in op.literals else 1]
        sessions = zip(*(np.split(x.astype(float), edges) for x in inputs), strict=True)
        count = len(op.inputs)
        with np.errstate(over="ignore"):
            parts = [op.twin(*own[:count], *rest, *own[count:]) for own in sessions]
            values = np.vstack(parts).astype(np.float32)
        return layout.pack(np.where(np.isfinite(values), values, np.float32("nan")))


class Evaluator:
    """Evaluates expressions on one panel, reusing its buffers. Not for sharing between threads."""

    def __init__(
        self,
        panel: Panel,
        terminals: Mapping[str, Strips] | None = None,
        cache_mb: float = ComputeSettings().cache_mb,
    ) -> None:
        """`terminals` holds leaves that are already computed."""
        self.layout, self._stock = layout_of(panel), _BufferPool(panel, terminals or {}, cache_mb)

    def values(self, expr: Expr) -> Matrix:
        """Every asset's on every bar."""
        return self.layout.unpack(next(self.whole([expr])))

    def whole(self, formulas: Iterable[Expr]) -> Iterator[Strips]:
        """The `values` of each, as the engine holds them."""
        return iter(_Batch(self._stock, list(formulas), self.layout.everyone))

    def scores(self, expr: Expr) -> Strips:
        """Valid within the universe only, which is all that a book reads."""
        return next(self.each([expr]))

    def each(self, formulas: Iterable[Expr]) -> Iterator[Strips]:
        """The `scores` of each in turn. A part that several share is worked out once."""
        return iter(_Batch(self._stock, list(formulas), self.layout.members))


class _Batch:
    """Knowing every formula in advance, it keeps a part from its first use to its last."""

    def __init__(self, stock: _BufferPool, formulas: list[Expr], cut: Cut) -> None:
        self._stock, self._formulas, self._cut = stock, formulas, cut
        self._kept: dict[str, Strips] = {}
        self._shared: set[str] = set()
        """The parts that were ever kept, which more than one formula may be reading."""
        self._uses: Counter[str] = Counter()
        pending = list(formulas)
        while pending:
            node = stock.resolved(pending.pop())
            self._uses[node.text] += _is_worth_keeping(node)
            if self._uses[node.text] < 2:
                pending += dict.fromkeys(node.args)

    def __iter__(self) -> Iterator[Strips]:
        return map(self._take, self._formulas)

    def _take(self, expr: Expr) -> Strips:
        stock = self._stock
        expr = stock.resolved(expr)
        if expr.op is None and not expr.literals:
            return stock.leaf(expr.text)
        self._uses[expr.text] -= 1
        values = self._kept.pop(expr.text, None)
        if values is None:
            parts, stored = self._parts(expr), {}
            for part in parts:
                stored[part.text] = self._take(part)
            values = self._work_out(expr, stored, self._spent(expr, parts))
        if self._uses[expr.text] > 0 and len(self._kept) < stock.capacity:
            self._kept[expr.text] = values
            self._shared.add(expr.text)
        return values

    def _work_out(self, expr: Expr, stored: Mapping[str, Strips], spent: str | None) -> Strips:
        if expr.op and expr.op.name not in KERNELS:
            return self._stock.by_twin(expr, stored, self._cut)
        values = stored[spent] if spent else self._stock.blank()
        if expr.op and expr.op.context:
            given, count = [stored[arg.text] for arg in expr.args], len(expr.op.inputs)
            KERNELS[expr.op.name].function(
                *given[:count], *expr.literals, self._cut, values, *given[count:]
            )
        else:
            self._stock.machine.run(expr, stored, self._cut.ends, values)
        return values

    def _spent(self, expr: Expr, parts: list[Expr]) -> str | None:
        """A part that the result may overwrite. It will be in the cache, as new memory would not.

        A program's last kernel starts when the others are done with a strip. Unless it looks
        back, it reads each of its own cells before it writes there.
        """
        read = expr.args if expr.op and looks_back(expr.op) else ()
        own = (part for part in parts if part.op and part.text not in self._shared)
        return next((part.text for part in own if part not in read), None)

    def _parts(self, expr: Expr) -> list[Expr]:
        """Those that are worked out before its own program runs, the largest first."""
        if expr.op and _takes_matrices(expr.op):
            return list(dict.fromkeys(expr.args))
        room = len(self._kept) < self._stock.capacity
        parts, pending = [], list(dict.fromkeys(expr.args))
        while pending:
            node = pending.pop()
            if node.op is None:
                parts += [] if node.literals else [node]
            elif (
                _takes_matrices(node.op)
                or node.size > MOST_NODES
                or node.text in self._kept
                or (room and self._uses[node.text] > 1)
            ):
                parts.append(node)
            else:
                self._uses[node.text] -= 1
                pending += dict.fromkeys(node.args)
        return sorted(parts, key=lambda part: -part.size)


def _is_worth_keeping(expr: Expr) -> bool:
    """A function of one cell is quicker to repeat than to read back from memory."""
    return bool(expr.op and (expr.literals or _takes_matrices(expr.op) or len(expr.args) > 1))


def _takes_matrices(op: Operator) -> bool:
    """Other operators run on one strip of assets at a time."""
    return bool(op.context) or op.name not in KERNELS
