"""The interpreter: walks a tree and calls one precompiled kernel for each node."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ..arrays import Matrix, aligned, read_only
from ..data import Panel
from ..errors import FormulaError
from ..expr import Expr
from .kernels import KERNELS
from .sessions import Sessions


class Evaluator:
    """Evaluates expressions on one panel, reusing its buffers. Not for sharing between threads."""

    def __init__(self, panel: Panel, terminals: Mapping[str, Matrix] | None = None) -> None:
        """`terminals` holds leaves that are already computed."""
        self._panel = panel
        self._known = {**panel.fields, **(terminals or {})}
        self._spare: list[Matrix] = []
        self._sessions = None if panel.sessions is None else Sessions(panel.sessions)

    def values(self, expr: Expr) -> Matrix:
        """The values, to keep."""
        result, _ = self._evaluate(expr)
        return result

    @contextmanager
    def borrow(self, expr: Expr) -> Iterator[Matrix]:
        """The values, in a buffer that is reused once the block ends."""
        result, buffer = self._evaluate(expr)
        yield result
        if buffer is not None:
            self._spare.append(buffer)

    def _evaluate(self, expr: Expr) -> tuple[Matrix, Matrix | None]:
        """Read-only values, and the buffer behind them unless they are a stored leaf's."""
        if expr.op is None and expr.text in self._known:
            return read_only(self._known[expr.text]), None
        if expr.definition:
            return self._evaluate(expr.definition)
        # The largest argument goes first, so that few results wait at a time.
        results = {}
        for arg in sorted(dict.fromkeys(expr.args), key=lambda arg: -arg.size):
            results[arg] = self._evaluate(arg)
        out = self._spare.pop() if self._spare else aligned(self._panel.shape)
        if expr.op is None:
            out.fill(expr.literals[0])
        elif self._sessions and "w" in expr.op.literals:
            inputs = [results[arg][0] for arg in expr.args]
            self._sessions.run(KERNELS[expr.op.name], inputs, expr.literals, out)
        else:
            inputs = [results[arg][0] for arg in expr.args]
            context = [self._context(name) for name in expr.op.context]
            KERNELS[expr.op.name](*inputs, *expr.literals, *context, out)
        self._spare.extend(buffer for _, buffer in results.values() if buffer is not None)
        return read_only(out), out

    def _context(self, name: str) -> object:
        if name == "universe":
            return read_only(self._panel.universe)
        if self._panel.sectors is None:
            raise FormulaError("This formula needs sectors. Give a file of them with --sectors.")
        return read_only(self._panel.sectors)
